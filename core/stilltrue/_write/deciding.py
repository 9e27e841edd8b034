"""Withdraws, confirms and brings back beliefs. Nothing is overwritten, so each can be undone."""

from collections.abc import Iterable
from dataclasses import replace

from stilltrue._beliefs import rivalry
from stilltrue._beliefs.decay import USES_LIKE_A_MENTION
from stilltrue._beliefs.history import Evidence, beliefs_named, editable
from stilltrue._beliefs.status import leading, status_at
from stilltrue._beliefs.strikes import strikers, struck_words
from stilltrue._beliefs.withdrawal import resume_copies, withdraw
from stilltrue._storage.records import (
    Author,
    Ruling,
    StoredClaim,
    StoredLink,
    UserDecision,
)
from stilltrue._write.transaction import Transaction, Transactions
from stilltrue.records import Change, Receipt, Relation, Status

_CHOSEN = "decided by the user"


def retract(transactions: Transactions, scope: str, id: str, role: str) -> Receipt:
    with transactions.writing(scope, create=False) as transaction:
        for evidence in editable(transaction.view, id, role):
            withdraw(transaction, evidence, Author(role), transaction.now)
        listed = transaction.listed()
    changes = (
        replace(change, reason="retracted on request") if change.action == "retracted" else change
        for change in listed
    )
    return Receipt(decisions=(), changes=tuple(changes))


def confirm(transactions: Transactions, scope: str, id: str) -> Receipt:
    """Makes what a reader ended, struck or doubted in a belief the user's own decision."""
    with transactions.writing(scope, create=False) as transaction:
        view = transaction.view
        for evidence in beliefs_named(view, id):
            before = [view.decisions_about(stored.episode_key) for stored in evidence]
            for link, other in list(rivalry.neighbours(view, evidence)):
                if not link.author.decides:
                    _confirm(transaction, link, other)
            if before != [view.decisions_about(stored.episode_key) for stored in evidence]:
                lead = leading(evidence)
                transaction.changes.append(
                    Change(
                        id=lead.belief_id, action="confirmed", text=lead.claim.text, reason=_CHOSEN
                    )
                )
    return Receipt(decisions=(), changes=tuple(transaction.changes))


def _confirm(transaction: Transaction, link: StoredLink, other: StoredClaim) -> None:
    stored = transaction.view.claims[link.earlier + link.later - other.key]
    is_earlier = link.earlier == stored.key
    for struck in link.words if is_earlier else ():
        decision = UserDecision(stored.words, Ruling.STRUCK, other.at, struck=struck)
        if decision not in transaction.view.decisions.get(stored.episode_key, ()):
            transaction.decide(decision)
    is_doubted = link.relation is Relation.DOUBTS and rivalry.questions(link, other)
    if is_doubted or rivalry.wins(link, other):
        prefer(transaction, other.belief_id, stored.belief_id, _CHOSEN, Author.USER)


def restore(transactions: Transactions, scope: str, id: str, *, alongside: bool) -> Receipt:
    own: list[Change] = []
    with transactions.writing(scope, create=False) as transaction:
        view = transaction.view
        named = beliefs_named(view, id)
        episode = None if view.evidence(id) else view.episode(id)
        if episode and episode.faded:
            _wake(transaction, [episode.key], view.claims_in(episode.key))
            own.append(_restored(episode.id, episode.text))
        else:
            for first, *_ in named:
                if _bring_back(transaction, first.id, alongside=alongside):
                    evidence = view.evidence(first.id)
                    own.append(_restored(evidence[0].belief_id, leading(evidence).claim.text))
        listed = transaction.listed()
    ids = {change.id for change in own}
    others = {
        change.id: replace(change, reason=_CHOSEN) if change.action == "superseded" else change
        for change in listed
        if change.id not in ids
    }
    return Receipt(decisions=(), changes=(*own, *others.values()))


def _restored(id: str, text: str) -> Change:
    return Change(id=id, action="restored", text=text, reason="restored on request")


def _bring_back(transaction: Transaction, id: str, *, alongside: bool) -> bool:
    """Returns whether there was anything to undo."""
    view = transaction.view
    evidence = view.evidence(id)
    was = status_at(view, evidence[0], transaction.now)
    is_faded = any(stored.faded for stored in evidence)
    is_struck = bool(struck_words(view, evidence[0].belief_id, transaction.now))
    if was is Status.CURRENT and not (is_faded or is_struck):
        return False
    if not is_faded and (was is Status.CURRENT or (was is Status.CONTESTED and alongside)):
        transaction.revoke(evidence, Ruling.STRUCK)
        transaction.link(
            [
                StoredLink(link.earlier, link.later, Relation.APART, "both hold", Author.USER)
                for link, _ in strikers(view, evidence[0].belief_id)
            ]
        )
    resume_copies(transaction, evidence)
    _wake(transaction, {stored.episode_key for stored in evidence}, evidence)
    # Reopened, it may join a later belief in the same words, and take on that one's end.
    undone: set[int] = set()
    while not undone.issuperset(keys := {stored.key for stored in view.evidence(id)}):
        undone |= keys
        evidence = view.evidence(id)
        transaction.revoke(evidence, Ruling.RETRACTED)
        if was is not Status.RETRACTED:
            _reopen(transaction, view.evidence(id), alongside=alongside)
        transaction.settle()
    return True


def _reopen(transaction: Transaction, evidence: Evidence, *, alongside: bool) -> None:
    view, id = transaction.view, evidence[0].belief_id
    transaction.revoke(evidence, Ruling.ENDED)
    for stored in evidence:
        transaction.decide(UserDecision(stored.words, Ruling.RESTORED, transaction.now))
    rivals = [*rivalry.displacing(view, evidence), *rivalry.disputing(view, evidence)]
    rivals += [] if alongside else rivalry.sides(view, evidence)
    for rival in dict.fromkeys(rivals):
        if alongside:
            transaction.link(
                rivalry.relinked(view, evidence, rival, Relation.APART, "both hold", Author.USER)
            )
        else:
            prefer(transaction, id, rival, _CHOSEN, Author.USER)


def prefer(transaction: Transaction, winner: str, loser: str, reason: str, author: Author) -> None:
    """Ends one belief in favour of another, whichever was said first."""
    view = transaction.view
    won, lost = view.evidence(winner), view.evidence(loser)
    deciding = rivalry.verdict(won, lost, reason, author)
    earlier_verdicts = rivalry.relinked(view, won, loser, Relation.CONTESTS, reason, author)
    transaction.link([*earlier_verdicts, deciding])
    if deciding.relation is Relation.YIELDS and lost[-1].closed_at is None:
        # Yielding lasts only while the winner stands, and the loser mustn't return unasked.
        transaction.decide(UserDecision(lost[-1].words, Ruling.ENDED, lost[-1].at, author=author))


def _wake(transaction: Transaction, episode_keys: Iterable[int], claims: Evidence) -> None:
    """It counts as a fresh mention, or the next consolidation would fade it again."""
    episodes = [transaction.view.episodes[key] for key in episode_keys]
    transaction.update_episodes(
        [
            replace(
                each, faded=False, uses=each.uses + USES_LIKE_A_MENTION, used_at=transaction.now
            )
            for each in episodes
        ]
    )
    transaction.update_claims([replace(stored, faded=False) for stored in claims if stored.faded])
