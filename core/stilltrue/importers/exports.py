"""Reads records from a file: JSON Lines, a JSON list, or what mem0's `get_all` returned."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from stilltrue._upkeep.transfer.parsing import listed
from stilltrue.errors import InputError
from stilltrue.importers.encoding import detect_encoding, open_text
from stilltrue.importers.json_cursor import JsonCursor
from stilltrue.importers.sources import open_sources


def read_records(path: Path) -> list[Any]:
    records: list[Any] = []
    with open_sources(path) as sources:
        for source in sources:
            with open_text(source, detect_encoding(source)) as stream:
                records += listed(_values(JsonCursor(stream, source.name)))
    if not records:
        raise InputError(f"{path} holds no records. Check that it is the right file.")
    return records


def _values(cursor: JsonCursor) -> Iterator[object]:
    while mark := cursor.peek():
        if mark in "#/`":  # a comment, or the fence of a Markdown code block
            cursor.skip_line()
        elif mark == "[":
            for _ in cursor.elements():
                yield cursor.read()
        elif mark == "{":
            yield from listed(cursor.read())
        else:
            raise cursor.unexpected("a record")
