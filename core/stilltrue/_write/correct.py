"""Puts new words in the place of one belief, which stays in its history."""

import uuid
from dataclasses import replace
from datetime import datetime
from functools import partial

from stilltrue._beliefs import rivalry
from stilltrue._beliefs.history import Evidence, editable
from stilltrue._beliefs.status import leading
from stilltrue._beliefs.strikes import struck_words
from stilltrue._beliefs.withdrawal import suspend_copies
from stilltrue._messages import Message
from stilltrue._models.local import LocalModels
from stilltrue._storage.records import (
    Author,
    FullClaim,
    Origin,
    Ruling,
    StoredClaim,
    UserDecision,
)
from stilltrue._storage.view import View
from stilltrue._text.forgotten import digest
from stilltrue._write import values
from stilltrue._write.fragments import completed, is_fragment
from stilltrue._write.linking import record
from stilltrue._write.observe import new_episode, steady
from stilltrue._write.reading import Interpreter
from stilltrue._write.screening import Admission, screen
from stilltrue._write.transaction import ANALYSE, Transaction, Transactions
from stilltrue.errors import InputError, ModelError
from stilltrue.records import Decision, Outcome, Receipt, Relation, Status


def correct(
    transactions: Transactions,
    admission: Admission,
    interpreter: Interpreter,
    models: LocalModels,
    scope: str,
    id: str,
    text: str,
    role: str,
) -> Receipt:
    with transactions.reading(scope) as view:
        now, old = steady(transactions.now(), view), _the_belief(view, id, role)
        metadata = view.episodes[old[-1].episode_key].metadata
        last, has_strikes = old[-1], bool(struck_words(view, old[0].belief_id))
    if last.claim.data is not None:
        claim = values.corrected(last.claim, text)
        with transactions.writing(scope, create=False) as transaction:
            old = _the_belief(transaction.view, id, role)
            if claim.data != last.claim.data or last.status is not Status.CURRENT:
                _supersede(
                    transaction, old, values.add_value(transaction, claim, _dated(old, now)), role
                )
        return Receipt(decisions=(), changes=tuple(transaction.changes))

    is_partial = is_fragment(text, models)
    # Words that were struck would come back with the rest.
    whole = completed(leading(old).claim, text, models) if is_partial and not has_strikes else None
    name = last.name if last.role == role else None
    message = Message(
        role=role, text=whole or text, name=name, at=_dated(old, now), metadata=metadata
    )
    new_id = f"m{uuid.uuid4().hex[:16]}"
    screened = admission.without_forbidden_topics(screen(message, stated=True))
    episode = new_episode(message, new_id, screened.text, Origin.STATED, now)
    if refusal := admission.veto(episode) if screened.text else "; ".join(screened.reasons):
        raise InputError(f"The correction can't be stored ({refusal}). Reword it, or retract.")
    found = interpreter.analyse([episode], partial(transactions.reading, scope))
    if found.understanding is None:
        raise ModelError(found.problem)

    with transactions.writing(scope, create=False) as transaction:
        view = transaction.view
        old = _the_belief(view, id, role)
        episode = replace(
            episode, at=_dated(old, now), digest=digest(view.scope.secret, message.text)
        )
        [episode] = transaction.add_episodes([(episode, found.vectors[0])])
        if record(transaction, found.understanding, [episode]):
            raise ModelError("The reader failed while the correction was stored. Try again.")
        new = view.claims_in(episode.key)
        _disarm(transaction, old, new)
        successor = max(new, key=lambda stored: view.encodings.likeness(stored.key, last.key))
        claim = successor.claim
        if is_partial:
            claim = _in_place_of(leading(old).claim, claim, text, is_bare=not whole)
        transaction.update_claims(
            [
                replace(s, claim=replace(claim if s is successor else s.claim, author=Author(role)))
                for s in new
            ]
        )
        _supersede(transaction, old, view.claims[successor.key], role)
        transaction.enqueue(ANALYSE, [episode.key] if found.problem else [])
        changes = transaction.listed()
    reason = "; ".join((*screened.reasons, "a correction"))
    kept = Decision(id=new_id, outcome=Outcome.KEPT, reason=reason, queued=bool(found.problem))
    return Receipt(decisions=(kept,), changes=changes)


def _the_belief(view: View, id: str, role: str) -> Evidence:
    found = editable(view, id, role)
    if len(found) > 1:
        ids = ", ".join(evidence[0].belief_id for evidence in found)
        raise InputError(f"The message {id!r} states several beliefs. Correct one of {ids}.")
    return found[0]


def _is_history(old: Evidence) -> bool:
    return old[-1].status is Status.SUPERSEDED


def _dated(old: Evidence, now: datetime) -> datetime:
    return old[-1].at if _is_history(old) else max(now, old[-1].at)


def _disarm(transaction: Transaction, old: Evidence, new: Evidence) -> None:
    """Whatever the reader found, the correction outdates no belief but the one it was made to."""
    view, own = transaction.view, {stored.key for stored in old}
    for link in {link for stored in new for link in view.links_of(stored.key)}:
        if _is_history(old) or link.earlier in own:
            transaction.unlink([link])
        elif link.relation is not Relation.REPEATS:
            transaction.link([replace(link, relation=Relation.APART, words=())])


def _supersede(transaction: Transaction, old: Evidence, new: StoredClaim, role: str) -> None:
    view, author, reason = transaction.view, Author(role), f"corrected by the {role}"
    if _is_history(old):
        # It takes the old version's place, and ended when that did.
        transaction.decide(UserDecision(new.words, Ruling.ENDED, old[-1].valid_to or new.at))
        losers = list(old)
        transaction.link(
            [
                replace(link, earlier=new.key, author=author)
                for link, other in rivalry.neighbours(view, old)
                if link.relation is Relation.SUPERSEDES and new.order < other.order
            ]
        )
    else:
        # A correction has the last word in the dispute that it walks into.
        rivals = (view.evidence(id) for id in rivalry.sides(view, old))
        losers = [*old, *(each[-1] for each in rivals if role == "user" or each[-1].role != "user")]
        if author is Author.USER:
            suspend_copies(transaction, old)
    transaction.link([rivalry.verdict([new], [stored], reason, author) for stored in losers])


def _in_place_of(old: FullClaim, new: FullClaim, given: str, *, is_bare: bool) -> FullClaim:
    """A fragment is about what the old belief was. A bare one has a note that says so."""
    value = given.strip().rstrip(".") if is_bare or (old.label and not new.label) else new.value
    new = replace(new, label=old.label, subject=old.subject, attribute=old.attribute, value=value)
    if not is_bare:
        return new
    whose = f"{old.subject}: " if old.features.who else ""
    features = replace(old.features, terms=new.features.terms, nodes=(), aliases=(), answers=False)
    kinds = ("attribute:", "need:", *(f"entity:{name}" for name in old.features.who))
    features = replace(features, tags=tuple(t for t in old.features.tags if t.startswith(kinds)))
    note = whose + (old.label or old.attribute.replace("_", " "))
    return replace(new, single=old.single, salience=old.salience, note=note, features=features)
