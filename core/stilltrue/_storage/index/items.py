"""Keeps store items in a private shard of the embedded engine, in step with the ledger."""

import logging
import os
import threading
import weakref
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import NamedTuple

from stilltrue._storage.index import folders, keywords
from stilltrue._storage.index.edge import EdgeEngine
from stilltrue._storage.index.engine import Embedding, Point, Search
from stilltrue._storage.ledger.database import Connection, Ledger
from stilltrue._storage.ledger.state import items
from stilltrue._storage.ledger.state.items import Namespace, StoredItem
from stilltrue._storage.ledger.statements import in_chunks
from stilltrue._storage.records import episode_key_of, passage_key
from stilltrue.errors import StoreError

ITEMS = "items"  # what the folders of these shards hold
_LOADED_PREFIXES = 256
_ITEMS_PER_STEP = 128
logger = logging.getLogger(__name__)


class Hits(NamedTuple):
    """For each search, the scores by item serial and point key."""

    scores: list[dict[tuple[int, int], float]]
    passages: int
    unembedded: list[int]


class _Loaded(NamedTuple):
    revision: int
    slot: int
    passages: int


@dataclass(slots=True)
class _Corpus:
    """The items under one prefix. As one tenant, they alone decide which words are rare."""

    tenant: int
    fingerprint: tuple[int, ...] = ()
    loaded: dict[int, _Loaded] = field(default_factory=dict)
    serials: dict[int, int] = field(default_factory=dict)  # by slot
    unembedded: set[int] = field(default_factory=set)
    passages: int = 0


class ItemIndex:
    """Loads a prefix on its first search, and applies its changes before each later one."""

    def __init__(self, ledger: Ledger, folder: Path | None) -> None:
        self._ledger = ledger
        self._folder = folder
        self._process = os.getpid()
        self._lock = threading.RLock()
        self._engine: EdgeEngine | None = None
        self._embedding = Embedding("", 1)
        self._corpora: dict[Namespace, _Corpus] = {}  # least recently searched first
        self._numbers = count(1)

    def search(
        self, prefix: Namespace, embedding: Embedding | None, searches: Sequence[Search]
    ) -> Hits:
        """With no `embedding`, as while the embedder is down, only keywords may be searched."""
        with self._lock:
            if embedding not in (None, self._embedding):
                self.close()
            self._embedding = embedding or self._embedding
            try:
                return self._search(prefix, searches)
            except Exception as error:
                logger.warning("The index of store items failed (%s), and is being rebuilt.", error)
                self.close()
            try:
                return self._search(prefix, searches)
            except Exception as error:
                self.close()
                raise StoreError(f"The index of store items can't be built: {error}") from error

    def close(self) -> None:
        """Deletes the shard. A later search makes another."""
        if os.getpid() != self._process:
            return  # it is the parent's
        with self._lock:
            engine, self._engine, self._corpora = self._engine, None, {}
            if engine is not None:
                try:
                    engine.close()
                except Exception as error:
                    logger.warning("The discarded index didn't close cleanly: %s", error)

    def _search(self, prefix: Namespace, searches: Sequence[Search]) -> Hits:
        if self._engine and self._engine.is_gone:  # a scope was erased
            self.close()
        if self._engine is None:
            parent = self._folder or folders.temporary_parent()
            folders.remove_abandoned(parent)
            self._engine = EdgeEngine(folders.OwnFolder(parent, ITEMS), self._embedding.dimensions)
        corpus = self._corpora.pop(prefix, None) or _Corpus(next(self._numbers))
        self._corpora[prefix] = corpus
        if len(self._corpora) > _LOADED_PREFIXES:
            self._engine.drop(self._corpora.pop(next(iter(self._corpora))).tenant)
        with self._ledger.read() as connection:
            if (fingerprint := items.fingerprint(connection, prefix)) != corpus.fingerprint:
                self._catch_up(self._engine, connection, prefix, corpus)
                corpus.fingerprint = fingerprint
        scores = [
            {(corpus.serials[episode_key_of(key)], key): score for key, score in found.items()}
            for found in self._engine.search(corpus.tenant, searches)
        ]
        return Hits(scores, corpus.passages, sorted(corpus.unembedded))

    def _catch_up(
        self, engine: EdgeEngine, connection: Connection, prefix: Namespace, corpus: _Corpus
    ) -> None:
        current = items.revisions(connection, prefix)
        stale = [key for key, each in corpus.loaded.items() if current.get(key) != each.revision]
        for serials in in_chunks(stale):
            gone = [corpus.loaded.pop(serial) for serial in serials]
            engine.delete(corpus.tenant, [each.slot for each in gone])
            corpus.unembedded.difference_update(serials)
            for each in gone:
                del corpus.serials[each.slot]
                corpus.passages -= each.passages
        new = items.load(connection, sorted(current.keys() - corpus.loaded.keys()))
        for step in in_chunks(new, _ITEMS_PER_STEP):
            if points := [point for item in step for point in self._admit(corpus, item)]:
                engine.add(corpus.tenant, points)

    def _admit(self, corpus: _Corpus, item: StoredItem) -> list[Point]:
        # An item may lie under several loaded prefixes, so its serial can't name its points.
        slot = next(self._numbers)
        corpus.loaded[item.serial] = _Loaded(item.revision, slot, len(item.texts))
        corpus.serials[slot] = item.serial
        corpus.passages += len(item.texts)
        vectors = item.vectors if item.embedding == self._embedding else None
        if item.texts and vectors is None:
            corpus.unembedded.add(item.serial)
        return [
            Point(
                passage_key(slot, number),
                "passage",
                item.updated_at.timestamp(),
                None if vectors is None else vectors[number],
                keywords.of_document(text),
            )
            for number, text in enumerate(item.texts)
        ]


_indexes: "weakref.WeakKeyDictionary[object, ItemIndex]" = weakref.WeakKeyDictionary()


def item_index(ledger: Ledger, folder: Path | None, lifetime: object) -> ItemIndex:
    """One for as long as `lifetime` lasts."""
    new = ItemIndex(ledger, folder and folder / "index")
    if (index := _indexes.setdefault(lifetime, new)) is new:
        weakref.finalize(lifetime, new.close)
    return index
