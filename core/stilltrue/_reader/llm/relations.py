"""Decides what becomes of a relation that the model proposes. No I/O.

The model's word alone retires nothing: the rules must allow the relation, and the local judge or
the two claims' structure must bear it out.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from stilltrue._beliefs.rivalry import is_the_users_call
from stilltrue._models.judge import Verdict
from stilltrue._reader.llm.grounding import numbers, supported
from stilltrue._reader.llm.reply import Bearing
from stilltrue._storage.records import Author, FullClaim, Modality, Signal, StoredClaim, StoredLink
from stilltrue._storage.view import View
from stilltrue._text.lexicon import HISTORIC
from stilltrue.records import Relation

# The judge's probability of a change, or of a repeat.
_SECONDED_FROM = 0.5
_POSSIBLE_FROM = 0.3
_SURE_FROM = 0.9
_FAR_FETCHED_BELOW = 0.02
_MOST_FAR_FETCHED = 0.25
BOTH_HOLD = "the LLM found that both hold"
_DISPUTES = (Relation.SUPERSEDES, Relation.CONTESTS)


@dataclass(frozen=True, slots=True)
class Suggestion:
    """In event order, whichever way round the model put it."""

    earlier: StoredClaim
    later: StoredClaim
    bearing: Bearing
    verdict: Verdict

    @property
    def is_foreign(self) -> bool:
        """The judge reads only English, so its verdict on these means nothing."""
        return any(each.claim.features.foreign for each in (self.earlier, self.later))

    @property
    def is_one_slot(self) -> bool:
        one, two = self.earlier.claim, self.later.claim
        return (one.subject, one.attribute) == (two.subject, two.attribute)

    @property
    def is_one_value(self) -> bool:
        one, two = self.earlier.claim, self.later.claim
        return bool(supported(one.value, two.text) and supported(two.value, one.text))

    def link(self, relation: Relation, reason: str) -> StoredLink:
        return StoredLink(self.earlier.key, self.later.key, relation, reason, Author.LLM)


def is_guesswork(suggestions: Sequence[Suggestion]) -> bool:
    """Whether a reply ties so many unrelated statements that none of its relations counts."""
    ties = [each for each in suggestions if each.bearing is not Bearing.COEXISTS]
    return sum(map(_is_far_fetched, ties)) > _MOST_FAR_FETCHED * len(ties)


def checked(
    view: View, suggestion: Suggestion, standing: Iterable[StoredLink]
) -> list[StoredLink] | None:
    """The links to write, which may be none or weaker than proposed. None if it is refused.

    `standing` are the links between the later claim and the earlier one's belief.
    """
    earlier, later = suggestion.earlier, suggestion.later
    if earlier.belief_id == later.belief_id:
        return [] if suggestion.bearing is Bearing.REPEATS else None
    if not _may_bear(view, earlier, later):
        return None
    disputes = [link for link in standing if link.relation in _DISPUTES]
    if suggestion.bearing is Bearing.COEXISTS:
        return _parted(suggestion, disputes)
    if suggestion.bearing is Bearing.REPEATS:
        return None if disputes and not suggestion.is_foreign else _merged(suggestion)
    if any(link.relation is Relation.SUPERSEDES for link in disputes):
        return []
    link = _disputed(suggestion)
    # An unconfirmed suspicion must not lift a dispute that stands.
    return None if not link or (disputes and link.relation is Relation.APART) else [link]


def misjudged(link: StoredLink, one: FullClaim, two: FullClaim) -> bool:
    """Whether the judge tied two matters in a language that it can't read."""
    is_guess = link.author is Author.LOCAL and link.relation in _DISPUTES and not one.label
    is_unread = one.features.foreign and two.features.foreign
    return is_guess and is_unread and (one.subject, one.attribute) != (two.subject, two.attribute)


def _may_bear(view: View, earlier: StoredClaim, later: StoredClaim) -> bool:
    if earlier.role == "user" and later.role != "user":
        return False
    if is_the_users_call(view, earlier) or is_the_users_call(view, later):
        return False
    if earlier.claim.label is not None and earlier.claim.label == later.claim.label:
        return False  # exact values are reconciled by rule
    # Two people who each say "I" are not talking about one thing.
    is_two_people = earlier.role == later.role and earlier.name != later.name
    return not is_two_people or earlier.claim.subject == later.claim.subject


