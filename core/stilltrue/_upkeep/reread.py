"""Makes again what a store derived from its messages: claims and links, or vectors."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, replace
from itertools import accumulate, groupby

from stilltrue._beliefs.changes import regrouped
from stilltrue._beliefs.edits import Edits
from stilltrue._beliefs.reconciler import reconcile
from stilltrue._beliefs.rivalry import displacing, disputing
from stilltrue._beliefs.status import leading
from stilltrue._beliefs.strikes import struck_spans, with_strikes
from stilltrue._models.embedder import CheckedEmbedder
from stilltrue._storage.ledger import episodes, scopes, settings
from stilltrue._storage.ledger.database import Ledger
from stilltrue._storage.ledger.statements import in_chunks
from stilltrue._storage.records import StoredClaim
from stilltrue._storage.view import View
from stilltrue._storage.views import Views
from stilltrue._write.embedding import embed_again
from stilltrue._write.linking import record
from stilltrue._write.reading import Interpreter
from stilltrue._write.transaction import REFINE, Transactions
from stilltrue.errors import NotFoundError, StoreError
from stilltrue.records import Change, Rereading, Status

Progress = Callable[[str, int, int], None]
Former = dict[int, StoredClaim | None]

_MESSAGES_PER_STEP = 256
_TRIES = 5


@dataclass
class Rereader:
    """Each step is one transaction that marks its messages as read, so a killed run resumes.

    The reader gets them as they arrived, a call at a time, and is shown only what it has read
    itself. So it finds what it would have found had it been there from the start.
    """

    ledger: Ledger
    views: Views
    transactions: Transactions
    interpreter: Interpreter
    llm: Interpreter | None = None

    def run(self, names: Sequence[str], report: Progress | None, *, dry_run: bool) -> Rereading:
        self.interpreter.prepare()
        changes: dict[str, tuple[Change, ...]] = {}
        messages = queued = 0
        for name in names:
            with suppress(NotFoundError):  # erased meanwhile
                copy = self.views.copy(name) if dry_run else None
                count, found = self._one_scope(name, copy, report)
                changes |= {name: found} if found else {}
                messages += count
                queued += self._queue_for_llm(name, dry_run=dry_run)
        return Rereading(
            dry_run=dry_run, scopes=len(names), messages=messages, queued=queued, changes=changes
        )

    def _one_scope(
        self, name: str, copy: View | None, report: Progress | None
    ) -> tuple[int, tuple[Change, ...]]:
        """A dry run makes its changes to `copy`."""

        def stored() -> AbstractContextManager[View]:
            return nullcontext(copy) if copy else self.views.reading(name)

        def editing() -> AbstractContextManager[Edits]:
            now = self.transactions.now()
            return (
                nullcontext(Edits(copy, now))
                if copy
                else self.transactions.writing(name, create=False)
            )

        with stored() as view:
            keys = [key for key in sorted(view.episodes) if self._is_behind(view, key)]
            if not keys:
                return 0, ()
            shown, changed = View(view.scope), set(view.episodes)
            struck = _struck(view)
            calls = groupby(keys, lambda key: view.episodes[key].learnt_at)
            steps = [step for _, call in calls for step in in_chunks(call, _MESSAGES_PER_STEP)]
        former: Former = {}
        for step, done in zip(steps, accumulate(map(len, steps)), strict=True):
            for _ in range(_TRIES):
                with stored() as view:
                    self._catch_up(shown, view, changed)
                    waiting = [view.episodes[key] for key in step if self._is_behind(view, key)]
                if not waiting:
                    break
                found = self.interpreter.read(
                    waiting, lambda: nullcontext(shown), stored=stored, embed=not copy
                )
                with editing() as edits:
                    record(edits, found, waiting)
                    edits.settle()
                changed |= edits.touched
                for key, claim in edits.former.items():
                    former.setdefault(key, claim)
            else:
                raise StoreError(f"Messages of {name!r} keep changing as they are read. Try again.")
            if report:
                report(name, done, len(keys))
        with stored() as view:
            return len(keys), _changes(view, former, struck)

    def _is_behind(self, view: View, key: int) -> bool:
        episode = view.episodes.get(key)
        return bool(episode and episode.is_message and not self.interpreter.has_read(episode))

    def _catch_up(self, shown: View, view: View, changed: set[int]) -> None:
        """Copies the `changed` episodes, and other writers', less the claims still to be read."""
        if shown.scope.secret != view.scope.secret:
            raise NotFoundError("The scope was erased.")
        if shown.scope.version < view.scope.version:
            with self.ledger.read() as connection:
                changed.update(scopes.changed_since(connection, view.scope, shown.scope.version))
        shown.scope, shown.buried = view.scope, view.buried
        copied = []
        for key in sorted(changed):
            shown.remove_episode(key)
            if key in view.episodes:
                shown.put_episode(view.episodes[key])
                copied += [] if self._is_behind(view, key) else view.claims_in(key)
        for claim in copied:
            shown.put_claim(claim, view.encodings.get(claim.key))
        for link in (link for claim in copied for link in view.links_of(claim.key)):
            if link.earlier in shown.claims and link.later in shown.claims:
                shown.put_link(link)
        for claim in reconcile(shown, (each.key for each in copied)):
            shown.put_claim(claim)
        changed.clear()

    def _queue_for_llm(self, name: str, *, dry_run: bool) -> int:
        if self.llm is None:
            return 0
        with self.views.reading(name) as view:
            keys = [
                key
                for key, each in view.episodes.items()
                if each.is_message and each.llm_reader != self.llm.signature
            ]
        if keys and not dry_run:
            with self.transactions.writing(name, create=False) as transaction:
                transaction.enqueue(
                    REFINE, [key for key in keys if key in transaction.view.episodes]
                )
        return len(keys)


