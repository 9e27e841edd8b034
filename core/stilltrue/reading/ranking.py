"""Ranks passages as turns in a conversation, not as documents in a corpus."""

import heapq
import math
from collections import defaultdict
from datetime import date, datetime, timedelta

from stilltrue.reading.cues import Cues
from stilltrue.stored import Origin, StoredEpisode, episode_key_of, number_of, passage_key
from stilltrue.text.words import identifiers
from stilltrue.view import View

Parts = dict[str, float]

# The share of a hit's score that it lends to the turn so many places after it.
LENT = {-2: 0.15, -1: 0.25, 1: 0.35, 2: 0.2}
LENT_TO_ANSWER = 0.7
LENDERS = 40
SITTING_WEIGHT = 0.4
SPEAKER_BOOST = 2.0
ROLE_BOOST = 1.0
PERIOD_BOOST = 3.0
IDENTIFIER_BOOST = 3.0
RECENCY_BOOST = 0.1
LATEST_BOOST = 1.0
LENGTH_WEIGHT = 1.0
FULL_LENGTH = 200
QUESTION_COST = 0.3
_PAUSE = timedelta(hours=12)
_DAY = 86_400


def rank_passages(
    view: View, cues: Cues, hits: dict[int, Parts], *, moment: datetime, past: bool
) -> dict[int, Parts]:
    """The score's parts by passage key, for the hits and the turns around them."""
    own = {key: sum(parts.values()) for key, parts in hits.items()}
    ranked = {key: dict(parts) for key, parts in hits.items()}
    for key, lent in _lent_to_neighbours(view, own).items():
        episode = view.episodes[episode_key_of(key)]
        if not episode.faded and not (past and episode.at > moment):
            ranked.setdefault(key, {})["neighbours"] = lent
    sittings = _sitting_scores(view, own)
    for key, parts in ranked.items():
        episode = view.episodes[episode_key_of(key)]
        start, end = episode.passages[number_of(key)]
        parts["thread"] = sittings.get(_sitting(episode), 0.0)
        parts["length"] = LENGTH_WEIGHT * math.log(min(end - start + 20, FULL_LENGTH) / FULL_LENGTH)
        if episode.text[end - 1] == "?" and key in own:
            parts["question"] = -QUESTION_COST * own[key] * _share_asked(episode.text[start:end])
        add_circumstances(parts, episode, episode.text[start:end], cues, moment)
    return ranked


def add_circumstances(
    parts: Parts, episode: StoredEpisode, text: str, cues: Cues, moment: datetime
) -> None:
    """Adds the signals of who said it and when."""
    if episode.name in cues.speakers:
        parts["speaker"] = SPEAKER_BOOST
    elif episode.role == cues.role and not cues.speakers:
        parts["speaker"] = SPEAKER_BOOST if cues.role == "assistant" else ROLE_BOOST
    if cues.periods:
        parts["date"] = PERIOD_BOOST * _closeness(episode.at, cues)
    if cues.identifiers and not cues.identifiers.isdisjoint(identifiers(text)):
        parts["identifier"] = IDENTIFIER_BOOST
    days = max(0.0, (moment - episode.at).total_seconds() / _DAY)
    parts["recency"] = (LATEST_BOOST if cues.wants_latest else RECENCY_BOOST) / (1 + days / 30)


def _lent_to_neighbours(view: View, own: dict[int, float]) -> dict[int, float]:
    lent: dict[int, float] = defaultdict(float)
    for key in heapq.nlargest(LENDERS, own, key=own.__getitem__):
        episode, number = view.episodes[episode_key_of(key)], number_of(key)
        for beside in (number - 1, number + 1):
            if 0 <= beside < len(episode.passages):
                sibling = passage_key(episode.key, beside)
                lent[sibling] = max(lent[sibling], LENT[beside - number] * own[key])
        # Without a thread or a second voice, messages in a row are only notes.
        if episode.origin is not Origin.OBSERVED or (not episode.thread and len(view.voices) < 2):
            continue
        start, end = episode.passages[number]
        asks = "?" in episode.text[start:end]
        for offset, other in view.around(episode, max(LENT)):
            if offset in LENT and abs(other.at - episode.at) <= _PAUSE:
                answers = asks and offset == 1
                neighbour = passage_key(other.key, 0 if offset > 0 else len(other.passages) - 1)
                share = LENT_TO_ANSWER if answers else LENT[offset]
                lent[neighbour] = max(lent[neighbour], share * own[key])
    return lent


def _sitting(episode: StoredEpisode) -> tuple[str | None, date]:
    """A thread can run for years, so its score is taken a day at a time."""
    return episode.thread, episode.at.date()


def _sitting_scores(view: View, own: dict[int, float]) -> dict[tuple[str | None, date], float]:
    best: dict[tuple[str | None, date], float] = {}
    for key, score in own.items():
        sitting = _sitting(view.episodes[episode_key_of(key)])
        best[sitting] = max(best.get(sitting, 0.0), SITTING_WEIGHT * score)
    return best


def _share_asked(text: str) -> float:
    """How much of the text is its closing question, which states nothing."""
    return 1 - (max(text.rfind(". "), text.rfind("! ")) + 1) / len(text)


def _closeness(at: datetime, cues: Cues) -> float:
    """1 within a named period, fading slowly after it and quickly before."""
    closeness = 0.0
    for period in cues.periods:
        # A date means the speaker's own calendar day.
        local = at.replace(tzinfo=period.start.tzinfo)
        early, late = (period.start - local).total_seconds(), (local - period.end).total_seconds()
        nearness = 0.5 ** (1 + early / _DAY) if early > 0 else 1.0
        nearness = 0.7 * 0.5 ** (late / _DAY / 5) if late >= 0 else nearness
        closeness = max(closeness, nearness * (0.4 if period.unit == "year" else 1.0))
    return closeness
