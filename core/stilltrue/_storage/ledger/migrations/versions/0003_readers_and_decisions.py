"""Records who read each message, keeps each author's links, and gives decisions their own table."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_CLAIMS = sa.table("claims", sa.column("key"), sa.column("claim", sa.JSON))
_PAGE = sa.text("""
    SELECT c.key, c.episode_key, c.claim, c.retracted_at, c.closed_at, c.valid_to,
        e.origin, e.uses, e.used_at, e.learnt_at
    FROM claims c JOIN episodes e ON e.key = c.episode_key
    WHERE c.key > :after ORDER BY c.key LIMIT 1000
""").columns(claim=sa.JSON)
_RESTORED_USES = 50  # restoring left no other trace than this many uses


def upgrade() -> None:
    op.add_column("episodes", sa.Column("reader", sa.Text))
    op.add_column("episodes", sa.Column("llm_reader", sa.Text))
    op.add_column("episodes", sa.Column("rejected", sa.JSON))
    op.add_column("claims", sa.Column("overruled", sa.JSON))
    _key_links_by_author()
    op.execute("""
        UPDATE episodes SET reader = 'local@0' WHERE origin IN ('observed', 'stated') AND (
            key IN (SELECT episode_key FROM claims)
            OR key NOT IN (SELECT episode_key FROM jobs WHERE kind = 'analyse'))
    """)
    table = op.create_table(
        "decisions",
        _owner("episode_key", "episodes.key"),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("words_start", sa.Integer, nullable=False),
        sa.Column("words_end", sa.Integer, nullable=False),
        sa.Column("ruling", sa.Text, nullable=False),
        sa.Column("at", sa.BigInteger, nullable=False),
        sa.Column("earlier_key", sa.BigInteger),
        sa.Column("earlier_start", sa.Integer),
        sa.Column("earlier_end", sa.Integer),
        sa.Column("relation", sa.Text),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Column("author", sa.Text, nullable=False),
        sa.Column("struck", sa.Text),
    )
    numbers, rows = Counter[int](), []
    for key, *rest in _decisions(op.get_bind()):
        rows.append(dict(zip(table.c.keys(), (key, numbers[key], *rest, None), strict=True)))
        numbers[key] += 1
    op.bulk_insert(table, rows)


def _owner(column: str, parent: str) -> sa.Column[int]:
    reference = sa.ForeignKey(parent, ondelete="CASCADE")
    return sa.Column(column, sa.BigInteger, reference, primary_key=True)


def _key_links_by_author() -> None:
    op.execute("CREATE TABLE old_links AS SELECT * FROM links")
    op.drop_table("links")
    op.create_table(
        "links",
        _owner("later", "claims.key"),
        _owner("earlier", "claims.key"),
        sa.Column("relation", sa.Text, nullable=False),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Column("author", sa.Text, primary_key=True),
        sa.Column("words", sa.JSON),
        sa.Index("links_by_earlier", "earlier"),
    )
    op.execute("""
        INSERT INTO links SELECT later, earlier, relation, reason,
            CASE WHEN reason = 'corrected by the assistant' THEN 'assistant' ELSE author END, NULL
        FROM old_links
    """)
    op.drop_table("old_links")


def _decisions(connection: sa.Connection) -> Iterator[tuple[Any, ...]]:
    """Reads them off the claims and links, and gives each claim its reader on the way."""
    links = connection.execute(sa.text("SELECT * FROM links WHERE author != 'local'")).all()
    by_assistant = {link.later for link in links if link.author == "assistant"}
    by_llm = {max(link.earlier, link.later) for link in links if link.author == "llm"}
    words, learnt_at, after = {}, {}, -1
    while page := connection.execute(_PAGE, {"after": after}).all():
        claims, read_by_llm, after = [], [], page[-1].key
        for row in page:
            claim = dict(row.claim)
            if row.key in by_assistant and claim["author"] == "llm":
                claim["author"] = "assistant"
            if row.origin != "value":
                claim["reader"] = "llm@0" if claim["author"] == "llm" else "local@0"
            claims.append({"claim_key": row.key, "claim": claim})
            if claim["author"] == "llm" or row.key in by_llm:
                read_by_llm.append({"key": row.episode_key})
            words[row.key] = row.episode_key, claim["start"], claim["end"]
            learnt_at[row.key] = row.learnt_at
            marks = {"retracted": row.retracted_at, "ended": row.closed_at}
            if row.uses >= _RESTORED_USES and row.valid_to is None and "expires_at" not in claim:
                marks["restored"] = row.used_at
            for ruling, at in marks.items():
                if at is not None:
                    yield *words[row.key], ruling, at, None, None, None, None, "", "user"
        connection.execute(
            _CLAIMS.update().where(_CLAIMS.c.key == sa.bindparam("claim_key")), claims
        )
        if read_by_llm:
            marking = sa.text("UPDATE episodes SET llm_reader = 'llm@0' WHERE key = :key")
            connection.execute(marking, read_by_llm)
    for later, earlier, relation, reason, author, _ in links:
        if author in ("user", "assistant"):
            yield (
                *words[later],
                "linked",
                learnt_at[later],
                *words[earlier],
                relation,
                reason,
                author,
            )