def _struck(view: View) -> dict[str, str]:
    """The text of each belief that has struck words."""
    leads = (leading(view.evidence(id)) for id in (view.beliefs if view.may_have_strikes else ()))
    found = ((stored, struck_spans(view, stored)) for stored in leads)
    return {s.belief_id: with_strikes(s.claim.text, spans) for s, spans in found if spans}


def _changes(view: View, former: Former, struck: dict[str, str]) -> tuple[Change, ...]:
    found = [_change(view, old, view.claims.get(key)) for key, old in sorted(former.items())]
    now = _struck(view)
    for id in sorted((struck.keys() | now.keys()) & view.beliefs.keys()):
        if struck.get(id) != now.get(id):
            whole = leading(view.evidence(id)).claim.text
            action, was = "struck" if id in now else "restored", struck.get(id, whole)
            found.append(
                Change(id=id, action=action, text=now.get(id, whole), reason=f"was: {was}")
            )
    listed = {each.id for each in found if each}
    found += [
        replace(each, reason="no longer read as a belief") if each.action == "removed" else each
        for each in regrouped(view, former)
        if each.id not in listed
    ]
    return tuple({(each.id, each.action): each for each in found if each}.values())


def _change(view: View, old: StoredClaim | None, new: StoredClaim | None) -> Change | None:
    if new is None:
        return None
    if old is None:
        action, reason = (
            "added" if new.id == new.belief_id else "reinforced",
            f"newly read, and {new.status}",
        )
    elif new.status is not old.status:
        action = "restored" if new.status is Status.CURRENT else new.status.value
        evidence = view.evidence(new.belief_id)
        rivals = displacing(view, evidence) if new.valid_to else disputing(view, evidence)
        by = "".join(f"; by: {view.evidence(id)[-1].claim.text}" for id in rivals[:1])
        reason = f"was {old.status}{by}"
    elif new.belief_id != old.belief_id:
        action, reason = "added" if new.id == new.belief_id else "merged", f"was of {old.belief_id}"
    elif new.claim.text != old.claim.text:
        action, reason = "reworded", f"was: {old.claim.text}"
    elif new.claim.subject != old.claim.subject:
        action, reason = "reworded", f"was about {old.claim.subject}"
    elif new.faded != old.faded:
        action, reason = "reworded", "had faded" if old.faded else "has faded"
    else:
        return None
    return Change(id=new.belief_id, action=action, text=new.claim.text, reason=reason)


def reindex(ledger: Ledger, transactions: Transactions, embedder: CheckedEmbedder) -> int:
    """Embeds everything again with this embedder, and returns how many messages.

    The old vectors are dropped first, in one transaction, so two embedders' never mix. If it is
    cut short, keyword search still works, and calling it again finishes the job.
    """
    size = len(embedder.embed_query("Is the embedder up?"))
    with ledger.exclusive() as connection:
        settings.record_embedder(connection, embedder.name, size, anew=True)
        names = [scope.name for scope in scopes.every(connection)]
        for name in names:
            if scope := scopes.lock(connection, name, create=False):
                scopes.log_changes(connection, scope, episodes.drop_vectors(connection, scope))
    total = 0
    for name in names:
        with transactions.reading(name) as view:
            keys = [key for key, each in view.episodes.items() if each.is_message]
        for step in in_chunks(keys, _MESSAGES_PER_STEP):
            total += embed_again(transactions, embedder, name, step)
    return total
