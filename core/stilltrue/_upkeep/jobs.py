"""What the worker's jobs do. Each raises if any part failed, and is safe to run twice."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from stilltrue._models.embedder import CheckedEmbedder
from stilltrue._reader.llm.errors import LLMError, UnavailableError
from stilltrue._reader.llm.request import batches
from stilltrue._storage.ledger import jobs
from stilltrue._storage.ledger.database import Ledger
from stilltrue._storage.records import StoredEpisode
from stilltrue._write.embedding import embed_again
from stilltrue._write.linking import record
from stilltrue._write.reading import Interpreter
from stilltrue._write.transaction import ANALYSE, REFINE, Transactions
from stilltrue.errors import ModelError, NotFoundError, StoreError

# After this many failures together, messages go one by one, so a bad one holds up only itself.
_ALONE_AFTER = 2


def complete(
    transactions: Transactions,
    interpreter: Interpreter,
    embedder: CheckedEmbedder,
    scope: str,
    keys: list[int],
) -> None:
    """Does what a write had to queue because a model was down."""
    with transactions.reading(scope) as view:
        unread = [each for each in map(view.episodes.get, keys) if each and not each.reader]
    try:
        # Without vectors, so that it is read even while the store's own embedder is down.
        _read(transactions, interpreter, scope, unread, embed=False)
    finally:
        embed_again(transactions, embedder, scope, keys)


def refine(
    transactions: Transactions,
    ledger: Ledger,
    interpreter: Interpreter,
    scope: str,
    keys: list[int],
) -> None:
    """Has the LLM read stored messages, after the first reader."""
    with ledger.read() as connection:
        queue = [job for job in jobs.queued(connection) if job.episode_key in keys]
    held = {job.episode_key: job for job in queue if job.kind == REFINE}
    early = {job.episode_key for job in queue if job.kind == ANALYSE}
    ready = [key for key in keys if key not in early]
    alone = [key for key in ready if key in held and held[key].attempts >= _ALONE_AFTER]

    done: list[int] = []
    failure: Exception | None = None
    if early:
        failure = LLMError("Some messages have yet to be indexed. The LLM reads them after.")
    for group in (*([key] for key in alone), [key for key in ready if key not in alone]):
        try:
            _refine(transactions, interpreter, scope, group)
            done += group
        except Exception as error:  # raised below, once the others have had their turn
            failure = error
            if isinstance(error, UnavailableError | StoreError):
                break
    if failure:
        # The worker fails a batch as a whole, so the part that succeeded is taken out first.
        with ledger.write() as connection:
            for job in filter(None, map(held.get, done)):
                jobs.finish(connection, [job], job.worker or "")
        raise failure


def _refine(
    transactions: Transactions, interpreter: Interpreter, scope: str, keys: list[int]
) -> None:
    """A call's worth at a time, so that each is shown what the ones before it established."""
    with transactions.reading(scope) as view:
        found = filter(None, map(view.episodes.get, keys))
        unread = {each.key: each for each in found if each.llm_reader != interpreter.signature}
    for turns in list(batches(unread.values())):
        step = [unread.pop(turn.episode.key) for turn in turns if turn.episode.key in unread]
        _read(transactions, interpreter, scope, step)


def _read(
    transactions: Transactions,
    interpreter: Interpreter,
    scope: str,
    episodes: Sequence[StoredEpisode],
    *,
    embed: bool = True,
) -> None:
    if not episodes:
        return
    found = interpreter.read(episodes, partial(transactions.reading, scope), embed=embed)
    changed = []
    # The scope may have been erased meanwhile, and then there is nothing left to do.
    with suppress(NotFoundError), transactions.writing(scope, create=False) as transaction:
        changed = record(transaction, found, episodes)
    if changed:
        raise ModelError("A message changed while it was being read. It is retried.")
