"""Takes messages through the policy and the models, and commits them in one transaction."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from stilltrue._messages import Message
from stilltrue._parts import Store
from stilltrue._storage.records import Origin, StoredEpisode
from stilltrue._storage.view import View
from stilltrue._text.sentences import Span, passage_spans
from stilltrue._write.admission import veto, without_forbidden_topics
from stilltrue._write.embedding import Analysis
from stilltrue._write.forgotten_words import buried_spans
from stilltrue._write.linking import Plan, prepare, write_claims
from stilltrue._write.message_ids import assign_ids
from stilltrue._write.screening import Screened, digest, screen, withholding
from stilltrue._write.transaction import Transaction
from stilltrue.records import Decision, Outcome, Receipt

ANALYSE = "analyse"
REFINE = "refine"
_FORGOTTEN = "forgotten on request"


@dataclass(slots=True)
class _Draft:
    """A message on its way in. `outcome` is set once it is known."""

    message: Message
    id: str
    screened: Screened
    outcome: Outcome | None = None
    episode: StoredEpisode | None = None
    queued: bool = False
    insisted: bool = False  # the user states it outright, even if it was once forgotten

    def decision(self) -> Decision:
        outcome = self.outcome or Outcome.KEPT
        reasons = ["already stored"] if outcome is Outcome.UNCHANGED else self.screened.reasons
        reason = "; ".join(reasons)
        return Decision(id=self.id, outcome=outcome, reason=reason, queued=self.queued)

    def forgotten(self, view: View) -> list[Span]:
        buried = frozenset() if self.insisted else view.buried
        return buried_spans(self.screened.text, view.scope.secret, buried)

    def because(self, reason: str) -> None:
        self.screened = replace(self.screened, reasons=(*self.screened.reasons, reason))


def write(store: Store, scope: str, messages: Sequence[Message], origin: Origin) -> Receipt:
    now = store.now()
    screened = [screen(message, stated=origin is Origin.STATED) for message in messages]
    with store.reading(scope) as view:
        ids = assign_ids(view, messages, [each.text for each in screened])
        drafts = [_Draft(*parts) for parts in zip(messages, ids, screened, strict=True)]
        for draft in drafts:
            draft.insisted = (
                origin is Origin.STATED and draft.message.role == "user" and not draft.message.id
            )
        _compare_with_stored(view, drafts)
        replacing = {draft.id for draft in drafts if draft.id in view.episode_keys}
    for draft in drafts:
        if draft.outcome is None:
            _admit(store, draft, origin, now)
            if not draft.episode and draft.id not in replacing:
                draft.outcome = Outcome.SKIPPED
    if all(draft.outcome for draft in drafts):
        return Receipt(decisions=tuple(draft.decision() for draft in drafts))

    episodes = [draft.episode for draft in drafts if draft.episode]
    analyses, plan = prepare(store, scope, episodes)
    with store.writing(scope) as transaction:
        _make_room(transaction, [draft for draft in drafts if not draft.outcome])
        _commit(store, transaction, [draft for draft in drafts if draft.episode], analyses, plan)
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
        passages=passage_spans(text),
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
            spans = draft.forgotten(view)
            draft.screened = withholding(draft.screened, spans, _FORGOTTEN)
            if known and not draft.message.at:
                # An edit stays where the message was in time.
                thread = draft.message.thread or known.thread
                draft.message = replace(draft.message, at=known.at, thread=thread)


def _is_same(view: View, known: StoredEpisode, draft: _Draft) -> bool:
    if known.text == draft.screened.text:
        return True
    return known.digest == digest(view.scope.secret, draft.message.text)


def _admit(store: Store, draft: _Draft, origin: Origin, now: datetime) -> None:
    """Gives the draft its episode, unless the application's policy leaves nothing of it."""
    draft.screened = without_forbidden_topics(store, draft.screened)
    if draft.screened.text:
        episode = new_episode(draft.message, draft.id, draft.screened.text, origin, now)
        if reason := veto(store.policy, episode):
            draft.screened = Screened("", (reason,))
        else:
            draft.episode = episode


def _make_room(transaction: Transaction, drafts: list[_Draft]) -> None:
    """Compares again, since another writer may have got in, and removes what is edited."""
    view = transaction.view
    for draft in drafts:
        known = view.episode(draft.id)
        if known and _is_same(view, known, draft):
            draft.outcome = Outcome.UNCHANGED
        elif draft.forgotten(view):
            draft.outcome, draft.screened = Outcome.SKIPPED, Screened("", (_FORGOTTEN,))
        elif known:
            transaction.remove_episodes([known.key])
            draft.outcome = Outcome.EDITED
        else:
            draft.outcome = Outcome.KEPT if draft.episode else Outcome.SKIPPED


def _commit(
    store: Store,
    transaction: Transaction,
    drafts: list[_Draft],
    analyses: list[Analysis],
    plan: Plan,
) -> None:
    view = transaction.view
    for size in {found.vectors.shape[1] for found in analyses if found.vectors is not None}:
        store.accept_vectors(transaction.connection, size)
    new = [
        (
            replace(draft.episode, digest=digest(view.scope.secret, draft.message.text)),
            found.vectors,
        )
        for draft, found in zip(drafts, analyses, strict=True)
        if draft.episode and draft.outcome in (Outcome.KEPT, Outcome.EDITED)
    ]
    added = {episode.id: episode for episode in transaction.add_episodes(new)}
    write_claims(transaction, plan, [added.get(draft.id) for draft in drafts])

    unfinished = []
    for draft, found in zip(drafts, analyses, strict=True):
        if episode := added.get(draft.id):
            draft.queued = store.refines or found.problem is not None
            count = len(found.proposals)
            draft.because(
                f"states {count} belief{'s' * (count > 1)}" if count else "states no belief"
            )
            if found.problem:
                draft.because(f"to be indexed later: {found.problem}")
                unfinished.append(episode.key)
    transaction.enqueue(ANALYSE, unfinished)
    transaction.enqueue(REFINE, [episode.key for episode in added.values() if store.refines])
