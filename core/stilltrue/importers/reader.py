"""Check a whole file, then stream its messages."""

import os
from collections.abc import Callable, Generator, Iterator
from datetime import tzinfo
from functools import partial
from pathlib import Path
from typing import Any, Literal

from stilltrue.errors import InputError
from stilltrue.importers.drafts import Draft
from stilltrue.importers.encoding import detect_encoding
from stilltrue.importers.formats import read_drafts
from stilltrue.importers.identity import Identifier
from stilltrue.importers.sources import Source, open_sources
from stilltrue.importers.times import TimeReader, find_zone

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
    with open_sources(Path(path)) as sources:
        files = [(source, detect_encoding(source)) for source in sources]
        if not identifier.check(_drafts(files, "checking", on_progress)):
            raise InputError(
                f"{path} holds no messages with text. Check that it is the right file."
            )
        yield from map(identifier.message, _drafts(files, "reading", on_progress))


def _drafts(
    files: list[tuple[Source, str]], stage: Stage, on_progress: OnProgress | None
) -> Iterator[Draft]:
    total = sum(source.size for source, _ in files)

    def report(before: int, done: int) -> None:
        if on_progress:
            on_progress(stage, before + done, total)

    before = 0
    for source, encoding in files:
        yield from read_drafts(source, encoding, partial(report, before))
        before += source.size
