"""Lets a scope be read a few rows at a time, and gives messages metadata and an expiry."""

import hashlib
import secrets
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_PAGE = sa.text("""
    SELECT c.key, c.id, c.belief_id, c.valid_to, c.claim, e.scope_key, s.secret
    FROM claims c JOIN episodes e ON e.key = c.episode_key JOIN scopes s ON s.key = e.scope_key
    WHERE c.key > :after ORDER BY c.key LIMIT 1000
""").columns(claim=sa.JSON, secret=sa.LargeBinary)


def upgrade() -> None:
    connection = op.get_bind()
    op.add_column("episodes", sa.Column("metadata", sa.JSON))
    op.add_column("episodes", sa.Column("expires", sa.BigInteger))
    op.create_index(
        "episodes_by_thread", "episodes", ["scope_key", "origin", "thread", "at", "key"]
    )
    op.create_index("episodes_by_time", "episodes", ["scope_key", "origin", "at", "key"])
    op.create_index("episodes_by_digest", "episodes", ["scope_key", "digest"])
    op.create_index("claims_by_end", "claims", ["valid_to"])
    op.create_index("decisions_by_earlier", "decisions", ["earlier_key"])

    op.create_table(
        "tallies",
        _owner("scope_key", "scopes.key"),
        sa.Column("role", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("number", sa.BigInteger, nullable=False),
        sqlite_with_rowid=False,
    )
    op.execute("""
        INSERT INTO tallies
        SELECT scope_key, role, COALESCE(name, ''), COUNT(*) FROM episodes
            WHERE origin IN ('observed', 'stated') GROUP BY 1, 2, 3
        UNION ALL SELECT scope_key, '', 'episodes', COUNT(*) FROM episodes GROUP BY 1
        UNION ALL SELECT e.scope_key, '', 'claims', COUNT(*)
            FROM claims c JOIN episodes e ON e.key = c.episode_key GROUP BY 1
    """)

    writes = op.create_table(
        "writes",
        _owner("scope_key", "scopes.key"),
        sa.Column("version", sa.BigInteger, primary_key=True),
        sa.Column("nonce", sa.BigInteger, nullable=False),
        sqlite_with_rowid=False,
    )
    scopes = connection.execute(sa.text("SELECT key, version FROM scopes"))
    op.bulk_insert(
        writes, [{"scope_key": k, "version": v, "nonce": secrets.randbits(63)} for k, v in scopes]
    )

    filings = op.create_table(
        "filings",
        sa.Column("scope_key", sa.BigInteger, primary_key=True),
        sa.Column("heading", sa.BigInteger, primary_key=True),
        _owner("claim_key", "claims.key"),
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
    after = -1
    while page := connection.execute(_PAGE, {"after": after}).all():
        op.bulk_insert(filings, [filing for row in page for filing in _filings(row)])
        after = page[-1].key


def _owner(column: str, parent: str) -> sa.Column[int]:
    reference = sa.ForeignKey(parent, ondelete="CASCADE")
    return sa.Column(column, sa.BigInteger, reference, primary_key=True)


def _filings(row: Any) -> Iterator[dict[str, Any]]:
    features, label = row.claim["features"], row.claim.get("label")
    headings = {f"id:{row.id}", f"belief:{row.belief_id}"}
    headings |= {
        f"{kind}:{name}" for kind in ("tag", "term") for name in features.get(f"{kind}s", ())
    }
    if label is not None:
        headings |= {"labelled:", f"label:{label}"}
        headings |= {f"held:{label}"} if row.valid_to is None else set()
    for heading in headings:
        hashed = hashlib.blake2b(heading.encode(), digest_size=8, key=row.secret).digest()
        yield {
            "scope_key": row.scope_key,
            "heading": int.from_bytes(hashed, signed=True),
            "claim_key": row.key,
            "label": label if heading == "labelled:" else None,
        }
