"""The tables that hold framework state. A change here needs a migration."""

from typing import Any

import sqlalchemy as sa

from stilltrue._storage.ledger.columns import ExactText, Instant, Serial
from stilltrue._storage.ledger.schema import metadata


def _owner(column: str, parent: str, *, primary_key: bool) -> sa.Column[int]:
    reference = sa.ForeignKey(parent, ondelete="CASCADE")
    return sa.Column(column, sa.BigInteger, reference, nullable=False, primary_key=primary_key)


def _in_thread(name: str, *columns: sa.Column[Any] | sa.Index) -> sa.Table:
    """A table whose rows belong to one graph, named by `namespace`, of one thread."""
    thread = _owner("thread_key", "threads.key", primary_key=True)
    namespace = sa.Column("namespace", ExactText, primary_key=True)
    return sa.Table(name, metadata, thread, namespace, *columns)


def _value() -> list[sa.Column[Any]]:
    """A serialised value. One that points into a log also says which, and how far."""
    return [
        sa.Column("payload", sa.LargeBinary, nullable=False),
        sa.Column("log_id", ExactText),
        sa.Column("head", sa.Integer, nullable=False),
    ]


# Scopes are named, not referenced: having state doesn't make a scope exist.
transcripts = sa.Table(
    "transcripts",
    metadata,
    sa.Column("key", Serial, primary_key=True),
    sa.Column("scope", ExactText, nullable=False),
    sa.Column("thread", ExactText, nullable=False),
    sa.UniqueConstraint("scope", "thread"),
)

transcript_messages = sa.Table(
    "transcript_messages",
    metadata,
    sa.Column("key", Serial, primary_key=True),
    _owner("transcript_key", "transcripts.key", primary_key=False),
    sa.Column("message", ExactText, nullable=False),
    sa.Index("transcript_messages_in_order", "transcript_key", "key"),
)

threads = sa.Table(
    "threads",
    metadata,
    sa.Column("key", Serial, primary_key=True),
    sa.Column("name", ExactText, nullable=False, unique=True),
)

thread_scopes = sa.Table(
    "thread_scopes",
    metadata,
    _owner("thread_key", "threads.key", primary_key=True),
    sa.Column("scope", ExactText, primary_key=True),
    sa.Index("thread_scopes_by_scope", "scope"),
)

checkpoints = _in_thread(
    "checkpoints",
    sa.Column("id", ExactText, primary_key=True),
    sa.Column("parent_id", ExactText),
    sa.Column("run_id", ExactText),
    sa.Column("versions", ExactText, nullable=False),  # JSON: each channel's version
    sa.Column("metadata", sa.LargeBinary, nullable=False),
    sa.Column("body", sa.LargeBinary, nullable=False),
    sa.Index("checkpoints_by_run", "run_id"),
)

# Checkpoints share a channel's value for as long as its version stands. The pieces of long values
# and writes lie here too, as the versions of a channel that no graph can name.
PIECES = "\0pieces"
checkpoint_values = _in_thread(
    "checkpoint_values",
    sa.Column("channel", ExactText, primary_key=True),
    sa.Column("version", ExactText, primary_key=True),
    *_value(),
)

checkpoint_writes = _in_thread(
    "checkpoint_writes",
    sa.Column("checkpoint_id", ExactText, primary_key=True),
    sa.Column("task_id", ExactText, primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("task_path", ExactText, nullable=False),
    sa.Column("channel", ExactText, nullable=False),
    sa.Column("payload", sa.LargeBinary, nullable=False),
)

# What a checkpoint needs from its deleted ancestors to rebuild a channel that is kept as deltas.
checkpoint_legacies = _in_thread(
    "checkpoint_legacies",
    sa.Column("checkpoint_id", ExactText, primary_key=True),
    sa.Column("channel", ExactText, primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("task_id", ExactText),  # null for the value that the writes start from
    *_value(),
)

# Append-only lists. A fork shares its parent's entries up to `fork_at`.
checkpoint_logs = _in_thread(
    "checkpoint_logs",
    sa.Column("id", ExactText, primary_key=True),
    sa.Column("parent_id", ExactText),
    sa.Column("fork_at", sa.Integer, nullable=False),
)

checkpoint_entries = _in_thread(
    "checkpoint_entries",
    sa.Column("log_id", ExactText, primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("id", ExactText, nullable=False),
    sa.Column("payload", sa.LargeBinary, nullable=False),
)

THREAD_TABLES = (
    checkpoints,
    checkpoint_values,
    checkpoint_writes,
    checkpoint_legacies,
    checkpoint_logs,
    checkpoint_entries,
)

store_items = sa.Table(
    "store_items",
    metadata,
    sa.Column("serial", Serial, primary_key=True),
    sa.Column("namespace", ExactText, nullable=False),  # each label, followed by NUL
    sa.Column("key", ExactText, nullable=False),
    sa.Column("revision", sa.Integer, nullable=False),  # random, and new at every change
    sa.Column("scope", ExactText),
    sa.Column("created_at", Instant, nullable=False),
    sa.Column("updated_at", Instant, nullable=False),
    sa.Column("lifetime", sa.Double),  # seconds
    sa.Column("expires_at", Instant),
    sa.Column("embedder", ExactText),  # which one made the vectors
    sa.Column("value", ExactText, nullable=False),  # JSON
    sa.Column("texts", ExactText, nullable=False),  # JSON: the passages that are searched
    sa.Column("role", ExactText, nullable=False),
    sa.Column("statement", ExactText, nullable=False),  # what the scope is told, if anything
    sa.Column("vectors", sa.LargeBinary),  # one a passage
    sa.UniqueConstraint("namespace", "key"),
    sa.Index("store_items_by_namespace", "namespace", "serial", "revision"),
    sa.Index("store_items_by_scope", "scope"),
    sa.Index("store_items_by_expiry", "expires_at"),
    sqlite_autoincrement=True,
)
