"""Pairs of statements that were not written for each other."""

import random

import numpy as np

from stilltrue._models.heads import Heads
from stilltrue._reader.description import features_of
from stilltrue._reader.local.matching import affinity
from stilltrue._text.grammar import parse
from training.data import Example, Pair

_RELATED_FROM = 3.5
_MANY_VALUED = {
    "event",
    "expense",
    "task",
    "taste",
    "detail",
    "hobby",
    "possession",
    "habit",
    "goal",
}


class Statements:
    def __init__(
        self,
        examples: list[Example],
        encodings: dict[str, np.ndarray],
        heads: Heads,
    ):
        self.encodings, self.heads = encodings, heads
        self.features = {
            text: features_of(text, heads.read(text, encoding), parse(text, heads.common_words))
            for text, encoding in encodings.items()
        }
        self.chatter = [each.text for each in examples if each.labels["modality"] == "chatter"]
        stated = ("asserted", "planned")
        self.facts = [
            e for e in examples if e.labels["modality"] in stated and "attribute" in e.labels
        ]

    def _inputs(self, first: str, then: str) -> tuple:
        cosine = float(self.encodings[first] @ self.encodings[then])
        return cosine, self.features[first], self.features[then]

    def similar_chatter(self, count: int) -> list[Pair]:
        """Remarks that resemble each other. The heads let a few such through as claims."""
        vectors = np.array([self.encodings[text] for text in self.chatter])
        rows = random.Random(0).sample(range(len(vectors)), count)
        second_nearest = np.argpartition(vectors[rows] @ vectors.T, -3)[:, -3]
        return [
            Pair(self.chatter[row], self.chatter[other], "keep")
            for row, other in zip(rows, second_nearest, strict=True)
        ]

    def near_misses(self, count: int) -> list[Pair]:
        """What the judge mostly meets in use: pairs that pass the test and don't bear at all."""
        shuffler, found = random.Random(0), []
        while len(found) < count:
            first, then = shuffler.sample(self.facts, 2)
            cosine, one, two = self._inputs(first.text, then.text)
            score = affinity(cosine, one, two, self.heads.rarity)
            if first.group == then.group or score < _RELATED_FROM:
                continue
            kinds = first.labels["attribute"], then.labels["attribute"]
            # Two homes or two jobs may well conflict, so only safe pairs get the label.
            if kinds[0] == kinds[1]:
                is_safe = kinds[0] in _MANY_VALUED and cosine < 0.45
            else:
                is_safe = cosine < 0.55 and (
                    not _MANY_VALUED.isdisjoint(kinds) or kinds[0] not in two.attributes
                )
            if is_safe and one is not two:
                found.append(Pair(first.text, then.text, "keep"))
        return found
