"""Copies an embedded ledger to PostgreSQL, all of it or nothing."""

from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import sqlalchemy as sa

import stilltrue._storage.ledger.state.schema  # noqa: F401  (adds its tables to `metadata`)
from stilltrue._storage.ledger.database import Connection, Ledger
from stilltrue._storage.ledger.schema import jobs, metadata, settings
from stilltrue.errors import StoreError

Progress = Callable[[str, int, int], None]

_BATCH_ROWS = 1_000
_BATCH_BYTES = 16_000_000
_LONG_AGO = datetime(1970, 1, 1, tzinfo=UTC)
_DATA_VERSION = sa.text("PRAGMA data_version")
_GIVEN = sa.text("SELECT name, seq FROM sqlite_sequence")
_CONTINUE = sa.text("SELECT setval(pg_get_serial_sequence(:table, :column), :last)")


def copy_store(folder: Path, url: str, report: Progress) -> dict[str, int]:
    """Copies one snapshot in one transaction, and returns the number of rows by table."""
    with (
        closing(Ledger(folder, create=False)) as source,
        closing(Ledger(url)) as target,
        target.exclusive() as writer,
    ):
        _require_empty(writer, target.location)
        writer.execute(sa.delete(settings))
        copied = dict.fromkeys(metadata.tables, 0)
        for table, rows, total in _batches(source):
            writer.execute(sa.insert(table), rows)
            copied[table.name] += len(rows)
            report("copying", sum(copied.values()), total)
        for name, column, last in _last_keys(source):
            writer.execute(_CONTINUE, {"table": name, "column": column, "last": last})
        # No worker of the old store can finish a job in the new one.
        held = jobs.c.worker.is_not(None)
        writer.execute(sa.update(jobs).where(held).values(worker=None, due_at=_LONG_AGO))
    return copied


def _require_empty(writer: Connection, location: str) -> None:
    """Settings alone don't count: merely opening a store can write one."""
    for table in metadata.sorted_tables:
        if table is not settings and writer.scalar(sa.select(sa.exists().select_from(table))):
            raise StoreError(
                f"The database at {location} is in use: it holds a store already, and nothing "
                "was copied. Migrate to an empty database."
            )


def _batches(source: Ledger) -> Iterator[tuple[sa.Table, list[dict[str, Any]], int]]:
    """A generator, so that the target's errors aren't put down to the source."""
    with source.read() as reader:
        tables, known = metadata.sorted_tables, {*metadata.tables, "alembic_version"}
        before = reader.scalar(_DATA_VERSION)
        if unknown := set(sa.inspect(reader).get_table_names()) - known:
            raise StoreError(
                f"The store has tables that this version can't copy: {', '.join(sorted(unknown))}. "
                "Move them elsewhere first."
            )
        counts = (reader.execute(sa.select(sa.func.count()).select_from(each)) for each in tables)
        total = sum(count.scalar_one() for count in counts)
        for table in tables:
            rows, size = [], 0
            for row in reader.execute(sa.select(table)).mappings():
                rows.append(dict(row))
                size += sum(len(value) for value in row.values() if isinstance(value, str | bytes))
                if len(rows) == _BATCH_ROWS or size >= _BATCH_BYTES:
                    yield table, rows, total
                    rows, size = [], 0
            if rows:
                yield table, rows, total
        reader.rollback()  # leaves the snapshot, to see what has happened since
        if reader.scalar(_DATA_VERSION) != before:
            raise StoreError(
                f"The store at {source.location} was written to during the copy, so nothing was "
                "copied. Stop the programs that use it, and migrate again."
            )


def _last_keys(source: Ledger) -> list[tuple[str, str, int]]:
    """The highest key that each table has given out, even to a row that has since gone."""
    found = []
    with source.read() as reader:
        given = {row.name: row.seq for row in reader.execute(_GIVEN)}
        for table in metadata.sorted_tables:
            if (column := table.autoincrement_column) is not None and (
                last := given.get(table.name) or reader.scalar(sa.select(sa.func.max(column)))
            ):
                found.append((table.name, column.name, last))
    return found
