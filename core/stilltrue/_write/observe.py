"""Takes messages in: screens them, has them read, and stores and links them in one transaction."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial

from stilltrue._arguments import Scalar
from stilltrue._messages import Message
from stilltrue._storage.records import Origin, StoredEpisode
from stilltrue._storage.view import View
from stilltrue._text.forgotten import buried_spans, digest
from stilltrue._text.sentences import Span, passage_spans
from stilltrue._write.disavowing import honour, unread_spans
from stilltrue._write.editing import Replacement
from stilltrue._write.linking import record
from stilltrue._write.message_ids import assign_ids, recognise
from stilltrue._write.reading import Analysis, Interpreter
from stilltrue._write.screening import Admission, Screened, screen, withholding
from stilltrue._write.secrets import REDACTED, redact
from stilltrue._write.transaction import ANALYSE, REFINE, Transaction, Transactions
from stilltrue.records import Decision, Outcome, Receipt

FORGOTTEN = "forgotten on request"
_LONGEST_STEP = timedelta(days=7)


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
    searched: frozenset[bytes] = frozenset()

    def decision(self) -> Decision:
        outcome = self.outcome or Outcome.KEPT
        reasons = ["already stored"] if outcome is Outcome.UNCHANGED else self.screened.reasons
        reason = "; ".join(reasons)
        return Decision(id=self.id, outcome=outcome, reason=reason, queued=self.queued)

    def forgotten(self, view: View) -> list[Span]:
        """The words to withhold. There is no second search for the same tombstones."""
        if self.insisted or view.buried == self.searched:
            return []
        self.searched, known = view.buried, view.episode(self.id)
        text, stored = self.screened.text, known.text if known else ""
        return buried_spans(
            self.id, text, view.scope.secret, view.buried, stored, self.message.name
        )

    def because(self, reason: str) -> None:
        self.screened = replace(self.screened, reasons=(*self.screened.reasons, reason))


@dataclass
class Writer:
    """With `has_llm`, each message is also queued for the LLM to read."""

    transactions: Transactions
    admission: Admission
    interpreter: Interpreter
    has_llm: bool = False

    def write(self, scope: str, messages: Sequence[Message], origin: Origin) -> Receipt:
        drafts = self._screen(scope, messages, origin)
        if all(draft.outcome for draft in drafts):
            return Receipt(decisions=tuple(draft.decision() for draft in drafts))
        episodes = [draft.episode for draft in drafts if draft.episode]
        analysis = self.interpreter.analyse(episodes, partial(self.transactions.reading, scope))
        with self.transactions.writing(scope) as transaction:
            self._store(transaction, drafts, analysis)
            changes = transaction.listed()
        decisions = tuple(draft.decision() for draft in drafts)
        return Receipt(decisions=decisions, changes=changes)

    def _screen(self, scope: str, messages: Sequence[Message], origin: Origin) -> list[_Draft]:
        is_stated = origin is Origin.STATED
        screened = [screen(message, stated=is_stated) for message in messages]
        with self.transactions.reading(scope) as view:
            now = steady(self.transactions.now(), view)
            texts = [each.text for each in screened]
            resend = recognise(view, messages, texts)
            ids = assign_ids(messages, texts, resend)
            drafts = [_Draft(*parts) for parts in zip(messages, ids, screened, strict=True)]
            for position in resend.forgotten:
                drafts[position].screened = Screened("", (FORGOTTEN,))
            for position, at in resend.times.items():
                message = messages[position]
                drafts[position].message = replace(message, at=message.at or at)
            for draft in drafts:
                draft.insisted = is_stated and draft.message.role == "user" and not draft.message.id
            _compare_with_stored(view, drafts)
            replacing = {draft.id for draft in drafts if draft.id in view.episode_keys}
        for draft in (each for each in drafts if each.outcome is None):
            draft.screened = self.admission.without_forbidden_topics(draft.screened)
            if draft.screened.text:
                draft.episode = new_episode(
                    draft.message, draft.id, draft.screened.text, origin, now
                )
                if reason := self.admission.veto(draft.episode):
                    draft.screened, draft.episode = Screened("", (reason,)), None
                else:
                    draft.episode = replace(draft.episode, rejected=unread_spans(draft.episode))
            if not draft.episode and draft.id not in replacing:
                draft.outcome = Outcome.SKIPPED
        return drafts

    def _store(self, transaction: Transaction, drafts: list[_Draft], analysis: Analysis) -> None:
        view, found = transaction.view, analysis.understanding
        replacement = Replacement(transaction, _decide_outcomes(view, drafts))
        admitted = [(draft, draft.episode) for draft in drafts if draft.episode]
        new = [
            (
                replace(
                    episode,
                    digest=digest(view.scope.secret, draft.message.text),
                    reader=found.reader if found else None,
                ),
                vectors,
            )
            for (draft, episode), vectors in zip(admitted, analysis.vectors, strict=True)
            if draft.outcome in (Outcome.KEPT, Outcome.EDITED)
        ]
        added = {episode.id: episode for episode in transaction.add_episodes(new)}
        replacement.put_back(added)
        unread = record(transaction, found, list(added.values()), replacement.ids) if found else []
        transaction.update_episodes(replace(each, reader=None) for each in unread)
        unfinished = {each.key for each in (added.values() if analysis.problem else unread)}
        for draft, _ in admitted:
            if episode := added.get(draft.id):
                draft.queued = self.has_llm or episode.key in unfinished
                count = len(view.claims_of.get(episode.key, ()))
                draft.because(
                    f"states {count} belief{'s' * (count > 1)}" if count else "states no belief"
                )
                for outcome in honour(transaction, episode):
                    draft.because(outcome)
                if analysis.problem:
                    draft.because(f"to be indexed later: {analysis.problem}")
        transaction.enqueue(ANALYSE, sorted(unfinished))
        unlinked = [view.episodes[key] for key in sorted(replacement.relink(added))]
        transaction.update_episodes(replace(each, llm_reader=None) for each in unlinked)
        if self.has_llm:
            transaction.enqueue(REFINE, [each.key for each in (*added.values(), *unlinked)])


def steady(now: datetime, view: View) -> datetime:
    """A clock that steps back doesn't reorder messages. One that was far ahead was just wrong."""
    last = view.learnt_at
    return last.astimezone(now.tzinfo) if last and now < last <= now + _LONGEST_STEP else now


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
        metadata={key: _redacted(key, value) for key, value in message.metadata.items()},
        expires=message.expires,
    )


