"""Whether two claims name the same thing, where their wording settles that."""

import re

from stilltrue._storage.records import FullClaim, Modality, Signal, StoredClaim
from stilltrue._text.lexicon import ROLES
from stilltrue._text.words import identifiers, word_set, words

_NAMED = word_set("residence employer manager")
_IDENTIFIED = re.compile(
    r"\W*(?:(?:and|also|the|my|our|ok|so),? )*(?:(?!(?:i|we|im|in|at|on|by|from|since|now|it"
    r"|its|is|about|only|just|around|version|v)\b)(?P<kind>[a-z]+) (?:no\.? |number )?)?"
    r"(?P<code>#?[a-z]*[-_]?\d[\w-]*+)(?:['’]s)?"
    r" (?:is|was|has|ships|needs|goes|runs|belongs|costs)\b",
    re.IGNORECASE,
)
# Every customer has one of their own, and calls it "the".
_PERSONAL = re.compile(
    r"\b(?:my|mine|refund(?:s|ed)?|reimburse\w+|money|(?:over)?charged?|payments?|invoices?|bill"
    r"|orders?|parcels?|package|deliver(?:y|ed)|shipment|replacement|ticket|complaint|claim"
    r"|account|password|login|card|subscription|booking|reservation|appointment|prescription)\b"
    r"(?! (?:service|system|team|page|api|provider|gateway|policy|process|queue|manager)\b)",
    re.IGNORECASE,
)
_STATES = word_set("status detail plan")
_NUMBER = re.compile(r"(?<![$€£\d.,])\b(?!(?:19|20)\d\d\b)[a-z]*\d{3,}\b", re.IGNORECASE)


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


def are_namesakes(earlier: FullClaim, later: FullClaim) -> bool:
    """Alice Wong is not Alice Smith, though a judge takes them for one."""
    one, two = (set(claim.features.who) - ROLES.keys() for claim in (earlier, later))
    return bool(one & two and one - two and two - one)


def are_each_their_own(earlier: StoredClaim, later: StoredClaim) -> bool:
    """Two speakers each tell of their own refund, unless they give one number or person for it."""
    one, two = earlier.claim, later.claim
    is_chosen = "tool" in (one.attribute, two.attribute) and one.features.plural
    if is_chosen or (one.features.who and two.features.who) or not _may_be_two(earlier, later):
        return False
    return bool(_PERSONAL.search(one.text) or _PERSONAL.search(two.text))


def may_be_each_their_own(earlier: StoredClaim, later: StoredClaim) -> bool:
    """Two speakers say how "the router" is, and nothing shows that it is one router."""
    one, two = earlier.claim, later.claim
    share_a_name = any(
        tag.startswith("entity:") and tag in two.features.tags for tag in one.features.tags
    )
    return one.attribute in _STATES and not share_a_name and _may_be_two(earlier, later)


def _may_be_two(earlier: StoredClaim, later: StoredClaim) -> bool:
    if earlier.name == later.name or not earlier.role == later.role == "user":
        return False
    return not share_a_number(earlier.claim, later.claim)


def share_a_number(one: FullClaim, two: FullClaim) -> bool:
    """Such as an order's, which shows that they are of one matter whoever speaks."""
    return not set(_NUMBER.findall(one.text)).isdisjoint(_NUMBER.findall(two.text))


def _identified(text: str) -> tuple[str, str] | None:
    """The kind and the number of the thing that a statement opens with."""
    if not (found := _IDENTIFIED.match(text)):
        return None
    code = "".join(words(found["code"]))
    return (found["kind"] or code.rstrip("0123456789")).casefold(), code
