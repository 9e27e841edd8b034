"""Finds the claims that a new one may bear on, and turns the judge's verdict into a link."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from stilltrue.beliefs.aliases import other_names
from stilltrue.extraction.affinity import HISTORIC, affinity
from stilltrue.extraction.grammar import About
from stilltrue.extraction.heads import Heads
from stilltrue.extraction.judge import Verdict
from stilltrue.extraction.lexicon import ROLES
from stilltrue.stored import Claim, Link, Modality, Relation, Signal, StoredClaim, Vectors
from stilltrue.text.words import fingerprint, word_set
from stilltrue.view import View

SUPERSEDES_FROM = 0.75
CONTESTS_FROM = 0.65
READ_TOGETHER_FROM = 0.3
REPEATS_FROM = 0.8
STRUCTURE_WEIGHT = 2.0
IMPLAUSIBLE_WEIGHT = 1.5
_CANNOT_END = word_set("none event expense")
_MANY = _CANNOT_END | word_set("taste hobby goal task trait possession")
_ONE_A_PERSON = word_set("residence employer job manager age relationship vehicle commute housing")
_OF_THE_SPEAKER = {About.SPEAKER, About.OWN_THING, About.UNSAID}
_NEAREST = 24
_MOST_JUDGED = 12
_SMALL_SCOPE = 48
_WORTH_JUDGING = -2.5
_ALIKE = 0.85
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
    settled: Link | None = None
    aliased: bool = False


def pairings(
    views: Sequence[View], new: StoredClaim, encoding: Vectors, heads: Heads, *, beyond: int = -1
) -> list[Pairing]:
    """The claims in `views`, with keys above `beyond`, that are worth comparing with `new`."""
    ruled, scored = [], []
    # A small scope can afford to judge every doubtful pair. In a large one, chance resemblances
    # would cost more than the embedder, and some would fool the judge.
    crowding = math.log(max(1.0, sum(len(view.claims) for view in views) / _SMALL_SCOPE))
    for view in views:
        for other, cosine in _nearby(view, new, encoding):
            earlier, later = (other, new) if other.order < new.order else (new, other)
            if other.key <= beyond or other.key == new.key or not _may_bear(earlier, later):
                continue
            texts = earlier.claim.text, later.claim.text
            if link := _by_rule(earlier, later):
                ruled.append(Pairing(earlier, later, texts, link))
            elif "terms" in other.claim.features:
                alias = _alias_between(views, earlier, later)
                score = affinity(cosine, earlier.claim.features, later.claim.features, heads)
                score += 2 * bool(alias) + 4 * _one_valued(earlier.claim, later.claim, bool(alias))
                score += crowding * _CROWDING_COST * (_plausibility(earlier.claim, later.claim) - 1)
                if score >= _WORTH_JUDGING or cosine >= _ALIKE:
                    texts = (_also_called(texts[0], *alias), texts[1]) if alias else texts
                    scored.append((score, Pairing(earlier, later, texts, aliased=bool(alias))))
    scored.sort(key=lambda each: -each[0])
    return ruled + [
        pairing for _, pairing in scored[: max(2, round(_MOST_JUDGED / (1 + 2 * crowding)))]
    ]


def decide(pairing: Pairing, verdict: Verdict) -> Link | None:
    earlier, later = pairing.earlier, pairing.later

    def link(relation: Relation, reason: str) -> Link:
        return Link(earlier.key, later.key, relation, reason)

    if verdict.repeat >= REPEATS_FROM:
        is_echo = (earlier.role == "user") != (later.role == "user")
        happened = earlier.claim.attribute in HISTORIC or later.claim.attribute == "expense"
        return None if is_echo or happened else link(Relation.REPEATS, "says the same")
    signalled = later.claim.signal in (Signal.CHANGE, Signal.END)
    # A plan or a passing state displaces another of its kind, but rarely a lasting fact.
    is_lesser = later.claim.modality not in (Modality.ASSERTED, earlier.claim.modality)
    same_message = earlier.episode_key == later.episode_key
    change = _with_structure(verdict.change, earlier.claim, later.claim, aliased=pairing.aliased)
    change **= 3 if is_lesser or same_message else 1
    if change < CONTESTS_FROM:
        is_close = change >= READ_TOGETHER_FROM and not same_message
        return link(Relation.APART, "a later word on the matter") if is_close else None
    if later.claim.features.get("hedged"):
        return link(Relation.CONTESTS, "a hedged statement disagrees")
    if earlier.name != later.name and earlier.role == later.role == "user" and not signalled:
        return link(Relation.CONTESTS, "two speakers disagree")
    if change < SUPERSEDES_FROM and not signalled:
        return link(Relation.CONTESTS, "both may not hold")
    reasons = {Signal.CHANGE: "a change was stated", Signal.END: "an end was stated"}
    return link(Relation.SUPERSEDES, reasons.get(later.claim.signal, "a later value was stated"))


def _with_structure(change: float, earlier: Claim, later: Claim, *, aliased: bool) -> float:
    """Moves the judge's odds by what the heads make of the two statements."""
    shift = STRUCTURE_WEIGHT * _one_valued(earlier, later, aliased)
    shift -= IMPLAUSIBLE_WEIGHT * (1 - _plausibility(earlier, later))
    odds = change / max(1 - change, 1e-6) * math.exp(shift)
    return odds / (1 + odds)


