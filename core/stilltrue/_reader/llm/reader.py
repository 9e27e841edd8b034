"""The job that has an LLM read stored messages, and refines the beliefs with what it finds."""

import logging
from collections.abc import Collection, Sequence
from contextlib import suppress

from stilltrue._models.heads import shipped_heads
from stilltrue._parts import Store
from stilltrue._reader.llm.applying import Tally, apply, is_unchanged
from stilltrue._reader.llm.errors import LLM, LLMError, UnavailableError
from stilltrue._reader.llm.findings import verified
from stilltrue._reader.llm.planning import plan
from stilltrue._reader.llm.prompt import prompt, schema
from stilltrue._reader.llm.reply import read_reply
from stilltrue._reader.llm.request import Briefing, Turn, batches, brief
from stilltrue._storage.ledger import jobs, settings
from stilltrue._text.statements import statement_spans
from stilltrue._write.observe import ANALYSE, REFINE
from stilltrue.errors import NotFoundError, StoreError

# After this many failures together, messages go one by one, so a bad one holds up only itself.
_ALONE_AFTER = 2
logger = logging.getLogger(__name__)


class Refiner:
    """Handles `REFINE` jobs. It raises when any failed, and is safe to run twice."""

    def __init__(self, store: Store, llm: LLM) -> None:
        self._store = store
        self._llm = llm

    def __call__(self, scope: str, episode_keys: list[int]) -> None:
        with self._store.ledger.read() as connection:
            queue = [job for job in jobs.queued(connection) if job.episode_key in episode_keys]
        held = {job.episode_key: job for job in queue if job.kind == REFINE}
        # Claims written now would make the local extractor think that it had read the message.
        early = {job.episode_key for job in queue if job.kind == ANALYSE}
        ready = [key for key in episode_keys if key not in early]
        alone = [key for key in ready if key in held and held[key].attempts >= _ALONE_AFTER]
        groups = [*([key] for key in alone), [key for key in ready if key not in alone]]

        done: list[int] = []
        failure: Exception | None = None
        if early:
            failure = LLMError("Some messages have yet to be indexed. The LLM reads them after.")
        for group in groups:
            try:
                self._read(scope, group)
                done += group
            except Exception as error:  # raised below, once the others have had their turn
                failure = error
                if isinstance(error, UnavailableError | StoreError):
                    break
        if failure:
            self._finish([held[key] for key in done if key in held])
            raise failure

    def _finish(self, done: Sequence[jobs.Job]) -> None:
        """The worker fails a batch as a whole, so the part that succeeded is taken out first."""
        with self._store.ledger.write() as connection:
            for job in done:
                if job.worker is not None:
                    jobs.finish(connection, [job], job.worker)

    def _read(self, scope: str, keys: Collection[int]) -> None:
        with self._store.reading(scope) as view:
            episodes = [view.episodes[key] for key in keys if key in view.episodes]
        for turns in batches(episodes):
            if briefing := self._brief(scope, turns):
                self._refine(scope, briefing)
        with self._store.reading(scope) as view:
            cut = any(
                each.key in view.episodes and not is_unchanged(view, each) for each in episodes
            )
        if cut:
            raise LLMError("Part of a message was forgotten while the LLM read it. It is retried.")

    def _brief(self, scope: str, turns: Sequence[Turn]) -> Briefing | None:
        statements = [
            turn.episode.text[start:end]
            for turn in turns
            for start, end in statement_spans(turn.episode.text, turn.passages)
        ]
        encodings = self._store.encoder.embed(statements)
        with self._store.reading(scope) as view:
            # What was forgotten during an earlier call must not be sent out in this one.
            left = [turn for turn in turns if is_unchanged(view, turn.episode)]
            return brief(view, left, encodings) if left else None

    def _refine(self, scope: str, briefing: Briefing) -> None:
        proposals = read_reply(self._ask(briefing), briefing.turns, briefing.beliefs)
        tally = Tally()
        if findings := verified(briefing, proposals, tally.rejected):
            refinement, heads = plan(self._store, scope, briefing, findings), shipped_heads()
            # The scope may have been erased meanwhile, and then there is nothing left to do.
            with suppress(NotFoundError), self._store.writing(scope, create=False) as transaction:
                vector = refinement.drafts[0].vector
                self._store.accept_vectors(transaction.connection, len(vector))
                apply(transaction, refinement, heads, tally)
        self._count(
            claims_refined=tally.refined,
            claims_added=tally.added,
            claims_rejected=tally.rejected.total(),
            relations_accepted=tally.linked,
            relations_refused=tally.refused,
        )
        if tally.rejected:
            reasons = ", ".join(f"{reason}: {count}" for reason, count in tally.rejected.items())
            logger.warning(
                "%d of the LLM's claims were rejected (%s).", tally.rejected.total(), reasons
            )

    def _ask(self, briefing: Briefing) -> str:
        asked, count_tokens = prompt(briefing), self._store.count_tokens
        self._count(calls=1, input_tokens=count_tokens(asked))
        try:
            reply: object = self._llm(asked, schema(briefing))
        except LLMError:
            raise
        except Exception as error:
            # Its message might quote the prompt or a key.
            is_limited = getattr(error, "status_code", None) == 429
            raise (UnavailableError if is_limited else LLMError)(
                f"The LLM failed ({type(error).__name__}). Check its server, key and rate limit."
            ) from error
        if not isinstance(reply, str):
            raise LLMError(f"`llm` must return a string, not {type(reply).__name__}.")
        self._count(output_tokens=count_tokens(reply))
        return reply

    def _count(self, **amounts: int) -> None:
        if any(amounts.values()):
            with self._store.ledger.write() as connection:
                for name, amount in amounts.items():
                    settings.count(connection, f"llm_{name}", amount)
