"""Replaces or withdraws a belief. Nothing is overwritten, so `restore` can undo either."""

import uuid
from dataclasses import replace

import numpy as np

from stilltrue._beliefs.history import Evidence, editable
from stilltrue._messages import Message
from stilltrue._parts import Store
from stilltrue._storage.records import Author, Link, Origin, Relation, StoredClaim
from stilltrue._storage.view import View
from stilltrue._text.words import words
from stilltrue._write import values
from stilltrue._write.admission import veto, without_forbidden_topics
from stilltrue._write.linking import prepare, write_claims
from stilltrue._write.observe import ANALYSE, new_episode
from stilltrue._write.screening import digest, screen
from stilltrue._write.transaction import Transaction
from stilltrue.errors import InputError, ModelError
from stilltrue.records import Decision, Outcome, Receipt

_BARE_VALUE_WORDS = 3


def retract(store: Store, scope: str, id: str, role: str) -> Receipt:
    with store.writing(scope, create=False) as transaction:
        for evidence in editable(transaction.view, id, role):
            at = max(transaction.now, evidence[-1].at)
            transaction.update_claims(
                [replace(each, retracted_at=at) for each in evidence if not each.retracted_at]
            )
    changes = (
        replace(change, reason="retracted on request") if change.action == "retracted" else change
        for change in transaction.changes
    )
    return Receipt(decisions=(), changes=tuple(changes))


def correct(store: Store, scope: str, id: str, text: str, role: str) -> Receipt:
    now = store.now()
    with store.reading(scope) as view:
        last = _the_belief(view, id, role)[-1]
        is_value = view.episodes[last.episode_key].origin is Origin.VALUE
    if is_value:
        return values.correct_value(store, scope, last.claim, text)

    name = last.name if last.role == role else None
    message = Message(role=role, text=text, name=name, at=max(now, last.at))
    new_id = f"m{uuid.uuid4().hex[:16]}"
    screened = without_forbidden_topics(store, screen(message, stated=True))
    episode = new_episode(message, new_id, screened.text, Origin.STATED, now)
    if refusal := veto(store.policy, episode) if screened.text else "; ".join(screened.reasons):
        raise InputError(f"The correction can't be stored ({refusal}). Reword it, or retract.")
    [found], plan = prepare(store, scope, [episode])
    if not found.proposals:
        raise ModelError(found.problem or "The correction states nothing. Reword it.")

    with store.writing(scope, create=False) as transaction:
        old = _the_belief(transaction.view, id, role)
        if found.vectors is not None:
            store.accept_vectors(transaction.connection, found.vectors.shape[1])
        episode = replace(
            episode,
            at=max(episode.at, old[-1].at),
            digest=digest(transaction.view.scope.secret, text),
        )
        [episode] = transaction.add_episodes([(episode, found.vectors)])
        new = list(write_claims(transaction, plan, [episode]).values())
        _supersede(transaction, old, new, role)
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
    author = Author.USER if role == "user" else Author.LLM
    successor = max(new, key=lambda stored: _likeness(view, stored, old[-1]))
    transaction.update_claims([_in_place_of(old[-1], successor, author)])
    # A correction has the last word in whatever dispute it walks into.
    disputed = [
        link.earlier
        for link in view.links.get(successor.key, {}).values()
        if link.relation is Relation.CONTESTS and link.later == successor.key
    ]
    transaction.link(
        Link(key, successor.key, Relation.SUPERSEDES, f"corrected by the {role}", author)
        for key in (*(stored.key for stored in old), *disputed)
    )


def _likeness(view: View, one: StoredClaim, other: StoredClaim) -> float:
    if one.key not in view.encodings or other.key not in view.encodings:
        return 0.0
    return float(np.dot(view.encodings[one.key], view.encodings[other.key]))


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
