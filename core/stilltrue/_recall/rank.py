"""Ranks passages as turns in a conversation, not as documents in a corpus."""

import math
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import date, datetime, timedelta
from functools import lru_cache
from itertools import islice

from stilltrue._recall.cues import Cues
from stilltrue._storage.records import (
    Origin,
    StoredClaim,
    StoredEpisode,
    episode_key_of,
    number_of,
    passage_key,
)
from stilltrue._storage.view import View
from stilltrue._text.calls import is_call_line
from stilltrue._text.output import output_spans
from stilltrue._text.ranges import RANGE
from stilltrue._text.sentences import PASSAGE_CHARACTERS, Span, overlap
from stilltrue._text.words import identifiers

Parts = dict[str, float]

# The share of a hit's score that it lends to the turn so many places after it.
LENT = {-2: 0.2, -1: 0.35, 1: 0.45, 2: 0.35}
LENT_TO_ANSWER = 0.7
LENT_TO_BURST = 0.6
LENT_TO_CAUSE = 0.7
LENDERS = 18
SITTING_WEIGHT = 0.6
SPEAKER_BOOST = 3.5
ROLE_BOOST = 1.0
PERIOD_BOOST = 3.0
IDENTIFIER_BOOST = 3.0
RECENCY_BOOST = 0.1
LATEST_BOOST = 1.0
LENGTH_WEIGHT = 1.0
FULL_LENGTH = 300
QUESTION_COST = 0.3
BEARING_WEIGHT = 12.0
BULK_COST = 5.0
PLEASANTRY_COST = 4.0
_PARTICULAR = 400  # characters: a longer reply is an explanation
_SHORT_TURN = 60
_FURTHEST_IN_A_BURST = 6
_PAUSE = timedelta(hours=12)
_DAY = 86_400
# It reacts to what the user said, or only asks for more.
_IS_POLITE = re.compile(
    r"(?:(?:oh|ah|wow|well),? )?(?:that(?:['’]s| is| sounds)|it(?:['’]s great| sounds)|sounds"
    r"|what a|thanks|thank you|you['’]re (?:very )?welcome|i(?:['’]m| am) "
    r"(?:so )?(?:glad|sorry|happy)|i understand|congrat"
    r"|(?:great|nice|wonderful|lovely|good luck)[!,])|[^.!]*\?$",
    re.IGNORECASE,
)


def total(parts: Parts) -> float:
    return sum(parts.values())


def _bulk(episode: StoredEpisode, passage: Span) -> float:
    """From 0 to 1, how far it is an explanation or a program's output. Those can be had again."""
    if episode.role != "user":
        return min(1.0, max(0.0, len(episode.text) / _PARTICULAR - 1))
    if len(episode.passages) == 1 and "\n" not in episode.text:
        return 0.0
    first = max(0, passage[0] - PASSAGE_CHARACTERS)
    start, end = passage[0] - first, passage[1] - first
    around = episode.text[first : passage[1] + PASSAGE_CHARACTERS]
    pasted = (min(end, b) - max(start, a) for a, b in _output(around))
    return float(2 * sum(length for length in pasted if length > 0) > end - start)


_output = lru_cache(maxsize=1_024)(output_spans)


