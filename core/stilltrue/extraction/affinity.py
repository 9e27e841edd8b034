"""A cheap test of whether two claims are about one matter, which spares the judge the rest."""

import math
from collections.abc import Mapping
from typing import Any

from stilltrue.extraction.heads import Heads

# What happened stays true whatever happens next.
HISTORIC = ("event", "expense")


def affinity_features(
    cosine: float, earlier: Mapping[str, Any], later: Mapping[str, Any], rarity: Mapping[str, float]
) -> list[float]:
    """Takes the two claims' `features`."""
    before, after = earlier["attributes"], later["attributes"]
    agreement = sum(math.sqrt(share * after.get(name, 0.0)) for name, share in before.items())
    terms = set(later["terms"])
    shared = [rarity.get(term, 1.0) for term in earlier["terms"] if term in terms]
    return [
        cosine,
        agreement,
        max(shared, default=0.0),
        len(shared) / max(len(earlier["terms"]), 1),
        later["changes"],
        sum(before.get(name, 0.0) for name in HISTORIC),
    ]


def affinity(
    cosine: float, earlier: Mapping[str, Any], later: Mapping[str, Any], heads: Heads
) -> float:
    """At 0 and above, a pair is worth judging."""
    features = affinity_features(cosine, earlier, later, heads.rarity)
    *weights, bias = heads.affinity_weights
    return float(bias + sum(weight * each for weight, each in zip(weights, features, strict=True)))
