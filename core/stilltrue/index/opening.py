"""Chooses the index."""

from pathlib import Path

from stilltrue.index.embedded import EmbeddedIndex
from stilltrue.index.interface import Index
from stilltrue.ledger.database import Ledger
from stilltrue.servers import Qdrant


def open_index(ledger: Ledger, folder: Path | None, qdrant: Qdrant | None) -> Index:
    return EmbeddedIndex(ledger, folder and folder / "index")
