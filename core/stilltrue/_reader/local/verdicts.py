"""Turns a pair of claims into a link: by rule where that is enough, or from a judge's verdict."""

import math
import re

from stilltrue._beliefs.paraphrase import same_gist
from stilltrue._models.judge import Verdict
from stilltrue._reader.local.identity import (
    are_each_their_own,
    are_namesakes,
    may_be_each_their_own,
    rival_names,
)
from stilltrue._reader.local.pointed import Pointed
from stilltrue._storage.records import FullClaim, Modality, Signal, StoredClaim, StoredLink
from stilltrue._text.lexicon import HISTORIC, IRREGULAR_PAST, NUMBER_WORDS
from stilltrue._text.rewording import gist
from stilltrue._text.words import word_set, words
from stilltrue.records import Relation

SURE_FROM = 0.85
DOUBTS_FROM = 0.33
_A_FIRM_DOUBT = (DOUBTS_FROM + SURE_FROM) / 2
READ_TOGETHER_FROM = 0.03
SECOND_OPINION = 0.2  # its weight
_SURE_ENOUGH = 0.03
# From a logistic regression on the pairs of written lives.
_LIKENESS_LIFT, _USUAL_LIKENESS = 2.8, 0.4
_SIGNAL_LIFT, _USUAL_SIGNAL = 1.5, 0.65
_FIGURE_LIFT = 1.9
_LEAST_LIFT = 0.7
_TURNED_DOWN_LIFT = 8.0
REPEATS_FROM = 0.8
MAY_REPEAT = 0.45
_SHORT_PAIR_WORDS = 16
_LISTS = re.compile(r",|\band\b")
_ON_THE_DAY = word_set("today yesterday just tonight this spent paid")
_COUNTED = ("expense", "measure", "event")
_FIGURE = re.compile(r"\d")
_GIVES_A_FIGURE = re.compile(rf"\d|^(?:half|{'|'.join(NUMBER_WORDS)})\b", re.IGNORECASE)
_CORRECTS = re.compile(
    r"\b(?:not|\w+n['’]t|sorry|oops|wait|meant|correction|typo|mistake|wrong|instead|was actually"
    r"|actually was|make that)\b",
    re.IGNORECASE,
)
_ONLY_A_NEW_NAME = re.compile(r"[^,;]*\bre(?:nam|brand)ed\b(?:(?! and )[^,;])*", re.IGNORECASE)
_NAMES = re.compile(r"\b(?:call|(?:re|code)?name|known as)", re.IGNORECASE)
_UNCHANGED = re.compile(
    r"^(?!.*\b(?:but|except|only|just|apart)\b).*\b(?:did|has|have)(?: not|n['’]?t) changed?\b",
    re.I,
)
_NUMBER = re.compile(r"\d+")
_REASONS = {Signal.CHANGE: "a change was stated", Signal.END: "an end was stated"}


def by_rule(earlier: StoredClaim, later: StoredClaim, cosine: float) -> StoredLink | None:
    one, two = earlier.claim, later.claim
    if one.label is not None and one.label == two.label:
        if "".join(words(one.value)) == "".join(words(two.value)):
            return StoredLink(earlier.key, later.key, Relation.REPEATS, "the same value")
        relation = Relation.CONTESTS if two.features.hedged else Relation.SUPERSEDES
        return StoredLink(earlier.key, later.key, relation, f"a new {one.label}")
    may_repeat = cosine >= MAY_REPEAT and earlier.role == later.role
    if may_repeat and _is_said_again(earlier, later) and not _are_of_two(earlier, later):
        return StoredLink(earlier.key, later.key, Relation.REPEATS, "says the same")
    return None


def by_repetition(earlier: StoredClaim, later: StoredClaim) -> StoredLink | None:
    """For a pair that the small judge takes to say the same."""
    is_echo = (earlier.role == "user") != (later.role == "user")
    if is_echo or earlier.claim.attribute in HISTORIC or later.claim.attribute == "expense":
        return None
    if _are_of_two(earlier, later):
        return None
    return StoredLink(earlier.key, later.key, Relation.REPEATS, "says the same")


def seconded(change: float, verdict: Verdict) -> float:
    """The pointer's odds, moved by the small judge's: they err on different pairs."""
    second = min(max(verdict.change, _SURE_ENOUGH), 1 - _SURE_ENOUGH)
    return _lifted(change, (second / (1 - second)) ** SECOND_OPINION)


def _lifted(change: float, lift: float) -> float:
    """The probability, once its odds are multiplied by `lift`."""
    return change * lift / (change * lift + 1 - change)


def with_circumstances(change: float, earlier: FullClaim, later: FullClaim, cosine: float) -> float:
    """Moves the odds into or out of doubt, by what the pointer makes too little of.

    That is a stated change, a like matter, and a figure given in answer where one was held.
    """
    if change >= SURE_FROM:
        return change
    is_a_new_figure = later.features.answers and _FIGURE.search(earlier.text)
    lift = math.exp(
        _LIKENESS_LIFT * (cosine - _USUAL_LIKENESS)
        + _SIGNAL_LIFT * (later.features.changes - _USUAL_SIGNAL)
        + _FIGURE_LIFT * bool(is_a_new_figure and _GIVES_A_FIGURE.search(later.text))
    )
    lift = max(lift, _LEAST_LIFT)  # a change may be implied, with no sign of either
    return min(max(_lifted(change, lift), min(change, READ_TOGETHER_FROM)), _A_FIRM_DOUBT)


