"""LlamaIndex's models, for `Memory(embedder=...)` and `Memory(llm=...)`."""

import contextvars
from typing import Any

from llama_index.core.base.embeddings.base import BaseEmbedding
from llama_index.core.llms import LLM, ChatMessage

from stilltrue import InputError, Memory
from stilltrue._adapters.models import embedder_name, explaining_refusals
from stilltrue._adapters.scopes import use_llm
from stilltrue.llm.endpoint import with_schema


class LlamaIndexEmbedder:
    """The store records `name`, by default the class, model and size, to notice a change."""

    def __init__(self, embed_model: BaseEmbedding, *, name: str | None = None) -> None:
        self.name = name or embedder_name(embed_model)
        self._model = embed_model

    def embed(self, texts: list[str]) -> list[list[float]]:
        return self._model.get_text_embedding_batch(texts)

    def embed_query(self, text: str) -> list[float]:
        return self._model.get_query_embedding(text)


class LlamaIndexLLM:
    """Asks for the schema in the prompt, which every LlamaIndex LLM can take."""

    def __init__(self, llm: LLM) -> None:
        self._llm = llm

    def __call__(self, prompt: str, schema: dict[str, Any]) -> str:
        message = ChatMessage(role="user", content=with_schema(prompt, schema))
        # In an empty context, the call is no part of a running agent's trace.
        with explaining_refusals(prompt):
            return contextvars.Context().run(self._llm.chat, [message]).message.content or ""


def read_with(memory: Memory, llm: LLM | None) -> None:
    """What an adapter does with its `llm` argument."""
    if llm is not None:
        if not isinstance(llm, LLM):
            raise InputError(f"`llm` must be a LlamaIndex LLM, not {type(llm).__name__}.")
        use_llm(memory, LlamaIndexLLM(llm))
