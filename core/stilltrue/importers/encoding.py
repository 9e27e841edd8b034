"""Work out a file's text encoding, and check that all of it decodes."""

import codecs
import io
import logging
import re
from collections.abc import Iterator
from typing import TextIO

from stilltrue.errors import InputError
from stilltrue.importers.drafts import Place
from stilltrue.importers.sources import Source

logger = logging.getLogger(__name__)

# UTF-32 comes first: its little-endian mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_BINARY = (b"\x1f\x8b", b"%PDF", b"\x89PNG", b"\xff\xd8\xff", b"\xd0\xcf\x11\xe0", b"SQLite format")
# Western text has its accents among ASCII letters. Long runs mean Cyrillic, Greek or CJK, and
# well-formed sequences mean UTF-8 that is damaged somewhere else.
_NOT_WESTERN = re.compile(
    rb"[\x80-\xff]{4}|[\xc2-\xc5][\x80-\xbf]|\xe2[\x80-\xbf]{2}|[\x81\x8d\x8f\x90\x9d]"
)


def detect_encoding(source: Source) -> str:
    """Return the encoding in which the whole of `source` reads correctly."""
    with source.open() as file:
        head = file.read(512)
    if head.startswith(_BINARY):
        raise InputError(f"{source.name} is not text. Unpack it, or save it as JSON or CSV.")
    encoding = _from_head(head)
    line = _first_bad_line(source, encoding)
    if line is None:
        return encoding
    if encoding == "utf-8" and not any(map(_NOT_WESTERN.search, _chunks(source))):
        logger.warning("%s is not UTF-8; reading it as Windows-1252.", source.name)
        return "cp1252"
    raise Place(source.name, line).error(
        f"the text is not valid {encoding.removesuffix('-sig').upper()}. "
        "Save the file again with the encoding UTF-8."
    )


def open_text(source: Source, encoding: str) -> TextIO:
    """Open `source` as text, with every kind of line end read as a newline."""
    return io.TextIOWrapper(source.open(), encoding=encoding)


def _from_head(head: bytes) -> str:
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 16:
        return "utf-16-be" if even > odd else "utf-16-le"
    return "utf-8"


def _first_bad_line(source: Source, encoding: str) -> int | None:
    strict = codecs.getincrementaldecoder(encoding)()
    line = 1
    for chunk in _chunks(source):
        state = strict.getstate()
        try:
            line += strict.decode(chunk, final=not chunk).count("\n")
        except UnicodeDecodeError as error:
            lenient = codecs.getincrementaldecoder(encoding)("replace")
            lenient.setstate(state)
            good = len(chunk) - (len(error.object) - error.start)
            return line + lenient.decode(chunk[: max(good, 0)]).count("\n")
    return None


def _chunks(source: Source) -> Iterator[bytes]:
    """Yield the bytes in pieces, then an empty piece for the end."""
    with source.open() as file:
        while chunk := file.read(1 << 16):
            yield chunk
    yield b""
