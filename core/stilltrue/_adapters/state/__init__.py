"""Framework state, kept faithfully in the ledger. Private to the adapters.

No write policy or redaction applies, and `forget` doesn't rewrite it. `erase` deletes it.
"""

from stilltrue._adapters.state.checkpoints import Checkpoints
from stilltrue._adapters.state.encoding import json_copy, thread_name
from stilltrue._adapters.state.items import Found, Items, NewItem
from stilltrue._adapters.state.threads import link_thread, thread_scopes
from stilltrue._adapters.state.transcripts import Transcript
from stilltrue._storage.ledger.state.records import (
    Address,
    Checkpoint,
    Entry,
    History,
    LogConflictError,
    LogWrite,
    Value,
    Write,
)

__all__ = [
    "Address",
    "Checkpoint",
    "Checkpoints",
    "Entry",
    "Found",
    "History",
    "Items",
    "LogConflictError",
    "LogWrite",
    "NewItem",
    "Transcript",
    "Value",
    "Write",
    "json_copy",
    "link_thread",
    "thread_name",
    "thread_scopes",
]
