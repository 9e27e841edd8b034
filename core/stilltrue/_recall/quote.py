"""Quotes passages and beliefs so that nothing outdated stands as current."""

import re
from collections.abc import Iterator
from datetime import datetime

from stilltrue._beliefs.status import sources, status_at
from stilltrue._beliefs.strikes import strikers, struck_spans
from stilltrue._recall.entry import Entry
from stilltrue._recall.rank import Parts
from stilltrue._storage.records import StoredClaim, StoredEpisode, worst
from stilltrue._storage.view import View
from stilltrue._text.sentences import Span, closing_question, overlap, trimmed
from stilltrue._text.words import fingerprint, words
from stilltrue.records import Kind, Relation, Status

# A belief from a message this short is quoted with all of it.
_QUOTED_WHOLE = 140
_SHORTEST_REMAINDER_WORDS = 4
_SECOND_PERSON = re.compile(r"\byour?\b", re.IGNORECASE)


class Quoter:
    """Makes the entries of one scope as it stood at `moment`."""

    def __init__(self, view: View, moment: datetime, *, past: bool) -> None:
        self._view = view
        self._moment = moment
        self._past = past

    def status(self, stored: StoredClaim) -> Status:
        return status_at(self._view, stored, self._moment, past=self._past)

    def is_known(self, stored: StoredClaim) -> bool:
        """Whether it may be shown at all."""
        return self._is_said(stored) and not stored.faded and stored.status is not Status.RETRACTED

    def claims_within(self, episode: StoredEpisode, span: Span) -> list[StoredClaim]:
        if episode.key not in self._view.claims_of:
            return []
        claims = self._view.claims_in(episode.key)
        return [each for each in claims if overlap(each.claim.span, span)]

    def belief(self, stored: StoredClaim, parts: Parts) -> Entry:
        episode = self._view.episodes[stored.episode_key]
        span = stored.claim.span
        is_alone = len(self._view.claims_of[episode.key]) == 1
        if is_alone and len(episode.text) <= _QUOTED_WHOLE:
            span = trimmed(episode.text, 0, len(episode.text))
        entry = self._entry(episode, span, [stored], parts)
        entry.id, entry.kind = stored.belief_id, Kind.BELIEF
        if len(self._view.beliefs[stored.belief_id]) > 1:
            evidence = self._view.evidence(stored.belief_id)
            entry.sources = sources(self._view, [each for each in evidence if self._is_said(each)])
        return entry

    def passage(
        self, episode: StoredEpisode, span: Span, claims: list[StoredClaim], parts: Parts
    ) -> list[Entry]:
        """The passage whole if its beliefs stand alike, or else what lies between them."""
        statuses = {self.status(each) for each in claims}
        if Status.RETRACTED in statuses:
            return []
        if len(statuses) > 1:
            gaps = _gaps(episode.text, span, claims)
            return [self._entry(episode, gap, claims, parts, states=False) for gap in gaps]
        return [self._entry(episode, span, claims, parts)]

    def whole(self, episode: StoredEpisode, span: Span, parts: Parts) -> list[Entry]:
        """The passage as it was said, under the worst status of its beliefs."""
        return [self._entry(episode, span, self.claims_within(episode, span), parts)]

    def successors(self, stored: StoredClaim) -> list[StoredClaim]:
        """What holds in its place, following each change to the next."""
        found: list[StoredClaim] = []
        seen, waiting = {stored.belief_id}, [stored]
        while waiting:
            for other in self._linked(waiting.pop(), Relation.SUPERSEDES, later_only=True):
                if other.belief_id not in seen:
                    seen.add(other.belief_id)
                    (waiting if self.status(other) is Status.SUPERSEDED else found).append(other)
        return [each for each in found if self.is_known(each)]

    def relatives(self, stored: StoredClaim) -> list[StoredClaim]:
        """What must be read with it: its successor or rival, a later word, and what strikes it."""
        status = self.status(stored)
        if status is Status.SUPERSEDED:
            found = self.successors(stored)
        elif status is Status.CONTESTED:
            found = list(self._linked(stored, Relation.CONTESTS, later_only=False))
            for doubting in self._linked(stored, Relation.DOUBTS, later_only=True):
                found += [doubting, *self.successors(doubting)]
        else:
            found = list(self._linked(stored, Relation.APART, later_only=True))
        striking = [by for _, by in strikers(self._view, stored.belief_id)]
        return list(dict.fromkeys([*self._held(found, stored)[-1:], *self._held(striking, stored)]))

    def _held(self, found: list[StoredClaim], beside: StoredClaim) -> list[StoredClaim]:
        held = (
            each for each in found if self.is_known(each) and each.belief_id != beside.belief_id
        )
        held = (each for each in held if self.status(each) is not Status.SUPERSEDED)
        return sorted(held, key=lambda each: each.order)

    def mark_if_echo(self, entry: Entry, outdated: list[StoredClaim]) -> None:
        """An assistant's "You live in Cork" goes out of date with the belief that it repeats."""
        if entry.role == "user" or entry.beliefs or not _SECOND_PERSON.search(entry.text):
            return
        said = f" {fingerprint(entry.text)} "
        for stored in outdated:
            held = [stored, *self.successors(stored)]
            old, *new = (f" {fingerprint(each.claim.value)} " in said for each in held)
            if old and not any(new):
                entry.status, entry.until = self.status(stored), stored.valid_to

    def _is_said(self, stored: StoredClaim) -> bool:
        return not self._past or stored.began <= self._moment

    def _linked(
        self, stored: StoredClaim, relation: Relation, *, later_only: bool
    ) -> Iterator[StoredClaim]:
        for key in self._view.beliefs[stored.belief_id]:
            for other, link in self._view.links.get(key, {}).items():
                if link.relation is relation and (link.later == other or not later_only):
                    yield self._view.claims[other]

    def _entry(
        self,
        episode: StoredEpisode,
        span: Span,
        claims: list[StoredClaim],
        parts: Parts,
        *,
        states: bool = True,
    ) -> Entry:
        entry = Entry(
            id=episode.id,
            kind=Kind.EPISODE,
            text=episode.text[span[0] : span[1]],
            parts=parts,
            scope=self._view.scope.name,
            role=episode.role,
            name=episode.name,
            at=episode.at,
            sources=(episode.id,),
            episode_key=episode.key,
            start=span[0],
        )
        for stored in claims:
            if (status := self.status(stored)) is not Status.CURRENT:
                entry.status = worst((entry.status, status))
            if status is Status.SUPERSEDED and stored.valid_to:
                entry.until = min(stored.valid_to, entry.until or stored.valid_to)
            for start, end in struck_spans(self._view, stored, self._moment, past=self._past):
                entry.struck += ((stored.claim.start + start, stored.claim.start + end),)
            if states:
                entry.beliefs += (stored.belief_id,)
                for note in (stored.claim.note, self._question_before(episode, stored)):
                    if note and note not in (entry.note or ""):
                        entry.note = f"{entry.note}; {note}" if entry.note else note
        return entry

    def _question_before(self, episode: StoredEpisode, stored: StoredClaim) -> str | None:
        """It isn't stored with the answer, so that erasing it leaves no copy."""
        for turn in self._view.beside(episode, -1, 1) if stored.claim.features.answers else ():
            is_anothers = (turn.role, turn.name) != (episode.role, episode.name)
            if is_anothers and (question := closing_question(turn.text)):
                return f"asked: {question}"
        return None


def _gaps(text: str, span: Span, claims: list[StoredClaim]) -> Iterator[Span]:
    start = span[0]
    cuts = sorted(each.claim.span for each in claims)
    for cut_start, cut_end in [*cuts, (span[1], span[1])]:
        if len(words(text[start:cut_start])) >= _SHORTEST_REMAINDER_WORDS:
            yield trimmed(text, start, cut_start)
        start = max(start, cut_end)
