"""Takes messages through the policy and the models, and commits them in one transaction."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from stilltrue.messages import Message
from stilltrue.records import Decision, Episode, Outcome, Receipt
from stilltrue.store import Store
from stilltrue.stored import Origin, StoredEpisode
from stilltrue.text.sentences import passage_spans, sentence_spans
from stilltrue.transaction import Transaction
from stilltrue.view import View
from stilltrue.writing.analysis import Analysis, analyse
from stilltrue.writing.identity import assign_ids
from stilltrue.writing.screening import Screened, buried_spans, digest, screen, withholding

ANALYSE = "analyse"
REFINE = "refine"


@dataclass(slots=True)
class _Draft:
    """A message on its way in. `outcome` is set once it is known."""

    message: Message
    id: str
    screened: Screened
    outcome: Outcome | None = None
    episode: StoredEpisode | None = None
    analysis: Analysis | None = None
    queued: bool = False

    def decision(self) -> Decision:
        outcome = self.outcome or Outcome.KEPT
        reasons = ["already stored"] if outcome is Outcome.UNCHANGED else self.screened.reasons
        reason = "; ".join(reasons)
        return Decision(id=self.id, outcome=outcome, reason=reason, queued=self.queued)

    def because(self, reason: str) -> None:
        self.screened = replace(self.screened, reasons=(*self.screened.reasons, reason))


def write(store: Store, scope: str, messages: Sequence[Message], origin: Origin) -> Receipt:
    now = store.now()
    screened = [screen(message, stated=origin is Origin.STATED) for message in messages]
    with store.reading(scope) as view:
        ids = assign_ids(view, messages, [each.text for each in screened])
        drafts = [_Draft(*parts) for parts in zip(messages, ids, screened, strict=True)]
        _compare_with_stored(view, drafts)
        replacing = {draft.id for draft in drafts if draft.id in view.episode_keys}
    for draft in drafts:
        if draft.outcome is None:
            _apply_policy(store, draft, now)
            if draft.screened.text:
                draft.episode = new_episode(
                    draft.message, draft.id, draft.screened.text, origin, now
                )
            elif draft.id not in replacing:
                draft.outcome = Outcome.SKIPPED
    kept = [draft for draft in drafts if draft.episode]
    episodes = [draft.episode for draft in drafts if draft.episode]
    for draft, found in zip(kept, analyse(episodes, store.embedder, store.encoder), strict=True):
        draft.analysis = found

    if all(draft.outcome for draft in drafts):
        return Receipt(decisions=tuple(draft.decision() for draft in drafts))
    with store.writing(scope) as transaction:
        _commit(store, transaction, [draft for draft in drafts if not draft.outcome])
    decisions = tuple(draft.decision() for draft in drafts)
    return Receipt(decisions=decisions, changes=tuple(transaction.changes))


def new_episode(
    message: Message, id: str, text: str, origin: Origin, now: datetime
) -> StoredEpisode:
    """Its key and digest are set when it is written."""
    return StoredEpisode(
        key=0,
        id=id,
        origin=origin,
        role=message.role,
        name=message.name,
        thread=message.thread,
        at=message.at or now,
        learnt_at=now,
        text=text,
        digest=b"",
        passages=passage_spans(sentence_spans(text)),
    )


def _compare_with_stored(view: View, drafts: Sequence[_Draft]) -> None:
    """Settles what needs no write, so that a second import runs no model."""
    last = {draft.id: draft for draft in drafts}
    for draft in drafts:
        known = view.episode(draft.id)
        if last[draft.id] is not draft:
            draft.outcome = Outcome.SKIPPED
            draft.screened = Screened("", ("a later message in the batch has the same id",))
        elif known and _is_same(view, known, draft):
            draft.outcome = Outcome.UNCHANGED
        else:
            spans = buried_spans(draft.screened.text, view.scope.secret, view.buried)
            draft.screened = withholding(draft.screened, spans, "forgotten on request")
            if known and not draft.message.at:
                # An edit stays where the message was in time.
                thread = draft.message.thread or known.thread
                draft.message = replace(draft.message, at=known.at, thread=thread)


def _is_same(view: View, known: StoredEpisode, draft: _Draft) -> bool:
    if known.text == draft.screened.text:
        return True
    return known.digest == digest(view.scope.secret, draft.message.text)


def _apply_policy(store: Store, draft: _Draft, now: datetime) -> None:
    message, text = draft.message, draft.screened.text
    if text and store.policy.veto:
        verdict = store.policy.veto(
            Episode(
                id=draft.id,
                text=text,
                role=message.role,
                name=message.name,
                thread=message.thread,
                at=message.at or now,
            )
        )
        if verdict:
            reason = f"vetoed: {verdict}" if isinstance(verdict, str) else "vetoed"
            draft.screened = Screened("", (reason,))


def _commit(store: Store, transaction: Transaction, drafts: list[_Draft]) -> None:
    view = transaction.view
    new: list[tuple[_Draft, StoredEpisode, Analysis]] = []
    for draft in drafts:
        known = view.episode(draft.id)
        if known and _is_same(view, known, draft):  # another writer got there first
            draft.outcome = Outcome.UNCHANGED
            continue
        if known:
            transaction.remove_episodes([known.key])
        draft.outcome = Outcome.EDITED if known else Outcome.KEPT
        if draft.episode and draft.analysis:
            hashed = digest(view.scope.secret, draft.message.text)
            new.append((draft, replace(draft.episode, digest=hashed), draft.analysis))
    for size in {found.vectors.shape[1] for *_, found in new if found.vectors is not None}:
        store.accept_vectors(transaction.connection, size)

    added = transaction.add_episodes([(episode, found.vectors) for _, episode, found in new])
    unfinished = []
    for (draft, _, found), episode in zip(new, added, strict=True):
        draft.queued = store.refines or found.problem is not None
        if found.problem:
            draft.because(f"queued: {found.problem}")
            unfinished.append(episode.key)
        else:
            count = len(found.proposals)
            draft.because(f"states {count} belief{'s' * (count > 1)}" if count else "no belief")
    transaction.enqueue(ANALYSE, unfinished)
    transaction.enqueue(REFINE, [episode.key for episode in added] if store.refines else [])
