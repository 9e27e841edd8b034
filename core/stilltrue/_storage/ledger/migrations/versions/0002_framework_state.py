"""The tables that hold framework state."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def _owner(column: str, parent: str, *, primary_key: bool) -> sa.Column[int]:
    reference = sa.ForeignKey(parent, ondelete="CASCADE")
    return sa.Column(column, sa.BigInteger, reference, nullable=False, primary_key=primary_key)


def _create_in_thread(name: str, *columns: sa.Column[Any] | sa.Index) -> None:
    thread = _owner("thread_key", "threads.key", primary_key=True)
    namespace = sa.Column("namespace", sa.LargeBinary, primary_key=True)
    op.create_table(name, thread, namespace, *columns)


def _value() -> list[sa.Column[Any]]:
    return [
        sa.Column("payload", sa.LargeBinary, nullable=False),
        sa.Column("log_id", sa.LargeBinary),
        sa.Column("head", sa.Integer, nullable=False),
    ]


def upgrade() -> None:
    op.create_table(
        "transcripts",
        sa.Column("key", _SERIAL, primary_key=True),
        sa.Column("scope", sa.LargeBinary, nullable=False),
        sa.Column("thread", sa.LargeBinary, nullable=False),
        sa.UniqueConstraint("scope", "thread"),
    )
    op.create_table(
        "transcript_messages",
        sa.Column("key", _SERIAL, primary_key=True),
        _owner("transcript_key", "transcripts.key", primary_key=False),
        sa.Column("message", sa.LargeBinary, nullable=False),
        sa.Index("transcript_messages_in_order", "transcript_key", "key"),
    )
    op.create_table(
        "threads",
        sa.Column("key", _SERIAL, primary_key=True),
        sa.Column("name", sa.LargeBinary, nullable=False, unique=True),
    )
    op.create_table(
        "thread_scopes",
        _owner("thread_key", "threads.key", primary_key=True),
        sa.Column("scope", sa.LargeBinary, primary_key=True),
        sa.Index("thread_scopes_by_scope", "scope"),
    )
    _create_in_thread(
        "checkpoints",
        sa.Column("id", sa.LargeBinary, primary_key=True),
        sa.Column("parent_id", sa.LargeBinary),
        sa.Column("run_id", sa.LargeBinary),
        sa.Column("versions", sa.LargeBinary, nullable=False),
        sa.Column("metadata", sa.LargeBinary, nullable=False),
        sa.Column("body", sa.LargeBinary, nullable=False),
        sa.Index("checkpoints_by_run", "run_id"),
    )
    _create_in_thread(
        "checkpoint_values",
        sa.Column("channel", sa.LargeBinary, primary_key=True),
        sa.Column("version", sa.LargeBinary, primary_key=True),
        *_value(),
    )
    _create_in_thread(
        "checkpoint_writes",
        sa.Column("checkpoint_id", sa.LargeBinary, primary_key=True),
        sa.Column("task_id", sa.LargeBinary, primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("task_path", sa.LargeBinary, nullable=False),
        sa.Column("channel", sa.LargeBinary, nullable=False),
        sa.Column("payload", sa.LargeBinary, nullable=False),
    )
    _create_in_thread(
        "checkpoint_legacies",
        sa.Column("checkpoint_id", sa.LargeBinary, primary_key=True),
        sa.Column("channel", sa.LargeBinary, primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("task_id", sa.LargeBinary),
        *_value(),
    )
    _create_in_thread(
        "checkpoint_logs",
        sa.Column("id", sa.LargeBinary, primary_key=True),
        sa.Column("parent_id", sa.LargeBinary),
        sa.Column("fork_at", sa.Integer, nullable=False),
    )
    _create_in_thread(
        "checkpoint_entries",
        sa.Column("log_id", sa.LargeBinary, primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("id", sa.LargeBinary, nullable=False),
        sa.Column("payload", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "store_items",
        sa.Column("serial", _SERIAL, primary_key=True),
        sa.Column("namespace", sa.LargeBinary, nullable=False),
        sa.Column("key", sa.LargeBinary, nullable=False),
        sa.Column("revision", sa.Integer, nullable=False),
        sa.Column("scope", sa.LargeBinary),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        sa.Column("updated_at", sa.BigInteger, nullable=False),
        sa.Column("lifetime", sa.Double),
        sa.Column("expires_at", sa.BigInteger),
        sa.Column("embedder", sa.LargeBinary),
        sa.Column("value", sa.LargeBinary, nullable=False),
        sa.Column("texts", sa.LargeBinary, nullable=False),
        sa.Column("role", sa.LargeBinary, nullable=False),
        sa.Column("statement", sa.LargeBinary, nullable=False),
        sa.Column("vectors", sa.LargeBinary),
        sa.UniqueConstraint("namespace", "key"),
        sa.Index("store_items_by_namespace", "namespace", "serial", "revision"),
        sa.Index("store_items_by_scope", "scope"),
        sa.Index("store_items_by_expiry", "expires_at"),
        sqlite_autoincrement=True,
    )
