"""Whether two claims name the same thing, where their wording settles that."""

import re

from stilltrue._storage.records import FullClaim, Modality, Signal
from stilltrue._text.words import identifiers, word_set, words

_NAMED = word_set("residence employer manager")
_IDENTIFIED = re.compile(
    r"\W*(?:(?:and|also|the|my|our|ok|so),? )*(?:(?!(?:i|we|im|in|at|on|by|from|since|now|it"
    r"|its|is|about|only|just|around|version|v)\b)(?P<kind>[a-z]+) (?:no\.? |number )?)?"
    r"(?P<code>#?[a-z]*[-_]?\d[\w-]*+)(?:['’]s)?"
    r" (?:is|was|has|ships|needs|goes|runs|belongs|costs)\b",
    re.IGNORECASE,
)


def rival_names(earlier: FullClaim, later: FullClaim) -> bool | None:
    """Whether two plain statements of a home, employer or manager name different ones."""
    for claim in (earlier, later):
        sureness = claim.features.attributes.get(earlier.attribute, 0.0)
        is_plain = claim.modality is Modality.ASSERTED and not claim.negated
        is_named = f"entity:{claim.value.casefold().split(' ')[0]}" in claim.features.tags
        if not (earlier.attribute in _NAMED and sureness >= 0.7 and is_plain and is_named):
            return None
    if Signal.END in (earlier.signal, later.signal):
        return None
    return earlier.value.casefold() != later.value.casefold()


def name_different_things(earlier: FullClaim, later: FullClaim) -> bool:
    """Invoice INV-2041 is not INV-2042, however alike the rest. A value may change, though."""
    one, two = (_identified(claim.text) for claim in (earlier, later))
    if (
        not (one and two)
        or one[1] == two[1]
        or one[1] in identifiers(later.text) + words(later.text)
    ):
        return False
    return one[0] == two[0]


def are_of_other_people(earlier: FullClaim, later: FullClaim) -> bool:
    """Each names its own person, and they share no word: no post that one took from the other."""
    one, two = earlier.features, later.features
    return bool(one.who and two.who) and {*one.who, *one.terms}.isdisjoint({*two.who, *two.terms})


def _identified(text: str) -> tuple[str, str] | None:
    """The kind and the number of the thing that a statement opens with."""
    if not (found := _IDENTIFIED.match(text)):
        return None
    code = "".join(words(found["code"]))
    return (found["kind"] or code.rstrip("0123456789")).casefold(), code
