"""The rows of one graph in one thread."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from stilltrue._storage.ledger.state.records import Value, Write
from stilltrue._storage.ledger.state.schema import checkpoint_values as values
from stilltrue._storage.ledger.state.schema import checkpoint_writes, checkpoints
from stilltrue._storage.ledger.statements import in_chunks, upsert

Condition = sa.ColumnElement[bool]

WRITE_COLUMNS = [checkpoint_writes.c[name] for name in Write._fields]


@dataclass(frozen=True, slots=True)
class Graph:
    connection: sa.Connection
    thread_key: int
    namespace: str

    def select(self, *columns: sa.Column[Any]) -> sa.Select[Any]:
        return sa.select(*columns).where(self._own(columns[0].table))

    def rows(self, statement: sa.Select[Any], *conditions: Condition) -> Sequence[Any]:
        return self.connection.execute(statement.where(*conditions)).all()

    def first(self, statement: sa.Select[Any], *conditions: Condition) -> Any:
        return self.connection.execute(statement.where(*conditions)).first()

    def put(self, table: sa.Table, rows: Sequence[Mapping[str, Any]], *, replace: bool) -> None:
        """Inserts the rows. Without `replace`, a row that exists stays as it is."""
        if rows:
            updated = [column.name for column in table.c if replace and not column.primary_key]
            own = {"thread_key": self.thread_key, "namespace": self.namespace}
            statement = upsert(self.connection, table, *updated)
            self.connection.execute(statement, [{**own, **row} for row in rows])

    def update(self, table: sa.Table, condition: Condition, **changes: object) -> None:
        self.connection.execute(sa.update(table).where(self._own(table), condition).values(changes))

    def delete(self, table: sa.Table, *conditions: Condition) -> None:
        self.connection.execute(sa.delete(table).where(self._own(table), *conditions))

    def values_at(self, versions: Mapping[str, str]) -> dict[str, Value]:
        """The channels' values at these versions. An empty channel has none."""
        chosen = self.select(
            values.c.channel, values.c.version, values.c.payload, values.c.log_id, values.c.head
        )
        found = {}
        # Two lists use the primary key on both databases, which a list of pairs doesn't.
        for channels in in_chunks(versions, 100):
            wanted = values.c.version.in_({versions[channel] for channel in channels})
            for channel, version, *value in self.rows(
                chosen, values.c.channel.in_(channels), wanted
            ):
                if versions[channel] == version:
                    found[channel] = Value(*value)
        return found

    def values_of(self, id: str, channels: Collection[str]) -> dict[str, Value] | None:
        """The checkpoint's values for these channels, or None if there is no such checkpoint."""
        if (row := self.first(self.select(checkpoints.c.versions), checkpoints.c.id == id)) is None:
            return None
        versions = json.loads(row.versions)
        return self.values_at({name: versions[name] for name in channels if name in versions})

    def _own(self, table: sa.Table) -> Condition:
        return (table.c.thread_key == self.thread_key) & (table.c.namespace == self.namespace)
