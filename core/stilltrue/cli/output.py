"""Print results on stdout and everything else on stderr. Stored text is only ever text."""

import dataclasses
import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any, TypeVar

T = TypeVar("T")

# Control characters drive the terminal, and direction overrides disguise what it shows.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# A smaller job is over at once, and lines of progress would only bury its result.
_WORTH_LOGGING = 10_000


def visible(text: str) -> str:
    """Spell out the characters that a terminal would act on."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def say(text: str) -> None:
    print(visible(text), flush=True)


def complain(label: str, message: str) -> None:
    """Print one line on stderr."""
    print(f"{label}: {visible(' '.join(message.splitlines()))}", file=sys.stderr)


def print_json(data: object) -> None:
    print(json.dumps(data, indent=2, default=_jsonable), flush=True)


def print_result(data: object, *lines: str, as_json: bool) -> None:
    """Print `data` for a program, or `lines` for a person."""
    if as_json:
        print_json(data)
    else:
        for line in lines:
            say(line)


def print_table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    # An id is there to be copied, so it stays in one piece.
    columns = (Column(name, overflow="fold", no_wrap=name in ("id", "date")) for name in headers)
    table = Table(*columns, box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*(Text(visible(cell)) for cell in row))
    Console().print(table)


def print_rows(
    found: Sequence[T], headers: Sequence[str], row: Callable[[T], Sequence[str]], *, as_json: bool
) -> None:
    """A table on a terminal. In a pipe, one line each with tabs between, for grep and cut."""
    if as_json:
        print_json(found)
    elif not found:
        complain("note", "nothing was found.")
    elif sys.stdout.isatty():
        print_table(headers, map(row, found))
    else:
        for each in found:
            print("\t".join(map(_on_one_line, row(each))))


def print_record(record: object, *, as_json: bool) -> None:
    """Print a dataclass, one field a line."""
    if as_json:
        print_json(record)
        return
    values = _fields(record)
    width = max(map(len, values)) + 2
    for name, value in values.items():
        parts = [f"{k}: {v}" for k, v in value.items()] if isinstance(value, Mapping) else value
        for number, part in enumerate(parts if isinstance(parts, list | tuple) else [parts]):
            label = "" if number else name.replace("_", " ")
            shown = part.isoformat(" ", "seconds") if isinstance(part, datetime) else part
            print(f"{label:<{width}}{'-' if part is None else _on_one_line(str(shown))}")


def _on_one_line(text: str) -> str:
    return visible(text).replace("\n", "\\n").replace("\t", "\\t")


@contextmanager
def progress() -> Iterator[Callable[[str, int, int], None]]:
    """Yield a function of stage, done and total: a bar on a terminal, a few lines in a log."""
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    console = Console(stderr=True)
    if not console.is_terminal:
        yield _line_reporter()
        return
    with Progress(console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("opening", total=None)

        def update(stage: str, done: int, total: int) -> None:
            if escape(visible(stage)) != bar.tasks[0].description:
                bar.reset(task, description=escape(visible(stage)))
            bar.update(task, completed=done, total=total)

        yield update


def _line_reporter() -> Callable[[str, int, int], None]:
    shown: dict[str, int] = {}

    def report(stage: str, done: int, total: int) -> None:
        percent = done * 10 // max(total, 1) * 10
        if total >= _WORTH_LOGGING and percent > shown.get(stage, 0):
            shown[stage] = percent
            complain(visible(stage), f"{percent}%")

    return report


def _fields(record: Any) -> dict[str, Any]:
    return {field.name: getattr(record, field.name) for field in dataclasses.fields(record)}


def _jsonable(value: object) -> object:
    if dataclasses.is_dataclass(value):
        return _fields(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, datetime):
        return value.isoformat()
    raise TypeError(f"{type(value).__name__} has no JSON form")
