"""Ends the disputes in which one side has clearly the better evidence."""

from stilltrue.beliefs.disputes import beaten_by
from stilltrue.beliefs.standing import leading
from stilltrue.consolidation.night import Night
from stilltrue.control.restoration import prefer
from stilltrue.records import Status
from stilltrue.stored import Author
from stilltrue.view import View

_REASON = "the evidence favours one side"


def settle(night: Night) -> None:
    with night.reading() as view:
        contested = {s.belief_id for s in view.claims.values() if s.status is Status.CONTESTED}
        winners = [id for id in sorted(contested) if any(beaten_by(view, id, night.now))]
        for id in winners if night.dry_run else ():
            for loser in beaten_by(view, id, night.now):
                _note(night, view, id, loser)
    for ids in night.steps(() if night.dry_run else winners):
        with night.writing() as transaction:
            for id in ids:
                for loser in list(beaten_by(transaction.view, id, night.now)):
                    _note(night, transaction.view, id, loser)
                    prefer(transaction, id, loser, _REASON, Author.CONSOLIDATION)
                transaction.settle()


def _note(night: Night, view: View, winner: str, loser: str) -> None:
    text = leading(view.evidence(loser)).claim.text
    night.note(loser, "settled", text, f"{winner} has the better evidence")
