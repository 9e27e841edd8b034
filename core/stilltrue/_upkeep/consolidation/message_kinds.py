"""Tells what kind of talk a message is, which sets how long it stays in recall."""

from collections.abc import Iterable

from stilltrue._beliefs.decay import MessageKind, is_about_safety
from stilltrue._models.heads import Heads
from stilltrue._models.vectors import Vectors
from stilltrue._reader.description import telling
from stilltrue._storage.records import StoredEpisode
from stilltrue._storage.view import View
from stilltrue._text.emotion import emotional_weight
from stilltrue._text.words import STOPWORDS, word_set, words

_TELLS_FROM = 0.15
_SPEAKER = word_set("i me my we our")
_STANDING = word_set("taste favourite hobby habit diet trait goal")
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


def kind_of(role: str, statements: Iterable[tuple[str, Vectors]], heads: Heads) -> MessageKind:
    """Takes the statements that no belief quotes, each with its encoding."""
    if any(
        _is_foreign(text, heads)
        or telling(text, encoding, heads) >= _TELLS_FROM
        or (role == "user" and _is_personal(text, encoding, heads))
        for text, encoding in statements
    ):
        return MessageKind.TELLING
    return MessageKind.IDLE if role == "user" else MessageKind.REPLY


def mentions_speaker(statement: str) -> bool:
    return not _SPEAKER.isdisjoint(words(statement))


def _is_personal(statement: str, encoding: Vectors, heads: Heads) -> bool:
    """A feeling, a danger, or a taste that is let slip in the middle of a musing."""
    if emotional_weight(statement) >= _MOVING or is_about_safety(statement):
        return True
    if not mentions_speaker(statement):
        return False
    shares = heads.read(statement, encoding).attribute.above(0.0)
    return sum(shares.get(name, 0.0) for name in _STANDING) >= _TELLS_FROM


def _is_foreign(statement: str, heads: Heads) -> bool:
    """The heads read English, so what they can't read gets the benefit of the doubt."""
    said = words(statement)
    known = sum(word in STOPWORDS or word in heads.common_words for word in said)
    return known < _LEAST_KNOWN_WORDS * len(said)
