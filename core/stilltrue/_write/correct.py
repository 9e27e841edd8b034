"""Replaces, withdraws and brings back beliefs. Nothing is overwritten, so each can be undone."""

import uuid
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from functools import partial

from stilltrue._beliefs import rivalry
from stilltrue._beliefs.decay import USES_LIKE_A_MENTION
from stilltrue._beliefs.history import Evidence, beliefs_named, editable
from stilltrue._beliefs.status import leading, status_at
from stilltrue._beliefs.strikes import strikers, struck_words
from stilltrue._beliefs.withdrawal import resume_copies, suspend_copies, withdraw
from stilltrue._messages import Message
from stilltrue._models.local import LocalModels
from stilltrue._storage.records import (
    Author,
    FullClaim,
    Origin,
    Ruling,
    StoredClaim,
    StoredLink,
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
from stilltrue.records import Change, Decision, Outcome, Receipt, Relation, Status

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
