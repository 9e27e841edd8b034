"""A scope's values and constants."""

from datetime import datetime
from typing import NamedTuple

from stilltrue import _limits
from stilltrue._beliefs.history import Evidence
from stilltrue._beliefs.status import belief_record
from stilltrue._storage.view import View
from stilltrue.records import Belief
from stilltrue.ui.page_request import PageRequest


class Value(NamedTuple):
    label: str
    value: str
    belief: Belief


def values(request: PageRequest) -> dict[str, object]:
    with request.reading() as (view, catalog):
        page = request.paged(
            catalog.beliefs.select(request.text("q"), kind="value"), backwards=True
        )
        return {"page": page.map(lambda row: _value(view, view.evidence(row.id), request.now))}


def constants(request: PageRequest) -> dict[str, object]:
    with request.reading() as (view, _):
        pinned = [view.episodes[key] for key in sorted(view.constants)]
    return {"constants": pinned, "most": _limits.CONSTANTS}


def _value(view: View, evidence: Evidence, now: datetime) -> Value:
    claim = next(stored.claim for stored in reversed(evidence) if stored.claim.label)
    return Value(claim.label or "", claim.value, belief_record(view, evidence, now))
