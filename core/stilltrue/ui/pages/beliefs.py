"""The list of beliefs, one belief in full, and the open disputes."""

import heapq
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from stilltrue._beliefs.decay import is_permanent
from stilltrue._beliefs.history import Evidence, history, unknown
from stilltrue._beliefs.rivalry import disputing, neighbours
from stilltrue._beliefs.status import belief_record, expires_at, leading
from stilltrue._storage.records import Origin
from stilltrue._storage.view import View
from stilltrue.records import Belief, Relation, Status
from stilltrue.ui.drawing import strength, timeline
from stilltrue.ui.entities import entities_of
from stilltrue.ui.page_request import PageRequest
from stilltrue.ui.pages.quotes import quote_of

_MOST_ATTRIBUTES = 80
_MOST_RIVALS = 5


class Dispute(NamedTuple):
    """`sides` starts with the belief that the others contest. `more` of them are not shown."""

    sides: Sequence[Belief]
    reason: str
    more: int


def beliefs(request: PageRequest) -> dict[str, object]:
    facets = {name: request.text(name) for name in ("status", "attribute", "role", "retention")}
    with request.reading() as (view, catalog):
        rows = catalog.beliefs.select(request.text("q"), **facets)
        page = request.paged(rows, backwards=request.text("order") != "oldest")
        attributes = catalog.beliefs.groups("attribute")
        common = heapq.nlargest(_MOST_ATTRIBUTES, attributes, key=lambda a: len(attributes[a]))
        return {
            "page": page.map(lambda row: belief_record(view, view.evidence(row.id), request.now)),
            "statuses": {
                status.value: len(catalog.beliefs.select(status=status)) for status in Status
            },
            "attributes": sorted(common),
            "roles": sorted(catalog.beliefs.groups("role")),
        }


def belief(request: PageRequest) -> dict[str, object]:
    with request.reading() as (view, _):
        if not (evidence := view.evidence(request.text("id"))):
            raise unknown(request.text("id"))
        record = belief_record(view, evidence, request.now)
        versions = request.paged(history(view, record.id, request.now).versions, backwards=True)
        shown = [version.belief for version in reversed(versions.items)]
        quotes = request.paged(evidence, by="quotes", backwards=True)
        is_contested = record.status is Status.CONTESTED
        return {
            "belief": record,
            "is_value": view.episodes[evidence[-1].episode_key].origin is Origin.VALUE,
            "expires_at": expires_at(evidence),
            "entities": entities_of(leading(evidence)),
            "quotes": quotes.map(lambda stored: quote_of(view, stored)),
            "versions": versions,
            "chart": timeline.of_beliefs(shown, request.now),
            "curve": None
            if is_permanent(evidence)
            else strength.curve(view, evidence, request.now),
            "dispute": _dispute(view, evidence, request.now) if is_contested else None,
        }


def disputes(request: PageRequest) -> dict[str, object]:
    with request.reading() as (view, catalog):
        page = request.paged(catalog.beliefs.select(kind="dispute"), backwards=True)
        return {"page": page.map(lambda row: _dispute(view, view.evidence(row.id), request.now))}


def _dispute(view: View, evidence: Evidence, now: datetime) -> Dispute:
    rivals = disputing(view, evidence)
    sides = [evidence, *map(view.evidence, rivals[:_MOST_RIVALS])]
    reasons = (
        link.reason
        for link, other in neighbours(view, evidence)
        if link.relation is Relation.CONTESTS and other.belief_id in rivals
    )
    return Dispute(
        sides=[belief_record(view, side, now) for side in sides],
        reason=next(reasons, ""),
        more=max(0, len(rivals) - _MOST_RIVALS),
    )
