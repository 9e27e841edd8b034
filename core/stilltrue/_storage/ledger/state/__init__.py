"""The SQL for framework state: chat transcripts, threads with their checkpoints, store items."""

from stilltrue._storage.ledger.state.transfer import (
    RECORD_TYPES,
    erase_scope,
    export_scope,
    load_scope,
)

__all__ = ["RECORD_TYPES", "erase_scope", "export_scope", "load_scope"]
