"""Chooses the entries that are worth their tokens, and holds the final text to the budget."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from stilltrue._models.tokenizer import CountTokens
from stilltrue._recall.entry import Entry, is_standing
from stilltrue._recall.render import entry_text, headings, in_reading_order, render
from stilltrue._text.sentences import sentence_spans
from stilltrue._text.words import STOPWORDS, content_stems, words
from stilltrue.records import Kind

# A point of score multiplies an entry's worth by e; this is how much its length divides it.
LENGTH_COST = 0.5
GUESSES_TOKENS = 110  # about three lines
_FRAME_SHARE = 0.4  # beyond this share of the budget, the opening instruction is left out
_DOCUMENTS_SHARE = 0.5
_STANDING_SHARE = 0.25  # theirs, however much else matches better
_CONSTANTS_AND_VALUES = (Kind.CONSTANT, Kind.VALUE)
_COMPARED_CHARACTERS = 5_000
_MOST_CHARACTERS_A_TOKEN = 100
_NEAR_DUPLICATE = 0.85
_MISSES_BEFORE_STOPPING = 5
_EXCERPTS_FOR_BEST = 2
_FAR_WORSE = 2.0
_OVER = "over the budget"
_FILLERS = STOPWORDS - {"before", "after", "off", "on", "up", "down", "he", "she", "was", "were"}


@dataclass(frozen=True, slots=True)
class Packed:
    text: str
    tokens: int
    entries: list[Entry]
    omitted: list[tuple[Entry, str]]


def pack(
    entries: Sequence[Entry],
    *,
    budget: int,
    count: CountTokens,
    query: str = "",
    notices: Sequence[str] = (),
    preamble: bool = True,
) -> Packed:
    if not entries and not notices:
        return Packed("", 0, [], [])
    preamble &= bool(entries) and count(render([], notices, preamble=True)) <= _FRAME_SHARE * budget
    packer = _Packer(budget - count(render([], notices, preamble=preamble)), count, query)
    documents = [entry for entry in entries if entry.kind is Kind.DOCUMENT]
    memories = [entry for entry in entries if entry.kind in (Kind.EPISODE, Kind.BELIEF)]
    packer.offer([entry for entry in entries if entry.kind in _CONSTANTS_AND_VALUES], excerpts=0)
    # Documents and memories each have a share, and either may use what the other leaves.
    packer.offer(documents, keep_free=int(packer.room * (1 - _DOCUMENTS_SHARE)), excerpts=0)
    waiting = [entry for entry in documents if entry not in packer.chosen]
    starved = waiting and len(waiting) == len(documents)
    reserved = int(packer.room * _DOCUMENTS_SHARE) if starved else 0
    beyond_guesses = max(reserved, packer.room - GUESSES_TOKENS)
    firm = sorted((each for each in memories if each.guess is None), key=_worth, reverse=True)
    standing = [entry for entry in firm if is_standing(entry.parts)]
    packer.offer(standing, keep_free=int(packer.room * (1 - _STANDING_SHARE)), excerpts=0)
    packer.offer(firm, keep_free=reserved)
    guesses = sorted((e for e in memories if e.guess is not None), key=lambda e: -(e.guess or 0))
    packer.offer(guesses[:1], keep_free=reserved)
    packer.offer(guesses[1:], keep_free=beyond_guesses, excerpts=0)
    packer.offer(waiting)

    # The costs were counted line by line. Only the count of the whole text is a promise.
    while True:
        chosen = in_reading_order(list(packer.chosen))
        text = render(chosen, notices, preamble=preamble) if chosen or notices else ""
        tokens = count(text) if text else 0
        if tokens <= budget:
            return Packed(text, tokens, chosen, list(packer.omitted.items()))
        if not chosen:
            return Packed("", 0, [], list(packer.omitted.items()))
        packer.drop_last()


def _worth(entry: Entry) -> float:
    return entry.score - LENGTH_COST * math.log(len(entry.text) + 40)


@lru_cache(maxsize=4_096)
def _wording(text: str) -> frozenset[str]:
    return frozenset(words(text)) - _FILLERS or frozenset([text])


class _Packer:
    def __init__(self, room: int, count: CountTokens, query: str) -> None:
        self.room = room
        self.chosen: dict[Entry, int] = {}
        self.omitted: dict[Entry, str] = {}
        self._count = count
        self._query = query
        self._headings: set[str] = set()
        self._wordings: dict[Entry, frozenset[str]] = {}

    def offer(
        self, entries: Sequence[Entry], *, keep_free: int = 0, excerpts: int = _EXCERPTS_FOR_BEST
    ) -> None:
        misses, floor = 0, -math.inf
        for rank, entry in enumerate(entries):
            if entry in self.chosen:
                continue
            # With the answer left out, a poor match that happens to fit would pass for it.
            is_full = misses > _MISSES_BEFORE_STOPPING or entry.score < floor
            reason = entry.omit_because or (_OVER if is_full else self._redundancy(entry))
            if reason is None and not (
                self._take(entry, keep_free)
                or (rank < excerpts and self._take_excerpt(entry, keep_free))
            ):
                reason = _OVER
                misses += 1
                if not (rank or self.chosen) and excerpts:
                    floor = entry.score - _FAR_WORSE
            if reason:
                self.omitted[entry] = reason
                cut = entry.companions if reason == _OVER else ()
                self.omitted |= {each: reason for each in cut if each not in self.chosen}
            else:
                self.omitted.pop(entry, None)

    def drop_last(self) -> None:
        entry, _ = self.chosen.popitem()
        self.omitted[entry] = _OVER

    def _redundancy(self, entry: Entry) -> str | None:
        said = _wording(entry.text[:_COMPARED_CHARACTERS])
        is_belief = entry.kind is Kind.BELIEF
        for other, wording in self._wordings.items():
            same_message = other.episode_key == entry.episode_key
            if (same_message and other.covers(entry)) or (is_belief and entry.id in other.beliefs):
                return "already stated"
            if entry.role == "tool" and entry.text in other.text:
                return "already stated"  # in the line of its call
            if (
                said <= wording
                and not other.struck
                and len(said) >= _NEAR_DUPLICATE * len(wording)
                and (other.name, other.role, other.status) == (entry.name, entry.role, entry.status)
                # Two beliefs in like words are two facts, or the reconciler would have joined them.
                and (not entry.beliefs or entry.beliefs == other.beliefs)
            ):
                return "near duplicate"
        return None

    def _take(self, entry: Entry, keep_free: int) -> bool:
        """Takes the entry with its companions, in place of the quotes that it holds."""
        group = [
            companion
            for companion in entry.companions
            if companion not in self.chosen and not self._redundancy(companion)
        ]
        group.append(entry)
        key = entry.episode_key
        covered = [each for each in self.chosen if each.episode_key == key and entry.covers(each)]
        room = self.room - keep_free + sum(self.chosen[other] for other in covered)
        costs: dict[Entry, int] = {}
        new_headings: set[str] = set()
        for each in group:
            if len(each.text) > _MOST_CHARACTERS_A_TOKEN * room:
                return False  # not worth counting
            costs[each] = self._count(f"- {entry_text(each)}\n")
            new_headings.update(headings(each))
        new_headings -= self._headings
        cost = sum(costs.values()) + sum(self._count(f"{heading}\n") for heading in new_headings)
        if cost > room:
            return False
        for other in covered:
            del self.chosen[other], self._wordings[other]
        self.chosen.update(costs)
        self._headings |= new_headings
        self.room = room + keep_free - cost
        for each in group:
            self.omitted.pop(each, None)
            self._wordings[each] = _wording(each.text[:_COMPARED_CHARACTERS])
        return True

    def _take_excerpt(self, entry: Entry, keep_free: int) -> bool:
        """Takes the longest run of sentences that fits around the best one."""
        spans = [] if entry.kind is Kind.BELIEF else sentence_spans(entry.text)
        if len(spans) < 2:
            return False
        asked = content_stems(self._query)
        shared = [len(asked & content_stems(entry.text[start:end])) for start, end in spans]
        best = shared.index(max(shared))
        for reach in (64, 16, 8, 4, 2, 1, 0):
            start, end = spans[max(0, best - reach)][0], spans[min(len(spans) - 1, best + reach)][1]
            excerpt = replace(entry, text=entry.text[start:end], start=entry.start + start)
            excerpt.beliefs, excerpt.shown = (), None
            if not self._redundancy(excerpt) and self._take(excerpt, keep_free):
                return True
        return False
