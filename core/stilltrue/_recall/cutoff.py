"""Stops a context where relevance does, by each memory's calibrated chance of mattering."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache
from heapq import nlargest
from itertools import islice

import numpy as np

from stilltrue._models.relevance import Relevance
from stilltrue._models.vectors import Vectors
from stilltrue._recall.cues import Cues
from stilltrue._recall.entry import Entry, is_standing
from stilltrue._text.lexicon import ONESELF
from stilltrue._text.requests import sets_a_task
from stilltrue._text.words import content_stems
from stilltrue.records import Kind, Status

# With a memory this likely to matter, memory knows the subject, and a line needs little.
KNOWS = 0.15
KNOWS_THE_ANSWER = 0.21
WORTH_A_LINE = 0.015
LOOSER = 8
BESIDE_THE_BEST = 0.08
LINKED, BESIDE = 1.0, 2.0  # scores lent by a good hit: the next step of a question of several
WITHIN_THE_PERIOD = 2.0
SAID_SINCE = 3
LEADING = 6  # by score: the learnt chance alone never drops these
SHARES_WORDS = 2.5
ANCHORED = 7.0
# Without one, it needs more, and more again where the request isn't about the user.
WORTH_A_GUESS = 0.018
WORTH_INTERRUPTING = 0.12
UNLIKELY = "unlikely to matter"
# They come by rule, or because the query says when, who or what.
_ASKED_FOR = frozenset(["instruction", "safety", "identifier", "alias", "profile", "latest"])
_PARTS = (
    *("meaning", "bearing", "keywords", "attribute", "preference", "subject"),
    *("neighbours", "link", "thread", "length", "question", "speaker", "bulk"),
)
_SMALLEST_SEEN = 40
_OPENING = 200
_RULES = re.compile(
    r"\b(?:always|never|every|must|rule|no one|nobody|nothing|only)\b", re.IGNORECASE
)
_OF_ONESELF = re.compile(rf"\b{ONESELF}", re.IGNORECASE)
_FOUND_BY = [_PARTS.index(name) for name in ("meaning", "keywords", "neighbours", "link")]


def weighed(entries: Sequence[Entry]) -> list[Entry]:
    return [
        each
        for each in entries
        if each.kind in (Kind.BELIEF, Kind.EPISODE) and _ASKED_FOR.isdisjoint(each.parts)
    ]


def evidence(entries: Sequence[Entry], cues: Cues, size: int) -> Vectors:
    """A row for each entry: its own signals, the best that any has, and what the query is like."""
    asked = content_stems(cues.subject)
    parts = np.array([[each.parts.get(name, 0.0) for name in _PARTS] for each in entries])
    kinds = np.array([_kind_of_line(each, asked) for each in entries])
    # What states no belief has no `bearing`, so the other signals weigh differently there.
    own = np.hstack([parts, kinds, parts[:, _FOUND_BY] * (1 - kinds[:, 1:2])])
    best = [*parts[:, :4].max(axis=0), kinds[:, 0].max()]
    query = [
        *best,
        cues.role == "user",
        cues.sets_a_task,
        cues.gathers,
        cues.looks_up,
        cues.is_impersonal,
        max(cues.domains.values(), default=0.0),
        math.log(1 + len(asked)),
        math.log(max(size, _SMALLEST_SEEN)),
    ]
    return np.hstack([own, np.tile(query, (len(own), 1))]).astype(np.float32)


def _kind_of_line(entry: Entry, asked: frozenset[str]) -> list[float]:
    return [
        entry.score - entry.parts.get("date", 0.0),
        bool(entry.beliefs),
        entry.role != "user",
        entry.lasting,
        entry.status is not Status.CURRENT or bool(entry.struck),
        *_wording(entry.text[:_OPENING]),
        len(asked & content_stems(entry.note)) / len(asked) if entry.note and asked else 0.0,
    ]


@lru_cache(maxsize=4_096)
def _wording(text: str) -> tuple[bool, bool, bool]:
    return sets_a_task(text), bool(_RULES.search(text)), bool(_OF_ONESELF.search(text))


def cut(entries: Sequence[Entry], cues: Cues, size: int, relevance: Relevance) -> None:
    """Marks what isn't worth its tokens, and what is only a guess."""
    if cues.sought is None or cues.overview or not (judged := weighed(entries)):
        return
    chances = relevance.chances(evidence(judged, cues, size))
    if cues.is_impersonal and not (cues.about_the_past or cues.between_people):
        # That the user once asked something like it is no answer.
        chances *= np.array(["question" not in each.parts for each in judged])
    best, bounds = float(chances.max()), cues.bounds
    is_dated = bool(bounds.since or bounds.until or cues.periods)
    # Nothing like talk between people was there to calibrate on, nor all that a time may hold.
    is_loose = cues.between_people or (is_dated and not _is_history(cues))
    is_loose |= cues.takes_steps and (best >= KNOWS or not cues.is_impersonal)
    is_known = (
        is_loose
        or best >= (KNOWS_THE_ANSWER if cues.looks_up else KNOWS)
        or any(map(_is_anchored, entries))
    )
    if is_loose:
        least = WORTH_A_LINE / LOOSER
    elif is_known:
        least = max(WORTH_A_LINE, BESIDE_THE_BEST * best * (not cues.gathers))
    else:
        is_answered = any(each.kind is Kind.VALUE for each in entries)
        least = WORTH_INTERRUPTING if cues.is_impersonal or is_answered else WORTH_A_GUESS
    later = _said_since(judged, chances) if is_known else []
    leading = nlargest(LEADING, judged, key=lambda each: each.score)
    for entry, chance in zip(judged, chances.tolist(), strict=True):
        parts = entry.parts
        is_lent = parts.get("link", 0.0) >= LINKED or parts.get("neighbours", 0.0) >= BESIDE
        follows = is_known and is_lent and (entry.role == "user" or cues.role != "user")
        follows |= is_loose and parts.get("date", 0.0) >= WITHIN_THE_PERIOD
        shares_words = not is_known and chance and parts.get("keywords", 0.0) >= SHARES_WORDS
        follows |= is_known and entry in leading
        if chance < least and not (follows or shares_words or entry in later):
            entry.omit_because = entry.omit_because or UNLIKELY
        entry.guess = chance if cues.looks_up and not is_known else None


def _said_since(entries: Sequence[Entry], chances: Vectors) -> list[Entry]:
    """The likeliest facts that are newer than the best line: any may have outdated it unnoticed."""
    best, *others = (entries[row] for row in np.argsort(-chances))
    newer = (e for e in others if e.beliefs and e.at and best.at and e.at > best.at)
    return list(islice(newer, SAID_SINCE))


def _is_history(cues: Cues) -> bool:
    """ "Who won in 1998?" asks nothing of the user's own year."""
    return cues.is_impersonal and bool(cues.periods) and all(p.unit == "year" for p in cues.periods)


def _is_anchored(entry: Entry) -> bool:
    parts = entry.parts
    return (
        "identifier" in parts
        or "alias" in parts
        or parts.get("keywords", 0.0) >= ANCHORED
        or ("safety" in parts and is_standing(parts))
    )
