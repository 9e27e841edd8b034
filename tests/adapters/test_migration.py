from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from stilltrue._storage.ledger.state import schema


def test_the_migrations_make_the_declared_tables(memory):
    with memory._parts.ledger.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []
