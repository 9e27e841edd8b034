"""What comes whenever it applies: how the user wants to be answered, and what could harm them."""

import re
from collections.abc import Iterator

from stilltrue._beliefs.decay import is_about_safety
from stilltrue._recall.cues import Cues
from stilltrue._storage.records import FullClaim, StoredClaim
from stilltrue._storage.view import View
from stilltrue._text.lexicon import EMPTY
from stilltrue._text.words import content_stems, roots, stem, word_set

_MOST_CONSIDERED = 60
_MOST_UNCONDITIONAL = 4
_MOST_CONDITIONAL = 3
_SURE = 0.7
_LIKELY = 0.4
_CONDITION_MET = 0.24
_SHARED = 0.2  # for the same words, and again for the same domain
_BEARS_ON = 0.1
_ASKED_IF_SAFE = 0.3
_IS_IT_SAFE = re.compile(
    r"\b(?:(?:un)?safe (?:for (?:me|us)|to)|(?:ok|okay|bad|dangerous|risky|harmful) for (?:me|us)"
    r"|any (?:reasons? (?:not|i|we|why)|risks?|dangers?|harm)|(?:should|must) (?:i|we) avoid)\b",
    re.IGNORECASE,
)
_CONDITION = re.compile(
    r"\b(?:when(?:ever)?|if|any ?time|every time|each time|(?:for|in|on) (?:all|any|every))\b"
    r"(?! (?:you|u)\b)(?P<about>[^,.;:]*)",
    re.IGNORECASE,
)
# One that the reader only took for an instruction would otherwise go into every context.
_MEANT_TO_LAST = re.compile(
    r"\b(?:always|never|whenever|when|if|every|all|any|from now|future|forward|default|prefer"
    r"|rather|please|call me|stop|don['’]?t|do not|only|keep|avoid|want|no more|remember|should"
    r"|must|like (?:you|it|my|them))\b|^\W*(?:no|use|be|answer|reply|respond|write|speak|talk|give"
    r"|skip|address|include|assume|sign|refer|show|explain|format|put|ask)\b",
    re.IGNORECASE,
)
_SETS_A_RULE = re.compile(
    r"\b(?:from (?:now|here) on|going forward|(?:standing|house|new) (?:rule|instruction))\b", re.I
)
_ASKING = frozenset(
    map(stem, EMPTY | word_set("ask asked question questions talk discuss mention anything answer"))
) | content_stems("reply respond response something possible unsure sure message")
# The domains of request in which a fact of each kind can do harm if it is overlooked.
_HAZARDS = {
    "allergy": {"food": 1.0, "health": 0.7, "beauty": 0.3, "pets": 0.3, "lodging": 0.15},
    "diet": {"food": 0.5},
    "medication": {"health": 1.0, "food": 0.15},
    "condition": {"health": 0.7, "fitness": 0.4, "food": 0.2, "travel": 0.2, "lodging": 0.2},
}


def instructions(view: View, cues: Cues) -> Iterator[tuple[StoredClaim, float]]:
    """Those that apply, each with how closely its condition is met: 0 if it has none."""
    always, met = [], []
    asked = roots(content_stems(cues.query))
    for stored in held_instructions(view, cues.asker):
        if not (condition := condition_of(stored.claim.text)):
            always.append((stored, 0.0))
            continue
        needs = stored.claim.features.needs
        domain = sum(share * needs.get(name, 0.0) for name, share in cues.domains.items())
        fit = max(cues.likeness(view, stored), cues.bearing(view, stored))
        fit += _SHARED * (len(condition & asked) / len(condition) + domain**0.5)
        met += [(stored, fit)] if fit >= _CONDITION_MET else []
    yield from always[-_MOST_UNCONDITIONAL:]
    yield from sorted(met, key=lambda each: each[1])[-_MOST_CONDITIONAL:]


def held_instructions(view: View, asker: str | None) -> list[StoredClaim]:
    return [
        stored
        for stored in view.tagged("attribute:instruction", _MOST_CONSIDERED)
        if stored.role == "user"
        and stored.valid_to is None
        and stored.name in (None, asker)
        and _is_meant_to_last(stored.claim)
    ]


def _is_meant_to_last(claim: FullClaim) -> bool:
    share = claim.features.attributes.get("instruction", 1.0)
    if share >= _SURE:
        return bool(_MEANT_TO_LAST.search(claim.text))
    return share >= _LIKELY and bool(_SETS_A_RULE.search(claim.text))


def condition_of(instruction: str) -> frozenset[str]:
    """The roots of what it is for. "Whenever you show code" has none that a query could show."""
    found = (content_stems(match["about"]) for match in _CONDITION.finditer(instruction))
    return roots(frozenset().union(*found) - _ASKING)


def hazards(view: View, cues: Cues) -> Iterator[tuple[StoredClaim, float]]:
    """Each with how surely it bears on the request, up to 1."""
    for attribute, domains in _HAZARDS.items():
        bearing = sum(weight * cues.domains.get(each, 0.0) for each, weight in domains.items())
        if attribute != "diet" and cues.domains:
            bearing += cues.attributes.get("medication", 0.0) / 2
        if attribute != "diet" and not cues.is_impersonal and _IS_IT_SAFE.search(cues.query):
            bearing += _ASKED_IF_SAFE
        if bearing >= _BEARS_ON:
            yield from ((each, min(bearing, 1.0) ** 0.5) for each in held_hazards(view, attribute))


def held_hazards(view: View, *attributes: str) -> list[StoredClaim]:
    return [
        stored
        for attribute in attributes or _HAZARDS
        for stored in view.tagged(f"attribute:{attribute}", _MOST_CONSIDERED)
        if stored.role == "user"
        and stored.valid_to is None
        and (
            stored.claim.features.attributes.get(attribute, 1.0) >= _LIKELY
            or is_about_safety(stored.claim.text)
        )
    ]
