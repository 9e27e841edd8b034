"""Pairs of statements that were not written for each other, and the test that tells them apart."""

import random

import numpy as np
from sklearn.linear_model import LogisticRegression

from stilltrue._models.heads import Heads
from stilltrue._reader.description import features_of
from stilltrue._reader.local.matching import affinity, affinity_features
from stilltrue._text.grammar import parse
from training.data import Example, Pair

RELATED_PAIRS_LET_THROUGH = 0.95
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
    def __init__(self, examples: list[Example], encodings: dict[str, np.ndarray], heads: Heads):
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

    def fit_affinity(self, pairs: list[Pair]) -> np.ndarray:
        """Tells pairs that change or repeat from random ones."""
        shuffler = random.Random(0)
        related = [(pair.first, pair.then) for pair in pairs if pair.verdict != "keep"]
        unrelated = [[each.text for each in shuffler.sample(self.facts, 2)] for _ in range(60_000)]
        rows = np.array(
            [
                affinity_features(*self._inputs(*two), self.heads.rarity)
                for two in related + unrelated
            ]
        )
        model = LogisticRegression(C=10).fit(rows, np.arange(len(rows)) < len(related))
        scores = rows @ model.coef_[0]
        bar = np.quantile(scores[: len(related)], 1 - RELATED_PAIRS_LET_THROUGH)
        print(f"affinity lets through {np.mean(scores[len(related) :] >= bar):.3f} of random pairs")
        return np.append(model.coef_[0], -bar)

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
            if (
                first.group == then.group
                or affinity(*self._inputs(first.text, then.text), self.heads) < 0
            ):
                continue
            cosine, one, two = self._inputs(first.text, then.text)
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
