"""People, projects and organisations: their other names, and the beliefs that join them."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime

from stilltrue._beliefs.entities import Edge, Entity, Named, key_of, named_in, speaker_of
from stilltrue._beliefs.status import belief_record, status_at
from stilltrue._beliefs.strikes import struck_spans
from stilltrue._storage.records import StoredClaim, episode_key_of
from stilltrue._storage.view import View
from stilltrue._text.grammar import BODIES, PARTICLES
from stilltrue._text.lexicon import ROLES
from stilltrue._text.words import word_set
from stilltrue.records import Connection, Status

_MOST_STEPS = 3
_MOST_CONNECTIONS = 500
_MOST_READ = 200  # the latest claims with a word, for the names that it is part of
# York is not New York, nor is it York Station.
_SETS_APART = BODIES | word_set("new north south east west san port lake airport station street")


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


class Graph:
    """A scope's entities as they stand `now`. It is valid while the view is held."""

    def __init__(self, view: View, now: datetime) -> None:
        self._view, self._now = view, now
        self._named: dict[int, Named] = {}
        self._with_word: dict[str, dict[str, str]] = {}
        self._same: dict[str, list[str]] = {}

    def named_in(self, stored: StoredClaim) -> Named:
        if stored.key not in self._named:
            self._named[stored.key] = named_in(stored, struck_spans(self._view, stored, self._now))
        return self._named[stored.key]

    def find(self, name: str) -> list[Entity]:
        """Whom a name means. "Alice" means both, if there is an Alice Wong and an Alice Smith."""
        key = key_of(name) or "user"
        key = "user" if key in ("i", "me") else key
        known = self._names_like(key)
        wanted = set(key.split())
        keys = [each for each in known if wanted <= set(each.split())]
        if key in known and (" " in key or len(self._longer(key)) < 2):
            keys = [key]
        elif not keys:  # "Marek Nowak" finds a Marek who has no other surname
            keys = [each for each in known if _is_short_for(each, key) and not self._longer(each)]
        found: dict[str, Entity] = {}
        for each in sorted(keys):
            found.setdefault(min(self.same_as(each)), self.whole(Entity(each, known[each])))
        return list(found.values())

    def whole(self, entity: Entity) -> Entity:
        """Under its full name, in the spelling that has capitals if any has."""
        longer = self._longer(entity.key)
        key = longer[0] if len(longer) == 1 else entity.key
        return Entity(key, self._names_like(key).get(key, entity.name))

    def spelt(self, key: str) -> str:
        return self._names_like(key).get(key, key)

    def same_as(self, key: str) -> list[str]:
        """The key, and then its other names. One holder of a role doesn't lead on to the others."""
        if key not in self._same:
            found, frontier = {key: None}, [key]
            for _ in range(_MOST_STEPS):
                others = {other for each in frontier for other in self._equated(each)}
                frontier = sorted(others - found.keys())
                found |= dict.fromkeys(frontier)
                frontier = [each for each in frontier if not _is_a_role(each)]
            self._same[key] = list(found)
        return self._same[key]

    def holding(self, keys: Iterable[str]) -> Iterator[StoredClaim]:
        """The claims that hold now and name any of them, oldest first."""
        wanted = set(keys)
        tags = (tag for name in wanted for tag in _tags(name))
        claims = sorted({key for tag in tags for key in self._view.tags.get(tag, ())})
        for place, key in enumerate(claims):
            if not place % _MOST_READ:
                self._view.prefetch(map(episode_key_of, claims[place : place + _MOST_READ]))
            stored = self._view.claims[key]
            status = status_at(self._view, stored, self._now)
            is_held = status in (Status.CURRENT, Status.CONTESTED) and not stored.faded
            if is_held and any(each.key in wanted for each in self.named_in(stored).entities):
                yield stored

    def steps(self, stored: StoredClaim, keys: Iterable[str]) -> list[tuple[Edge, Entity, bool]]:
        """Its edges that leave those names, each with its far end and whether it points there."""
        near = set(keys)
        return [
            (edge, self.whole(edge.target if is_outward else edge.source), is_outward)
            for edge in self.named_in(stored).edges
            for is_outward in [edge.source.key in near]
            if is_outward != (edge.target.key in near)
        ]

    def _equated(self, key: str) -> Iterator[str]:
        if len(longer := self._longer(key)) == 1:
            yield longer[0]
        shorter = (each for each in self._names_like(key) if _is_short_for(each, key))
        yield from (each for each in shorter if self._longer(each) == [key])
        for stored in (each for word in key.split() for each in self._view.tagged(f"alias:{word}")):
            for one, two in self.named_in(stored).aliases:
                has_lapsed = stored.status is Status.SUPERSEDED and _is_a_role(one.key)
                is_held = stored.status is not Status.RETRACTED and not has_lapsed
                if is_held and key in (one.key, two.key):
                    yield from (one.key, two.key)

    def _longer(self, key: str) -> list[str]:
        return sorted(each for each in self._names_like(key) if _is_short_for(key, each))

    def _names_like(self, key: str) -> dict[str, str]:
        """The names that share a word with it, by key."""
        found: dict[str, str] = {}
        for word in key.split():
            if word not in self._with_word:
                spelt = self._with_word[word] = {}
                for stored in (
                    s for tag in _tags(word) for s in self._view.tagged(tag, _MOST_READ)
                ):
                    if stored.status is Status.RETRACTED:
                        continue
                    named = self.named_in(stored)
                    for each in (*named.entities, *(one for one, _ in named.aliases)):
                        known = spelt.get(each.key)
                        if word in each.key.split() and (not known or not each.name.islower()):
                            spelt[each.key] = each.name
            found |= self._with_word[word]
        return found


