"""What stands against a belief: a reader's findings that nobody has reviewed, and disputes."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, fields
from datetime import datetime
from typing import NamedTuple

from stilltrue._beliefs import rivalry
from stilltrue._beliefs.history import Evidence
from stilltrue._beliefs.rivalry import neighbours, questions, wins
from stilltrue._beliefs.status import belief_record, leading, status_at
from stilltrue._beliefs.strikes import strikers, struck_words
from stilltrue._storage.records import StoredClaim, StoredLink
from stilltrue._storage.view import View
from stilltrue._text.sentences import closing_question
from stilltrue.records import Belief, Relation, Status

RETIRED, STRUCK, DOUBTED = KINDS = ("retired", "struck", "doubted")


class Finding(NamedTuple):
    """`cause` is the claim that a reader took to outdate the belief."""

    kind: str
    link: StoredLink
    cause: StoredClaim


@dataclass(frozen=True, slots=True, kw_only=True)
class Shown(Belief):
    """`question` is what a short answer answers."""

    question: str | None


class Seen(NamedTuple):
    """How a belief stood when a form was drawn. All but `status` are digests."""

    status: str
    words: str
    findings: str
    sides: str

    def __str__(self) -> str:
        return ".".join(self)


def shown(view: View, evidence: Evidence, now: datetime) -> Shown:
    belief = belief_record(view, evidence, now)
    own = {field.name: getattr(belief, field.name) for field in fields(belief)}
    return Shown(**own, question=question_before(view, leading(evidence)))


def question_before(view: View, stored: StoredClaim) -> str | None:
    episode = view.episodes[stored.episode_key]
    for turn in view.beside(episode, -1, 1) if stored.claim.features.answers else ():
        if (turn.role, turn.name) != (episode.role, episode.name):
            return closing_question(turn.text)
    return None


def findings(view: View, evidence: Evidence, now: datetime) -> list[Finding]:
    """Oldest first. What the user decided or the application set is not among them."""
    if not any(stored.key in view.links for stored in evidence):
        return []
    id, status = evidence[0].belief_id, status_at(view, evidence[0], now)
    found = []
    if status is Status.SUPERSEDED:
        found = [Finding(RETIRED, *pair) for pair in neighbours(view, evidence) if wins(*pair)]
        if any(each.link.author.decides or each.cause.claim.data is not None for each in found):
            return []
    elif status in (Status.CURRENT, Status.CONTESTED):
        decided = (view.decisions.get(stored.episode_key, ()) for stored in evidence)
        struck = set(struck_words(view, id)) - {each.struck for own in decided for each in own}
        found = [Finding(STRUCK, *pair) for pair in strikers(view, id) if struck & {*pair[0].words}]
        found += [
            Finding(DOUBTED, link, other)
            for link, other in neighbours(view, evidence)
            if link.relation is Relation.DOUBTS and questions(link, other)
        ]
    return sorted(
        (each for each in found if not each.link.author.decides), key=lambda each: each.cause.order
    )


def sides(view: View, id: str, now: datetime) -> list[str]:
    """Its dispute: all that contest it or one another, oldest first. Empty if it is in none."""
    if not (evidence := view.evidence(id)) or evidence[0].status is not Status.CONTESTED:
        return []
    every = [evidence[0], *(view.evidence(each)[0] for each in rivalry.sides(view, evidence))]
    held = [each for each in every if status_at(view, each, now) is Status.CONTESTED]
    is_open = len(held) > 1 and evidence[0] in held
    return [each.belief_id for each in sorted(held, key=lambda each: each.order) if is_open]


def contests(view: View, evidence: Evidence) -> list[tuple[StoredLink, StoredClaim]]:
    return [
        (link, other)
        for link, other in neighbours(view, evidence)
        if link.relation is Relation.CONTESTS and questions(link, other)
    ]


def seen(view: View, evidence: Evidence, now: datetime) -> Seen:
    belief = belief_record(view, evidence, now)
    return Seen(
        status=f"{belief.status}{' and faded' * belief.faded}",
        words=digest([belief.text]),
        findings=digest(f"{each.kind} {each.cause.id}" for each in findings(view, evidence, now)),
        sides=digest(sides(view, belief.id, now)),
    )


def digest(texts: Iterable[str]) -> str:
    return hashlib.sha256(ascii(list(texts)).encode()).hexdigest()[:12]
