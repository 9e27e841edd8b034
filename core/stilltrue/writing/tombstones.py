"""Recognises forgotten words when they are sent again, without keeping them."""

from collections.abc import Collection

from stilltrue.extraction.statements import statement_spans
from stilltrue.stored import Span
from stilltrue.text.sentences import passage_spans, sentence_spans
from stilltrue.text.words import fingerprint
from stilltrue.writing.screening import digest


def tombstone(secret: bytes, statement: str) -> bytes:
    return digest(secret, fingerprint(statement))


def buried_spans(text: str, secret: bytes, buried: Collection[bytes]) -> list[Span]:
    spans = statement_spans(text, passage_spans(sentence_spans(text))) if buried else []
    return [(start, end) for start, end in spans if tombstone(secret, text[start:end]) in buried]
