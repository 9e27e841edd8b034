"""A scope's values and constants."""

from datetime import datetime
from typing import NamedTuple

from stilltrue import limits
from stilltrue.beliefs.standing import belief_record
from stilltrue.control.finding import Evidence
from stilltrue.records import Belief
from stilltrue.ui.visit import Visit
from stilltrue.view import View


class Value(NamedTuple):
    label: str
    value: str
    belief: Belief


def values(visit: Visit) -> dict[str, object]:
    with visit.reading() as (view, catalog):
        page = visit.paged(catalog.beliefs.select(visit.text("q"), kind="value"), backwards=True)
        return {"page": page.map(lambda row: _value(view, view.evidence(row.id), visit.now))}


def constants(visit: Visit) -> dict[str, object]:
    with visit.reading() as (view, _):
        pinned = [view.episodes[key] for key in sorted(view.constants)]
    return {"constants": pinned, "most": limits.CONSTANTS}


def _value(view: View, evidence: Evidence, now: datetime) -> Value:
    claim = next(stored.claim for stored in reversed(evidence) if stored.claim.label)
    return Value(claim.label or "", claim.value, belief_record(view, evidence, now))
