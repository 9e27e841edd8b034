"""Replaces or withdraws a belief. Nothing is overwritten, so `restore` can undo either."""

import uuid
from dataclasses import replace
from functools import partial

from stilltrue._beliefs.history import Evidence, editable
from stilltrue._messages import Message
from stilltrue._storage.records import Author, Origin, Ruling, StoredClaim, StoredLink, UserDecision
from stilltrue._storage.view import View
from stilltrue._text.forgotten import digest
from stilltrue._text.words import words
from stilltrue._write import values
from stilltrue._write.admission import Admission
from stilltrue._write.linking import record
from stilltrue._write.observe import new_episode
from stilltrue._write.reading import Interpreter
from stilltrue._write.screening import screen
from stilltrue._write.transaction import ANALYSE, Transaction, Transactions
from stilltrue.errors import InputError, ModelError
from stilltrue.records import Decision, Outcome, Receipt, Relation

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
