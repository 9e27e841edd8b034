"""Who displaced or questions a belief, and the links that decide between two."""

from collections.abc import Iterator, Sequence

from stilltrue._storage.records import Author, StoredClaim, StoredLink
from stilltrue._storage.view import View
from stilltrue.records import Relation, Status

DISPUTES = (Relation.CONTESTS, Relation.DOUBTS)
OUTDATING = (Relation.SUPERSEDES, Relation.STRIKES, *DISPUTES)
RIVALRIES = (Relation.SUPERSEDES, Relation.YIELDS, *DISPUTES)


def neighbours(
    view: View, evidence: Sequence[StoredClaim]
) -> Iterator[tuple[StoredLink, StoredClaim]]:
    """The links from a belief to other beliefs, each with the claim at its far end."""
    for stored in evidence:
        for key, link in view.links.get(stored.key, {}).items():
            if (other := view.claims[key]).belief_id != stored.belief_id:
                yield link, other


def wins(link: StoredLink, stored: StoredClaim) -> bool:
    """Whether the link ends the other claim's belief in favour of this one."""
    return link.relation is (Relation.SUPERSEDES if stored.key == link.later else Relation.YIELDS)


def questions(link: StoredLink, other: StoredClaim) -> bool:
    """Whether `other` puts the claim at the link's far end in question."""
    if link.relation is Relation.DOUBTS:
        return other.key == link.later and other.status is not Status.RETRACTED
    return link.relation is Relation.CONTESTS and other.valid_to is None


def disputing(view: View, evidence: Sequence[StoredClaim]) -> list[str]:
    """The ids of the beliefs that contest this one."""
    found = (
        other.belief_id for link, other in neighbours(view, evidence) if questions(link, other)
    )
    return list(dict.fromkeys(found))


def sides(view: View, evidence: Sequence[StoredClaim]) -> list[str]:
    """The ids of all the other open beliefs in its dispute, however far round they are linked."""
    found, waiting = {evidence[0].belief_id: None}, [evidence]
    while waiting:
        for link, other in neighbours(view, waiting.pop()):
            is_side = link.relation is Relation.CONTESTS and other.valid_to is None
            if is_side and other.belief_id not in found:
                found[other.belief_id] = None
                waiting.append(view.evidence(other.belief_id))
    return list(found)[1:]


def displacing(view: View, evidence: Sequence[StoredClaim]) -> list[str]:
    """The ids of the beliefs that ended this one, and of those that ended them in turn."""
    same = {
        other.belief_id
        for link, other in neighbours(view, evidence)
        if link.relation is Relation.REPEATS
    } | {evidence[0].belief_id}
    found: dict[str, None] = {}
    waiting = [evidence]
    while waiting:
        for link, other in neighbours(view, waiting.pop()):
            if wins(link, other) and other.belief_id not in same and other.belief_id not in found:
                found[other.belief_id] = None
                waiting.append(view.evidence(other.belief_id))
    return list(found)


def relinked(
    view: View,
    evidence: Sequence[StoredClaim],
    rival: str,
    relation: Relation,
    reason: str,
    author: Author,
) -> list[StoredLink]:
    """The rivalries between two beliefs, each turned into `relation`."""
    return [
        StoredLink(link.earlier, link.later, relation, reason, author)
        for link, other in neighbours(view, evidence)
        if other.belief_id == rival and link.relation in RIVALRIES
    ]


def verdict(
    winner: Sequence[StoredClaim], loser: Sequence[StoredClaim], reason: str, author: Author
) -> StoredLink:
    """It joins their last claims, so that neither belief is split."""
    won, lost = winner[-1], loser[-1]
    if lost.order < won.order:
        return StoredLink(lost.key, won.key, Relation.SUPERSEDES, reason, author)
    return StoredLink(won.key, lost.key, Relation.YIELDS, reason, author)


def is_the_users_call(view: View, stored: StoredClaim) -> bool:
    """Whether the user set, corrected, retracted or restored its belief."""
    return any(
        each.claim.author is Author.USER
        or each.status is Status.RETRACTED
        or any(link.author is Author.USER for link in view.links.get(each.key, {}).values())
        for each in view.evidence(stored.belief_id)
    )
