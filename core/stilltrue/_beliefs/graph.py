"""People, projects and organisations: their other names, and the beliefs that join them."""

from collections import deque
from collections.abc import Iterator, Sequence
from datetime import datetime

from stilltrue._beliefs.status import belief_record, status_at
from stilltrue._storage.records import StoredClaim
from stilltrue._storage.view import View
from stilltrue._text.lexicon import ROLES
from stilltrue._text.slots import node_name
from stilltrue._text.words import words
from stilltrue.records import Connection, Status

_MOST_STEPS = 3


def other_names(view: View, name: str) -> set[str]:
    """A role leads to all who hold it, but one holder doesn't lead on to the others."""
    found, frontier = {name}, {name}
    for _ in range(_MOST_STEPS):
        frontier = {other for each in frontier for other in _equated(view, each)} - found
        found |= frontier
        frontier -= ROLES.keys()
    return found - {name}


def _equated(view: View, name: str) -> set[str]:
    others: set[str] = set()
    for stored in view.tagged(f"alias:{name}"):
        for pair in stored.claim.features.aliases:
            # An old name still names the project, but an old dentist is no longer "my dentist".
            has_lapsed = stored.status is Status.SUPERSEDED and pair[0] in ROLES
            if name in pair and stored.status is not Status.RETRACTED and not has_lapsed:
                others.update(pair)
    return others - {name}


_MOST_CONNECTIONS = 500


def related(view: View, entity: str, hops: int, now: datetime) -> list[Connection]:
    """The shortest path to each belief within `hops` of the entity, nearest first."""
    start = node_name(entity) or "user"
    found: list[Connection] = []
    seen_nodes, seen_beliefs = {start}, set()
    waiting = deque([Connection(entities=(start,), beliefs=())])
    while waiting and len(found) < _MOST_CONNECTIONS:
        path = waiting.popleft()
        names = {path.entities[-1], *other_names(view, path.entities[-1])}
        seen_nodes |= names
        for stored in _held(view, names, now) if len(path.beliefs) < hops else ():
            if stored.belief_id in seen_beliefs or len(found) >= _MOST_CONNECTIONS:
                continue
            seen_beliefs.add(stored.belief_id)
            beliefs = (*path.beliefs, belief_record(view, view.evidence(stored.belief_id), now))
            ends = [node for node in stored.claim.features.nodes if not _is_among(node, names)]
            for end in ends or [""]:
                onward = Connection(
                    entities=(*path.entities, *filter(None, [end])), beliefs=beliefs
                )
                found.append(onward)
                # Everything is linked to its speaker, so no path leads on through them.
                if end and end not in seen_nodes and end != (stored.name or stored.role).casefold():
                    seen_nodes.add(end)
                    waiting.append(onward)
    return found[:_MOST_CONNECTIONS]


def _held(view: View, names: set[str], now: datetime) -> Iterator[StoredClaim]:
    keys = {key for name in names for key in view.tags.get(f"node:{name.split()[0]}", ())}
    for stored in (view.claims[key] for key in sorted(keys)):
        is_held = status_at(view, stored, now) in (Status.CURRENT, Status.CONTESTED)
        nodes: Sequence[str] = stored.claim.features.nodes
        if is_held and not stored.faded and any(_is_among(node, names) for node in nodes):
            yield stored


def _is_among(node: str, names: set[str]) -> bool:
    """A shorter form counts: Marek is Marek Nowak, and billing is the billing service."""
    own = set(words(node))
    return any(own <= set(words(name)) or set(words(name)) <= own for name in names)
