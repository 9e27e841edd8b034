"""Finds the beliefs that are one belief in other words, or under another name."""

import numpy as np

from stilltrue.beliefs.aliases import other_names
from stilltrue.beliefs.gist import same_gist
from stilltrue.beliefs.rivalry import neighbours, wins
from stilltrue.extraction.affinity import HISTORIC
from stilltrue.stored import Author, Signal, StoredClaim
from stilltrue.view import View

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
    if names.isdisjoint(other.claim.features["who"]):
        names = set()
        if one.claim.subject != other.claim.subject:
            return False
    if not same_gist(one.claim, other.claim, names and names.union(one.claim.features["who"])):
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
    is_english = "who" in claim.features and not claim.features.get("foreign")
    is_lasting = claim.expires_at is None and claim.attribute not in HISTORIC
    return is_english and is_lasting and not stored.faded


def _manner(stored: StoredClaim) -> tuple[object, ...]:
    claim = stored.claim
    return stored.role, stored.name, claim.modality, claim.negated, claim.signal is Signal.END


def _aliases(view: View, stored: StoredClaim) -> set[str]:
    return {other for name in stored.claim.features["who"] for other in other_names(view, name)}
