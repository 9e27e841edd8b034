"""The rules on English, where the local judge is the second opinion."""

from datetime import UTC, datetime

import pytest

from stilltrue._models.judge import Verdict
from stilltrue._reader.llm.relations import Suggestion, checked
from stilltrue._reader.llm.reply import Bearing
from stilltrue._storage.records import (
    Author,
    Features,
    FullClaim,
    Signal,
    StoredClaim,
    StoredLink,
    StoredScope,
    claim_key,
)
from stilltrue._storage.view import View
from stilltrue.records import Relation


def stored(day, value, **fields):
    said = {"text": value, "subject": "user", "attribute": "tool", "value": value, **fields}
    return StoredClaim(
        key=claim_key(day, 0),
        id=value,
        claim=FullClaim(message=value, **said),
        at=datetime(2025, 1, day, tzinfo=UTC),
        role="user",
        name=None,
        belief_id=value,
    )


def outcome(bearing, change, *, local=None, author=Author.LOCAL, **later_fields):
    view = View(StoredScope(1, "ana", 1, b""))
    earlier, later = stored(1, "bash"), stored(2, "fish", **later_fields)
    view.put_claim(earlier)
    view.put_claim(later)
    if local:
        view.put_link(StoredLink(earlier.key, later.key, Relation(local), "", author))
    verdict = Verdict(change=change, keep=1 - change, repeat=0.0)
    standing = view.links_of(later.key)
    links = checked(view, Suggestion(earlier, later, Bearing(bearing), verdict), standing)
    return "refused" if links is None else " ".join(link.relation for link in links)


@pytest.mark.parametrize(
    ("change", "situation", "expected"),
    [
        (0.55, {}, "supersedes"),
        (0.4, {}, "apart"),
        (0.4, {"signal": Signal.CHANGE}, "supersedes"),
        (0.4, {"signal": Signal.CHANGE, "subject": "oda"}, "apart"),
        (0.1, {"signal": Signal.CHANGE}, "apart"),
        (0.55, {"signal": Signal.ADD}, "apart"),
        (0.55, {"features": Features(hedged=True)}, "contests"),
        (0.01, {"attribute": "pet"}, "refused"),
        (0.7, {"local": "contests"}, "supersedes"),
        (0.1, {"local": "contests"}, "refused"),
        (0.7, {"local": "apart", "author": Author.USER}, "refused"),
    ],
)
def test_a_replacement_needs_a_second_opinion(change, situation, expected):
    assert outcome("replaces", change, **situation) == expected


@pytest.mark.parametrize(
    ("change", "situation", "expected"),
    [
        (0.1, {}, ""),
        (0.7, {"local": "contests"}, "apart"),
        (0.8, {"local": "supersedes"}, "contests"),
        (0.95, {"local": "supersedes"}, "refused"),
        (0.8, {"local": "supersedes", "signal": Signal.END}, "refused"),
        (0.8, {"local": "contests", "author": Author.LLM}, "refused"),
    ],
)
def test_both_holding_weakens_an_unsure_verdict_by_one_step(change, situation, expected):
    assert outcome("coexists", change, **situation) == expected
