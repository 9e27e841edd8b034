"""Framework state, kept faithfully in the ledger. Private to the adapters.

No write policy or redaction applies, and `forget` doesn't rewrite it. `erase` deletes it.
"""

from stilltrue.ledger.state.records import (
    Address,
    Checkpoint,
    Entry,
    History,
    LogConflictError,
    LogWrite,
    Value,
    Write,
)
from stilltrue.state.checkpoints import Checkpoints
from stilltrue.state.encoding import json_copy, thread_name
from stilltrue.state.items import Found, Items, NewItem
from stilltrue.state.threads import link_thread, thread_scopes
from stilltrue.state.transcripts import Transcript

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
