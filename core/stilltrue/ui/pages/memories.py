"""The pages that list a scope's beliefs, messages, values and constants, or show one in full."""

import heapq
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from stilltrue import _limits
from stilltrue._beliefs.decay import is_permanent
from stilltrue._beliefs.history import Evidence, beliefs_named, history, unknown
from stilltrue._beliefs.rivalry import disputing, neighbours, questions
from stilltrue._beliefs.status import belief_record, episode_record, expires_at, leading
from stilltrue._storage.records import Origin, StoredClaim, StoredEpisode
from stilltrue._storage.view import View
from stilltrue.records import Belief, Status
from stilltrue.ui.entities import entities_of
from stilltrue.ui.page_request import PageRequest
from stilltrue.ui.pictures import belief_chart, event_chart, strength_curve

_MOST_ATTRIBUTES = 80
_MOST_RIVALS = 5
_TURNS_AROUND = 2
_CHARS_AROUND = 160


class Dispute(NamedTuple):
    """`sides` starts with the belief that the others contest. `more` of them are not shown."""

    sides: Sequence[Belief]
    reason: str
    more: int


class Quote(NamedTuple):
    """A claim's words, set in the message that they came from."""

    before: str
    words: str
    after: str
    note: str | None
    message: StoredEpisode
    is_message: bool  # a value that the application set has none to show


class Value(NamedTuple):
    label: str
    value: str
    belief: Belief


def beliefs(request: PageRequest) -> dict[str, object]:
    facets = {name: request.text(name) for name in ("status", "attribute", "role", "retention")}
    with request.reading() as (view, catalog):
        rows = catalog.beliefs.select(request.text("q"), **facets)
        attributes = catalog.beliefs.groups("attribute")
        common = heapq.nlargest(_MOST_ATTRIBUTES, attributes, key=lambda a: len(attributes[a]))
        return {
            "page": request.paged_beliefs(view, rows, backwards=request.text("order") != "oldest"),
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
            "quotes": quotes.map(lambda stored: _quote(view, stored)),
            "versions": versions,
            "chart": belief_chart(shown, request.now),
            "curve": None
            if is_permanent(evidence)
            else strength_curve(view, evidence, request.now),
            "dispute": _dispute(view, evidence, request.now) if is_contested else None,
        }


def disputes(request: PageRequest) -> dict[str, object]:
    with request.reading() as (view, catalog):
        page = request.paged(catalog.beliefs.select(kind="dispute"), backwards=True)
        return {"page": page.map(lambda row: _dispute(view, view.evidence(row.id), request.now))}


def messages(request: PageRequest) -> dict[str, object]:
    facets = {name: request.text(name) for name in ("role", "thread", "retention")}
    with request.reading() as (view, catalog):
        rows = catalog.messages.select(request.text("q"), **facets)
        page = request.paged(rows, backwards=request.text("order") != "oldest")
        return {
            "page": page.map(lambda row: episode_record(view, view.episodes[row.key], request.now)),
            "roles": sorted(catalog.messages.groups("role")),
        }


def message(request: PageRequest) -> dict[str, object]:
    with request.reading() as (view, _):
        if (episode := view.episode(request.text("id"))) is None:
            raise unknown(request.text("id"))
        stated = request.paged(beliefs_named(view, episode.id))
        reach = _TURNS_AROUND if episode.origin is Origin.OBSERVED else 0
        earlier, later = (list(view.beside(episode, step, reach)) for step in (-1, 1))
        return {
            "message": episode_record(view, episode, request.now),
            "stated": stated.map(lambda evidence: belief_record(view, evidence, request.now)),
            "turns": [
                episode_record(view, turn, request.now)
                for turn in (*earlier[::-1], episode, *later)
            ],
        }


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


def timeline(request: PageRequest) -> dict[str, object]:
    """When each belief held, or the events of one matter."""
    if matter := request.text("q").strip():
        events = request.paged(request.memory.scope(request.scope).timeline(matter))
        return {"matter": matter, "page": events, "chart": event_chart(events.items)}
    with request.reading() as (view, catalog):
        page = request.paged_beliefs(view, catalog.beliefs.select(), backwards=True)
    return {"matter": "", "page": page, "chart": belief_chart(page.items[::-1], request.now)}


def forget(request: PageRequest) -> dict[str, object]:
    """Shows what forgetting would destroy, and asks first."""
    id = request.text("id")
    with request.reading() as (view, _):
        named = request.paged(beliefs_named(view, id))
        evidence = view.evidence(id)
        return {
            "message": None if evidence else view.episode(id),
            "beliefs": named.map(lambda each: belief_record(view, each, request.now)),
            "quotes": request.paged(evidence, by="quotes").map(lambda each: _quote(view, each)),
        }


def _dispute(view: View, evidence: Evidence, now: datetime) -> Dispute:
    rivals = disputing(view, evidence)
    sides = [evidence, *map(view.evidence, rivals[:_MOST_RIVALS])]
    reasons = (link.reason for link, other in neighbours(view, evidence) if questions(link, other))
    return Dispute(
        sides=[belief_record(view, side, now) for side in sides],
        reason=next(reasons, ""),
        more=max(0, len(rivals) - _MOST_RIVALS),
    )


def _quote(view: View, stored: StoredClaim) -> Quote:
    episode, start, end = view.episodes[stored.episode_key], *stored.claim.span
    text = episode.text
    return Quote(
        before="…" * (start > _CHARS_AROUND) + text[max(0, start - _CHARS_AROUND) : start],
        words=text[start:end],
        after=text[end : end + _CHARS_AROUND] + "…" * (end + _CHARS_AROUND < len(text)),
        note=stored.claim.note,
        message=episode,
        is_message=episode.origin is not Origin.VALUE,
    )


def _value(view: View, evidence: Evidence, now: datetime) -> Value:
    claim = next(stored.claim for stored in reversed(evidence) if stored.claim.label)
    return Value(claim.label or "", claim.value, belief_record(view, evidence, now))
