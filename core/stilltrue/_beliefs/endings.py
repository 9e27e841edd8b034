"""Matches a statement that ends something by name with the earlier ones that hold it."""

from collections.abc import Collection, Iterator, Mapping

from stilltrue._storage.records import Modality, StoredClaim
from stilltrue._storage.view import View
from stilltrue._text.endings import is_ended_by
from stilltrue._text.grammar import About

_COMMON_TERM = 200


def candidates(view: View, new: StoredClaim) -> set[int]:
    """The claims that this one may end, and those that may end it."""
    features = new.claim.features
    found = {stored.key for stored in enders(view, features.terms)}
    for term in (term for ending in features.ends for term in ending.terms):
        if len(holders := view.terms.get(term, set())) <= _COMMON_TERM:
            found |= holders
    return found


def enders(view: View, stems: Collection[str]) -> Iterator[StoredClaim]:
    for key in sorted({key for stem in stems for key in view.tags.get(f"ends:{stem}", ())}):
        yield view.claims[key]


def ends(
    later: StoredClaim, text: str, stems: Collection[str], rarity: Mapping[str, float]
) -> bool:
    """Whether the claim names as over something that the text holds."""
    features = later.claim.features
    return later.claim.modality is Modality.ASSERTED and any(
        is_ended_by(text, stems, ending, rarity) for ending in features.ends
    )


def ends_claim(earlier: StoredClaim, later: StoredClaim, rarity: Mapping[str, float]) -> bool:
    one, two = earlier.claim.features, later.claim.features
    if not two.ends or earlier.claim.data or earlier.episode_key == later.episode_key:
        return False
    if any(ending.taste for ending in two.ends) and _whose(earlier) != _whose(later):
        return False
    # Ending a thing twice leaves the first ending true.
    ways = {ending.liked for ending in two.ends}
    over = {term for each in one.ends if each.liked in ways for term in each.terms}
    generic = {term for term in over if rarity.get(term, 1.0) < 0.6}
    return ends(later, earlier.claim.text, set(one.terms) - (over - generic), rarity)


def _whose(stored: StoredClaim) -> str | None:
    is_anothers = stored.claim.features.about in (About.PERSON, About.SOMEONE)
    speaks_too = " i " in f" {stored.claim.text.casefold()} ".replace("'", " ").replace("’", " ")
    return stored.claim.subject if is_anothers and not speaks_too else stored.name
