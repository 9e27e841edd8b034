"""Finds the claims that a new one may bear on, and so are worth a judge's time."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from heapq import nlargest

import numpy as np

from stilltrue._beliefs.graph import other_names
from stilltrue._models.vectors import Vectors
from stilltrue._reader.local.identity import name_different_things
from stilltrue._reader.local.verdicts import by_rule
from stilltrue._storage.records import Features, Signal, StoredClaim, StoredLink, episode_key_of
from stilltrue._storage.view import View
from stilltrue._text.grammar import About
from stilltrue._text.lexicon import HISTORIC, ROLES
from stilltrue._text.words import word_set

_NEAREST = 24
_MOST_JUDGED = 5
_FEWEST_JUDGED = 3
_SMALL_SCOPE = 48
_WORTH_JUDGING = 2.0
_CROWDING_COST = 1.2
_ALIKE = 0.65
_KNOWN_TO_BE_ONE = 2.0
_COMMON_TAG = 40
_COMMON_TERM = 12
# What "we" can say of one matter, whoever speaks.
_SHARED_MATTERS = word_set("tool decision schedule owner status amount place plan name")


@dataclass(frozen=True, slots=True)
class Pairing:
    """`settled` is the link, where a rule already decides.

    `alias` has the two claims' words for their subject, if those differ and are known to be one.
    """

    earlier: StoredClaim
    later: StoredClaim
    cosine: float
    settled: StoredLink | None = None
    alias: tuple[str, str] | None = None
    score: float = 0.0
    may_repeat: bool = False
    may_outdate: bool = False
    is_turned_down: bool = False  # the later was asked to confirm the earlier's value, and didn't

    @property
    def keys(self) -> tuple[int, int]:
        return self.earlier.key, self.later.key


def affinity(
    cosine: float, earlier: Features, later: Features, rarity: Mapping[str, float]
) -> float:
    """How much the two are about one matter that can change. Unrelated ones score about 1."""
    before, after = earlier.attributes, later.attributes
    agreement = sum(math.sqrt(share * after.get(name, 0.0)) for name, share in before.items())
    shared = (rarity.get(term, 1.0) for term in set(earlier.terms).intersection(later.terms))
    happened = sum(before.get(name, 0.0) for name in HISTORIC)
    return (
        8 * cosine + 2 * agreement + 1.5 * max(shared, default=0.0) + 1.5 * later.changes - happened
    )


def pairings(
    views: Sequence[View],
    new: StoredClaim,
    encoding: Vectors,
    rarity: Mapping[str, float],
    is_other: Callable[[View, StoredClaim], bool],
) -> list[Pairing]:
    """The claims in `views` that are worth comparing with `new`."""
    ruled, scored = [], []
    for view in views:
        for other, cosine in _nearby(view, new, encoding):
            earlier, later = (other, new) if other.order < new.order else (new, other)
            if other.key == new.key or not is_other(view, other) or not may_bear(earlier, later):
                continue
            if link := by_rule(earlier, later, cosine):
                ruled.append(Pairing(earlier, later, cosine, link))
            elif other.claim.data is None:
                alias = _alias_between(views, earlier, later)
                score = affinity(cosine, earlier.claim.features, later.claim.features, rarity)
                score += _KNOWN_TO_BE_ONE * bool(alias)
                scored.append(Pairing(earlier, later, cosine, alias=alias, score=score))
    # A small scope can afford to judge every doubtful pair. In a large one, chance resemblances
    # would cost more than all else, and some would fool the judge.
    crowding = math.log(max(1.0, sum(len(view.claims) for view in views) / _SMALL_SCOPE))
    most = max(_FEWEST_JUDGED, round(_MOST_JUDGED / (1 + crowding)))
    alike = {
        pair.keys
        for pair in nlargest(most // 2, scored, key=lambda pair: pair.cosine)
        if pair.cosine >= _ALIKE
    }
    suspect = {
        pair.keys
        for pair in nlargest(most, scored, key=lambda pair: pair.score)
        if pair.score >= _WORTH_JUDGING + _CROWDING_COST * crowding
    }
    return ruled + [
        replace(pair, may_repeat=pair.keys in alike, may_outdate=pair.keys in suspect)
        for pair in scored
        if pair.keys in alike | suspect
    ]


def _nearby(view: View, new: StoredClaim, encoding: Vectors) -> Iterator[tuple[StoredClaim, float]]:
    """The closest in meaning, and those that share a label, or an uncommon word or attribute."""
    cosines, keys = view.encodings.cosines(encoding), view.encodings.keys
    rows = range(len(keys))
    nearest = np.argpartition(cosines, -_NEAREST)[-_NEAREST:] if len(keys) > _NEAREST else rows
    found = {keys[row] for row in nearest} | view.labels.get(new.claim.label or "", set())
    for tag in new.claim.features.tags:
        if tag.startswith(("attribute:", "entity:")):
            found |= view.if_few(("tag", tag), _COMMON_TAG)
    for term in new.claim.features.terms:
        found |= view.if_few(("term", term), _COMMON_TERM)
    view.prefetch(map(episode_key_of, found))
    for key in sorted(found):
        row = view.encodings.row(key)
        yield view.claims[key], 0.0 if row is None else float(cosines[row])


def may_bear(earlier: StoredClaim, later: StoredClaim) -> bool:
    if earlier.role == "user" and later.role != "user":
        return False  # an assistant or a tool neither overrides the user nor adds to their word
    if earlier.valid_to is not None and earlier.valid_to < later.began:
        return False  # it was over before this was said
    if earlier.episode_key == later.episode_key and later.claim.signal is not Signal.CHANGE:
        return False
    if name_different_things(earlier.claim, later.claim):
        return False
    two_people = earlier.role == later.role == "user" and earlier.name != later.name
    return not two_people or (_is_common_ground(earlier) and _is_common_ground(later))


def _is_common_ground(stored: StoredClaim) -> bool:
    """Whether another speaker could mean the same thing by the same words."""
    features = stored.claim.features
    if features.about == About.PERSON:
        return any(name not in ROLES for name in features.who)
    is_shared = features.plural or features.about == About.UNSAID
    return features.about == About.THING or bool(
        is_shared and stored.claim.attribute in _SHARED_MATTERS
    )


def _alias_between(
    views: Sequence[View], earlier: StoredClaim, later: StoredClaim
) -> tuple[str, str] | None:
    one, two = earlier.claim.features.who, later.claim.features.who
    if not one or not two or not set(one).isdisjoint(two):
        return None
    for name in one:
        if same := {each for view in views for each in other_names(view, name)}.intersection(two):
            return name, min(same)
    return None
