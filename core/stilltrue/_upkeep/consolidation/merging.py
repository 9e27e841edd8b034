"""Finds the beliefs that are one belief in other words, or under another name."""

import numpy as np

from stilltrue._beliefs.graph import other_names
from stilltrue._beliefs.paraphrase import same_gist
from stilltrue._beliefs.rivalry import neighbours, relinked, wins
from stilltrue._storage.records import Author, Signal, StoredClaim, StoredLink
from stilltrue._storage.view import View
from stilltrue._text.lexicon import HISTORIC
from stilltrue._upkeep.consolidation.scope_pass import ScopePass
from stilltrue.records import Relation

_NEAREST = 32
_CLOSE = 0.6


def duplicates(view: View, stored: StoredClaim) -> list[StoredClaim]:
    """One claim from each belief that says the same."""
    if not _is_mergeable(stored) or stored.key not in view.encodings:
        return []
    cosines = view.encodings.cosines(view.encodings[stored.key])
    rows = np.flatnonzero(cosines >= _CLOSE)
    close = [view.claims[view.encodings.keys[row]] for row in rows[np.argsort(-cosines[rows])]]
    others = [each for each in close if each.belief_id != stored.belief_id][:_NEAREST]
    others += [each for name in _aliases(view, stored) for each in view.tagged(f"entity:{name}")]
    return list({each.belief_id: each for each in others if are_one(view, stored, each)}.values())


def are_one(view: View, one: StoredClaim, other: StoredClaim) -> bool:
    if one.belief_id == other.belief_id or not (_is_mergeable(one) and _is_mergeable(other)):
        return False
    if _manner(one) != _manner(other):
        return False
    names = _aliases(view, one)
    if names.isdisjoint(other.claim.features.who):
        names = set()
        if one.claim.subject != other.claim.subject:
            return False
    if not same_gist(one.claim, other.claim, names and names.union(one.claim.features.who)):
        return False
    return _is_free_to_join(view, one, other) and _is_free_to_join(view, other, one)


def _is_free_to_join(view: View, stored: StoredClaim, other: StoredClaim) -> bool:
    """It holds, or was ended only by the local judge taking this repeat for a change."""
    evidence = view.evidence(stored.belief_id)
    return not any(each.closed_at or each.retracted_at for each in evidence) and all(
        link.author is Author.LOCAL if far.belief_id == other.belief_id else not wins(link, far)
        for link, far in neighbours(view, evidence)
    )


def _is_mergeable(stored: StoredClaim) -> bool:
    claim = stored.claim
    is_lasting = claim.expires_at is None and claim.attribute not in HISTORIC
    return claim.data is None and is_lasting and not stored.faded


def _manner(stored: StoredClaim) -> tuple[object, ...]:
    claim = stored.claim
    return stored.role, stored.name, claim.modality, claim.negated, claim.signal is Signal.END


def _aliases(view: View, stored: StoredClaim) -> set[str]:
    return {other for name in stored.claim.features.who for other in other_names(view, name)}


Pair = tuple[StoredClaim, StoredClaim]

_CLAIMS_PER_STEP = 32
_REASON = "says the same"


def merge(run: ScopePass) -> None:
    with run.reading() as view:
        new = [stored for key in sorted(run.changed) for stored in view.claims_in(key)]
        # A new alias makes what was said under either name comparable.
        names = {n for each in new for pair in each.claim.features.aliases for n in pair}
        new += [stored for name in sorted(names) for stored in view.tagged(f"entity:{name}")]
    joined: dict[str, str] = {}
    for keys in run.steps(dict.fromkeys(stored.key for stored in new), _CLAIMS_PER_STEP):
        with run.reading() as view:
            found = (view.claims[key] for key in keys if key in view.claims)
            same = [(stored, other) for stored in found for other in duplicates(view, stored)]
        if same and not run.dry_run:
            same = _link(run, same)
        for pair in same:
            first, second = sorted(pair, key=lambda stored: stored.key)
            kept, merged = _root(joined, first.belief_id), _root(joined, second.belief_id)
            if kept != merged:
                joined[merged] = kept
                run.note(merged, "merged", second.claim.text, f"{_REASON} as {kept}")


def _link(run: ScopePass, pairs: list[Pair]) -> list[Pair]:
    linked = []
    with run.writing() as transaction:
        view, author = transaction.view, Author.CONSOLIDATION
        for pair in pairs:
            one, other = (view.claims.get(each.key) for each in pair)
            if not (one and other and are_one(view, one, other)):
                continue
            one, other = sorted((one, other), key=lambda stored: stored.order)
            evidence = view.evidence(one.belief_id)
            mistaken = relinked(view, evidence, other.belief_id, Relation.REPEATS, _REASON, author)
            repeat = StoredLink(one.key, other.key, Relation.REPEATS, _REASON, author)
            transaction.link([*mistaken, repeat])
            transaction.settle()
            linked.append((one, other))
    return linked


def _root(joined: dict[str, str], id: str) -> str:
    while id in joined:
        id = joined[id]
    return id
