"""Follows names: from the query to aliases, and from the best hits to what else names them."""

import heapq
from collections.abc import Mapping
from functools import lru_cache

from stilltrue.beliefs.aliases import other_names
from stilltrue.extraction.grammar import tokenize
from stilltrue.extraction.heads import shipped_heads
from stilltrue.extraction.lexicon import ROLES
from stilltrue.reading.cues import Cues
from stilltrue.stored import episode_key_of, is_claim, number_of
from stilltrue.text.words import words
from stilltrue.view import View

LEADING_HITS = 3
MOST_NAMES = 4


def aliases_of_query(view: View, cues: Cues) -> set[str]:
    said = {ROLES.get(word, word) for word in words(cues.query)}
    return {other for word in said for other in other_names(view, word)} - said


def names_in_best(view: View, cues: Cues, scores: Mapping[int, float]) -> dict[str, float]:
    """The names and codes that the best hits add to the query, each with its hit's score."""
    known = {*words(cues.query), *(word for _, name in view.voices for word in words(name or ""))}
    passages = [key for key in scores if not is_claim(key) and episode_key_of(key) in view.episodes]
    names: dict[str, float] = {}
    for key in heapq.nlargest(LEADING_HITS, passages, key=lambda key: (scores[key], key)):
        episode = view.episodes[episode_key_of(key)]
        start, end = episode.passages[number_of(key)]
        for name in _names(episode.text[start:end]):
            if len(names) < MOST_NAMES and not any(each.startswith(name) for each in known):
                names.setdefault(name, scores[key])
    return names


@lru_cache(maxsize=4_096)
def _names(text: str) -> tuple[str, ...]:
    return tuple(
        token.base
        for token in tokenize(text, shipped_heads().common_words)
        if token.is_name
        or (len(token.base) > 3 and token.base[0].isalpha() and token.base[-1].isdigit())
    )
