"""Links loaded claims to each other as the export says, and to what the scope already held."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from stilltrue.beliefs.matching import Pairing, pairings
from stilltrue.extraction.heads import shipped_heads
from stilltrue.portability.parsing import Incoming, NamedLink
from stilltrue.records import Status
from stilltrue.store import Store
from stilltrue.stored import Author, Link, Relation, StoredClaim, Vectors
from stilltrue.transaction import Transaction
from stilltrue.view import View
from stilltrue.writing.linking import judged

_UNWRITTEN = 1 << 62


def links_to_known(
    store: Store, scope: str, claims: Sequence[StoredClaim], encodings: Mapping[str, Vectors]
) -> list[NamedLink]:
    """Runs the judge, so it comes before the transaction."""
    found: list[Pairing] = []
    with store.reading(scope) as view:
        for number, stored in enumerate(claims if view.claims else ()):
            new = replace(stored, key=_UNWRITTEN + number)
            if stored.id in encodings:
                found += pairings([view], new, encodings[stored.id], shipped_heads())
            else:
                found += _same_label(view, new)
    ids = {each.key: each.id for pair in found for each in (pair.earlier, pair.later)}
    return [
        NamedLink(ids[link.earlier], ids[link.later], link.relation, link.reason, link.author)
        for link in judged(found)
    ]


def _same_label(view: View, new: StoredClaim) -> list[Pairing]:
    found = []
    for key in view.labels.get(new.claim.label or "", ()):
        earlier, later = sorted((view.claims[key], new), key=lambda each: each.order)
        if earlier.valid_to is None:
            reason = "set to a new value"
            link = Link(earlier.key, later.key, Relation.SUPERSEDES, reason, Author.USER)
            found.append(Pairing(earlier, later, ("", ""), link))
    return found


def join(transaction: Transaction, loaded: Sequence[Incoming], more: Sequence[NamedLink]) -> None:
    view = transaction.view
    for named in (*more, *(link for each in loaded for link in each.links)):
        first, second = view.claim_keys.get(named.earlier), view.claim_keys.get(named.later)
        if first and second and view.claims[first].order < view.claims[second].order:
            transaction.link([Link(first, second, named.relation, named.reason, named.author)])
    transaction.settle()
    # What ended a belief may be missing from the records, or barred here. It has still ended.
    for given in (stored for each in loaded for stored in each.claims):
        stored = view.claims[view.claim_keys[given.id]]
        if stored.valid_to is None and given.status is Status.SUPERSEDED:
            transaction.update_claims([replace(stored, closed_at=given.valid_to or given.at)])
        elif stored.valid_to is None and given.status is Status.RETRACTED:
            transaction.update_claims([replace(stored, retracted_at=given.valid_to or given.at)])
