"""One entity, what lies within two steps of it, and the beliefs that name it."""

import heapq
from collections.abc import Sequence

from stilltrue._beliefs.graph import other_names
from stilltrue._beliefs.status import leading
from stilltrue._storage.view import View
from stilltrue._text.slots import node_name
from stilltrue.ui.catalog import FacetedRows, Row
from stilltrue.ui.entities import edges_of
from stilltrue.ui.page_request import PageRequest
from stilltrue.ui.pictures import Branch, entity_graph

_NEIGHBOURS = 12
_THEIR_NEIGHBOURS = 3
_SUGGESTED = 16
# `Scope.related` follows every belief of an entity, and the user may be in all of them.
_EDGES_READ = 200


def graph(request: PageRequest) -> dict[str, object]:
    wanted = request.text("entity").strip()
    with request.reading() as (view, catalog):
        beliefs, nodes = catalog.beliefs, catalog.beliefs.groups("node")
        busiest = heapq.nlargest(_SUGGESTED, nodes, key=lambda node: len(nodes[node]))
        centre = _find(beliefs, wanted) if wanted else _hub(beliefs) or next(iter(busiest), "")
        names = _names(view, centre) if centre else []
        seen = set(names)
        near, is_cut = _branches(view, beliefs, names, seen, _NEIGHBOURS)
        for branch in near:
            theirs = _names(view, branch.name)
            branch.onward, has_more = _branches(view, beliefs, theirs, seen, _THEIR_NEIGHBOURS)
            is_cut |= has_more
        return {
            "centre": centre,
            "aliases": names[1:],
            "entities": {node: len(nodes[node]) for node in busiest},
            "picture": entity_graph(centre, near) if near else None,
            "is_cut": is_cut,
            "page": request.paged_beliefs(view, _rows(beliefs, "node", names), backwards=True),
        }


def _hub(beliefs: FacetedRows) -> str:
    """The user, or else the entity with the most edges."""
    edges = beliefs.groups("edge")
    return "user" if "user" in edges else max(edges, key=lambda node: len(edges[node]), default="")


def _find(beliefs: FacetedRows, wanted: str) -> str:
    """Marek finds Marek Nowak, if nobody goes by the shorter name."""
    nodes = beliefs.groups("node")
    name = wanted if wanted in nodes else node_name(wanted) or "user"
    if name in nodes:
        return name
    longer = (node for node in nodes if f" {name} " in f" {node} ")
    return max(longer, key=lambda node: len(nodes[node]), default=name)


def _rows(beliefs: FacetedRows, facet: str, names: Sequence[str]) -> Sequence[Row]:
    groups = [group for name in names if (group := beliefs.groups(facet).get(name))]
    if len(groups) == 1:
        return groups[0]
    return sorted({row.id: row for group in groups for row in group}.values())


def _branches(
    view: View, beliefs: FacetedRows, names: Sequence[str], seen: set[str], most: int
) -> tuple[list[Branch], bool]:
    """The entities not yet `seen` at the ends of the newest edges, and whether any is left out."""
    found: list[Branch] = []
    rows = _rows(beliefs, "edge", names)
    for row in reversed(rows[-_EDGES_READ:]):
        lead = leading(view.evidence(row.id))
        for one, other, caption in edges_of(lead):
            near, far = (one, other) if one in names else (other, one)
            if near not in names or far in seen:
                continue
            if len(found) == most:
                return found, True
            seen.update(_names(view, far))
            found.append(Branch(far, caption, lead.claim.text, lead.status))
    return found, len(rows) > _EDGES_READ


def _names(view: View, entity: str) -> list[str]:
    return [entity, *sorted(other_names(view, entity))]
