"""LangChain's models, for `Memory(embedder=...)` and `Memory(llm=...)`."""

import contextvars
import json
from typing import Any

from langchain_core.embeddings import Embeddings
from langchain_core.language_models import BaseLanguageModel
from langchain_core.messages import BaseMessage
from langchain_core.runnables import Runnable, RunnableConfig
from langgraph.constants import TAG_NOSTREAM

from stilltrue import InputError, Memory
from stilltrue._adapters.models import embedder_name, explaining_refusals
from stilltrue._adapters.scopes import use_llm
from stilltrue.llm.endpoint import with_schema
from stilltrue.llm.refusals import NOT_UNDERSTOOD, status_of, unbounded

_QUIET: RunnableConfig = {"tags": [TAG_NOSTREAM], "run_name": "stilltrue"}


class LangChainEmbedder:
    """The store records `name`, by default the class, model and size, to notice a change."""

    def __init__(self, embeddings: Embeddings, *, name: str | None = None) -> None:
        self.name = name or embedder_name(embeddings)
        self._embeddings = embeddings

    def embed(self, texts: list[str]) -> list[list[float]]:
        return self._embeddings.embed_documents(texts)

    def embed_query(self, text: str) -> list[float]:
        return self._embeddings.embed_query(text)


class LangChainLLM:
    """Uses the model's structured output unless it has none, refuses it, or `structured` is off."""

    def __init__(self, model: Runnable[Any, Any], *, structured: bool = True) -> None:
        self._model = model
        self._structured = structured

    def __call__(self, prompt: str, schema: dict[str, Any]) -> str:
        # In an empty context, the call inherits no callbacks from an agent that is streaming.
        with explaining_refusals(prompt):
            return contextvars.Context().run(self._ask, prompt, schema)

    def _ask(self, prompt: str, schema: dict[str, Any]) -> str:
        if constrained := self._constrained(unbounded(schema)):
            try:
                reply = constrained.invoke(prompt, _QUIET)
            except Exception as error:
                if status_of(error) not in NOT_UNDERSTOOD:
                    raise
            else:
                # An unparsed reply goes back as it came, for the caller to repair or report.
                parsed = reply["parsed"]
                return _text(reply["raw"]) if parsed is None else json.dumps(parsed)
        text = _text(self._model.invoke(with_schema(prompt, schema), _QUIET))
        self._structured = False  # only a success shows that the prompt was not at fault
        return text

    def _constrained(self, schema: dict[str, Any]) -> Runnable[Any, Any] | None:
        if not (self._structured and isinstance(self._model, BaseLanguageModel)):
            return None
        titled = {"title": "reply", "description": "The reply.", **schema}
        try:
            return self._model.with_structured_output(titled, include_raw=True)
        except NotImplementedError:  # how a model says that it has none
            return None


def read_with(memory: Memory, model: Runnable[Any, Any] | None) -> None:
    """What an adapter does with its `llm` argument."""
    if model is not None:
        if not isinstance(model, Runnable):
            raise InputError(f"`llm` must be a chat model, not {type(model).__name__}.")
        use_llm(memory, LangChainLLM(model))


def _text(reply: object) -> str:
    return str(reply.text if isinstance(reply, BaseMessage) else reply)
