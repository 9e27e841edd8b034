"""Read CSV and its relatives, as spreadsheets save them."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TextIO

from stilltrue.importers import limits, records
from stilltrue.importers.files import Place
from stilltrue.importers.records import Draft

_RULE = re.compile(r"[-=_*\s]*")
_UNIT = re.compile(r"[(\[（].*[)\]）]\s*$")
_UTC = re.compile(r"[\s_(\[（]+(utc|gmt)[)\]）]?\s*$", re.I)
_WHO = records.ROLE + records.SPEAKER + records.ACCOUNT
_USED = records.CONTENT + _WHO + records.TIME + records.THREAD


@dataclass(frozen=True, slots=True)
class Header:
    line: int
    delimiter: str
    columns: tuple[str, ...]
    utc: bool


def parse_header(text: str, line: int) -> Header | None:
    """Return the header if this line names a column of text and one of speakers."""
    for delimiter in ",;\t|":
        cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), [])
        columns = tuple(map(_column, cells))
        if set(columns) & set(records.CONTENT) and set(columns) & set(_WHO):
            return Header(line, delimiter, columns, any(map(_UTC.search, cells)))
    return None


def drafts(stream: TextIO, name: str, header: Header) -> Iterator[Draft]:
    columns = header.columns
    for column in _USED:
        if columns.count(column) > 1:
            raise Place(name, header.line).error(f"two columns are named {column!r}. Rename one.")
    needed = 1 + max(index for index, column in enumerate(columns) if column in _USED)
    # A separator that ends the header makes no column.
    width = 1 + max(index for index, column in enumerate(columns) if column)
    for place, cells in _rows(stream, name, header):
        if _is_decoration(cells, columns):
            continue
        if len(cells) < needed or any(cells[width:]):
            raise place.error(
                f"this row has {len(cells)} cell(s) for {width} columns. Fill in "
                f"the row, or quote text that holds {header.delimiter!r} or a line break."
            )
        if draft := records.to_draft(dict(zip(columns, cells, strict=False)), place, None):
            yield replace(draft, utc=True) if header.utc else draft


def _column(cell: str) -> str:
    return records.plain(_UNIT.sub("", _UTC.sub("", cell[:200])))


def _is_decoration(cells: list[str], columns: tuple[str, ...]) -> bool:
    """Tell blank rows, rules, comments and repeats of the header from messages."""
    if all(map(_RULE.fullmatch, cells)):
        return True
    if cells[0].startswith(("#", "```")) and not any(cells[1:]):
        return True
    return all(_column(cell) == column for cell, column in zip(cells, columns, strict=False))


def _rows(stream: TextIO, name: str, header: Header) -> Iterator[tuple[Place, list[str]]]:
    # The csv module has only this process-wide setting, so it is raised and never lowered.
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_RECORD_CHARS))
    for _ in range(header.line):
        stream.readline()
    place = Place(name, header.line + 1)
    size = quotes = 0

    def lines() -> Iterator[str]:
        nonlocal size, quotes
        while line := stream.readline(limits.MAX_RECORD_CHARS + 1):
            size, quotes = size + len(line), quotes + line.count('"')
            if size > limits.MAX_RECORD_CHARS:
                raise place.error(
                    f"this row is over the limit of {limits.MAX_RECORD_CHARS:,} characters. "
                    "Split it, or close its quote."
                )
            # Strict parsing catches unclosed quotes, but trips on spaces after a closing one.
            yield line if quotes % 2 else line.rstrip(" \n") + "\n"

    reader = csv.reader(lines(), delimiter=header.delimiter, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            yield place, [cell.strip() for cell in cells]
            place = Place(name, header.line + reader.line_num + 1)
            size = quotes = 0
    except csv.Error as error:
        raise place.error(
            f"a quote in this row is not closed properly ({error}). "
            'Close it, and write a quote inside quotes as "".'
        ) from error