def turned_down(change: float) -> float:
    """Asked to confirm a value, the user gave another. That may be for once, so it is a doubt."""
    return max(change, min(_lifted(change, _TURNED_DOWN_LIFT), _A_FIRM_DOUBT))


def by_pointing(
    earlier: StoredClaim, later: StoredClaim, change: float, pointed: Pointed
) -> StoredLink | None:
    def link(relation: Relation, reason: str, struck: tuple[str, ...] = ()) -> StoredLink:
        return StoredLink(earlier.key, later.key, relation, reason, words=struck)

    if _renames(later.claim) and not _NAMES.search(earlier.claim.text):
        return None  # all else that was said of it stays true
    if _UNCHANGED.search(later.claim.text) and _has_no_new_figure(earlier.claim, later.claim):
        return None
    # One of two namesakes can still take a post from the other.
    is_a_post = earlier.claim.attribute == later.claim.attribute == "owner"
    if are_each_their_own(earlier, later) or (_are_of_two(earlier, later) and not is_a_post):
        return None
    if _is_an_entry(earlier.claim) and _is_an_entry(later.claim):
        # Another day's coffee or run takes nothing from this one's.
        change *= bool(_CORRECTS.search(later.claim.text))
    change *= pointed.share
    same_message = earlier.episode_key == later.episode_key
    # A plan or a passing state displaces another of its kind, but rarely a lasting fact.
    is_lesser = later.claim.modality not in (Modality.ASSERTED, earlier.claim.modality)
    change **= 2 if is_lesser or same_message else 1
    if change < DOUBTS_FROM or may_be_each_their_own(earlier, later):
        is_close = change >= READ_TOGETHER_FROM and not same_message
        return link(Relation.APART, "a later word on the matter") if is_close else None
    if later.claim.features.hedged:
        return link(Relation.CONTESTS, "a hedged statement disagrees")
    signalled = later.claim.signal in _REASONS
    if earlier.name != later.name and earlier.role == later.role == "user" and not signalled:
        return link(Relation.CONTESTS, "two speakers disagree")
    if change < SURE_FROM or not pointed.is_clear:
        return link(Relation.DOUBTS, "a later statement may outdate it")
    reason = _REASONS.get(later.claim.signal, "a later value was stated")
    if pointed.words and not earlier.claim.label:
        return link(Relation.STRIKES, reason, pointed.words)
    return link(Relation.SUPERSEDES, reason)


def warily(earlier: StoredClaim, later: StoredClaim, verdict: Verdict) -> StoredLink | None:
    """Without the pointer. The small judge knows only short statements of one fact each."""
    text = earlier.claim.text
    is_short = len(f"{text} {later.claim.text}".split()) <= _SHORT_PAIR_WORDS
    is_plain = is_short and not _LISTS.search(text)
    # Its odds run higher than the pointer's, for which the thresholds are set.
    change = verdict.change ** (2 if is_plain else 8)
    one, two = earlier.claim, later.claim
    is_rival = one.subject == two.subject and two.signal is Signal.CHANGE and rival_names(one, two)
    change = 1.0 if is_rival else change
    return by_pointing(earlier, later, change, Pointed(is_clear=is_plain))


def _has_no_new_figure(earlier: FullClaim, later: FullClaim) -> bool:
    return set(_NUMBER.findall(later.text)) <= set(_NUMBER.findall(earlier.text))


def _renames(claim: FullClaim) -> bool:
    return bool(claim.features.aliases and _ONLY_A_NEW_NAME.fullmatch(claim.text))


def _are_of_two(earlier: StoredClaim, later: StoredClaim) -> bool:
    return are_each_their_own(earlier, later) or are_namesakes(earlier.claim, later.claim)


def _is_an_entry(claim: FullClaim) -> bool:
    """Whether it gives a figure for something done on one occasion, as a diary would."""
    said = words(claim.text)
    is_counted = sum(claim.features.attributes.get(each, 0.0) for each in _COUNTED) >= 0.5
    is_done = any(word in IRREGULAR_PAST or word.endswith("ed") for word in said)
    is_occasion = claim.attribute == "expense" or not _ON_THE_DAY.isdisjoint(said)
    return is_counted and is_done and is_occasion and bool(_FIGURE.search(claim.text))


def _is_said_again(earlier: StoredClaim, later: StoredClaim) -> bool:
    one, two = earlier.claim, later.claim
    if one.text.casefold().rstrip(".!") == two.text.casefold().rstrip(".!"):
        # The same coffee bought on two days is two expenses.
        is_dated = one.attribute in HISTORIC and not _ON_THE_DAY.isdisjoint(words(one.text))
        return not is_dated or earlier.at.date() == later.at.date()
    if not _are_comparable(one, two):
        return False
    if one.attribute not in HISTORIC and gist(one.text) == gist(two.text):
        return True
    is_restated = two.signal in (Signal.NONE, Signal.SAME) and rival_names(one, two) is False
    return is_restated or (one.attribute not in HISTORIC and same_gist(one, two))


def _are_comparable(one: FullClaim, two: FullClaim) -> bool:
    are_read = one.data is None and two.data is None
    return are_read and one.subject == two.subject and one.modality is two.modality
