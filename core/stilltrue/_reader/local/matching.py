"""Finds the claims that a new one may bear on, and so are worth the judge's time."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from stilltrue._beliefs import endings
from stilltrue._beliefs.graph import other_names
from stilltrue._models.heads import Heads
from stilltrue._models.vectors import Vectors
from stilltrue._reader.local.structure import name_different_things, one_valued, plausibility
from stilltrue._reader.local.verdicts import by_rule
from stilltrue._storage.records import Features, Signal, StoredClaim, StoredLink
from stilltrue._storage.view import View
from stilltrue._text.grammar import About
from stilltrue._text.lexicon import HISTORIC, ROLES
from stilltrue._text.words import word_set


def affinity_features(
    cosine: float, earlier: Features, later: Features, rarity: Mapping[str, float]
) -> list[float]:
    before, after = earlier.attributes, later.attributes
    agreement = sum(math.sqrt(share * after.get(name, 0.0)) for name, share in before.items())
    terms = set(later.terms)
    shared = [rarity.get(term, 1.0) for term in earlier.terms if term in terms]
    return [
        cosine,
        agreement,
        max(shared, default=0.0),
        len(shared) / max(len(earlier.terms), 1),
        later.changes,
        sum(before.get(name, 0.0) for name in HISTORIC),
    ]


def affinity(cosine: float, earlier: Features, later: Features, heads: Heads) -> float:
    """At 0 and above, a pair is worth judging."""
    features = affinity_features(cosine, earlier, later, heads.rarity)
    *weights, bias = heads.affinity_weights
    return float(bias + sum(weight * each for weight, each in zip(weights, features, strict=True)))


_NEAREST = 24
_MOST_JUDGED = 12
_SMALL_SCOPE = 48
_WORTH_JUDGING = -2.5
_ALIKE = 0.85
_MOST_ADDED = 6.0
_CROWDING_COST = 3.0
_COMMON_TAG = 40
# What "we" can say of one matter, whoever speaks.
_SHARED_MATTERS = word_set("tool decision schedule owner status amount place plan name")


@dataclass(frozen=True, slots=True)
class Pairing:
    """`texts` are what the judge reads. `settled` is the link, where a rule already decides."""

    earlier: StoredClaim
    later: StoredClaim
    texts: tuple[str, str]
    settled: StoredLink | None = None
    aliased: bool = False


def pairings(
    views: Sequence[View],
    new: StoredClaim,
    encoding: Vectors,
    heads: Heads,
    is_other: Callable[[View, StoredClaim], bool],
) -> list[Pairing]:
    """The claims in `views` that are worth comparing with `new`."""
    ruled, scored = [], []
    # A small scope can afford to judge every doubtful pair. In a large one, chance resemblances
    # would cost more than the embedder, and some would fool the judge.
    crowding = math.log(max(1.0, sum(len(view.claims) for view in views) / _SMALL_SCOPE))
    for view in views:
        for other, cosine in _nearby(view, new, encoding):
            earlier, later = (other, new) if other.order < new.order else (new, other)
            if other.key == new.key or not is_other(view, other) or not _may_bear(earlier, later):
                continue
            texts = earlier.claim.text, later.claim.text
            if link := by_rule(earlier, later, cosine, heads.rarity):
                ruled.append(Pairing(earlier, later, texts, link))
            elif other.claim.data is None:
                alias = _alias_between(views, earlier, later)
                score = affinity(cosine, earlier.claim.features, later.claim.features, heads)
                if score + _MOST_ADDED < _WORTH_JUDGING:
                    continue
                score += 2 * bool(alias) + 4 * one_valued(
                    earlier.claim, later.claim, aliased=bool(alias)
                )
                score += crowding * _CROWDING_COST * (plausibility(earlier.claim, later.claim) - 1)
                if score >= _WORTH_JUDGING or cosine >= _ALIKE:
                    texts = (_also_called(texts[0], *alias), texts[1]) if alias else texts
                    scored.append((score, Pairing(earlier, later, texts, aliased=bool(alias))))
    scored.sort(key=lambda each: -each[0])
    return ruled + [
        pairing for _, pairing in scored[: max(2, round(_MOST_JUDGED / (1 + 2 * crowding)))]
    ]


def _nearby(view: View, new: StoredClaim, encoding: Vectors) -> Iterator[tuple[StoredClaim, float]]:
    """The closest in meaning, and those that share a label, or an uncommon name or attribute."""
    cosines, keys = view.encodings.cosines(encoding), view.encodings.keys
    rows = range(len(keys))
    nearest = np.argpartition(cosines, -_NEAREST)[-_NEAREST:] if len(keys) > _NEAREST else rows
    found = {keys[row] for row in nearest} | view.labels.get(new.claim.label or "", set())
    found |= endings.candidates(view, new)
    for tag in new.claim.features.tags:
        tagged = view.tags.get(tag, set())
        is_telling = tag.startswith(("attribute:", "entity:")) and len(tagged) <= _COMMON_TAG
        found |= tagged if is_telling else set()
    for key in sorted(found):
        row = view.encodings.row(key)
        yield view.claims[key], 0.0 if row is None else float(cosines[row])


def _may_bear(earlier: StoredClaim, later: StoredClaim) -> bool:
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
    """The two claims' words for their subject, if they differ and are known to be one."""
    one, two = earlier.claim.features.who, later.claim.features.who
    if not one or not two or not set(one).isdisjoint(two):
        return None
    for name in one:
        if same := {each for view in views for each in other_names(view, name)}.intersection(two):
            return name, min(same)
    return None


def _also_called(text: str, name: str, alias: str) -> str:
    """Turns "My sister lives here" into "My sister oda lives here"."""
    said = text.split(" ")
    for position, word in enumerate(said):
        plain = word.casefold().removesuffix("'s").strip(",")
        if ROLES.get(plain, plain) == name:
            return " ".join(
                [*said[:position], f"{plain} {alias}{word[len(plain) :]}", *said[position + 1 :]]
            )
    return text
