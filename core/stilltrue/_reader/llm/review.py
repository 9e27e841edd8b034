"""Makes a reading of the model's replies. It has the last word on all that can't be checked."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from stilltrue._beliefs.rivalry import OUTDATING, is_the_users_call
from stilltrue._models.heads import Heads
from stilltrue._reader.interface import Known, Review
from stilltrue._reader.llm.claims import BELIEVED, by_statement, refined
from stilltrue._reader.llm.reply import Bearing, Proposed, Related, Reply
from stilltrue._reader.llm.request import Request
from stilltrue._storage.records import Author, FullClaim, Modality, Origin, StoredClaim
from stilltrue._storage.view import View
from stilltrue._text.forgotten import tombstone
from stilltrue._text.grammar import About
from stilltrue._text.quoting import locate, numbers, supported
from stilltrue._text.sentences import overlap
from stilltrue.records import Link, Relation

# A reply is wild if it outdates more beliefs than this, and most of those that it was shown.
_MOST_OUTDATED = 6
_RELATIONS = {
    Bearing.REPLACES: (Relation.SUPERSEDES, "the LLM found a change"),
    Bearing.STRIKES: (Relation.STRIKES, "the LLM found a change to part of it"),
    Bearing.CONFLICTS: (Relation.CONTESTS, "the LLM found that they disagree"),
    Bearing.PRECEDES: (Relation.YIELDS, "the LLM found that it tells of an older state"),
    Bearing.REPEATS: (Relation.REPEATS, "the LLM found that it says the same"),
    Bearing.COEXISTS: (Relation.APART, "the LLM found that both hold"),
}


class Reviewer:
    """Gathers the claims and links of one or more replies. `counts` and `rejected` hold no text."""

    def __init__(self, known: Known, heads: Heads) -> None:
        self.counts: Counter[str] = Counter()
        self.rejected: Counter[str] = Counter()
        self._known = known
        self._heads = heads
        self._claims: list[FullClaim] = []
        self._links: list[Link] = []
        self._false: list[FullClaim] = []

    def review(self) -> Review:
        return Review(self._claims, self._links, self._false)

    def add(self, request: Request, reply: Reply) -> None:
        statements = by_statement(request, reply.claims, self.rejected)
        described = {place: self._known.described(*place) for place in statements}
        with self._known.view() as view:
            found = [
                (stored, facts)
                for place, facts in statements.items()
                if (stored := self._claim(view, request, described[place], facts))
            ]
            for stored in (request.noted[id] for id in reply.rejected):
                is_stated = self._known.episodes[stored.claim.message].origin is Origin.STATED
                if not is_stated and all(each.key != stored.key for each, _ in found):
                    self._false.append(stored.claim)
                    self.counts["claims_overruled"] += 1
            self._relate(view, request, found)

    def _claim(
        self, view: View, request: Request, described: FullClaim, facts: list[Proposed]
    ) -> StoredClaim | None:
        """The claim that stands on the statement after this reading, if any does."""
        episode = self._known.episodes[described.message]
        old = next(
            (s for s in view.claims_in(episode.key) if overlap(s.claim.span, described.span)), None
        )
        believed = [each for each in facts if each.modality in BELIEVED]
        if not believed or (
            old
            and (old.claim.author not in (Author.LOCAL, Author.LLM) or is_the_users_call(view, old))
        ):
            return old
        if episode.role != "user" and described.features.attributes.get("instruction", 0) > 0.5:
            self.rejected["not the user's word"] += 1
            return old
        local = (old.overruled or old.claim) if old else described
        claim = refined(local, episode, believed, str(request.shown), self._heads)
        if not old and (reason := _withdrawn(view, claim, episode.at)):
            self.rejected[reason] += 1
            return None
        self._claims.append(claim)
        self.counts["claims_refined" if old else "claims_added"] += 1
        return replace(old, claim=claim) if old else self._known.note(claim)

    def _relate(
        self, view: View, request: Request, found: Sequence[tuple[StoredClaim, list[Proposed]]]
    ) -> None:
        links: dict[tuple[int, int], Link] = {}
        overruled: dict[tuple[int, int], Link] = {}
        standing = list(
            {s.key: s for s in (*request.noted.values(), *(s for s, _ in found))}.values()
        )
        proposed = [
            (new, fact, each) for new, facts in found for fact in facts for each in fact.relations
        ]
        for new, fact, related in proposed:
            old = _target(request, standing, related, new)
            if not old or not (link := _checked(old, new, fact, related)):
                self.counts["relations_refused"] += 1
                continue
            self.counts["relations_accepted"] += 1
            if link.relation is not Relation.SUPERSEDES:
                # Said of a whole message, "both hold" goes for all that it states.
                is_of_all = link.relation is Relation.APART and related.id in request.turns
                for each in (
                    (s for s in standing if s.episode_key == old.episode_key)
                    if is_of_all
                    else [old]
                ):
                    overruled |= _suspicions(view, each, new)
            if link.relation is not Relation.APART:
                words = links[old.key, new.key].words if (old.key, new.key) in links else ()
                links[old.key, new.key] = replace(link, words=(*words, *link.words))
        shown = {stored.key for stored in request.beliefs.values()}
        outdated = shown & {key for (key, _), link in links.items() if link.relation in OUTDATING}
        if len(outdated) > max(_MOST_OUTDATED, len(shown) / 2):
            self.counts.update(relations_refused=len(links), relations_accepted=-len(links))
        else:
            self._links += (overruled | links).values()


def _target(
    request: Request, standing: list[StoredClaim], related: Related, new: StoredClaim
) -> StoredClaim | None:
    """A message may state several things: the one meant has the words, or else the attribute."""
    if stored := request.beliefs.get(related.id) or request.noted.get(related.id):
        return next((each for each in standing if each.key == stored.key), stored)
    key = request.turns[related.id].episode.key
    return max(
        (each for each in standing if each.episode_key == key and each.key != new.key),
        key=lambda s: (
            bool(locate(related.words, s.claim.text)),
            s.claim.attribute == new.claim.attribute,
        ),
        default=None,
    )


def _checked(old: StoredClaim, new: StoredClaim, fact: Proposed, related: Related) -> Link | None:
    """None if it is refused. A model that can't point at the outdated words is trusted less."""
    one, two = old.claim, new.claim
    relation, reason = _RELATIONS[related.relation]
    is_one_slot = (one.subject, one.attribute) == (two.subject, two.attribute)
    earlier, later = sorted((old, new), key=lambda stored: stored.order)
    if old.key == new.key or (earlier.role == "user" and later.role != "user"):
        return None
    if relation is Relation.APART:
        return Link(one, two, relation, reason)
    if fact.modality not in BELIEVED or (old.name != new.name and _is_own(old) and _is_own(new)):
        return None
    if relation is Relation.REPEATS:
        # "20 mg of it" and "10 mg of it" can be given one value.
        is_alike = numbers(one.text) == numbers(two.text) and one.negated == two.negated
        is_one_value = supported(one.value, two.text) and supported(two.value, one.text)
        is_same = is_one_slot and is_alike and is_one_value and old.role == new.role
        return Link(one, two, relation, reason) if is_same else None
    if place := locate(related.words.replace("~~", ""), one.text):
        struck = [one.text[place[0] : place[1]]] if relation is Relation.STRIKES else []
        return Link(one, two, relation, reason, struck)
    if relation is Relation.YIELDS:
        return Link(one, two, relation, reason)
    is_rival = is_one_slot and two.single and fact.modality in (Modality.ASSERTED, one.modality)
    if related.words or relation is Relation.STRIKES or not is_rival:
        return None
    is_sure = one.single and old.name == new.name
    return Link(one, two, relation if is_sure else Relation.CONTESTS, reason)


