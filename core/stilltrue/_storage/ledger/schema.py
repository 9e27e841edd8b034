"""The tables that hold memory. A change here needs a migration."""

import sqlalchemy as sa

from stilltrue._storage.ledger.columns import ExactText, Instant, Serial

metadata = sa.MetaData()


def _owner(column: str, parent: str, *, primary_key: bool = False) -> sa.Column[int]:
    reference = sa.ForeignKey(parent, ondelete="CASCADE")
    return sa.Column(column, sa.BigInteger, reference, nullable=False, primary_key=primary_key)


settings = sa.Table(
    "settings",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("value", sa.Text, nullable=False),
)

counters = sa.Table(
    "counters",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("value", sa.BigInteger, nullable=False),
)

# Keys are never reused, so a cache can't mistake a new scope or episode for an erased one.
scopes = sa.Table(
    "scopes",
    metadata,
    sa.Column("key", Serial, primary_key=True),
    sa.Column("name", ExactText, nullable=False, unique=True),
    sa.Column("version", sa.BigInteger, nullable=False),
    sa.Column("secret", sa.LargeBinary, nullable=False),
    sqlite_autoincrement=True,
)

episodes = sa.Table(
    "episodes",
    metadata,
    sa.Column("key", Serial, primary_key=True),
    _owner("scope_key", "scopes.key"),
    sa.Column("id", sa.Text, nullable=False),
    sa.Column("origin", sa.Text, nullable=False),
    sa.Column("role", sa.Text, nullable=False),
    sa.Column("name", sa.Text),
    sa.Column("thread", sa.Text),
    sa.Column("at", Instant, nullable=False),
    sa.Column("utc_offset", sa.Integer, nullable=False),
    sa.Column("learnt_at", Instant, nullable=False),
    sa.Column("digest", sa.LargeBinary, nullable=False),
    sa.Column("faded", sa.Boolean, nullable=False),
    sa.Column("uses", sa.Integer, nullable=False),
    sa.Column("used_at", Instant),
    sa.Column("passages", sa.JSON, nullable=False),
    sa.Column("text", sa.Text, nullable=False),
    sa.Column("vectors", sa.LargeBinary),  # one a passage; null until the embedder has run
    sa.Column("reader", sa.Text),  # null until one has read it
    sa.Column("llm_reader", sa.Text),
    sa.Column("rejected", sa.JSON(none_as_null=True)),
    sa.Column("metadata", sa.JSON(none_as_null=True)),
    sa.Column("expires", Instant),
    sa.UniqueConstraint("scope_key", "id"),
    sa.Index("episodes_by_thread", "scope_key", "origin", "thread", "at", "key"),
    sa.Index("episodes_by_time", "scope_key", "origin", "at", "key"),
    sa.Index("episodes_by_digest", "scope_key", "digest"),
    sqlite_autoincrement=True,
)

claims = sa.Table(
    "claims",
    metadata,
    sa.Column("key", sa.BigInteger, primary_key=True, autoincrement=False),
    _owner("episode_key", "episodes.key"),
    sa.Column("id", sa.Text, nullable=False),
    sa.Column("belief_id", sa.Text, nullable=False),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("valid_to", Instant),
    sa.Column("retracted_at", Instant),
    sa.Column("closed_at", Instant),
    sa.Column("faded", sa.Boolean, nullable=False),
    sa.Column("claim", sa.JSON, nullable=False),
    sa.Column("encoding", sa.LargeBinary),  # the local models' own vector, for matching
    sa.Column("vector", sa.LargeBinary),  # the embedder's, for the index
    sa.Column("overruled", sa.JSON(none_as_null=True)),
    sa.Index("claims_by_episode", "episode_key"),
    sa.Index("claims_by_end", "valid_to"),
)

links = sa.Table(
    "links",
    metadata,
    _owner("later", "claims.key", primary_key=True),
    _owner("earlier", "claims.key", primary_key=True),
    sa.Column("relation", sa.Text, nullable=False),
    sa.Column("reason", sa.Text, nullable=False),
    sa.Column("author", sa.Text, primary_key=True),
    sa.Column("words", sa.JSON(none_as_null=True)),
    sa.Index("links_by_earlier", "earlier"),
)

# What users decided about words of their messages. Nothing here refers to a claim.
decisions = sa.Table(
    "decisions",
    metadata,
    _owner("episode_key", "episodes.key", primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("words_start", sa.Integer, nullable=False),
    sa.Column("words_end", sa.Integer, nullable=False),
    sa.Column("ruling", sa.Text, nullable=False),
    sa.Column("at", Instant, nullable=False),
    sa.Column("earlier_key", sa.BigInteger),
    sa.Column("earlier_start", sa.Integer),
    sa.Column("earlier_end", sa.Integer),
    sa.Column("relation", sa.Text),
    sa.Column("reason", sa.Text, nullable=False),
    sa.Column("author", sa.Text, nullable=False),
    sa.Column("struck", sa.Text),
    sa.Index("decisions_by_earlier", "earlier_key"),
)

# The claims under each heading, which is a keyed hash. One heading lists all the labels.
filings = sa.Table(
    "filings",
    metadata,
    sa.Column("scope_key", sa.BigInteger, primary_key=True),
    sa.Column("heading", sa.BigInteger, primary_key=True),
    _owner("claim_key", "claims.key", primary_key=True),
    sa.Column("label", sa.Text),
    sa.Index(
        "filings_by_label",
        "scope_key",
        "label",
        "claim_key",
        sqlite_where=sa.text("label IS NOT NULL"),
        postgresql_where=sa.text("label IS NOT NULL"),
    ),
    sa.Index("filings_by_claim", "claim_key"),
    sqlite_with_rowid=False,
)

# How many messages each speaker has. With no role, how many episodes and claims there are.
tallies = sa.Table(
    "tallies",
    metadata,
    _owner("scope_key", "scopes.key", primary_key=True),
    sa.Column("role", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("number", sa.BigInteger, nullable=False),
    sqlite_with_rowid=False,
)

# The scope's version at which each episode last changed or was deleted. The version comes from
# the scope's locked row, so it follows commit order, as a database sequence would not.
changes = sa.Table(
    "changes",
    metadata,
    _owner("scope_key", "scopes.key", primary_key=True),
    sa.Column("episode_key", sa.BigInteger, primary_key=True),
    sa.Column("version", sa.BigInteger, nullable=False),
    sa.Index("changes_by_version", "scope_key", "version"),
)

# A ledger that is restored from a backup gives versions out again, but with other nonces.
writes = sa.Table(
    "writes",
    metadata,
    _owner("scope_key", "scopes.key", primary_key=True),
    sa.Column("version", sa.BigInteger, primary_key=True),
    sa.Column("nonce", sa.BigInteger, nullable=False),
    sqlite_with_rowid=False,
)

# Keyed hashes of forgotten words.
tombstones = sa.Table(
    "tombstones",
    metadata,
    _owner("scope_key", "scopes.key", primary_key=True),
    sa.Column("digest", sa.LargeBinary, primary_key=True),
)

jobs = sa.Table(
    "jobs",
    metadata,
    _owner("episode_key", "episodes.key", primary_key=True),
    sa.Column("kind", sa.Text, primary_key=True),
    sa.Column("attempts", sa.Integer, nullable=False),
    sa.Column("due_at", Instant),  # null once it has used up its attempts
    sa.Column("worker", sa.Text),
    sa.Column("error", sa.Text),
)
