"""Tells whether two claims about one subject say the same, by what is left of their words.

Closeness in meaning can't: "I hate jazz" is as close to "I love jazz" as its paraphrases are.
"""

import re
from collections.abc import Collection

from stilltrue._storage.records import FullClaim
from stilltrue._text.words import STOPWORDS, content_stems, stem, word_set, words

_DIRECTED = word_set("""
    before after from with under over above below off up down out more few against between until
""")
_SLIGHT = STOPWORDS - _DIRECTED | word_set("""
    really absolutely totally truly quite pretty big huge still actually definitely honestly
    currently nowadays btw fyi well oh yes yeah got
""")
_LIKING = content_stems("like love enjoy adore fan fond keen prefer")
# The words that only say which attribute it is, and so can go where two claims agree on that.
_FRAMES = {
    attribute: content_stems(listing)
    for attribute, listing in {
        "residence": "live home based reside resident",
        "origin": "born come originally hometown",
        "employer": "work employer employed employee job",
        "job": "work job profession living occupation",
        "manager": "manager boss report",
        "vehicle": "drive car",
        "language": "speak speaker fluent",
        "allergy": "allergic allergy",
        "condition": "suffer diagnosed",
        "medication": "take",
        "diet": "diet eat follow",
        "relative": "parent",
        "pet": "pet owner",
        "possession": "owner",
        "name": "name called call go",
        "age": "year old age",
        "tool": "use user",
        "device": "use",
    }.items()
}
_SAME_WORD = {"kid": "child", "children": "child", "favorit": "favourit", "color": "colour"}
# What `words` drops, or takes for a stopword: "C++", "€5", "vitamin D".
_SIGNS = re.compile(r"[+#$€£¥%<>]|(?<!\w)-(?=\d)|(?<= )(?!I\b)[A-Z]{1,2}\b")
_SHOWS_A_TRAIT = word_set("trait habit hobby skill condition")


def same_gist(one: FullClaim, other: FullClaim, names: Collection[str] = ()) -> bool:
    """`names` are words for the subject, which the two may differ in."""
    if _SIGNS.findall(one.text) != _SIGNS.findall(other.text):
        return False
    if _shows_trait(one, other) or _shows_trait(other, one):
        return True
    dropped = content_stems(" ".join(names))
    if one.attribute == other.attribute:
        dropped |= _FRAMES.get(one.attribute, frozenset())
    elif content_stems(one.text) - dropped != content_stems(other.text) - dropped:
        return False
    elif _is_identity(one) != _is_identity(other):
        return False  # "I'm a nurse", and "I have a nurse"
    gist = _gist(one.text, dropped)
    return bool(gist) and gist == _gist(other.text, dropped)


def _gist(text: str, dropped: frozenset[str]) -> list[str]:
    """In order, since "tea to coffee" is not "coffee to tea"."""
    stems = (stem(word) for word in words(text) if word not in _SLIGHT)
    kept = ("like" if each in _LIKING else _SAME_WORD.get(each, each) for each in stems)
    return [each for each in kept if each not in dropped]


def _is_identity(claim: FullClaim) -> bool:
    return not {"m", "am", "is", "are"}.isdisjoint(words(claim.text))


def _shows_trait(trait: FullClaim, doing: FullClaim) -> bool:
    """As "I write with my left hand" shows "I'm left-handed": one verb, and the same words."""
    if trait.attribute != "trait" or doing.attribute not in _SHOWS_A_TRAIT:
        return False
    said, done = (
        [stem(word) for word in words(claim.text) if word not in _SLIGHT | _DIRECTED]
        for claim in (trait, doing)
    )
    is_shaped = _is_identity(trait) and not _is_identity(doing) and len(said) > 1
    return is_shaped and done[1:] == said and done[0] not in _LIKING
