"""Find the files to read in what the user named: the file itself, or members of a zip."""

import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

from stilltrue.errors import InputError
from stilltrue.importers import limits

_EXPORT = re.compile(r"(^|/)conversations(-\d+)?\.json$", re.I)
_READABLE = re.compile(r"\.(jsonl?|ndjson|csv|tsv|txt)$", re.I)
_HIDDEN = re.compile(r"(^|/)(__MACOSX/|\._)")


@dataclass(frozen=True, slots=True)
class Source:
    """Bytes that can be read any number of times."""

    name: str
    size: int
    open: Callable[[], IO[bytes]]


@contextmanager
def open_sources(path: Path) -> Iterator[list[Source]]:
    """Yield what `path` holds. Nothing is unpacked to disk."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file in it, such as conversations.json.")
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    if not path.is_file():
        raise InputError(f"{path} is a pipe or device, which can't be read twice. Save it first.")
    with path.open("rb") as file:
        zipped = file.read(4) in (b"PK\x03\x04", b"PK\x05\x06")
    if not zipped:
        yield [Source(str(path), path.stat().st_size, lambda: path.open("rb"))]
        return
    try:
        with zipfile.ZipFile(path) as archive:
            members = _choose(archive, path)
            _check(members, path)
            yield [
                Source(f"{path}:{member.filename}", member.file_size, partial(archive.open, member))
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
