"""Tells what kind of talk a message is, which sets how long it stays in recall."""

from collections.abc import Iterable

from stilltrue.beliefs.decay import Talk, is_about_safety
from stilltrue.extraction.heads import Heads
from stilltrue.stored import StoredEpisode, Vectors
from stilltrue.text.emotion import emotional_weight
from stilltrue.text.words import STOPWORDS, words
from stilltrue.view import View

TELLS_FROM = 0.3
_MOVING = 0.7
_TURNS_AROUND = 20
_LEAST_KNOWN_WORDS = 0.4


def is_between_people(view: View, episode: StoredEpisode) -> bool:
    """Another person speaks near it, and no assistant answers it."""
    if episode.role != "user" or any(each.role != "user" for each in view.beside(episode, 1, 1)):
        return False
    return any(
        other.role == "user" and other.name != episode.name
        for step in (1, -1)
        for other in view.beside(episode, step, _TURNS_AROUND)
    )


def telling(statement: str, encoding: Vectors, heads: Heads) -> float:
    """How likely it is to say something about someone's life, past, present or planned."""
    if statement.endswith(("?", "？")):
        return 0.0
    modality = heads.read(statement, encoding).modality
    return 1 - modality["asked"] - modality["chatter"] - modality["hypothetical"]


def kind_of(role: str, statements: Iterable[tuple[str, Vectors]], heads: Heads) -> Talk:
    """Takes the statements that no belief quotes, each with its encoding."""
    if any(
        _is_foreign(text, heads)
        or (role == "user" and (emotional_weight(text) >= _MOVING or is_about_safety(text)))
        or telling(text, encoding, heads) >= TELLS_FROM
        for text, encoding in statements
    ):
        return Talk.TELLING
    return Talk.IDLE if role == "user" else Talk.REPLY


def _is_foreign(statement: str, heads: Heads) -> bool:
    """The heads read English, so what they can't read gets the benefit of the doubt."""
    said = words(statement)
    known = sum(word in STOPWORDS or word in heads.common_words for word in said)
    return known < _LEAST_KNOWN_WORDS * len(said)