def _one_valued(earlier: Claim, later: Claim, aliased: bool) -> float:
    """How likely it is that one subject is given two values of a one-valued attribute."""
    one, two = earlier.features, later.features
    if one["who"] or two["who"]:
        same_subject = aliased or not set(one["who"]).isdisjoint(two["who"])
    else:
        same_subject = {one["about"], two["about"]} <= _OF_THE_SPEAKER
    if not same_subject or later.signal in (Signal.ADD, Signal.SAME):
        return 0.0
    shares = one["attributes"].items()
    return float(
        sum(p * two["attributes"].get(name, 0) for name, p in shares if name in _ONE_A_PERSON)
    )


def _plausibility(earlier: Claim, later: Claim) -> float:
    """From 0 to 1: a change needs a state that can end, and a cue or a rival value."""
    before, after = earlier.features["attributes"], later.features["attributes"]
    is_state = sum(share for name, share in before.items() if name not in _CANNOT_END)
    rival = sum((p * after.get(name, 0)) ** 0.5 for name, p in before.items() if name not in _MANY)
    return float(min(1.0, is_state * 1.15) * min(1.0, later.features["changes"] + rival))


def _nearby(view: View, new: StoredClaim, encoding: Vectors) -> Iterator[tuple[StoredClaim, float]]:
    """The closest in meaning, and those that share a label, or an uncommon name or attribute."""
    cosines, keys = view.encodings.cosines(encoding), view.encodings.keys
    rows = range(len(keys))
    nearest = np.argpartition(cosines, -_NEAREST)[-_NEAREST:] if len(keys) > _NEAREST else rows
    found = {keys[row] for row in nearest} | view.labels.get(new.claim.label or "", set())
    for tag in new.claim.features["tags"]:
        tagged = view.tags.get(tag, set())
        is_telling = tag.startswith(("attribute:", "entity:")) and len(tagged) <= _COMMON_TAG
        found |= tagged if is_telling else set()
    for key in sorted(found):
        row = view.encodings.row(key)
        yield view.claims[key], 0.0 if row is None else float(cosines[row])


def _may_bear(earlier: StoredClaim, later: StoredClaim) -> bool:
    if earlier.role == "user" and later.role != "user":
        return False  # an assistant or a tool neither overrides the user nor adds to their word
    if earlier.valid_to is not None and earlier.valid_to < min(
        later.claim.valid_from or later.at, later.at
    ):
        return False  # it was over before this was said
    if earlier.episode_key == later.episode_key and later.claim.signal is not Signal.CHANGE:
        return False
    two_people = earlier.role == later.role == "user" and earlier.name != later.name
    return not two_people or (_is_common_ground(earlier) and _is_common_ground(later))


def _is_common_ground(stored: StoredClaim) -> bool:
    """Whether another speaker could mean the same thing by the same words."""
    features = stored.claim.features
    if features.get("about") == About.PERSON:
        return any(name not in ROLES for name in features["who"])
    is_shared = features.get("plural") or features.get("about") == About.UNSAID
    return features.get("about") == About.THING or bool(
        is_shared and stored.claim.attribute in _SHARED_MATTERS
    )


def _by_rule(earlier: StoredClaim, later: StoredClaim) -> Link | None:
    one, two = earlier.claim, later.claim
    if one.label is not None and one.label == two.label:
        if fingerprint(one.value).replace(" ", "") == fingerprint(two.value).replace(" ", ""):
            return Link(earlier.key, later.key, Relation.REPEATS, "the same value")
        relation = Relation.CONTESTS if two.features.get("hedged") else Relation.SUPERSEDES
        return Link(earlier.key, later.key, relation, f"a new {one.label}")
    if earlier.role == later.role and one.text.casefold().rstrip(
        ".!"
    ) == two.text.casefold().rstrip(".!"):
        # The same coffee bought on two days is two expenses.
        is_new = one.attribute in HISTORIC and earlier.at.date() != later.at.date()
        if not (is_new and _is_dated(one.text)):
            return Link(earlier.key, later.key, Relation.REPEATS, "the same words")
    return None


def _is_dated(text: str) -> bool:
    return not word_set(text.casefold().replace(".", " ")).isdisjoint(
        {"today", "yesterday", "just", "tonight", "this", "spent", "paid"}
    )


def _alias_between(
    views: Sequence[View], earlier: StoredClaim, later: StoredClaim
) -> tuple[str, str] | None:
    """The two claims' words for their subject, if they differ and are known to be one."""
    one, two = earlier.claim.features["who"], later.claim.features["who"]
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
