"""Reads records from a file: JSON Lines, a JSON list, or what mem0's `get_all` returned."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from stilltrue._upkeep.transfer.parsing import listed
from stilltrue.errors import InputError
from stilltrue.importers.files import open_files, quoted
from stilltrue.importers.json_stream import Entry, JsonStream


def read_records(path: Path) -> list[Any]:
    records: list[Any] = []
    with open_files(path) as files:
        for file in files:
            with closing(JsonStream(file, title_lines=0, is_long=lambda _: False)) as stream:
                records += listed(_records(stream.entries()))
    if not records:
        raise InputError(f"{path} holds no records. Check that it is the right file.")
    return records


def _records(entries: Iterable[Entry]) -> Iterator[object]:
    for place, value, _ in entries:
        if isinstance(value, dict):
            yield from listed(value)
        elif isinstance(value, Iterator):
            yield from map(_whole, value)
        else:
            raise place.error(f"expected a record, found {quoted(value)}. Correct the JSON.")


def _whole(entry: Entry) -> object:
    return list(map(_whole, entry.value)) if isinstance(entry.value, Iterator) else entry.value
