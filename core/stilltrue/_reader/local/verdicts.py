"""Turns a pair of claims into a link: by rule where that is enough, or from the judge's verdict."""

from collections.abc import Mapping

from stilltrue._beliefs import endings
from stilltrue._beliefs.paraphrase import same_gist
from stilltrue._models.judge import Verdict
from stilltrue._reader.local.structure import rival_names, with_structure
from stilltrue._storage.records import FullClaim, Modality, Signal, StoredClaim, StoredLink
from stilltrue._text.lexicon import HISTORIC
from stilltrue._text.lists import singled_out
from stilltrue._text.words import word_set, words
from stilltrue.records import Relation

SUPERSEDES_FROM = 0.78
CONTESTS_FROM = 0.72
READ_TOGETHER_FROM = 0.3
REPEATS_FROM = 0.8
_MAY_REPEAT = 0.45
_SHORT_PAIR_WORDS = 16
_ODDS_PER_WORD = 0.7
_LONG_CONTESTS_FROM = 0.02
_READ_TOGETHER = "a later word on the matter"
_ON_THE_DAY = word_set("today yesterday just tonight this spent paid")
_REASONS = {Signal.CHANGE: "a change was stated", Signal.END: "an end was stated"}


def by_rule(
    earlier: StoredClaim, later: StoredClaim, cosine: float, rarity: Mapping[str, float]
) -> StoredLink | None:
    one, two = earlier.claim, later.claim
    if one.label is not None and one.label == two.label:
        if "".join(words(one.value)) == "".join(words(two.value)):
            return StoredLink(earlier.key, later.key, Relation.REPEATS, "the same value")
        relation = Relation.CONTESTS if two.features.hedged else Relation.SUPERSEDES
        return StoredLink(earlier.key, later.key, relation, f"a new {one.label}")
    if cosine >= _MAY_REPEAT and earlier.role == later.role and _is_said_again(earlier, later):
        return StoredLink(earlier.key, later.key, Relation.REPEATS, "says the same")
    if endings.ends_claim(earlier, later, rarity):
        return _outdating(earlier, later, "it was named as over")
    return None


def by_verdict(
    earlier: StoredClaim, later: StoredClaim, verdict: Verdict, *, aliased: bool
) -> StoredLink | None:
    def link(relation: Relation, reason: str) -> StoredLink:
        return StoredLink(earlier.key, later.key, relation, reason)

    if verdict.repeat >= REPEATS_FROM:
        is_echo = (earlier.role == "user") != (later.role == "user")
        happened = earlier.claim.attribute in HISTORIC or later.claim.attribute == "expense"
        return None if is_echo or happened else link(Relation.REPEATS, "says the same")
    signalled = later.claim.signal in _REASONS
    # A plan or a passing state displaces another of its kind, but rarely a lasting fact.
    is_lesser = later.claim.modality not in (Modality.ASSERTED, earlier.claim.modality)
    same_message = earlier.episode_key == later.episode_key
    change = with_structure(verdict.change, earlier.claim, later.claim, aliased=aliased)
    change **= 3 if is_lesser or same_message else 1
    if change < CONTESTS_FROM:
        is_close = max(change, verdict.change / 2) >= READ_TOGETHER_FROM and not same_message
        return link(Relation.APART, _READ_TOGETHER) if is_close else None
    if later.claim.features.hedged:
        return link(Relation.CONTESTS, "a hedged statement disagrees")
    if earlier.name != later.name and earlier.role == later.role == "user" and not signalled:
        return link(Relation.CONTESTS, "two speakers disagree")
    found = _outdating(earlier, later, _REASONS.get(later.claim.signal, "a later value was stated"))
    judged = " ".join([*(found.words or [earlier.claim.text]), later.claim.text])
    sureness = _for_length(change, judged)
    if sureness < _LONG_CONTESTS_FROM:
        return link(Relation.APART, _READ_TOGETHER)
    if sureness < (CONTESTS_FROM if signalled else SUPERSEDES_FROM):
        return link(Relation.CONTESTS, "both may not hold")
    return found


def _outdating(earlier: StoredClaim, later: StoredClaim, reason: str) -> StoredLink:
    """What ends one member of a list strikes those words, and the others stay."""
    struck = () if earlier.claim.label else singled_out(earlier.claim.text, later.claim.text)
    relation = Relation.STRIKES if struck else Relation.SUPERSEDES
    return StoredLink(earlier.key, later.key, relation, reason, words=tuple(struck))


def _for_length(change: float, judged: str) -> float:
    """The judge learnt from short statements, and is too sure of itself on long ones."""
    discount = _ODDS_PER_WORD ** max(0, len(judged.split()) - _SHORT_PAIR_WORDS)
    return change * discount / (change * discount + max(1 - change, 1e-6))


def _is_said_again(earlier: StoredClaim, later: StoredClaim) -> bool:
    one, two = earlier.claim, later.claim
    if one.text.casefold().rstrip(".!") == two.text.casefold().rstrip(".!"):
        # The same coffee bought on two days is two expenses.
        is_dated = one.attribute in HISTORIC and not _ON_THE_DAY.isdisjoint(words(one.text))
        return not is_dated or earlier.at.date() == later.at.date()
    if not _are_comparable(one, two):
        return False
    is_restated = two.signal in (Signal.NONE, Signal.SAME) and rival_names(one, two) is False
    return is_restated or (one.attribute not in HISTORIC and same_gist(one, two))


def _are_comparable(one: FullClaim, two: FullClaim) -> bool:
    are_read = one.data is None and two.data is None
    return are_read and one.subject == two.subject and one.modality is two.modality
