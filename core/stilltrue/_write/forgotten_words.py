"""Recognises forgotten words when they are sent again, without keeping them.

A tombstone is a keyed hash behind a short tag of its key. Those from another scope's export
bring their key along, which is stored among them.
"""

import hashlib
from collections.abc import Iterable
from functools import lru_cache

from stilltrue._text.sentences import Span, passage_spans
from stilltrue._text.statements import statement_spans
from stilltrue._text.words import fingerprint
from stilltrue._write.screening import digest

KEY_BYTES = 16
TOMBSTONE_BYTES = 20


def tombstone(secret: bytes, statement: str) -> bytes:
    return _under(_own_key(secret), statement)


def buried_spans(text: str, secret: bytes, buried: frozenset[bytes]) -> list[Span]:
    if not buried:
        return []
    keys = _keys(secret, buried)
    return [
        (start, end)
        for start, end in statement_spans(text, passage_spans(text))
        if any(_under(key, text[start:end]) in buried for key in keys)
    ]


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
