"""The pages that list a scope's beliefs, messages, values and constants, or show one in full."""

import heapq
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from stilltrue import _limits
from stilltrue._beliefs.decay import is_permanent
from stilltrue._beliefs.graph import Graph
from stilltrue._beliefs.history import Evidence, beliefs_named, history, unknown
from stilltrue._beliefs.status import episode_record, expires_at, leading
from stilltrue._beliefs.withdrawal import is_suspended
from stilltrue._storage.records import Origin, StoredClaim, StoredEpisode
from stilltrue._storage.view import View
from stilltrue.records import Belief, Status
from stilltrue.ui.page_request import PageRequest
from stilltrue.ui.pages.review import case_of, dispute_of
from stilltrue.ui.pictures import belief_chart, event_chart, strength_curve
from stilltrue.ui.standing import question_before, seen, shown

_MOST_ATTRIBUTES = 80
_TURNS_AROUND = 2
_CHARS_AROUND = 160


class Quote(NamedTuple):
    """A claim's words, set in the message that they came from."""

    before: str
    words: str
    after: str
    note: str | None
    question: str | None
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
        record = shown(view, evidence, request.now)
        versions = request.paged(history(view, record.id, request.now).versions, backwards=True)
        versions = versions.map(
            lambda each: replace(
                each, belief=shown(view, view.evidence(each.belief.id), request.now)
            )
        )
        drawn = [version.belief for version in reversed(versions.items)]
        quotes = request.paged(evidence, by="quotes", backwards=True)
        graph = Graph(view, request.now)
        entities = graph.named_in(leading(evidence)).entities
        return {
            "belief": record,
            "is_value": view.episodes[evidence[-1].episode_key].origin is Origin.VALUE,
            "expires_at": expires_at(evidence),
            "entities": list(dict.fromkeys(graph.whole(each).name for each in entities)),
            "quotes": quotes.map(lambda stored: _quote(view, stored)),
            "versions": versions,
            "chart": belief_chart(drawn, request.now),
            "curve": None
            if is_permanent(evidence)
            else strength_curve(view, evidence, request.now),
            "dispute": dispute_of(view, record.id, request.now),
            "case": case_of(view, evidence, request.now),
            "seen": seen(view, evidence, request.now),
        }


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
            "stated": stated.map(lambda evidence: shown(view, evidence, request.now)),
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
        suspended = {each.id for each in pinned if is_suspended(view, each)}
    return {"constants": pinned, "suspended": suspended, "most": _limits.CONSTANTS}


def timeline(request: PageRequest) -> dict[str, object]:
    """When each belief held, or the events of one matter."""
    if matter := request.text("q").strip():
        events = request.paged(request.memory.scope(request.scope).timeline(matter))
        return {"matter": matter, "page": events, "chart": event_chart(events.items)}
    with request.reading() as (view, catalog):
        page = request.paged_beliefs(view, catalog.beliefs.select(), backwards=True)
    return {"matter": "", "page": page, "chart": belief_chart(page.items[::-1], request.now)}


def _quote(view: View, stored: StoredClaim) -> Quote:
    episode, start, end = view.episodes[stored.episode_key], *stored.claim.span
    text = episode.text
    return Quote(
        before="…" * (start > _CHARS_AROUND) + text[max(0, start - _CHARS_AROUND) : start],
        words=text[start:end],
        after=text[end : end + _CHARS_AROUND] + "…" * (end + _CHARS_AROUND < len(text)),
        note=stored.claim.note,
        question=question_before(view, stored),
        message=episode,
        is_message=episode.origin is not Origin.VALUE,
    )


def _value(view: View, evidence: Evidence, now: datetime) -> Value:
    claim = next(stored.claim for stored in reversed(evidence) if stored.claim.label)
    return Value(claim.label or "", claim.value, shown(view, evidence, now))
