"""The entities that a claim names, and the edges that it draws between them."""

from typing import NamedTuple

from stilltrue._storage.records import Signal, StoredClaim
from stilltrue._text.lexicon import ROLES
from stilltrue._text.slots import node_name


class Edge(NamedTuple):
    one: str
    other: str
    caption: str


def entities_of(stored: StoredClaim) -> list[str]:
    """Its subject first. A role that it gives a name for goes by that name."""
    named = _holders(stored)
    nodes = (named.get(node, node) for node in stored.claim.features.nodes)
    return list(dict.fromkeys(nodes))


def edges_of(stored: StoredClaim) -> list[Edge]:
    claim = stored.claim
    if not (entities := entities_of(stored)):
        return []
    subject, *others = entities
    speaker = node_name(stored.name or stored.role)
    others = [other for other in others if other != speaker]  # that edge is named by its role
    has_ended = claim.negated or claim.signal is Signal.END
    caption = f"not: {claim.attribute}" if has_ended else claim.attribute
    # "I left A for B" names two employers, and only one of them is.
    edges = [Edge(subject, other, caption if len(others) == 1 else "mentioned") for other in others]
    roles = _holders(stored)
    if subject in ROLES:
        roles.setdefault(subject, subject)
    said = claim.text.casefold().split()
    if "my" in said or "our" in said:  # "my sister Oda" ties Oda to the speaker
        edges += [
            Edge(speaker, name, "mentioned" if has_ended else role) for role, name in roles.items()
        ]
    return [edge for edge in edges if edge.one and edge.one != edge.other]


def _holders(stored: StoredClaim) -> dict[str, str]:
    """By role, the entity that the claim says holds it."""
    features = stored.claim.features
    return {
        role: next((node for node in features.nodes if name in node.split()), name)
        for role, name in features.aliases
        if role in ROLES
    }
