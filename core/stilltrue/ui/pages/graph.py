"""One entity, what lies within two steps of it, and the beliefs that name it."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass

from stilltrue._beliefs.entities import Edge, Entity
from stilltrue._beliefs.graph import Graph
from stilltrue._beliefs.status import leading
from stilltrue._storage.records import StoredClaim
from stilltrue._storage.view import View
from stilltrue.ui.catalog import FacetedRows, Row
from stilltrue.ui.page_request import PageRequest

_NEIGHBOURS = 12
_THEIR_NEIGHBOURS = 3
_SUGGESTED = 16
# `Scope.related` follows every belief of an entity, and the user may be in all of them.
_EDGES_READ = 200


@dataclass(slots=True)
class Branch:
    """An entity, and the edge that leads to it or, unless `is_outward`, from it."""

    edge: Edge
    entity: Entity
    is_outward: bool
    stated: StoredClaim
    onward: Sequence["Branch"] = ()


def graph(request: PageRequest) -> dict[str, object]:
    wanted = request.text("entity").strip()
    with request.reading() as (view, catalog):
        world, beliefs = Graph(view, request.now), catalog.graph(view, request.now)
        nodes = beliefs.groups("node")
        busiest = heapq.nlargest(_SUGGESTED, nodes, key=lambda node: len(nodes[node]))
        entities = {_written(view, world, nodes[key][-1], key): key for key in busiest}
        start = wanted or _hub(beliefs) or next(iter(busiest), "")
        found = world.find(start) if start else []
        names = world.same_as(found[0].key) if found else []
        seen, drawn = set(names), set[tuple[str, Edge]]()
        near, is_cut = _branches(view, world, beliefs, names, drawn, _NEIGHBOURS)
        for branch in near:
            if branch.entity.key not in seen:
                seen.update(theirs := world.same_as(branch.entity.key))
                branch.onward, more = _branches(
                    view, world, beliefs, theirs, drawn, _THEIR_NEIGHBOURS
                )
                is_cut |= more
        return {
            "centre": found[0].name if found else "",
            "namesakes": [each.name for each in found[1 : _SUGGESTED + 1]],
            "aliases": [world.spelt(key) for key in names[1:]],
            "entities": {
                name: len(_rows(beliefs, "node", world.same_as(key)))
                for name, key in entities.items()
            },
            "branches": near,
            "is_cut": is_cut,
            "page": request.paged_beliefs(view, _rows(beliefs, "node", names), backwards=True),
        }


def _written(view: View, world: Graph, row: Row, key: str) -> str:
    named = world.named_in(leading(view.evidence(row.id))).entities
    return world.whole(next((each for each in named if each.key == key), Entity(key, key))).name


def _hub(beliefs: FacetedRows) -> str:
    """The user, or else the entity with the most edges."""
    edges = beliefs.groups("edge")
    return "user" if "user" in edges else max(edges, key=lambda node: len(edges[node]), default="")


def _rows(beliefs: FacetedRows, facet: str, names: Sequence[str]) -> Sequence[Row]:
    groups = [group for name in names if (group := beliefs.groups(facet).get(name))]
    if len(groups) == 1:
        return groups[0]
    return sorted({row.id: row for group in groups for row in group}.values())


def _branches(
    view: View,
    world: Graph,
    beliefs: FacetedRows,
    names: Sequence[str],
    drawn: set[tuple[str, Edge]],
    most: int,
) -> tuple[list[Branch], bool]:
    """The newest edges that aren't yet `drawn`, and whether any is left out."""
    found: list[Branch] = []
    rows = _rows(beliefs, "edge", names)
    for row in reversed(rows[-_EDGES_READ:]):
        lead = leading(view.evidence(row.id))
        for edge, far, is_outward in world.steps(lead, names):
            if (row.id, edge) in drawn:
                continue
            if len(found) == most:
                return found, True
            drawn.add((row.id, edge))
            found.append(Branch(edge, far, is_outward, lead))
    return found, len(rows) > _EDGES_READ
