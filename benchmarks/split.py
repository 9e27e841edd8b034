"""Runs a measure on a tuning part and a held-out part, and shows the text of the first alone."""

import uuid
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import mean
from textwrap import indent
from typing import Any, NamedTuple

from benchmarks import retirements

TUNING, HELD_OUT = PARTS = ("tuning", "held-out")


class Mark(NamedTuple):
    """One term of a figure, which is the mean of its marks. `error` says what went wrong."""

    figure: str
    value: float
    error: str = ""


def fault(figure: str, happened: bool, story: str) -> Mark:
    return Mark(figure, happened, story if happened else "")


def merit(figure: str, share: float, story: str) -> Mark:
    return Mark(figure, share, story if share < 1 else "")


def part_of(cases: Sequence, part: str, kind: Callable[[Any], str] = lambda case: "") -> list:
    """Deals the cases out in turn, kind by kind, so that both parts have the same mix."""
    by_kind = defaultdict(list)
    for case in cases:
        by_kind[kind(case)].append(case)
    return [case for group in by_kind.values() for case in group][PARTS.index(part) :: 2]


@dataclass(frozen=True)
class Options:
    """`scopes` are numbers within each part, from 0. With none, all are run."""

    parts: Sequence[str] = PARTS
    scopes: Sequence[int] = ()
    errors: bool = False
    retirements: bool = False


@dataclass(frozen=True)
class SplitMeasure:
    """`cases` gives one case for each scope of a part, and `marks` loads and scores one."""

    cases: Callable[[Path, str], list]
    marks: Callable[[Any, str, Any], Iterable[Mark]]

    def __call__(self, system, data: Path, options: Options | None = None) -> dict[str, float]:
        options, figures = options or Options(), {}
        for part in options.parts:
            values = defaultdict(list)
            for number, case in enumerate(self.cases(data, part)):
                if options.scopes and number not in options.scopes:
                    continue
                scope = uuid.uuid4().hex
                marks = list(self.marks(system, scope, case))
                for mark in marks:
                    values[mark.figure].append(mark.value)
                if part == TUNING and options.errors:
                    _show(f"{system.name}, scope {number}", _errors(marks))
                if part == TUNING and options.retirements:
                    _show(f"{system.name}, scope {number}", retirements.explained(system, scope))
            figures |= {f"{part}: {name}": mean(values[name]) for name in sorted(values)}
        return figures


def _errors(marks: list[Mark]) -> list[str]:
    """Each story once, under all the figures that it counts against."""
    figures = defaultdict(dict)
    for mark in marks:
        if mark.error:
            figures[mark.error][mark.figure] = None
    return [f"{'; '.join(names)}\n{indent(story, '  ')}" for story, names in figures.items()]


def _show(where: str, entries: Iterable[str]) -> None:
    for entry in entries:
        print(f"\n[{where}] {entry}", flush=True)