def _disputed(suggestion: Suggestion) -> StoredLink | None:
    earlier, later = suggestion.earlier, suggestion.later
    one, two = earlier.claim, later.claim
    is_lesser = two.modality not in (Modality.ASSERTED, one.modality)
    is_signalled = two.signal in (Signal.CHANGE, Signal.END)
    if is_lesser or earlier.episode_key == later.episode_key or _is_far_fetched(suggestion):
        return None
    if not _is_borne_out(suggestion, is_signalled=is_signalled):
        return suggestion.link(Relation.APART, "a later word on the matter")
    if suggestion.bearing is Bearing.CONFLICTS or two.features.hedged:
        return suggestion.link(Relation.CONTESTS, "the LLM found that they disagree")
    if earlier.role == later.role and earlier.name != later.name and not is_signalled:
        return suggestion.link(Relation.CONTESTS, "two speakers disagree")
    if one.features.compound:
        return suggestion.link(Relation.CONTESTS, "the LLM found a change to part of it")
    if suggestion.is_foreign and not one.single:
        return suggestion.link(Relation.CONTESTS, "the LLM found a change, unconfirmed")
    return suggestion.link(Relation.SUPERSEDES, "the LLM found a change")


def _is_borne_out(suggestion: Suggestion, *, is_signalled: bool) -> bool:
    one, two = suggestion.earlier.claim, suggestion.later.claim
    if one.attribute in HISTORIC and suggestion.is_foreign:
        return False
    if suggestion.is_foreign:
        return suggestion.is_one_slot and not (one.single and suggestion.is_one_value)
    if two.signal in (Signal.ADD, Signal.SAME):
        return False
    is_structural = suggestion.is_one_slot and (is_signalled or one.single)
    return suggestion.verdict.change >= (_POSSIBLE_FROM if is_structural else _SECONDED_FROM)


def _parted(suggestion: Suggestion, disputes: Sequence[StoredLink]) -> list[StoredLink] | None:
    """Weakens by one step what the local judge was not sure of: a retirement becomes a dispute."""
    if not disputes:
        return []
    earlier, later = suggestion.earlier, suggestion.later
    is_sure = suggestion.verdict.change >= _SURE_FROM and not suggestion.is_foreign
    is_one_at_a_time = suggestion.is_one_slot and earlier.claim.single
    is_signalled = later.claim.signal in (Signal.CHANGE, Signal.END)
    is_settled = any(link.author is not Author.LOCAL for link in disputes)
    if is_sure or is_one_at_a_time or is_signalled or is_settled:
        return None
    is_retired = any(link.relation is Relation.SUPERSEDES for link in disputes)
    relation = Relation.CONTESTS if is_retired and not suggestion.is_foreign else Relation.APART
    return [
        StoredLink(each.earlier, each.later, relation, BOTH_HOLD, Author.LLM) for each in disputes
    ]


def _merged(suggestion: Suggestion) -> list[StoredLink] | None:
    earlier, later = suggestion.earlier, suggestion.later
    one, two = earlier.claim, later.claim
    if earlier.role != later.role or one.attribute in HISTORIC or two.attribute in HISTORIC:
        return None
    # "20 mg of it" and "10 mg of it" can be given one value, and read much alike.
    has_one_amount = numbers(one.text) == numbers(two.text)
    is_alike = has_one_amount and (one.negated, one.modality) == (two.negated, two.modality)
    is_same = suggestion.is_one_slot and suggestion.is_one_value
    likelihood = suggestion.verdict.repeat
    if not suggestion.is_foreign:
        is_same = likelihood >= (_POSSIBLE_FROM if is_same else _SECONDED_FROM)
    if is_alike and is_same:
        return [suggestion.link(Relation.REPEATS, "the LLM found that it says the same")]
    return None


def _is_far_fetched(suggestion: Suggestion) -> bool:
    is_one_attribute = suggestion.earlier.claim.attribute == suggestion.later.claim.attribute
    is_unlikely = suggestion.is_foreign or 1 - suggestion.verdict.keep < _FAR_FETCHED_BELOW
    return is_unlikely and not is_one_attribute
