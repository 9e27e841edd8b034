"""A belief's versions, each with the reason that it stands as it does."""

from collections.abc import Sequence
from datetime import datetime

from stilltrue._beliefs.rivalry import DISPUTES, RIVALRIES, neighbours, questions, wins
from stilltrue._beliefs.status import belief_record
from stilltrue._beliefs.strikes import strikers
from stilltrue._storage.records import Author, StoredClaim
from stilltrue._storage.view import View
from stilltrue.errors import InputError, NotFoundError
from stilltrue.records import Belief, History, Relation, Status, Version

Evidence = list[StoredClaim]


def unknown(id: str) -> NotFoundError:
    return NotFoundError(f"No memory in this scope has the id {id!r}. Check the id and the scope.")


def beliefs_named(view: View, id: str) -> list[Evidence]:
    """The belief with that id, or those that the message with that id states."""
    if evidence := view.evidence(id):
        return [evidence]
    if (episode := view.episode(id)) is None:
        raise unknown(id)
    ids = dict.fromkeys(stored.belief_id for stored in view.claims_in(episode.key))
    return [view.evidence(each) for each in ids]


def editable(view: View, id: str, role: str) -> list[Evidence]:
    """The beliefs named, if `role` may override them."""
    if role not in ("user", "assistant"):
        raise InputError(f'`role` must be "user" or "assistant", not {role!r}.')
    if not (found := beliefs_named(view, id)):
        raise InputError(f"{id!r} is not a belief, and states none. To remove it, use forget().")
    if role != "user" and any(stored.role == "user" for each in found for stored in each):
        raise InputError(
            "The user stated that, and an assistant can't override it. Ask the user to say "
            "what is true now."
        )
    return found


def family(view: View, beliefs: Sequence[Evidence]) -> list[Evidence]:
    """The beliefs with all their other versions, oldest first."""
    waiting = list(beliefs)
    found = {evidence[0].belief_id: evidence for evidence in waiting}
    while waiting:
        for link, other in neighbours(view, waiting.pop()):
            is_kin = link.relation is not Relation.APART or link.author is Author.USER
            if is_kin and other.belief_id not in found:
                found[other.belief_id] = view.evidence(other.belief_id)
                waiting.append(found[other.belief_id])
    return sorted(found.values(), key=lambda evidence: evidence[0].order)


def history(view: View, id: str, now: datetime) -> History:
    in_order = family(view, beliefs_named(view, id))
    named = view.evidence(id)
    return History(
        id=named[0].belief_id if named else id,
        versions=tuple(_version(view, evidence, now) for evidence in in_order),
    )


def _version(view: View, evidence: Evidence, now: datetime) -> Version:
    belief = belief_record(view, evidence, now)
    links = [pair for pair in neighbours(view, evidence) if pair[0].relation in RIVALRIES]
    if belief.status is Status.SUPERSEDED:
        causes = [(link, other) for link, other in links if wins(link, other)]
    elif belief.status is Status.CONTESTED:
        causes = [(link, other) for link, other in links if questions(link, other)]
    elif belief.status is Status.CURRENT:
        causes = [
            (link, other)
            for link, other in links
            if link.relation not in DISPUTES and not wins(link, other)
        ]
    else:
        causes = []
    if not causes and belief.status is Status.CURRENT:
        causes = list(strikers(view, belief.id))
    if not causes:
        return Version(belief=belief, reason=_own_reason(belief))
    link, other = max(causes, key=lambda pair: (pair[0].author is Author.USER, pair[1].order))
    return Version(belief=belief, reason=link.reason, rival=other.belief_id)


def _own_reason(belief: Belief) -> str:
    times = len(belief.sources)
    return {
        Status.RETRACTED: "retracted on request",
        Status.EXPIRED: "its time has passed",
        Status.SUPERSEDED: "what replaced it is no longer stored",
    }.get(belief.status, "stated once" if times == 1 else f"stated {times} times")