def _redacted(key: str, value: Scalar) -> Scalar:
    return (
        REDACTED if isinstance(value, str) and redact(said := f"{key}: {value}") != said else value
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
            draft.screened = withholding(draft.screened, spans, FORGOTTEN)
            if known and not draft.message.at:
                # An edit stays where the message was in time.
                thread = draft.message.thread or known.thread
                draft.message = replace(draft.message, at=known.at, thread=thread)
            if known:
                metadata, expires = draft.message.metadata, draft.message.expires
                draft.message = replace(
                    draft.message,
                    metadata=metadata or known.metadata,
                    expires=expires or known.expires,
                )


def _is_same(view: View, known: StoredEpisode, draft: _Draft) -> bool:
    message = draft.message
    # Sent again without them, it keeps those that it has.
    given = new_episode(message, "", "", known.origin, known.at) if message.metadata else known
    if given.metadata != known.metadata or message.expires not in (None, known.expires):
        return False
    if known.text == draft.screened.text:
        return True
    return known.digest == digest(view.scope.secret, draft.message.text)


def _decide_outcomes(view: View, drafts: list[_Draft]) -> list[tuple[StoredEpisode, str]]:
    """Compares again, since another writer may have got in. Returns the edits, with their text."""
    edits = []
    for draft in (each for each in drafts if not each.outcome):
        known = view.episode(draft.id)
        if known and _is_same(view, known, draft):
            draft.outcome = Outcome.UNCHANGED
        elif draft.forgotten(view):
            draft.outcome, draft.screened = Outcome.SKIPPED, Screened("", (FORGOTTEN,))
        elif known:
            edits.append((known, draft.screened.text))
            draft.outcome = Outcome.EDITED
        else:
            draft.outcome = Outcome.KEPT if draft.episode else Outcome.SKIPPED
    return edits
