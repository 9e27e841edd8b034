"""Finds the beliefs that may be one belief in other words, or under another name."""

import numpy as np

from stilltrue.beliefs.aliases import other_names
from stilltrue.beliefs.rivalry import neighbours
from stilltrue.extraction.affinity import HISTORIC
from stilltrue.extraction.judge import Verdict
from stilltrue.records import Status
from stilltrue.stored import Author, Relation, Signal, StoredClaim
from stilltrue.text.words import content_stems, words
from stilltrue.view import View

_NEAREST = 4
_CLOSE = 0.65
_SAME = 0.6


def candidates(view: View, stored: StoredClaim) -> list[StoredClaim]:
    if not _is_mergeable(stored) or stored.key not in view.encodings:
        return []
    cosines = view.encodings.cosines(view.encodings[stored.key])
    rows = sorted(np.flatnonzero(cosines >= _CLOSE), key=lambda row: -cosines[row])
    close = [view.claims[view.encodings.keys[row]] for row in rows[: 8 * _NEAREST]]
    renamed = [
        other
        for name in _aliases(view, stored)
        for other in view.tagged(f"entity:{name}")
        if differ_only_in_name(view, stored, other)
    ]
    found = {other.belief_id: other for other in (*renamed, *close)}
    return [other for other in found.values() if may_merge(view, stored, other)][:_NEAREST]


def may_merge(view: View, one: StoredClaim, other: StoredClaim) -> bool:
    if one.belief_id == other.belief_id or not (_is_mergeable(one) and _is_mergeable(other)):
        return False
    if _manner(one) != _manner(other) or one.episode_key == other.episode_key:
        return False
    who = other.claim.features["who"]
    if one.claim.subject != other.claim.subject and _aliases(view, one).isdisjoint(who):
        return False
    return all(
        link.relation is Relation.APART and link.author is Author.LOCAL
        for link, far in neighbours(view, view.evidence(one.belief_id))
        if far.belief_id == other.belief_id
    )


def differ_only_in_name(view: View, one: StoredClaim, other: StoredClaim) -> bool:
    """As "Oda lives in Bergen" and "My sister lives in Bergen" do, once Oda is the sister."""
    aliases = _aliases(view, one)
    if aliases.isdisjoint(other.claim.features.get("who", ())):
        return False
    names = content_stems(" ".join([*aliases, *one.claim.features["who"]]))
    said = content_stems(one.claim.text) - names
    return bool(said) and said == content_stems(other.claim.text) - names


def are_paraphrases(forward: Verdict, backward: Verdict) -> bool:
    """Both ways round, since a merge shows one wording for both."""
    return forward.repeat * backward.repeat >= _SAME**2


def _is_mergeable(stored: StoredClaim) -> bool:
    claim = stored.claim
    is_held = stored.status is Status.CURRENT and not stored.faded and claim.expires_at is None
    return is_held and "who" in claim.features and claim.attribute not in HISTORIC


def _manner(stored: StoredClaim) -> tuple[object, ...]:
    claim = stored.claim
    numbers = {word for word in words(claim.text) if not word.isalpha()}
    return stored.role, stored.name, claim.negated, claim.signal is Signal.END, numbers


def _aliases(view: View, stored: StoredClaim) -> set[str]:
    return {other for name in stored.claim.features["who"] for other in other_names(view, name)}
