"""Finds the members of a list, and which of them a later statement is about."""

import re

from stilltrue._text.lexicon import EMPTY, PREPOSITIONS
from stilltrue._text.words import content_stems, stem, word_set

_SEPARATOR = re.compile(r",? (?:and|plus|or|&|\+|as well as) |[,;] ", re.IGNORECASE)
_CLAUSE = re.compile(r"[,;.!](?:\s|$)|\s(?:but|though|and)\s", re.IGNORECASE)
# What leads up to the first member: "I'm allergic to", "we use", "my pets:".
_HEAD = re.compile(
    r".*?:\s|.*?\b(?:i|we|he|she|they)(?:['’]\w+)?(?: (?:also|still|really|usually|am|are|is))*"
    r"(?: [\w'’]+){0,2}? (?:to|on|in|at|with|for|of)\s"
    r"|.*?\b(?:(?:i|we|he|she|they)(?: (?:also|still|really|usually))? [\w'’]+|i['’]?m"
    r"|is|are|has)\s",
    re.IGNORECASE,
)
_OPENS_A_REMARK = PREPOSITIONS | word_set("so but which who where because though since if when")
_GOES_ON = re.compile(r"\b(?:still|only|keep\w*|kept|stay\w*|remain\w*|down to|same)\b", re.I)
_MEMBER_WORDS = 3
_EMPTY_STEMS = frozenset(map(stem, EMPTY))


def members(text: str) -> list[str]:
    """None are found unless "and" joins two, or commas three."""
    head = _HEAD.match(text)
    pieces = [piece.strip(" .!") for piece in _SEPARATOR.split(text[head.end() if head else 0 :])]
    found = [p for p in pieces if _topic(p) and p.split(" ")[0].casefold() not in _OPENS_A_REMARK]
    is_joined = any(mark.strip(",; ") for mark in _SEPARATOR.findall(text))
    return found if len(found) >= (2 if is_joined else 3) else []


def singled_out(listing: str, later: str) -> list[str]:
    """The members that `later` names, short of all of them, and not as those that go on."""
    listed = members(listing)
    named = {
        term for part in _CLAUSE.split(later) if not _GOES_ON.search(part) for term in _topic(part)
    }
    found = [
        member
        for member in listed
        if (_topic(member) & named) - _topic(listing.replace(member, " ", 1))
    ]
    # A long opening is the subject of all that follows, and naming it singles nothing out.
    is_subject = bool(found) and found[0] == listed[0] and len(found[0].split()) > _MEMBER_WORDS
    return found if len(found) < len(listed) and not is_subject else []


def _topic(text: str) -> frozenset[str]:
    return content_stems(text) - _EMPTY_STEMS
