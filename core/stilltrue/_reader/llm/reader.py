"""The reader that asks an LLM, a batch of messages at a time."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from stilltrue._models.local import LocalModels
from stilltrue._models.tokenizer import CountTokens
from stilltrue._reader.interface import Known
from stilltrue._reader.llm.errors import LLM, LLMError, UnavailableError
from stilltrue._reader.llm.prompt import prompt, schema
from stilltrue._reader.llm.reply import read_reply
from stilltrue._reader.llm.request import Request, batches, request_for
from stilltrue._reader.llm.review import Reviewer
from stilltrue._text.statements import statement_spans
from stilltrue.records import Episode, Reading

logger = logging.getLogger("stilltrue.llm.refiner")  # the documented name


@dataclass(frozen=True)
class LLMReader:
    """It reads messages that are stored already. `count` adds to the store's counters."""

    name = "llm"
    version = "1"  # raise it with any change to the prompt or the checks that changes a result

    llm: LLM
    models: LocalModels
    count_tokens: CountTokens
    count: Callable[[Mapping[str, int]], None]

    def read(self, messages: Sequence[Episode], known: Known) -> Reading:
        reviewer = Reviewer(known, self.models.heads)
        for turns in batches(known.episodes[message.id] for message in messages):
            encodings = known.encoder.embed(
                [
                    turn.episode.text[start:end]
                    for turn in turns
                    for start, end in statement_spans(turn.episode.text, turn.passages)
                ]
            )
            with known.view() as view:
                # What was forgotten during an earlier call must not be sent out in this one.
                if not (left := [turn for turn in turns if view.is_unchanged(turn.episode)]):
                    continue
                request = request_for(view, left, encodings)
            reviewer.add(request, read_reply(self._ask(request), request))
        rejected = reviewer.rejected
        self.count({**reviewer.counts, "claims_rejected": rejected.total()})
        if rejected:
            reasons = ", ".join(f"{reason}: {count}" for reason, count in rejected.items())
            logger.warning("%d of the LLM's claims were rejected (%s).", rejected.total(), reasons)
        return reviewer.review()

    def _ask(self, request: Request) -> str:
        attributes = self.models.heads.attributes  # so that both readers' claims can be compared
        asked = prompt(request, attributes)
        self.count({"calls": 1, "input_tokens": self.count_tokens(asked)})
        try:
            reply: object = self.llm(asked, schema(request, attributes))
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
        self.count({"output_tokens": self.count_tokens(reply)})
        return reply
