"""Recognises forgotten words when they are sent again, without keeping them.

A tombstone is a keyed hash of the words, without case or punctuation, behind a short tag of its
key. Those from another scope's export bring their key along, which is stored among them.
"""

import hashlib
import hmac
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import combinations

from stilltrue._text.rewording import Token, gist, signed, significant, tokens
from stilltrue._text.sentences import (
    PASSAGE_CHARACTERS,
    Span,
    joined_spans,
    passage_spans,
    sentence_spans,
    trimmed,
)
from stilltrue._text.statements import statement_spans
from stilltrue._text.words import WITHHELD, fingerprint

KEY_BYTES = 16
TOMBSTONE_BYTES = 20

# Where a clause opens, and where it closes. One that goes on with "and penicillin" has not closed.
_OPENS = re.compile(r"[,;:()](?!\d)\s*|\s[-–—]\s|\b(?:but|so|that)\s", re.IGNORECASE)
_CLOSES = re.compile(
    r"[;()]|\s[-–—]\s|(?:[,:]\s*|\b(?:and|plus)\s)(?=(?:and )?(?:i|we|it|he|she|they)\b)"
    r"|,?\s(?:but|so|because)\s",
    re.IGNORECASE,
)
_SEARCHED_WORD_BY_WORD = 20_000
_MOST_JOINTS = 6


def digest(secret: bytes, text: str) -> bytes:
    """A keyed hash, which says nothing about the text once the scope's secret is erased."""
    return hmac.digest(secret, text.encode(), "sha256")[:16]


def tombstone(secret: bytes, statement: str, speaker: str | None = None) -> bytes:
    """One speaker's "I am vegan" is not another's."""
    return _under(_own_key(secret), _form(statement, speaker))


def sent_tombstone(secret: bytes, message_digest: bytes) -> bytes:
    """Finds the whole message in a history that is sent again, however slight its words."""
    return tombstone(secret, f"sent{message_digest.hex()}")


def _form(statement: str, speaker: str | None) -> str:
    return f"{speaker or ''}\0{signed(statement)}"


def message_tombstones(secret: bytes, id: str, statements: Iterable[str]) -> set[bytes]:
    """Mark a message that words were forgotten from, and find those in an edit that pads them."""
    return {tombstone(secret, _within(id, said)) for said in ("", *map(gist, statements))}


def buried_spans(
    id: str,
    text: str,
    secret: bytes,
    buried: frozenset[bytes],
    stored: str = "",
    speaker: str | None = None,
) -> list[Span]:
    """The forgotten words in a message, where they make up whole clauses or sentences.

    In an edit of the message that they were forgotten from, they may stand anywhere.
    `stored` is the text that the edit replaces.
    """
    if not buried:
        return []
    keys, sentences = _keys(secret, buried), sentence_spans(text)

    def is_buried(said: str) -> bool:
        # The first release's tombstones have neither signs nor a speaker.
        forms = {_form(said, speaker), _form(said, None), fingerprint(said)}
        return any(_under(key, form) in buried for key in keys for form in forms)

    clauses = _clauses(text, sentences)
    found = [(a, b) for a, b in clauses if text[a:b] not in stored and is_buried(text[a:b])]
    if len(text) <= _SEARCHED_WORD_BY_WORD and (WITHHELD in stored or is_buried(_within(id))):
        unchanged = {stored[start:end] for start, end in sentence_spans(stored)}
        for start, end in sentences:
            if (sentence := text[start:end]) not in unchanged:
                plain = (span for _, span in _runs(tokens(sentence)))
                hits = [(a, b) for a, b in plain if is_buried(sentence[a:b])]
                hits += [
                    s for run, s in _runs(significant(sentence)) if is_buried(_within(id, run))
                ]
                hits += [(0, end - start)] if is_buried(_within(id, gist(sentence))) else []
                found += [(start + a, start + b) for a, b in hits]
    return joined_spans(found)


def _clauses(text: str, sentences: list[Span]) -> Iterator[Span]:
    whole = {*sentences, *statement_spans(text, passage_spans(text))}
    yield from whole
    starts = {start for start, _ in whole} | {mark.end() for mark in _OPENS.finditer(text)}
    ends = sorted({end for _, end in whole} | {mark.start() for mark in _CLOSES.finditer(text)})
    for start in starts:
        first = bisect_right(ends, start)
        for end in ends[first : first + _MOST_JOINTS]:
            said = text[start:end].rstrip().rstrip(",;:")
            # One word of a list is not the forgotten sentence that had only that word.
            if len(said) <= PASSAGE_CHARACTERS and (" " in said.strip() or not said.isascii()):
                yield trimmed(text, start, start + len(said))


def _runs(said: list[Token]) -> Iterator[tuple[str, Span]]:
    """Every stretch of two words or more."""
    for first, last in combinations(range(len(said)), 2):
        run = " ".join(word for word, _ in said[first : last + 1])
        yield run, (said[first][1][0], said[last][1][1])


def _within(id: str, said: str = "") -> str:
    return f"message{id.encode().hex()} {said}"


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


def _under(key: bytes, words: str) -> bytes:
    return _tag(key) + digest(key, words)


def _tag(key: bytes) -> bytes:
    return hashlib.sha256(key).digest()[: TOMBSTONE_BYTES - KEY_BYTES]
