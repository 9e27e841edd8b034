"""Read Claude Code's transcripts, which may be empty or still being written."""

import json
import logging
import re
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

from stilltrue._arguments import optional_time
from stilltrue.errors import InputError
from stilltrue.importers import limits
from stilltrue.importers.claude_code import Fields, Fixes, Said, as_hooks, from_hook

logger = logging.getLogger(__name__)

_OPENING_RECORDS = 50
_OPENING_CHARS = 1 << 18
_TRAILING_COMMA = re.compile(r",}$")
_BOOKKEEPING = ("leafUuid", "parentUuid", "operation")


@dataclass(frozen=True, slots=True)
class Transcript:
    """`folder` is where the agent was started."""

    path: Path
    folder: str
    started: str


def find(path: Path) -> list[Transcript]:
    """The transcript at `path`, or those under it, oldest first. Any other file gives none."""
    paths = sorted(path.rglob("*.jsonl")) if path.is_dir() else [path]
    found = filter(None, (_transcript(each) for each in paths if each.is_file()))
    # A resumed conversation starts with a copy of the original, which is the shorter file.
    return sorted(found, key=lambda each: (each.started, each.path.stat().st_size))


def read(transcripts: Sequence[Transcript], on_progress: Callable[[int, int], None]) -> list[Said]:
    sizes = [each.path.stat().st_size for each in transcripts]
    sessions: dict[str, Any] = {}
    done, total = 0, sum(sizes)
    # A list of tasks is edited again and again, and only its last state may be stored.
    latest: dict[str, Said] = {}
    for transcript, size in zip(transcripts, sizes, strict=True):
        for message in _messages(transcript.path, sessions):
            if latest.get(message["id"], {}).get("content") != message["content"]:
                latest[message["id"]] = message
        on_progress(done := done + size, total)
    return list(latest.values())


def in_turn(messages: Sequence[Said], on_progress: Callable[[int, int], None]) -> Iterator[Said]:
    for done, message in enumerate(messages, 1):
        if done % 64 == 1 or done == len(messages):
            on_progress(done, len(messages))
        yield message


def _messages(path: Path, sessions: dict[str, Any]) -> Iterator[Said]:
    """`sessions` has the conversation in which each record was first met."""
    fixes = Fixes()
    at: datetime | None = None
    with closing(_records(path)) as records:
        for payload in as_hooks(records, path.stem):
            with suppress(InputError):  # a damaged time counts as that of the record before
                stamp = optional_time(payload["timestamp"], "It")
                at = max(at, stamp) if at and stamp else at or stamp
            if isinstance(uuid := payload["uuid"], str):
                payload = {
                    **payload,
                    "session_id": sessions.setdefault(uuid, payload["session_id"]),
                }
            for message in from_hook(payload, fixes):
                yield {**message, "at": at} if at else message


def _records(path: Path) -> Generator[Fields, None, None]:
    skipped = []
    with _open(path) as file:
        for number, line in enumerate(_lines(file, limits.MAX_RECORD_CHARS), 1):
            if (record := _parsed(line)) is not None:
                yield record
            elif line.strip():
                skipped.append(number)
    if skipped:
        logger.warning(
            "%s: skipped %d line(s) that are half-written, damaged or over %s characters, "
            "the first at line %d.",
            *(path, len(skipped), f"{limits.MAX_RECORD_CHARS:,}", skipped[0]),
        )


def _transcript(path: Path) -> Transcript | None:
    with _open(path) as file:
        pieces = islice(iter(lambda: file.readline(_OPENING_CHARS), ""), 4 * _OPENING_RECORDS)
        marked = (piece for piece in pieces if '"sessionId"' in piece or '"leafUuid"' in piece)
        opening = list(islice(filter(_is_record, map(_parsed, marked)), _OPENING_RECORDS))

    def first(key: str) -> str:
        return next((each[key] for each in opening if each and isinstance(each.get(key), str)), "")

    return Transcript(path, first("cwd"), first("timestamp")) if opening else None


def _is_record(record: Fields | None) -> bool:
    if not record or "role" in record or "type" not in record:
        return False
    message = record.get("message")
    is_talk = record["type"] in ("user", "assistant") and isinstance(message, dict)
    return is_talk or any(key in record for key in _BOOKKEEPING)


def _open(path: Path) -> TextIO:
    with path.open("rb") as file:
        encoding = json.detect_encoding(file.read(4))
    return path.open(encoding=encoding, errors="replace")


def _lines(file: TextIO, limit: int) -> Iterator[str]:
    """Of a line over the limit, only its start."""
    while line := file.readline(limit):
        yield line
        while len(line) == limit and not line.endswith("\n"):
            line = file.readline(limit)


def _parsed(line: str) -> Fields | None:
    try:
        record = json.loads(_TRAILING_COMMA.sub("}", line.strip("\ufeff\0\n,")))
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None