def _is_own(stored: StoredClaim) -> bool:
    """Two people who each say "I" are not talking about one thing."""
    features, speaker = stored.claim.features, (stored.name or stored.role).casefold()
    return (
        stored.claim.subject == speaker and features.about is About.SPEAKER and not features.plural
    )


def _suspicions(view: View, old: StoredClaim, new: StoredClaim) -> dict[tuple[int, int], Link]:
    """Overrules whatever the first reader took this message to outdate of that belief."""
    both_hold, reason = _RELATIONS[Bearing.COEXISTS]
    return {
        (link.earlier, link.later): Link(
            view.claims[link.earlier].claim, other.claim, both_hold, reason
        )
        for stored in view.evidence(old.belief_id)
        for link in view.links_of(stored.key)
        for other in [view.claims[link.later]]
        if link.author is Author.LOCAL
        and link.relation in OUTDATING
        and link.earlier == stored.key
        and other.episode_key == new.episode_key
    }


def _withdrawn(view: View, claim: FullClaim, said_at: datetime) -> str | None:
    """Other words for what the user took back must not bring it back."""
    if tombstone(view.scope.secret, claim.text) in view.buried:
        return "forgotten"
    for stored in view.ended_since(said_at):
        if (
            stored.claim.subject == claim.subject
            and is_the_users_call(view, stored)
            and (
                supported(claim.value, stored.claim.text)
                or supported(stored.claim.value, claim.text)
            )
        ):
            return "withdrawn by the user"
    return None
