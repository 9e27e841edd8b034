"""Erases, exports and loads all the framework state of a scope, in the caller's transaction."""

import base64
import json
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from stilltrue._storage.ledger.columns import ExactText, Instant
from stilltrue._storage.ledger.state import blocks, items, threads
from stilltrue._storage.ledger.state.schema import THREAD_TABLES, store_items, transcripts
from stilltrue._storage.ledger.statements import dialect_insert
from stilltrue.errors import InputError

# The values of a record's `type`.
RECORD_TYPES = ("transcript", "thread", "store_item")

# Vectors are made again when the item is next searched.
_LOCAL = {"thread_key", "serial", "scope", "embedder", "vectors"}
_JSON = {"versions": dict, "value": dict, "texts": list}


def erase_scope(connection: sa.Connection, scope_name: str) -> None:
    """Deletes the scope's items and transcripts, and its threads, even those that it shares."""
    blocks.erase(connection, scope_name)
    connection.execute(sa.delete(store_items).where(store_items.c.scope == scope_name))
    connection.execute(sa.delete(transcripts).where(transcripts.c.scope == scope_name))
    for name in threads.of_scope(connection, scope_name):
        threads.delete(connection, name)


def export_scope(connection: sa.Connection, scope_name: str) -> Iterator[dict[str, Any]]:
    """One JSON record a transcript, thread or item. Read them before the transaction ends."""
    for name in threads.transcripts_of(connection, scope_name):
        messages = threads.read_messages(connection, scope_name, name)
        yield {"type": "transcript", "thread": name, "messages": list(map(json.loads, messages))}
    for name, key in threads.of_scope(connection, scope_name).items():
        tables = {
            table.name: _exported(connection, table, table.c.thread_key == key)
            for table in THREAD_TABLES
        }
        yield {"type": "thread", "thread": name, **tables}
    for row in _exported(connection, store_items, store_items.c.scope == scope_name):
        yield {"type": "store_item", **row}


def load_scope(
    connection: sa.Connection, scope_name: str, records: Iterable[Mapping[str, Any]]
) -> int:
    """Adds exported records, and returns how many were new.

    A transcript, thread or item that the store has already is left as it is, with its owner.
    """
    loaders = {"transcript": _load_transcript, "thread": _load_thread, "store_item": _load_item}
    added = 0
    for record in records:
        try:
            added += loaders[record["type"]](connection, scope_name, record)
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(
                f"A record of framework state is damaged ({type(error).__name__}: {error}). "
                "Load the records as export() gave them."
            ) from error
    return added


def _load_transcript(connection: sa.Connection, scope: str, record: Mapping[str, Any]) -> bool:
    thread = _expect(record["thread"], str)
    messages = [_json_text(each, dict) for each in _expect(record["messages"], list)]
    if threads.read_messages(connection, scope, thread, last=1):
        return False
    threads.replace_messages(connection, scope, thread, messages)
    return True


def _load_thread(connection: sa.Connection, scope: str, record: Mapping[str, Any]) -> bool:
    name = _expect(record["thread"], str)
    key = threads.lock(connection, name)
    if not threads.is_empty(connection, key):
        return False
    owners = threads.scopes_of(connection, name)
    if owners and scope not in owners:
        return False
    threads.link(connection, key, scope)
    for table in THREAD_TABLES:
        if rows := [{**_parsed(table, row), "thread_key": key} for row in record[table.name]]:
            connection.execute(sa.insert(table), rows)
    return not (owners and threads.is_empty(connection, key))


def _load_item(connection: sa.Connection, scope: str, record: Mapping[str, Any]) -> bool:
    row = {**_parsed(store_items, record), "scope": scope}
    for text in record["texts"]:
        _expect(text, str)
    insert = dialect_insert(connection.dialect.name, store_items).on_conflict_do_nothing()
    return connection.execute(insert.returning(store_items.c.serial), row).first() is not None


def _portable(table: sa.Table) -> list[sa.Column[Any]]:
    return [column for column in table.c if column.name not in _LOCAL]


def _exported(
    connection: sa.Connection, table: sa.Table, condition: sa.ColumnElement[bool]
) -> list[dict[str, Any]]:
    columns = _portable(table)
    rows = connection.execute(sa.select(*columns).where(condition).order_by(*table.primary_key))
    return [
        {column.name: _to_json(column, value) for column, value in zip(columns, row, strict=True)}
        for row in rows
    ]


def _parsed(table: sa.Table, row: Mapping[str, Any]) -> dict[str, Any]:
    return {column.name: _from_json(column, row[column.name]) for column in _portable(table)}


def _to_json(column: sa.Column[Any], value: Any) -> Any:
    if column.name in _JSON:
        return json.loads(value)
    if column is store_items.c.namespace:
        return list(items.labels(value))
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return value.isoformat() if isinstance(value, datetime) else value


def _from_json(column: sa.Column[Any], value: Any) -> Any:
    if value is None and column.nullable:
        return None
    if column.name in _JSON:
        return _json_text(value, _JSON[column.name])
    if column is store_items.c.namespace:
        return items.joined([_expect(label, str) for label in _expect(value, list)])
    if isinstance(column.type, ExactText):
        return _expect(value, str)
    if isinstance(column.type, sa.LargeBinary):
        return base64.b64decode(value, validate=True)
    if isinstance(column.type, Instant):
        moment = datetime.fromisoformat(value)
        if moment.tzinfo is None:
            raise ValueError(f"{column.name} has no time zone")
        return moment
    return float(value) if isinstance(column.type, sa.Double) else _expect(value, int)


def _json_text(value: object, kind: type) -> str:
    return json.dumps(_expect(value, kind), ensure_ascii=False)


def _expect(value: object, kind: type) -> Any:
    if not isinstance(value, kind):
        raise TypeError(f"expected {kind.__name__}, not {type(value).__name__}")
    return value
