"""Lays an entity's neighbours out as a tree on each side of it, so that nothing overlaps."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from stilltrue.records import Status
from stilltrue.ui.drawing.labels import fitted

_WIDTH, _BOX, _COLUMN, _ROW, _MARGIN = 1000, 148, 208, 56, 14
_LABEL_COLUMNS = 18


@dataclass(slots=True)
class Branch:
    """An entity, and the belief that leads to it."""

    name: str
    relation: str
    statement: str
    status: Status
    onward: Sequence["Branch"] = field(default_factory=list)

    @property
    def rows(self) -> int:
        return max(1, len(self.onward))


class Node(NamedTuple):
    """`x` and `y` are its middle. `edge` is the SVG path that leads to it."""

    branch: Branch
    label: str
    caption: str
    x: float
    y: float
    edge: str


class Picture(NamedTuple):
    width: int
    height: int
    box: int
    centre: str
    nodes: list[Node]


def draw(centre: str, near: Sequence[Branch]) -> Picture:
    sides: dict[int, list[Branch]] = {1: [], -1: []}
    for branch in near:
        min(sides.values(), key=_rows).append(branch)
    height = _ROW * max(map(_rows, sides.values())) + 2 * _MARGIN
    nodes = [
        node
        for side, branches in sides.items()
        for node in _placed(branches, side, _WIDTH / 2, height / 2)
    ]
    return Picture(_WIDTH, height, _BOX, fitted(centre, _LABEL_COLUMNS), nodes)


def _rows(branches: Sequence[Branch]) -> int:
    return sum(branch.rows for branch in branches)


def _placed(branches: Sequence[Branch], side: int, from_x: float, from_y: float) -> list[Node]:
    nodes = []
    x, top = from_x + side * _COLUMN, from_y - _ROW * _rows(branches) / 2
    start, end, bend = from_x + side * _BOX / 2, x - side * _BOX / 2, (from_x + x) / 2
    for branch in branches:
        y = top + _ROW * branch.rows / 2
        top += _ROW * branch.rows
        edge = f"M{start} {from_y}C{bend} {from_y} {bend} {y} {end} {y}"
        label, caption = (fitted(text, _LABEL_COLUMNS) for text in (branch.name, branch.relation))
        nodes += [Node(branch, label, caption, x, y, edge), *_placed(branch.onward, side, x, y)]
    return nodes
