"""Chooses the index."""

from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

from stilltrue.errors import StoreError
from stilltrue.index.embedded import EmbeddedIndex
from stilltrue.index.interface import Index
from stilltrue.index.server import ServerIndex
from stilltrue.ledger.database import Ledger
from stilltrue.servers import Qdrant


def open_index(
    ledger: Ledger, folder: Path | None, qdrant: Qdrant | None, on_lag: Callable[[str], None]
) -> Index:
    """Does no I/O, so a store opens while its index is down."""
    if qdrant is None:
        return EmbeddedIndex(ledger, folder and folder / "index")
    if find_spec("qdrant_client") is None:
        raise StoreError(
            "A Qdrant server needs qdrant-client. Install stilltrue with its `qdrant` extra."
        )
    return ServerIndex(ledger, qdrant, on_lag)
