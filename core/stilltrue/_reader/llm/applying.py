"""Writes a refinement, checking it against the scope as it now stands. No model runs here."""

from collections import Counter
from dataclasses import dataclass, field, replace

from stilltrue._models.heads import Heads
from stilltrue._reader.llm.drafting import BELIEVED, Draft, refined
from stilltrue._reader.llm.findings import span_of
from stilltrue._reader.llm.grounding import supported
from stilltrue._reader.llm.planning import Place, Refinement
from stilltrue._reader.llm.relations import (
    Suggestion,
    checked,
    is_guesswork,
    is_the_users_call,
    misjudged,
)
from stilltrue._storage.records import Author, Link, Relation, StoredClaim, StoredEpisode
from stilltrue._storage.view import View
from stilltrue._text.sentences import overlap
from stilltrue._write.forgotten_words import tombstone
from stilltrue._write.transaction import Transaction


@dataclass(slots=True)
class Tally:
    """`rejected` counts claims by the reason, which holds no memory text."""

    refined: int = 0
    added: int = 0
    linked: int = 0
    refused: int = 0
    rejected: Counter[str] = field(default_factory=Counter)


def is_unchanged(view: View, episode: StoredEpisode) -> bool:
    now = view.episodes.get(episode.key)
    # The digest is keyed, so it also differs in a scope that was erased and filled again.
    return now is not None and (now.id, now.digest, now.text) == (
        episode.id,
        episode.digest,
        episode.text,
    )


def apply(transaction: Transaction, refinement: Refinement, heads: Heads, tally: Tally) -> None:
    for each in refinement.drafts:
        _refine(transaction, each, heads, tally)
    _add(transaction, refinement, tally)
    for each in refinement.drafts:
        if stored := _claim_at(transaction.view, Place(each.finding.episode, each.claim)):
            transaction.link(misjudged(transaction.view, stored))
    _relate(transaction, refinement, tally)


def _refine(transaction: Transaction, draft: Draft, heads: Heads, tally: Tally) -> None:
    view, finding = transaction.view, draft.finding
    stored = _claim_at(view, Place(finding.episode, draft.claim))
    if not stored or stored.claim.author is not Author.LOCAL or is_the_users_call(view, stored):
        return
    if finding.proposed.modality in BELIEVED:
        transaction.update_claims([replace(stored, claim=refined(stored.claim, finding, heads))])
        tally.refined += 1


def _add(transaction: Transaction, refinement: Refinement, tally: Tally) -> None:
    view, local = transaction.view, refinement.local
    added: dict[int, StoredClaim] = {}
    for draft, planned in zip(refinement.missed, local.claims, strict=True):
        episode, span = draft.finding.episode, draft.finding.span
        if not is_unchanged(view, episode) or any(
            overlap(span_of(each), span) for each in view.claims_in(episode.key)
        ):
            continue
        if doubt := draft.doubt or _withdrawn(view, draft):
            tally.rejected[doubt] += 1
            continue
        stored = transaction.add_claim(episode, draft.claim, draft.encoding, draft.vector)
        if view.episodes[episode.key].faded:
            transaction.update_claims([stored := replace(stored, faded=True)])
        added[planned[0][0].key] = stored
        tally.added += 1

    def resolved(key: int) -> StoredClaim | None:
        known = view.claims.get(key)
        return known if known and local.known_ids.get(key) == known.id else added.get(key)

    new = {stored.key for stored in added.values()}
    for link in local.links:
        earlier, later = resolved(link.earlier), resolved(link.later)
        if earlier and later and earlier.order < later.order and new & {earlier.key, later.key}:
            transaction.link(_trusted(link, earlier, later, new))


def _trusted(link: Link, earlier: StoredClaim, later: StoredClaim, new: set[int]) -> list[Link]:
    """A statement that only the model found retires nothing unless the model says that too."""
    if any(each.claim.features.get("foreign") for each in (earlier, later)):
        is_verbatim = earlier.claim.text == later.claim.text
        return [replace(link, earlier=earlier.key, later=later.key)] if is_verbatim else []
    if link.relation is not Relation.REPEATS and later.key in new:
        return [Link(earlier.key, later.key, Relation.APART, "a later word on the matter")]
    return [replace(link, earlier=earlier.key, later=later.key)]


def _withdrawn(view: View, draft: Draft) -> str | None:
    """Other words for what the user took back must not bring it back."""
    claim, episode = draft.claim, draft.finding.episode
    if tombstone(view.scope.secret, claim.text) in view.buried:
        return "forgotten"
    for stored in view.claims.values():
        if (
            stored.valid_to is not None
            and episode.at <= stored.valid_to
            and stored.claim.subject == claim.subject
            and is_the_users_call(view, stored)
            and (
                supported(claim.value, stored.claim.text)
                or supported(stored.claim.value, claim.text)
            )
        ):
            return "withdrawn by the user"
    return None


def _relate(transaction: Transaction, refinement: Refinement, tally: Tally) -> None:
    view, suggestions = transaction.view, []
    for tie in refinement.ties:
        earlier, later = _claim_at(view, tie.earlier), _claim_at(view, tie.later)
        if earlier and later and earlier.order < later.order:
            suggestions.append(Suggestion(earlier, later, tie.bearing, tie.verdict))
    if is_guesswork(suggestions):
        tally.refused += len(suggestions)
        return
    for suggestion in suggestions:
        links = checked(view, suggestion)
        transaction.link(links or ())
        tally.linked += bool(links)
        tally.refused += links is None


def _claim_at(view: View, place: Place) -> StoredClaim | None:
    if not is_unchanged(view, place.episode):
        return None
    wanted = place.claim.start, place.claim.end
    return next(
        (each for each in view.claims_in(place.episode.key) if span_of(each) == wanted), None
    )