def _tags(key: str) -> list[str]:
    return [f"{kind}:{word}" for word in key.split() for kind in ("node", "entity")]


def _is_a_role(key: str) -> bool:
    return key.rpartition(" ")[2] in ROLES


def _is_short_for(short: str, long: str) -> bool:
    """Marek is Marek Nowak, and billing is the billing service."""
    parts = [word for place, word in enumerate(long.split()) if not place or word not in PARTICLES]
    if short == long or _is_a_role(long) or not _SETS_APART.isdisjoint(parts):
        return False
    return short == " ".join(parts) or (len(parts) == 2 and short in parts)


def related(view: View, entity: str, hops: int, now: datetime) -> list[Connection]:
    """The shortest path to each belief within `hops` of the entity, nearest first."""
    graph = Graph(view, now)
    starts = graph.find(entity)
    found: list[Connection] = []
    seen_nodes = {key for start in starts for key in graph.same_as(start.key)}
    seen_beliefs: set[str] = set()
    seen_edges: set[tuple[str, str, str]] = set()
    waiting = deque((each.key, Connection(entities=(each.name,), beliefs=())) for each in starts)
    while waiting:
        key, path = waiting.popleft()
        names = graph.same_as(key)
        for stored in graph.holding(names) if len(path.beliefs) < hops else ():
            if len(found) >= _MOST_CONNECTIONS:
                return found[:_MOST_CONNECTIONS]
            id, is_new = stored.belief_id, stored.belief_id not in seen_beliefs
            seen_beliefs.add(id)
            steps = [
                step
                for step in graph.steps(stored, names)
                if (id, step[0].source.key, step[0].target.key) not in seen_edges
            ]
            if not (steps or is_new):
                continue
            beliefs = (*path.beliefs, belief_record(view, view.evidence(id), now))
            if not steps:
                found.append(replace(path, beliefs=beliefs))
            for edge, end, is_outward in steps:
                seen_edges.add((id, edge.source.key, edge.target.key))
                onward = Connection(
                    entities=(*path.entities, end.name),
                    beliefs=beliefs,
                    outward=(*path.outward, is_outward),
                )
                found.append(onward)
                # Everything is linked to its speaker, so no path leads on through them.
                if end.key not in seen_nodes and end.key != speaker_of(stored).key:
                    seen_nodes.update(graph.same_as(end.key))
                    waiting.append((end.key, onward))
    return found[:_MOST_CONNECTIONS]
