"""The work that `benchmarks.crashes` interrupts, and what has to hold afterwards."""

import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from stilltrue import Memory, Policy, StoreError
from stilltrue._storage.ledger.copying import copy_store
from tests.storage.embedders import Switchable

Acknowledge = Callable[[int], None]

TOWNS = ("Cork", "Graz", "Oslo", "Porto", "Lyon")


def batch(number: int) -> list[dict[str, Any]]:
    texts = (f"I have moved to {TOWNS[number]}.", f"Parcel P{number}X came.", "I love jazz.")
    return [
        {"role": "user", "content": text, "id": f"{number}-{i}", "at": f"2025-01-0{number + 1}"}
        for i, text in enumerate(texts)
    ]


def history(batches: int = len(TOWNS)) -> list[dict[str, Any]]:
    return [message for number in range(batches) for message in batch(number)]


def contents(memory: Memory, name: str = "ana") -> tuple[list[Any], list[Any]]:
    scope = memory.scope(name)
    beliefs = sorted(
        (each.text, each.status, each.faded, sorted(each.sources)) for each in scope.beliefs()
    )
    return sorted((each.id, each.text, each.faded) for each in scope.episodes()), beliefs


@dataclass(frozen=True)
class Place:
    folder: Path
    database_url: str | None

    def open(self, **options: Any) -> Memory:
        return Memory(self.folder, database_url=self.database_url, **options)


class Phase(ABC):
    def __init__(self, place: Place) -> None:
        self.place = place

    def prepare(self) -> None:
        self.place.open().close()

    @abstractmethod
    def work(self, acknowledge: Acknowledge) -> None: ...

    @abstractmethod
    def verify(self, acknowledged: list[int]) -> None: ...

    def check(self, acknowledged: list[int]) -> None:
        self.verify(acknowledged)
        assert not list(self.place.folder.glob("index/*")), "a dead process's shard is left"
        if (path := self.place.folder / "ledger.db").exists():
            with closing(sqlite3.connect(path)) as ledger:
                assert ledger.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
                assert not ledger.execute("PRAGMA foreign_key_check").fetchall()


def require_search(memory: Memory) -> None:
    context = memory.scope("ana").recall("Which music do I enjoy?")
    assert context.status == "ok" and "jazz" in context.text, "search by meaning fails"


class Creating(Phase):
    """The migrations that make a new store's tables."""

    def prepare(self) -> None:
        Memory(self.place.folder.with_name("other")).close()  # so that imports aren't the work

    def work(self, acknowledge: Acknowledge) -> None:
        self.place.open().close()

    def verify(self, acknowledged: list[int]) -> None:
        with self.place.open() as memory:
            memory.scope("ana").observe(batch(0))
            require_search(memory)


class Writing(Phase):
    """Observing, which extracts and reconciles, with a recall after each batch."""

    def prepare(self) -> None:
        with self.place.open() as memory:
            memory.scope("ana").observe(batch(0))
            require_search(memory)

    def work(self, acknowledge: Acknowledge) -> None:
        with self.place.open() as memory:
            for number in range(1, len(TOWNS)):
                memory.scope("ana").observe(batch(number))
                acknowledge(number)
                memory.scope("ana").recall("Where do I live?")

    def verify(self, acknowledged: list[int]) -> None:
        with self.place.open() as memory:
            found = contents(memory)
            batches = len(found[0]) // len(batch(0))
            assert batches > max(acknowledged, default=0), "an acknowledged write is lost"
            for number in range(batches):
                memory.scope("undisturbed").observe(batch(number))
            assert found == contents(memory, "undisturbed"), "a write is half done"
            require_search(memory)


class Background(Phase):
    """The jobs that were queued while the embedder was down."""

    def prepare(self) -> None:
        embedder = Switchable()
        embedder.down = True
        with self.place.open(embedder=embedder) as memory:
            memory.scope("ana").observe(history())

    def work(self, acknowledge: Acknowledge) -> None:
        with self.place.open(embedder=Switchable()) as memory:
            memory.flush()

    def verify(self, acknowledged: list[int]) -> None:
        with self.place.open(embedder=Switchable()) as memory:
            memory.flush(60)
            memory.scope("undisturbed").observe(history())
            assert contents(memory) == contents(memory, "undisturbed"), "a job is lost or doubled"
            require_search(memory)


class Consolidating(Phase):
    """A pass, years later, that fades what is old and deletes what is past its retention."""

    SCOPES = ("ana", "bo")
    NOW = datetime(2028, 1, 1, tzinfo=UTC)

    def prepare(self) -> None:
        with self._open() as memory:
            for name in self.SCOPES:
                self._fill(memory, name)

    def work(self, acknowledge: Acknowledge) -> None:
        with self._open(self.NOW) as memory:
            report = memory.consolidate()
        assert report.deleted and report.faded, "the pass had nothing to do"

    def verify(self, acknowledged: list[int]) -> None:
        with self._open() as memory:
            self._fill(memory, "undisturbed")
        with self._open(self.NOW) as memory:
            memory.consolidate()
            expected = contents(memory, "undisturbed")
            for name in self.SCOPES:
                assert contents(memory, name) == expected, "the next pass ends differently"
            memory.scope("ana").observe("I love jazz.")
            require_search(memory)

    def _open(self, now: datetime = datetime(2025, 2, 1, tzinfo=UTC)) -> Memory:
        return self.place.open(clock=lambda: now, policy=Policy(retention=timedelta(days=1_200)))

    def _fill(self, memory: Memory, name: str) -> None:
        old = {"role": "user", "content": "I drive a tram.", "id": "old", "at": "2020-01-01"}
        memory.scope(name).observe([old, *history(3)])


class Migrating(Phase):
    """The copy from an embedded store to PostgreSQL."""

    def prepare(self) -> None:
        with Memory(self.place.folder) as memory:
            memory.scope("ana").observe(history())

    def work(self, acknowledge: Acknowledge) -> None:
        copy_store(self.place.folder, str(self.place.database_url), lambda *_: None)
        acknowledge(0)

    def verify(self, acknowledged: list[int]) -> None:
        try:
            self.work(lambda _: None)
        except StoreError as error:
            assert "is in use" in str(error), error
        else:
            assert not acknowledged, "an acknowledged copy is lost"
        with Memory(self.place.folder) as source, self.place.open() as target:
            assert len(contents(source)[0]) == len(history()), "the source has changed"
            assert contents(target) == contents(source), "the copy is not whole"
            require_search(target)
            target.scope("ana").observe("The gate code is 4471.")


PHASES: tuple[type[Phase], ...] = (Creating, Writing, Background, Consolidating, Migrating)
