"""One entity, what lies within two steps of it, and the beliefs that name it."""

import heapq
from collections.abc import Sequence

from stilltrue.beliefs.aliases import other_names
from stilltrue.beliefs.standing import belief_record, leading, status_at
from stilltrue.extraction.slots import node_name
from stilltrue.ui.catalog import nodes_of
from stilltrue.ui.drawing.graph import Branch, draw
from stilltrue.ui.shelf import Row, Shelf
from stilltrue.ui.visit import Visit
from stilltrue.view import View

_NEIGHBOURS = 12
_THEIR_NEIGHBOURS = 3
_SUGGESTED = 16
# `Scope.related` follows every belief of an entity, and the user may be in all of them.
_EDGES_READ = 200


def graph(visit: Visit) -> dict[str, object]:
    asked = visit.text("entity").strip()
    with visit.reading() as (view, catalog):
        shelf, nodes = catalog.beliefs, catalog.beliefs.groups("node")
        busiest = heapq.nlargest(_SUGGESTED, nodes, key=lambda node: len(nodes[node]))
        centre = _find(shelf, asked) if asked else next(iter(busiest), "")
        names = [centre, *sorted(other_names(view, centre))] if centre else []
        seen = set(names)
        near, is_cut = _branches(visit, view, _rows(shelf, "edge", names), seen, _NEIGHBOURS)
        for branch in near:
            edges = _rows(shelf, "edge", [branch.name])
            branch.onward, has_more = _branches(visit, view, edges, seen, _THEIR_NEIGHBOURS)
            is_cut |= has_more
        page = visit.paged(_rows(shelf, "node", names), backwards=True)
        return {
            "centre": centre,
            "aliases": names[1:],
            "entities": {node: len(nodes[node]) for node in busiest},
            "picture": draw(centre, near) if near else None,
            "is_cut": is_cut,
            "page": page.map(lambda row: belief_record(view, view.evidence(row.id), visit.now)),
        }


def _find(shelf: Shelf, asked: str) -> str:
    """Marek finds Marek Nowak, if nobody goes by the shorter name."""
    nodes = shelf.groups("node")
    name = asked if asked in nodes else node_name(asked) or "user"
    if name in nodes:
        return name
    longer = (node for node in nodes if f" {name} " in f" {node} ")
    return max(longer, key=lambda node: len(nodes[node]), default=name)


def _rows(shelf: Shelf, facet: str, names: Sequence[str]) -> Sequence[Row]:
    groups = [group for name in names if (group := shelf.groups(facet).get(name))]
    if len(groups) == 1:
        return groups[0]
    return sorted({row.id: row for group in groups for row in group}.values())


def _branches(
    visit: Visit, view: View, edges: Sequence[Row], seen: set[str], most: int
) -> tuple[list[Branch], bool]:
    """The entities not yet `seen` at the ends of the newest edges, and whether any is left out."""
    found: list[Branch] = []
    for row in reversed(edges[-_EDGES_READ:]):
        evidence = view.evidence(row.id)
        for node in nodes_of(evidence):
            if node in seen:
                continue
            if len(found) == most:
                return found, True
            aliases = other_names(view, node)
            seen.update([node, *aliases])
            claim, status = leading(evidence).claim, status_at(view, evidence[0], visit.now)
            relation = f"not: {claim.attribute}" if claim.negated else claim.attribute
            found.append(Branch(node, relation, claim.text, status))
    return found, len(edges) > _EDGES_READ
