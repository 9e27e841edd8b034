"""Ranks beliefs: by their words, by the attribute asked about, and by what a request implies."""

import heapq

from stilltrue._recall.cues import Cues
from stilltrue._recall.matches import Matches, meaning_score
from stilltrue._recall.rank import Parts
from stilltrue._storage.records import StoredClaim
from stilltrue._storage.view import View
from stilltrue._text.grammar import About
from stilltrue._text.words import word_set

BELIEF_BOOST = 0.2
ATTRIBUTE_WEIGHT = 6.0
NEED_WEIGHT = 6.5
VITAL_NEED = 1.5
INSTRUCTION_BOOST = 2.5
SUBJECT_WEIGHT = 1.0
IMPLIED_FROM = 0.12
_MOST_PER_TAG = 60
_MOST_INSTRUCTIONS = 3
_VAGUE = word_set("none event detail")
_STANDING = word_set("taste favourite diet allergy condition trait habit hobby instruction goal")


def rank_beliefs(
    view: View, cues: Cues, matches: Matches, hits: dict[int, Parts]
) -> dict[int, Parts]:
    """The parts of each claim's score that depend on what it says, by claim key."""
    ranked = {key: dict(parts) for key, parts in hits.items()}
    for key in hits.keys() | _tagged(view, cues):
        stored = view.claims[key]
        if not _is_speakers(stored, cues) and key not in hits:
            continue
        asked, implied = _asked_about(stored, cues), _implied(stored, cues)
        if key not in hits:
            if asked + implied < IMPLIED_FROM:
                continue
            ranked[key] = {"meaning": meaning_score(matches.meaning.get(key, 0.0))}
        ranked[key].update(
            attribute=ATTRIBUTE_WEIGHT * asked,
            preference=NEED_WEIGHT * implied,
            subject=SUBJECT_WEIGHT * _subject_agreement(stored, cues),
        )
    for stored in _instructions(view, cues):
        ranked.setdefault(stored.key, {})["instruction"] = INSTRUCTION_BOOST
    for parts in ranked.values():
        parts["belief"] = BELIEF_BOOST
    return ranked


def _tagged(view: View, cues: Cues) -> set[int]:
    tags = [f"attribute:{name}" for name in cues.attributes if name not in _VAGUE]
    tags += [f"need:{name}" for name in cues.needs]
    found: set[int] = set()
    for tag in tags:
        found.update(heapq.nlargest(_MOST_PER_TAG, view.tags.get(tag, ())))
    if cues.needs:  # however long ago it was said
        found.update(view.tags.get("attribute:allergy", ()))
    return found


def _is_speakers(stored: StoredClaim, cues: Cues) -> bool:
    return not cues.speakers or stored.name in cues.speakers or stored.name is None


def _asked_about(stored: StoredClaim, cues: Cues) -> float:
    own = stored.claim.features.attributes
    shares = (
        share * own.get(name, 0.0) for name, share in cues.attributes.items() if name not in _VAGUE
    )
    return float(sum(shares))


def _implied(stored: StoredClaim, cues: Cues) -> float:
    """How far this is a standing preference in the domain of the request."""
    features = stored.claim.features
    if not cues.needs or stored.role != "user" or stored.claim.data:
        return 0.0
    needs, attributes = features.needs, features.attributes
    domain = sum(share * needs.get(name, 0.0) for name, share in cues.needs.items())
    standing = sum(share for name, share in attributes.items() if name in _STANDING)
    vital = VITAL_NEED * attributes.get("allergy", 0.0) * cues.needs.get("food", 0.0) ** 0.5
    return float(domain**0.5 * (0.25 + 0.75 * standing) * min(1.0, 4 * domain) + vital)


def _subject_agreement(stored: StoredClaim, cues: Cues) -> float:
    """1 if it is about whom the query asks, and -1 if it is about someone else."""
    who = stored.claim.features.who
    if who and not cues.people.isdisjoint(who):
        return 1.0
    if who:
        return -1.0 if cues.role == "user" or cues.people else 0.0
    return -0.5 if cues.people and stored.claim.features.about == About.SPEAKER else 0.0


def _instructions(view: View, cues: Cues) -> list[StoredClaim]:
    """How the user wants to be answered bears on every request."""
    standing = [
        stored
        for stored in view.tagged("attribute:instruction")
        if stored.role == "user"
        and stored.valid_to is None
        and stored.name in (None, cues.asker)
        and stored.claim.features.attributes.get("instruction", 1.0) >= 0.7
    ]
    return heapq.nlargest(_MOST_INSTRUCTIONS, standing, key=lambda stored: stored.order)
