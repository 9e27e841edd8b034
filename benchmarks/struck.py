"""Words between `~~` and `~~` are outdated, whatever the status of what holds them."""

import re

_STRUCK = re.compile(r"~~.+?~~", re.DOTALL)


def has_strike(text: str) -> bool:
    return bool(_STRUCK.search(text))


def standing(text: str) -> str:
    """The text less its struck words. A line break keeps their neighbours from forming a phrase."""
    return _STRUCK.sub("\n", text)


def unmarked(text: str) -> str:
    """The text with its struck words, as they were said."""
    return text.replace("~~", "")


def says(text: str, words: str) -> bool:
    """Whether the words are there at all, struck or not."""
    return unmarked(words) in unmarked(text)


def asserts(text: str, words: str) -> bool:
    """Whether the words are there, and none of them is struck."""
    return says(standing(text), words)
