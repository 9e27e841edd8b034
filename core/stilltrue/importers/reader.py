"""Check a whole file, then stream its messages."""

import os
import re
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from datetime import tzinfo
from functools import partial
from pathlib import Path
from typing import Any, Literal

from stilltrue.errors import InputError
from stilltrue.importers import json_chats, limits, tables, transcripts
from stilltrue.importers.files import Place, TextFile, open_files
from stilltrue.importers.identity import Identifier
from stilltrue.importers.json_stream import JsonStream
from stilltrue.importers.records import Draft
from stilltrue.importers.times import TimeReader, find_zone

# A title such as "[Chat export]" does not match.
_JSON = re.compile(r"""\s*(\{|"\{\\"store\\"|\[\s*([\[\]{"']|$))""")

Stage = Literal["checking", "reading"]
OnProgress = Callable[[Stage, int, int], None]


def read_messages(
    path: str | os.PathLike[str],
    *,
    date_order: str | None = None,
    timezone: str | tzinfo | None = None,
    on_progress: OnProgress | None = None,
) -> Generator[dict[str, Any], None, None]:
    """Yield a chat history's messages as dicts for `Scope.observe`.

    A broken or ambiguous file raises `InputError` before the first message. `date_order` is
    "dmy", "mdy" or "ymd". `timezone` applies to times that name none, and defaults to UTC.
    `on_progress` gets the stage, the bytes read in it, and the bytes in all.
    """
    identifier = Identifier(TimeReader(date_order), find_zone(timezone))
    report = on_progress or (lambda *_: None)
    nothing = InputError(f"{path} holds no messages with text. Check that it is the right file.")
    if found := transcripts.find(Path(path)):
        if not (messages := transcripts.read(found, partial(report, "checking"))):
            raise nothing
        yield from transcripts.in_turn(messages, partial(report, "reading"))
        return
    with open_files(Path(path)) as files:
        if not identifier.check(_drafts(files, "checking", report)):
            raise nothing
        yield from identifier.messages(_drafts(files, "reading", report))


def _drafts(files: list[TextFile], stage: Stage, report: OnProgress) -> Iterator[Draft]:
    done, total = 0, sum(file.size for file in files)
    for file in files:
        for count, (draft, bytes_read) in enumerate(_read(file)):
            if count % 64 == 0:
                report(stage, done + bytes_read(), total)
            yield draft
        done += file.size
        report(stage, done, total)


def _read(file: TextFile) -> Iterator[tuple[Draft, Callable[[], int]]]:
    """Yield each draft with a function that tells how many bytes are behind."""
    with file.open() as text:
        layout = _layout(text.read(1 << 16), file.name)
    if isinstance(layout, tables.Header):
        with file.open() as text:
            for draft in tables.drafts(text, file.name, layout):
                yield draft, text.buffer.tell
    else:
        with closing(JsonStream(file, layout, json_chats.may_hold_messages)) as stream:
            for draft in json_chats.drafts(stream.entries()):
                yield draft, stream.bytes_read


def _layout(head: str, name: str) -> tables.Header | int:
    """Return a table's header, or the number of title lines before JSON begins."""
    if not head.strip():
        raise InputError(f"{name} is empty. Export it again.")
    lines = head.split("\n")[: limits.MAX_PREAMBLE_LINES + 1]
    for index, line in enumerate(lines):
        if _JSON.match(line):
            # A damaged first record is no title: the JSON reader gets to report it.
            return next((i for i in range(index) if '":' in lines[i]), index)
        if header := tables.parse_header(line, index + 1):
            return header
    first = next((index for index, line in enumerate(lines) if line.strip()), 0)
    raise Place(name, first + 1).error(
        "found neither JSON nor a table's header. A table needs a 'content' (or 'text' or "
        "'message') column and a 'role' (or 'speaker') column."
    )
