"""What waits for the user's word: the reader's retirements, strikes and doubts, and disputes."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from stilltrue._beliefs.history import Evidence
from stilltrue._storage.view import View
from stilltrue.ui import standing
from stilltrue.ui.page_request import PageRequest
from stilltrue.ui.standing import Seen, Shown, seen, shown

_MOST_SIDES = 12
_MOST_CAUSES = 3


class Cause(NamedTuple):
    belief: Shown
    reason: str


class Case(NamedTuple):
    """A belief, and the latest statements that a reader took to outdate it."""

    belief: Shown
    kinds: Sequence[str]
    causes: Sequence[Cause]
    seen: Seen


class Dispute(NamedTuple):
    """`more` sides are not shown."""

    sides: Sequence[tuple[Shown, Seen]]
    reason: str
    more: int


def review(request: PageRequest) -> dict[str, object]:
    with request.reading() as (view, catalog):
        rows = catalog.review.select(request.text("q"), kind=request.text("kind"))
        page = request.paged(rows, backwards=True)
        return {
            "page": page.map(lambda row: case_of(view, view.evidence(row.id), request.now)),
            "kinds": {kind: len(catalog.review.select(kind=kind)) for kind in standing.KINDS},
        }


def disputes(request: PageRequest) -> dict[str, object]:
    with request.reading() as (view, catalog):
        page = request.paged(catalog.beliefs.select(kind="dispute"), backwards=True)
        return {
            "page": page.map(lambda row: dispute_of(view, row.id, request.now)),
            "doubts": len(catalog.review.select(kind=standing.DOUBTED)),
        }


def case_of(view: View, evidence: Evidence, now: datetime) -> Case | None:
    if not (found := standing.findings(view, evidence, now)):
        return None
    reasons = {each.cause.belief_id: each.link.reason for each in found}
    return Case(
        belief=shown(view, evidence, now),
        kinds=[kind for kind in standing.KINDS if any(each.kind == kind for each in found)],
        causes=[
            Cause(shown(view, view.evidence(id), now), reasons[id])
            for id in list(reasons)[-_MOST_CAUSES:]
        ],
        seen=seen(view, evidence, now),
    )


def dispute_of(view: View, id: str, now: datetime) -> Dispute | None:
    if not (ids := standing.sides(view, id, now)):
        return None
    latest = ids[-_MOST_SIDES:]
    sides = [view.evidence(each) for each in (latest if id in latest else [id, *latest[1:]])]
    return Dispute(
        sides=[(shown(view, side, now), seen(view, side, now)) for side in sides],
        reason=next((link.reason for link, _ in standing.contests(view, sides[-1])), ""),
        more=len(ids) - len(sides),
    )
