"""Decides which disputes the evidence has settled. An even one stays open."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from stilltrue._beliefs.rivalry import neighbours
from stilltrue._beliefs.status import leading, status_at, support
from stilltrue._storage.records import Author, StoredClaim
from stilltrue._storage.view import View
from stilltrue._upkeep.consolidation.scope_pass import ScopePass
from stilltrue._write.deciding import prefer
from stilltrue.records import Relation, Status

_TIMES_THE_DOUBT = 4
_MAY_BE_A_CHANGE = 0.3
# The newer word may be a real change, so it gets time to be confirmed.
_GRACE = timedelta(days=14)


def beaten_by(view: View, id: str, now: datetime) -> Iterator[str]:
    """The ids of the rivals that this belief has outweighed."""
    own = view.evidence(id)
    if not own or status_at(view, own[0], now) is not Status.CONTESTED:
        return
    rivals = (
        other.belief_id
        for link, other in neighbours(view, own)
        if link.relation is Relation.CONTESTS
        and link.author is not Author.USER
        and other.valid_to is None
    )
    for rival in dict.fromkeys(rivals):
        if _outweighs(own, view.evidence(rival), now):
            yield rival


def _outweighs(one: Sequence[StoredClaim], other: Sequence[StoredClaim], now: datetime) -> bool:
    if one[-1].role != "user" and other[-1].role == "user":
        return False
    if one[-1].order < other[-1].order and (now - other[-1].at < _GRACE or _tells_of_change(other)):
        return False
    is_hedged = all(stored.claim.features.hedged for stored in other)
    # Between two plain statements, the reader's own doubt is no evidence.
    has_grounds = is_hedged or _mentions(one) > _mentions(other)
    return has_grounds and 1 - support(other) > _TIMES_THE_DOUBT * (1 - support(one))


def _tells_of_change(evidence: Sequence[StoredClaim]) -> bool:
    """However unsure, it says that the older evidence is out of date."""
    return any(stored.claim.features.changes >= _MAY_BE_A_CHANGE for stored in evidence)


def _mentions(evidence: Sequence[StoredClaim]) -> int:
    return len({stored.episode_key for stored in evidence})


_REASON = "the evidence favours one side"


def settle(run: ScopePass) -> None:
    contested = disputed(run)
    with run.reading() as view:
        winners = [id for id in sorted(contested) if any(beaten_by(view, id, run.now))]
        for id in winners if run.dry_run else ():
            for loser in beaten_by(view, id, run.now):
                _note(run, view, id, loser)
    for ids in run.steps(() if run.dry_run else winners):
        with run.writing() as transaction:
            for id in ids:
                for loser in list(beaten_by(transaction.view, id, run.now)):
                    _note(run, transaction.view, id, loser)
                    prefer(transaction, id, loser, _REASON, Author.CONSOLIDATION)
                transaction.settle()


def disputed(run: ScopePass) -> set[str]:
    with run.reading() as view:
        return {s.belief_id for s in view.claims.values() if s.status is Status.CONTESTED}


def note_freed(run: ScopePass, were_disputed: set[str]) -> None:
    """A belief that a step has merged or retired may have been in dispute with others, too."""
    told = {word for change in run.changes for word in (change.id, *change.reason.split())}
    with run.reading() as view:
        for evidence in filter(None, map(view.evidence, sorted(were_disputed - told))):
            if evidence[0].status is Status.CURRENT:
                text = leading(evidence).claim.text
                run.note(evidence[0].belief_id, "settled", text, "nothing disputes it any more")


def _note(run: ScopePass, view: View, winner: str, loser: str) -> None:
    text = leading(view.evidence(loser)).claim.text
    run.note(loser, "settled", text, f"{winner} has the better evidence")
