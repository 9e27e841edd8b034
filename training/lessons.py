"""The pairs that the pointer learns from.

Written pairs give their labels away: the later message alone predicts them, partly by its length.
So each outdating message also meets earlier ones that it leaves alone, both kinds get unrelated
sentences, and chats in which nobody changes are mixed in.
"""

import csv
import random
import re
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np

from stilltrue._models.embedder import CheckedEmbedder
from stilltrue._models.local import LocalModels
from stilltrue._reader.description import SINGLE_VALUED
from stilltrue._text.words import content_stems
from training import data
from training.data import Pair

_PADDED = 0.15
_SLOPPY = 0.12
_LONGEST_PADDED = 28
# The very nearest strangers often do conflict: two homes, two jobs.
_STRANGER_RANKS = (12, 250)
_SAME_MATTER = 0.36  # a cosine
_CLAUSE_BREAK = re.compile(r"(?:[,;]|(?<=[.!?])) (?:and |but )?| and ")


class Lessons:
    def __init__(self, persona_chat: Path, number: int) -> None:
        """`number` is the pass's, from 1."""
        self._shuffler = random.Random(number - 1)
        added = [data.pointed_pairs(f"changes/from_pass_{n}") for n in range(number + 1)]
        self._newest = next(filter(None, reversed(added)), [])
        self._untidy = data.pointed_pairs() + [pair for pairs in added for pair in pairs]
        self._tidy = data.pairs()
        self._chats = _turns_by_speaker(persona_chat)
        self._remarks = [
            row["text"]
            for row in data.rows("sentences*.psv")
            if row["modality"] in ("chatter", "asked") and len(row["text"].split()) <= 14
        ]

    def first_pass(self) -> list[Pair]:
        sample = self._shuffler.sample
        return [
            *self._untidy,
            *sample(self._tidy, len(self._tidy) * 2 // 3),
            *self.strangers(3_500),
            *sample(self.unchanged(), 3_000),
        ]

    def unchanged(self) -> list[Pair]:
        """What one speaker says on one topic, all of which stays true."""
        related = [
            Pair(one, two, "keep")
            for turns in self._chats
            for one, two in combinations(turns, 2)
            if content_stems(one) & content_stems(two) and "I" in one.replace("'", " ").split()
        ]
        return [
            *self._shuffler.sample(related, 6_000),
            *self._shuffler.sample(data.compatible_pairs(), 6_000),
        ]

    def strangers(self, count: int) -> list[Pair]:
        """Outdating messages, each after a somewhat similar one that it was not written for."""
        changes = self._shuffler.sample([p for p in self._untidy if p.words], count)
        earlier = self._shuffler.sample(sorted({pair.first for pair in self._untidy}), 4_000)
        embed = CheckedEmbedder().embed
        nearest = np.argsort(-(embed([pair.then for pair in changes]) @ embed(earlier).T))
        return [
            Pair(earlier[row[self._shuffler.randrange(*_STRANGER_RANKS)]], pair.then, "keep")
            for pair, row in zip(changes, nearest, strict=True)
        ]

    def second_pass(self, alarms: list[Pair]) -> list[Pair]:
        sample = self._shuffler.sample
        changes = [pair for pair in self._untidy if pair.words]
        remainders = [pair for pair in map(_without_the_outdated, changes) if pair]
        return [
            *sample(changes, 5_500),
            *sample([pair for pair in self._untidy if not pair.words], 6_500),
            *sample(self._tidy, 3_000),
            *sample(remainders, len(remainders) * 2 // 3),
            *alarms,
        ]

    def written(self, count: int) -> list[Pair]:
        return self._shuffler.sample(self._untidy + self._tidy, count)

    def later_pass(self, errors: list[Pair]) -> list[Pair]:
        changes = self._shuffler.sample([pair for pair in self._untidy if pair.words], 3_500)
        remainders = [pair for pair in map(_without_the_outdated, changes) if pair]
        return [*self._newest, *changes[:1_500], *remainders[:1_200], *self.written(4_000), *errors]

    def other_matters(self, count: int) -> list[Pair]:
        """What the pointer mostly meets in use: news of a change, beside a message on other things.

        Nothing in that message resembles the words that the news does outdate.
        """
        embed, heads = CheckedEmbedder().embed, LocalModels().heads
        changes = self._shuffler.sample([pair for pair in self._untidy if pair.words], count // 3)
        profiles = sorted({p.first for p in self._untidy if len(_clauses(p.first)) > 1})
        earlier = self._shuffler.sample(profiles, 5_000)
        clauses = [_clauses(text) for text in earlier]
        every = [text[a:b] for text, own in zip(earlier, clauses, strict=True) for a, b in own]
        gone = [pair.words for pair in changes]
        vectors, old = embed(every), embed(gone)
        kinds, old_kinds = (
            np.array([heads.read(*each).attribute.best for each in zip(texts, rows, strict=True)])
            for texts, rows in ((every, vectors), (gone, old))
        )
        starts = np.cumsum([0, *map(len, clauses)])[:-1]
        nearness = embed([pair.then for pair in changes]) @ embed(earlier).T
        found = []
        for n, pair in enumerate(changes):
            is_alike = vectors @ old[n] >= _SAME_MATTER
            is_alike |= (kinds == old_kinds[n]) & (old_kinds[n] in SINGLE_VALUED)
            safe = np.flatnonzero(~np.logical_or.reduceat(is_alike, starts))
            nearest = safe[np.argsort(-nearness[n, safe])].tolist()
            rows = [self._shuffler.choice(nearest[:reach]) for reach in (30, 200, 1_000)]
            found += [Pair(earlier[r], pair.then, "keep") for r in rows if earlier[r] != pair.first]
        return found

    def roughened(self, pairs: list[Pair]) -> list[Pair]:
        return [self._roughened(pair) for pair in pairs]

    def _roughened(self, pair: Pair) -> Pair:
        first, then = self._padded(pair.first), self._padded(pair.then)
        if self._shuffler.random() < _SLOPPY:
            first, words = first.lower().rstrip("."), pair.words.lower().rstrip(".")
            return Pair(first, then.lower().rstrip("."), pair.verdict, words)
        return replace(pair, first=first, then=then)

    def _padded(self, text: str) -> str:
        if self._shuffler.random() >= _PADDED or len(text.split()) > _LONGEST_PADDED:
            return text
        remark = self._shuffler.choice(self._remarks)
        is_before = self._shuffler.random() < 0.5 and not text.startswith("[")
        one, two = (remark, text) if is_before else (text, remark)
        return f"{one}{'' if one[-1] in '.!?' else '.'} {two}"


def _turns_by_speaker(folder: Path) -> list[list[str]]:
    with (folder / "valid.csv").open(encoding="utf-8", newline="") as file:
        chats = [row["Best Generated Conversation"].splitlines() for row in csv.DictReader(file)]
    return [
        [
            line.removeprefix(speaker).strip()
            for line in chat
            if line.startswith(speaker) and 6 < len(line.split()) < 32 and "[" not in line
        ]
        for chat in chats
        for speaker in ("User 1:", "User 2:")
    ]


def _clauses(text: str) -> list[tuple[int, int]]:
    edges = [0, *(edge for mark in _CLAUSE_BREAK.finditer(text) for edge in mark.span()), len(text)]
    return [(a, b) for a, b in zip(edges[::2], edges[1::2], strict=True) if a < b]


def _without_the_outdated(pair: Pair) -> Pair | None:
    """The rest of the earlier message, which the same later one leaves true."""
    start = pair.first.index(pair.words)
    end = start + len(pair.words)
    kept = [pair.first[a:b] for a, b in _clauses(pair.first) if b <= start or a >= end]
    rest = "".join(each + (" " if each[-1] in ".!?" else ", ") for each in kept).rstrip(", ")
    return Pair(rest, pair.then, "keep") if len(content_stems(rest)) >= 2 else None
