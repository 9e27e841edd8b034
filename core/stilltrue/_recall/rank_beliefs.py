"""Ranks beliefs: by their words, by the attribute asked about, and by what a request implies."""

from stilltrue._recall import standing
from stilltrue._recall.cues import Cues
from stilltrue._recall.matches import Matches, meaning_score
from stilltrue._recall.rank import Parts
from stilltrue._storage.records import StoredClaim, episode_key_of
from stilltrue._storage.view import View
from stilltrue._text.grammar import About
from stilltrue._text.words import word_set

BELIEF_BOOST = 0.2
ATTRIBUTE_WEIGHT = 5.0
NEED_WEIGHT = 6.5
SAFETY_WEIGHT = 8.0
CONDITION_WEIGHT = 8.0
GATHERING_BOOST = 0.8
INSTRUCTION_BOOST = 2.5
SUBJECT_WEIGHT = 1.0
IMPLIED_FROM = 0.12
_MOST_PER_TAG = 60
_VAGUE = word_set("none event detail")
_STANDING = word_set("taste favourite diet allergy condition trait habit hobby instruction goal")


def rank_beliefs(
    view: View, cues: Cues, matches: Matches, hits: dict[int, Parts]
) -> dict[int, Parts]:
    """The parts of each claim's score that depend on what it says, by claim key."""
    ranked = {key: dict(parts) for key, parts in hits.items()}

    def meaning(stored: StoredClaim) -> Parts:
        cosine = matches.meaning.get(stored.key)
        return {"meaning": meaning_score(cues.likeness(view, stored) if cosine is None else cosine)}

    tagged = _tagged(view, cues)
    view.prefetch(map(episode_key_of, tagged))
    for key in hits.keys() | tagged:
        stored = view.claims[key]
        if not _is_speakers(stored, cues) and key not in hits:
            continue
        asked, implied = _asked_about(stored, cues), _implied(stored, cues)
        if key not in hits:
            if asked + implied < IMPLIED_FROM:
                continue
            ranked[key] = meaning(stored)
        ranked[key].update(
            attribute=ATTRIBUTE_WEIGHT * asked,
            preference=NEED_WEIGHT * implied,
            subject=SUBJECT_WEIGHT * _subject_agreement(stored, cues),
        )
    for stored, fit in standing.instructions(view, cues):
        boost = INSTRUCTION_BOOST + CONDITION_WEIGHT * fit
        ranked.setdefault(stored.key, meaning(stored))["instruction"] = boost
    for stored, bearing in standing.hazards(view, cues):
        if _is_speakers(stored, cues):
            ranked.setdefault(stored.key, meaning(stored))["safety"] = SAFETY_WEIGHT * bearing
    for parts in ranked.values():
        parts["belief"] = GATHERING_BOOST if cues.gathers else BELIEF_BOOST
    return ranked


def _tagged(view: View, cues: Cues) -> set[int]:
    tags = [f"attribute:{name}" for name in cues.attributes if name not in _VAGUE]
    tags += [f"need:{name}" for name in cues.needs]
    return {key for tag in tags for key in view.newest(tag, _MOST_PER_TAG)}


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
    lasting = sum(share for name, share in attributes.items() if name in _STANDING)
    return float(domain**0.5 * (0.25 + 0.75 * lasting) * min(1.0, 4 * domain))


def _subject_agreement(stored: StoredClaim, cues: Cues) -> float:
    """1 if it is about whom the query asks, and -1 if it is about someone else."""
    who = stored.claim.features.who
    if who and not cues.people.isdisjoint(who):
        return 1.0
    if who:
        return -1.0 if cues.role == "user" or cues.people else 0.0
    return -0.5 if cues.people and stored.claim.features.about == About.SPEAKER else 0.0
