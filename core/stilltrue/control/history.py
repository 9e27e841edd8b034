"""A belief's versions, each with the reason that it stands as it does."""

from datetime import datetime

from stilltrue.beliefs.rivalry import RIVALRIES, neighbours, wins
from stilltrue.beliefs.standing import belief_record
from stilltrue.control.finding import Evidence, beliefs_named
from stilltrue.records import Belief, History, Status, Version
from stilltrue.stored import Author, Relation
from stilltrue.view import View


def history(view: View, id: str, now: datetime) -> History:
    waiting = beliefs_named(view, id)
    family = {evidence[0].belief_id: evidence for evidence in waiting}
    while waiting:
        for link, other in neighbours(view, waiting.pop()):
            is_kin = link.relation is not Relation.APART or link.author is Author.USER
            if is_kin and other.belief_id not in family:
                family[other.belief_id] = view.evidence(other.belief_id)
                waiting.append(family[other.belief_id])
    in_order = sorted(family.values(), key=lambda evidence: evidence[0].order)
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
        causes = [
            (link, other)
            for link, other in links
            if link.relation is Relation.CONTESTS and other.valid_to is None
        ]
    elif belief.status is Status.CURRENT:
        causes = [
            (link, other)
            for link, other in links
            if link.relation is not Relation.CONTESTS and not wins(link, other)
        ]
    else:
        causes = []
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
