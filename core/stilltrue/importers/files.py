"""Open what the user named, a file or the members of a zip, as text."""

import codecs
import io
import logging
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, TextIO

import chardet

from stilltrue.errors import InputError
from stilltrue.importers import limits

logger = logging.getLogger(__name__)

_EXPORT = re.compile(r"(^|/)conversations(-\d+)?\.json$", re.I)
_READABLE = re.compile(r"\.(jsonl?|ndjson|csv|tsv|txt)$", re.I)
_HIDDEN = re.compile(r"(^|/)(__MACOSX/|\._)")
# Given every code page to choose from, chardet misreads Western text that has few accents.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "cp1252"),
    *("utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
)
# Pasted HTML would pass for a declaration of the encoding, and terminal output for binary data.
_MISLEADING = re.compile(rb"[<\x01-\x08\x0b\x0c\x0e-\x1e]")
# Western text has its accents among ASCII letters. Long runs mean Cyrillic, Greek or CJK, and
# well-formed sequences mean UTF-8 that is damaged somewhere else.
_NOT_WESTERN = re.compile(
    rb"[\x80-\xff]{4}|[\x81\x8d\x8f\x90\x9d]"
    rb"|[\xc2-\xc5][\x80-\xbf]|\xe2[\x80-\xbf]{2}|^\xef\xbb\xbf"
)

OpenBytes = Callable[[], IO[bytes]]


@dataclass(frozen=True, slots=True)
class Place:
    """Where in a file something stands."""

    file: str
    line: int

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.file}, line {self.line}: {cause}")


def quoted(value: object) -> str:
    """Show a value from the file in an error: short, and on one line."""
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")


@dataclass(frozen=True, slots=True)
class TextFile:
    """Text that can be read any number of times."""

    name: str
    size: int
    encoding: str
    open_bytes: OpenBytes

    def open(self) -> TextIO:
        return io.TextIOWrapper(self.open_bytes(), self.encoding)


@contextmanager
def open_files(path: Path) -> Iterator[list[TextFile]]:
    """Yield what `path` holds. Nothing is unpacked to disk."""
    if path.is_dir():
        raise InputError(
            f"{path} is a folder, and holds no transcripts of Claude Code. "
            "Name a file in it, such as conversations.json."
        )
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    if not path.is_file():
        raise InputError(f"{path} is a pipe or device, which can't be read twice. Save it first.")
    with path.open("rb") as file:
        zipped = file.read(4) in (b"PK\x03\x04", b"PK\x05\x06")
    if not zipped:
        yield [_as_text(str(path), path.stat().st_size, lambda: path.open("rb"))]
        return
    try:
        with zipfile.ZipFile(path) as archive:
            members = _choose(archive, path)
            _check(members, path)
            yield [
                _as_text(
                    f"{path}:{member.filename}", member.file_size, partial(archive.open, member)
                )
                for member in members
            ]
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise InputError(f"{path} is a damaged zip ({error}). Download it again.") from error


def _choose(archive: zipfile.ZipFile, path: Path) -> list[zipfile.ZipInfo]:
    files = [member for member in archive.infolist() if not _HIDDEN.search(member.filename)]
    if any(member.filename == "[Content_Types].xml" for member in files):
        raise InputError(f"{path} is a workbook or document. Save it as CSV and import that.")
    if exports := [member for member in files if _EXPORT.search(member.filename)]:
        return sorted(exports, key=lambda member: member.filename)
    readable = [member for member in files if _READABLE.search(member.filename)]
    if len(readable) != 1:
        raise InputError(
            f"{path} holds no conversations.json. Unzip it and name the file with the messages."
        )
    return readable


def _check(members: list[zipfile.ZipInfo], path: Path) -> None:
    for member in members:
        if member.header_offset < 0:
            raise zipfile.BadZipFile("bytes are missing")
        if member.flag_bits & 1:
            raise InputError(f"{path} is protected by a password. Unzip it first.")
        # Only for these two does zipfile bound its memory and stop at the declared size.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InputError(f"{path} uses a compression other than deflate. Unzip it first.")
    size = sum(member.file_size for member in members)
    packed = min(path.stat().st_size, sum(member.compress_size for member in members))
    allowed = max(limits.ZIP_RATIO_FROM_BYTES, packed * limits.MAX_ZIP_RATIO)
    if size > min(allowed, limits.MAX_UNZIPPED_BYTES):
        raise InputError(
            f"{path} expands to {size:,} bytes, over the limit of {limits.MAX_ZIP_RATIO} times its "
            f"size or {limits.MAX_UNZIPPED_BYTES:,} bytes. If you trust it, unzip it first."
        )


def _as_text(name: str, size: int, open_bytes: OpenBytes) -> TextFile:
    chunks = _chunks(open_bytes)
    # The first accent may come after megabytes of ASCII.
    sample = next(chunks) + b"".join(islice((c for c in chunks if not c.isascii()), 64))
    sample = _MISLEADING.sub(b"\t", sample)  # a tab leaves UTF-16 and UTF-32 valid
    found = chardet.detect(sample, include_encodings=_ENCODINGS, compat_names=False)["encoding"]
    encoding = found or "utf-8"
    if encoding == "cp1252" and any(map(_NOT_WESTERN.search, _chunks(open_bytes))):
        encoding = "utf-8"  # so that it is refused below, and not stored garbled
    if line := _first_bad_line(open_bytes, encoding):
        if not found:
            raise InputError(f"{name} is not text. Unpack it, or save it as JSON or CSV.")
        raise Place(name, line).error(
            f"the text is not valid {encoding.removesuffix('-sig').upper()}. "
            "Save the file again with the encoding UTF-8."
        )
    if encoding == "cp1252":
        logger.warning("%s is not UTF-8; reading it as Windows-1252.", name)
    return TextFile(name, size, encoding, open_bytes)


def _first_bad_line(open_bytes: OpenBytes, encoding: str) -> int | None:
    strict = codecs.getincrementaldecoder(encoding)()
    line = 1
    for chunk in _chunks(open_bytes):
        state = strict.getstate()
        try:
            line += strict.decode(chunk, final=not chunk).count("\n")
        except UnicodeDecodeError as error:
            lenient = codecs.getincrementaldecoder(encoding)("replace")
            lenient.setstate(state)
            good = len(chunk) - (len(error.object) - error.start)
            return line + lenient.decode(chunk[: max(good, 0)]).count("\n")
    return None


def _chunks(open_bytes: OpenBytes) -> Iterator[bytes]:
    """Yield the bytes in pieces, then an empty piece for the end."""
    with open_bytes() as file:
        while chunk := file.read(4096):
            yield chunk
    yield b""