class Ranking:
    """Adds the conversation's signals to what the index found in one scope."""

    def __init__(
        self,
        view: View,
        cues: Cues,
        hits: dict[int, Parts],
        linked: Mapping[int, float],
        *,
        moment: datetime,
        past: bool,
    ) -> None:
        self._view, self._cues, self._moment, self._past = view, cues, moment, past
        self._hits, self._linked = hits, linked
        self._is_ranged = any(period.unit == RANGE for period in cues.periods)
        self._own = {key: total(parts) for key, parts in hits.items()}
        self._lent = self._lent_to_neighbours()
        self._sittings: dict[tuple[str | None, date], float] = defaultdict(float)
        for key, score in self._own.items():
            sitting = _sitting(view.episodes[episode_key_of(key)])
            self._sittings[sitting] = max(self._sittings[sitting], SITTING_WEIGHT * score)

    def of_passages(self, most: int) -> dict[int, Parts]:
        """The score's parts by passage key, for the best hits and the turns that they lead to."""
        cues, rough = self._cues, []
        for key in self._hits.keys() | self._lent.keys() | self._linked.keys():
            episode = self._view.episodes.get(episode_key_of(key))
            if episode and not (episode.faded or (self._past and episode.at > self._moment)):
                score = self._own.get(key, 0) + self._lent.get(key, 0) + self._linked.get(key, 0)
                score += self._sittings.get(_sitting(episode), 0) + self._speaker(episode)
                score += PERIOD_BOOST * closeness(episode.at, cues) if cues.periods else 0
                score -= BULK_COST * self._bulk_of(key) if episode.role != "user" else 0
                rough.append((score, key, episode))
        ranked = {}
        for _, key, episode in sorted(rough, reverse=True)[:most]:
            start, end = episode.passages[number_of(key)]
            text = episode.text[start:end]
            ranked[key] = parts = self._in_context(episode, key, text, self._hits.get(key, {}))
            states = not episode.name and episode.key in self._view.claims_of
            if text[-1] == "?" and key in self._own and not states:
                # What a user and an assistant ask each other says less than a friend's question.
                cost = QUESTION_COST * (1 if episode.name else 2)
                parts["question"] = -cost * self._own[key] * _share_asked(text)
        return ranked

    def of_claim(self, stored: StoredClaim, own: Parts) -> Parts:
        episode = self._view.episodes[stored.episode_key]
        number = max(0, bisect_right(episode.passages, (stored.claim.start, math.inf)) - 1)
        return self._in_context(
            episode, passage_key(episode.key, number), stored.claim.text, own, stored
        )

    def _in_context(
        self,
        episode: StoredEpisode,
        key: int,
        text: str,
        own: Parts,
        stored: StoredClaim | None = None,
    ) -> Parts:
        cues = self._cues
        days = max(0.0, (self._moment - episode.at).total_seconds() / _DAY)
        parts = {
            **own,
            "neighbours": self._lent.get(key, 0.0),
            "link": self._linked.get(key, 0.0),
            "thread": self._sittings.get(_sitting(episode), 0.0),
            "length": LENGTH_WEIGHT * math.log(min(len(text) + 20, FULL_LENGTH) / FULL_LENGTH),
            "recency": (LATEST_BOOST if cues.wants_latest else RECENCY_BOOST) / (1 + days / 30),
            "speaker": self._speaker(episode),
        }
        if stored and cues.gathers:
            parts["length"] = 0.0  # here a short fact leaves room for another
        if episode.role == "assistant" != cues.role and _IS_POLITE.match(text):
            parts["pleasantry"] = -PLEASANTRY_COST
        if bearing := self._bearing(episode, key, stored):
            parts["bearing"] = bearing
        if bulk := self._bulk_of(key):
            parts["bulk"] = -BULK_COST * bulk
        if cues.periods:
            parts["date"] = PERIOD_BOOST * (closeness(episode.at, cues) - self._is_ranged)
        if cues.identifiers and not cues.identifiers.isdisjoint(identifiers(text)):
            parts["identifier"] = IDENTIFIER_BOOST
        return parts

    def _speaker(self, episode: StoredEpisode) -> float:
        cues = self._cues
        if cues.speakers or episode.role != cues.role:
            return SPEAKER_BOOST * (episode.name in cues.speakers)
        return SPEAKER_BOOST if cues.role == "assistant" else ROLE_BOOST

    def _bearing(self, episode: StoredEpisode, key: int, stored: StoredClaim | None) -> float:
        """A passage bears on the query as much as its best belief does."""
        if self._cues.is_of_another or episode.key not in self._view.claims_of:
            return 0.0
        span = episode.passages[number_of(key)]
        claims = [stored] if stored else self._view.claims_in(episode.key)
        within = (each for each in claims if overlap(each.claim.span, span))
        best = max((self._cues.bearing(self._view, each) for each in within), default=0.0)
        return BEARING_WEIGHT * max(0.0, best)

    def _bulk_of(self, key: int) -> float:
        episode = self._view.episodes[episode_key_of(key)]
        is_asked_for = episode.role == self._cues.role == "assistant"
        return 0.0 if is_asked_for else _bulk(episode, episode.passages[number_of(key)])

    def _lent_to_neighbours(self) -> dict[int, float]:
        lent: dict[int, float] = defaultdict(float)
        best = sorted(((score, key) for key, score in self._own.items()), reverse=True)
        lenders = list(islice((key for _, key in best if not self._bulk_of(key)), LENDERS))
        self._view.prefetch(map(episode_key_of, lenders), around=_FURTHEST_IN_A_BURST)
        for key in lenders:
            for neighbour, share in self._neighbours(key):
                lent[neighbour] = max(lent[neighbour], share * self._own[key])
        return lent

    def _neighbours(self, key: int) -> Iterator[tuple[int, float]]:
        view, why = self._view, self._cues.asks_why
        episode, number = view.episodes[episode_key_of(key)], number_of(key)
        for beside in (number - 1, number + 1):
            if 0 <= beside < len(episode.passages):
                yield passage_key(episode.key, beside), LENT[beside - number]
        # Without a thread or a name, one voice's messages in a row are only notes.
        are_notes = not (episode.thread or episode.name or why)
        if episode.origin is not Origin.OBSERVED:
            return
        start, end = episode.passages[number]
        asks = "?" in episode.text[start:end]
        for step in (-1, 1):
            # A burst of short messages counts as one turn, so the reach is measured in text.
            passed = 0.0
            for other in view.beside(episode, step, _FURTHEST_IN_A_BURST):
                if other.role == "assistant" and is_call_line(other.text):
                    continue
                turn = step * (int(passed) + 1)
                if turn not in LENT or (abs(other.at - episode.at) > _PAUSE and not why):
                    break
                if are_notes and other.role == episode.role and not passed:
                    break
                share = LENT_TO_ANSWER if asks and turn == 1 else LENT[turn]
                if why:
                    share = max(share, LENT_TO_CAUSE / abs(turn) ** 0.5)
                if abs(turn) == 1 and max(len(other.text), len(episode.text)) < _SHORT_TURN:
                    share = max(share, LENT_TO_BURST * (1 - passed / 2))
                yield passage_key(other.key, 0 if step > 0 else len(other.passages) - 1), share
                passed += 1.0 if len(other.text) >= _SHORT_TURN else 0.4


def closeness(at: datetime, cues: Cues) -> float:
    """1 within a named period, fading slowly after it and quickly before."""
    best = 0.0
    for period in cues.periods:
        # A date means the speaker's own calendar day.
        local = at.replace(tzinfo=period.start.tzinfo)
        early, late = (period.start - local).total_seconds(), (local - period.end).total_seconds()
        nearness = 0.5 ** (1 + early / _DAY) if early > 0 else 1.0
        nearness = 0.7 * 0.5 ** (late / _DAY / 5) if late >= 0 else nearness
        best = max(best, nearness * (0.4 if period.unit == "year" else 1.0))
    return best


def _sitting(episode: StoredEpisode) -> tuple[str | None, date]:
    """A thread can run for years, so its score is taken a day at a time."""
    return episode.thread, episode.at.date()


def _share_asked(text: str) -> float:
    """How much of the text is its closing question, which states nothing."""
    return 1 - (max(text.rfind(". "), text.rfind("! ")) + 1) / len(text)
