"""Replaces, withdraws and brings back beliefs. Nothing is overwritten, so each can be undone."""

import uuid
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from stilltrue._beliefs import rivalry
from stilltrue._beliefs.decay import USES_LIKE_A_MENTION
from stilltrue._beliefs.history import Evidence, beliefs_named, editable
from stilltrue._beliefs.status import leading, status_at
from stilltrue._beliefs.strikes import strikers, struck_words
from stilltrue._messages import Message
from stilltrue._storage.records import Author, Origin, Ruling, StoredClaim, StoredLink, UserDecision
from stilltrue._storage.view import View
from stilltrue._text.forgotten import digest
from stilltrue._text.words import words
from stilltrue._write import values
from stilltrue._write.linking import record
from stilltrue._write.observe import new_episode
from stilltrue._write.reading import Interpreter
from stilltrue._write.screening import Admission, screen
from stilltrue._write.transaction import ANALYSE, Transaction, Transactions
from stilltrue.errors import InputError, ModelError
from stilltrue.records import Change, Decision, Outcome, Receipt, Relation, Status

_BARE_VALUE_WORDS = 3


def retract(transactions: Transactions, scope: str, id: str, role: str) -> Receipt:
    with transactions.writing(scope, create=False) as transaction:
        for evidence in editable(transaction.view, id, role):
            at = max(transaction.now, evidence[-1].at)
            for stored in (each for each in evidence if not each.retracted_at):
                transaction.decide(
                    UserDecision(stored.words, Ruling.RETRACTED, at, author=Author(role))
                )
    changes = (
        replace(change, reason="retracted on request") if change.action == "retracted" else change
        for change in transaction.changes
    )
    return Receipt(decisions=(), changes=tuple(changes))


def correct(
    transactions: Transactions,
    admission: Admission,
    interpreter: Interpreter,
    scope: str,
    id: str,
    text: str,
    role: str,
) -> Receipt:
    now = transactions.now()
    with transactions.reading(scope) as view:
        last = _the_belief(view, id, role)[-1]
        is_value = view.episodes[last.episode_key].origin is Origin.VALUE
    if is_value:
        return values.correct_value(transactions, scope, last.claim, text)

    name = last.name if last.role == role else None
    message = Message(role=role, text=text, name=name, at=max(now, last.at))
    new_id = f"m{uuid.uuid4().hex[:16]}"
    screened = admission.without_forbidden_topics(screen(message, stated=True))
    episode = new_episode(message, new_id, screened.text, Origin.STATED, now)
    if refusal := admission.veto(episode) if screened.text else "; ".join(screened.reasons):
        raise InputError(f"The correction can't be stored ({refusal}). Reword it, or retract.")
    found = interpreter.analyse([episode], partial(transactions.reading, scope))
    if found.understanding is None:
        raise ModelError(found.problem)

    with transactions.writing(scope, create=False) as transaction:
        old = _the_belief(transaction.view, id, role)
        episode = replace(
            episode,
            at=max(episode.at, old[-1].at),
            digest=digest(transaction.view.scope.secret, text),
        )
        [episode] = transaction.add_episodes([(episode, found.vectors[0])])
        if record(transaction, found.understanding, [episode]):
            raise ModelError("The reader failed while the correction was stored. Try again.")
        _supersede(transaction, old, transaction.view.claims_in(episode.key), role)
        transaction.enqueue(ANALYSE, [episode.key] if found.problem else [])
    reason = "; ".join((*screened.reasons, "a correction"))
    kept = Decision(id=new_id, outcome=Outcome.KEPT, reason=reason, queued=bool(found.problem))
    return Receipt(decisions=(kept,), changes=tuple(transaction.changes))


def _the_belief(view: View, id: str, role: str) -> Evidence:
    found = editable(view, id, role)
    if len(found) > 1:
        ids = ", ".join(evidence[0].belief_id for evidence in found)
        raise InputError(f"The message {id!r} states several beliefs. Correct one of {ids}.")
    return found[0]


def _supersede(transaction: Transaction, old: Evidence, new: Evidence, role: str) -> None:
    view = transaction.view
    author = Author(role)
    successor = max(new, key=lambda stored: view.encodings.likeness(stored.key, old[-1].key))
    transaction.update_claims([_in_place_of(old[-1], successor, author)])
    # A correction has the last word in whatever dispute it walks into.
    disputed = [
        link.earlier
        for link in view.links.get(successor.key, {}).values()
        if link.relation is Relation.CONTESTS and link.later == successor.key
    ]
    transaction.link(
        StoredLink(key, successor.key, Relation.SUPERSEDES, f"corrected by the {role}", author)
        for key in (*(stored.key for stored in old), *disputed)
    )


def _in_place_of(old: StoredClaim, new: StoredClaim, author: Author) -> StoredClaim:
    """A bare "555 0199" is the old belief's new value, so it takes over the label."""
    claim = replace(new.claim, author=author)
    if old.claim.label and not claim.label and len(words(claim.text)) <= _BARE_VALUE_WORDS:
        claim = replace(
            claim,
            label=old.claim.label,
            subject=old.claim.subject,
            attribute=old.claim.attribute,
            value=claim.text.rstrip("."),
        )
    return replace(new, claim=claim)


_CHOSEN = "decided by the user"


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
    ids = {change.id for change in own}
    others = {
        change.id: replace(change, reason=_CHOSEN) if change.action == "superseded" else change
        for change in transaction.changes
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
    if was is Status.CURRENT and not is_faded:
        if not struck_words(view, evidence[0].belief_id, transaction.now):
            return False
        transaction.revoke(evidence, Ruling.STRUCK)
        transaction.link(
            [
                StoredLink(link.earlier, link.later, Relation.APART, "both hold", Author.USER)
                for link, _ in strikers(view, evidence[0].belief_id)
            ]
        )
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
