"""Linear classifiers over a statement's encoding and its words. `training/` fits them."""

import re
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from stilltrue._models.vectors import Vectors

HEADS = ("modality", "attribute", "signal", "need")
_WORD = re.compile(r"[^\W\d_]+(?:'[a-z]+)?|\d+|[$€£%?\":]")


def word_features(text: str) -> set[str]:
    """Words, pairs of words, word endings and the opening, with all numbers alike."""
    said = ["0" if w[0].isdigit() else w for w in _WORD.findall(text.casefold().replace("’", "'"))]
    features = {*said, *(f"{one} {other}" for one, other in pairwise(["^", *said]))}
    features.update(f"-{word[-3:]}" for word in said if len(word) > 5)
    if re.search(r"[a-z,] [A-Z][a-z]", text):
        features.add("<name>")
    return features


def word_weight(count: int) -> float:
    """Keeps a long statement's words from drowning its encoding."""
    return float(max(count, 1) ** -0.5)


@dataclass(frozen=True, slots=True)
class Scores:
    """One head's probabilities."""

    labels: tuple[str, ...]
    values: Vectors

    def __getitem__(self, label: str) -> float:
        return float(self.values[self.labels.index(label)])

    @property
    def best(self) -> str:
        return self.labels[int(self.values.argmax())]

    def above(self, floor: float) -> dict[str, float]:
        return {self.labels[i]: float(self.values[i]) for i in np.flatnonzero(self.values >= floor)}


@dataclass(frozen=True, slots=True)
class Tagging:
    """What the heads make of one statement."""

    modality: Scores
    attribute: Scores
    signal: Scores
    need: Scores


class Heads:
    """All the heads side by side in one matrix, whose first rows belong to the encoding."""

    def __init__(self, arrays: dict[str, np.ndarray]) -> None:
        self.common_words = frozenset(arrays["common_words"].tolist())
        self.rarity = dict(zip(arrays["stems"].tolist(), arrays["rarity"].tolist(), strict=True))
        self.attributes = tuple(name for name in arrays["attribute"].tolist() if name != "none")
        self._rows = {feature: row for row, feature in enumerate(arrays["features"].tolist())}
        self._of_encoding = arrays["of_encoding"].astype(np.float32)
        self._of_words = arrays["of_words"].astype(np.float32)
        self._bias = arrays["bias"].astype(np.float32)
        self._labels = [tuple(arrays[head].tolist()) for head in HEADS]

    def read(self, text: str, encoding: Vectors) -> Tagging:
        rows = sorted(self._rows[each] for each in word_features(text) if each in self._rows)
        logits = np.einsum("i,ij->j", encoding, self._of_encoding) + self._bias
        logits += word_weight(len(rows)) * self._of_words[rows].sum(axis=0)
        odds = np.exp(logits)
        scores, start = [], 0
        for labels in self._labels:
            own = odds[start : start + len(labels)]
            scores.append(Scores(labels, own / own.sum()))
            start += len(labels)
        return Tagging(*scores)
