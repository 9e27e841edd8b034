"""Recognises forgotten words when they are sent again, without keeping them.

A tombstone is a keyed hash of the words, without case or punctuation, behind a short tag of its
key. Those from another scope's export bring their key along, which is stored among them.
"""

import hashlib
import hmac
import re
from bisect import bisect_right
from collections.abc import Iterable
from functools import lru_cache

from stilltrue._text.sentences import PASSAGE_CHARACTERS, Span, sentence_spans, trimmed
from stilltrue._text.words import fingerprint, word_spans

KEY_BYTES = 16
TOMBSTONE_BYTES = 20

# Every place where a clause can end, however a reader would split the sentence.
_JOINT = re.compile(r"[,;:()](?!\d)\s*|\s[-–—]\s|\b(?:and|but|plus|so|that)\s", re.IGNORECASE)
_SEARCHED_WORD_BY_WORD = 20_000
_MOST_JOINTS = 12


def digest(secret: bytes, text: str) -> bytes:
    """A keyed hash, which says nothing about the text once the scope's secret is erased."""
    return hmac.digest(secret, text.encode(), "sha256")[:16]


def tombstone(secret: bytes, statement: str) -> bytes:
    return _under(_own_key(secret), statement)


def message_tombstone(secret: bytes, id: str) -> bytes:
    """Marks a message that words were forgotten from."""
    return tombstone(secret, _as_words(id))


def buried_spans(
    id: str, text: str, secret: bytes, buried: frozenset[bytes], *, was_cut: bool = False
) -> list[Span]:
    """The forgotten words in a message, where they make up whole clauses or sentences.

    In an edit of the message that they were forgotten from, they may stand anywhere.
    """
    if not buried:
        return []
    keys = _keys(secret, buried)

    def is_buried(said: str) -> bool:
        return any(_under(key, said) in buried for key in keys)

    sentences = sentence_spans(text)
    joints = [mark.span() for mark in _JOINT.finditer(text)]
    starts = {start for start, _ in sentences} | {end for _, end in joints}
    ends = {end for _, end in sentences} | {start for start, _ in joints}
    most = _MOST_JOINTS
    if len(text) <= _SEARCHED_WORD_BY_WORD and (was_cut or is_buried(_as_words(id))):
        most = PASSAGE_CHARACTERS
        starts.update(start for start, _ in word_spans(text))
        ends.update(end for _, end in word_spans(text))
    found: list[Span] = []
    whole, stops, last = set(sentences), sorted(ends), {end for _, end in sentences}
    for start in sorted(starts):
        if found and start < found[-1][1]:
            continue
        reach = stops[bisect_right(stops, start) : bisect_right(stops, start + PASSAGE_CHARACTERS)]
        reach = [end for number, end in enumerate(reach) if number < most or end in last]
        for first, end in (trimmed(text, start, end) for end in reversed(reach)):
            said = text[first:end].rstrip(",;:")
            span = first, first + len(said)
            # One word of a list is not the forgotten sentence that had only that word.
            if (" " in said or span in whole or not said.isascii()) and is_buried(said):
                found.append(span)
                break
    return found


def _as_words(id: str) -> str:
    return f"message{id.encode().hex()}"


def portable(secret: bytes, buried: frozenset[bytes]) -> Iterable[bytes]:
    """The tombstones with their keys, as any scope can use them."""
    return sorted({*buried, *_keys(secret, buried)})


@lru_cache(maxsize=8)
def _keys(secret: bytes, buried: frozenset[bytes]) -> list[bytes]:
    tags = {each[:-KEY_BYTES] for each in buried}
    known = {_own_key(secret), *(each for each in buried if len(each) == KEY_BYTES)}
    return [key for key in known if _tag(key) in tags]


def _own_key(secret: bytes) -> bytes:
    # Derived, so that an export gives away nothing about the scope's other digests.
    return digest(secret, "\0tombstones")


def _under(key: bytes, statement: str) -> bytes:
    return _tag(key) + digest(key, fingerprint(statement))


def _tag(key: bytes) -> bytes:
    return hashlib.sha256(key).digest()[: TOMBSTONE_BYTES - KEY_BYTES]
