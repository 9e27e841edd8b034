"""The tables that hold memory."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

_SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def _owner(column: str, parent: str, *, primary_key: bool = False) -> sa.Column[int]:
    reference = sa.ForeignKey(parent, ondelete="CASCADE")
    return sa.Column(column, sa.BigInteger, reference, nullable=False, primary_key=primary_key)


def upgrade() -> None:
    op.create_table(
        "settings",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("value", sa.Text, nullable=False),
    )
    op.create_table(
        "counters",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("value", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "scopes",
        sa.Column("key", _SERIAL, primary_key=True),
        sa.Column("name", sa.LargeBinary, nullable=False, unique=True),
        sa.Column("version", sa.BigInteger, nullable=False),
        sa.Column("secret", sa.LargeBinary, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "episodes",
        sa.Column("key", _SERIAL, primary_key=True),
        _owner("scope_key", "scopes.key"),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("origin", sa.Text, nullable=False),
        sa.Column("role", sa.Text, nullable=False),
        sa.Column("name", sa.Text),
        sa.Column("thread", sa.Text),
        sa.Column("at", sa.BigInteger, nullable=False),
        sa.Column("utc_offset", sa.Integer, nullable=False),
        sa.Column("learnt_at", sa.BigInteger, nullable=False),
        sa.Column("digest", sa.LargeBinary, nullable=False),
        sa.Column("faded", sa.Boolean, nullable=False),
        sa.Column("uses", sa.Integer, nullable=False),
        sa.Column("used_at", sa.BigInteger),
        sa.Column("passages", sa.JSON, nullable=False),
        sa.Column("text", sa.Text, nullable=False),
        sa.Column("vectors", sa.LargeBinary),
        sa.UniqueConstraint("scope_key", "id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "claims",
        sa.Column("key", sa.BigInteger, primary_key=True, autoincrement=False),
        _owner("episode_key", "episodes.key"),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("belief_id", sa.Text, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("valid_to", sa.BigInteger),
        sa.Column("retracted_at", sa.BigInteger),
        sa.Column("closed_at", sa.BigInteger),
        sa.Column("faded", sa.Boolean, nullable=False),
        sa.Column("claim", sa.JSON, nullable=False),
        sa.Column("encoding", sa.LargeBinary),
        sa.Column("vector", sa.LargeBinary),
        sa.Index("claims_by_episode", "episode_key"),
    )
    op.create_table(
        "links",
        _owner("later", "claims.key", primary_key=True),
        _owner("earlier", "claims.key", primary_key=True),
        sa.Column("relation", sa.Text, nullable=False),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Column("author", sa.Text, nullable=False),
        sa.Index("links_by_earlier", "earlier"),
    )
    op.create_table(
        "changes",
        _owner("scope_key", "scopes.key", primary_key=True),
        sa.Column("episode_key", sa.BigInteger, primary_key=True),
        sa.Column("version", sa.BigInteger, nullable=False),
        sa.Index("changes_by_version", "scope_key", "version"),
    )
    op.create_table(
        "tombstones",
        _owner("scope_key", "scopes.key", primary_key=True),
        sa.Column("digest", sa.LargeBinary, primary_key=True),
    )
    op.create_table(
        "jobs",
        _owner("episode_key", "episodes.key", primary_key=True),
        sa.Column("kind", sa.Text, primary_key=True),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("due_at", sa.BigInteger),
        sa.Column("worker", sa.Text),
        sa.Column("error", sa.Text),
    )
