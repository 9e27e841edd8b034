"""The rows of one graph in one thread."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from stilltrue._storage.ledger.statements import upsert

Condition = sa.ColumnElement[bool]


@dataclass(frozen=True, slots=True)
class Graph:
    connection: sa.Connection
    thread_key: int
    namespace: str

    def select(self, *columns: sa.Column[Any]) -> sa.Select[Any]:
        return sa.select(*columns).where(self._own(columns[0].table))

    def rows(self, statement: sa.Select[Any], *conditions: Condition) -> Sequence[Any]:
        return self.connection.execute(statement.where(*conditions)).all()

    def put(self, table: sa.Table, rows: Sequence[Mapping[str, Any]], *, replace: bool) -> None:
        """Inserts the rows. Without `replace`, a row that exists stays as it is."""
        if rows:
            updated = [column.name for column in table.c if replace and not column.primary_key]
            own = {"thread_key": self.thread_key, "namespace": self.namespace}
            statement = upsert(self.connection, table, *updated)
            self.connection.execute(statement, [{**own, **row} for row in rows])

    def update(self, table: sa.Table, condition: Condition, **values: object) -> None:
        self.connection.execute(sa.update(table).where(self._own(table), condition).values(values))

    def delete(self, table: sa.Table, *conditions: Condition) -> None:
        self.connection.execute(sa.delete(table).where(self._own(table), *conditions))

    def _own(self, table: sa.Table) -> Condition:
        return (table.c.thread_key == self.thread_key) & (table.c.namespace == self.namespace)
