"""Memory as a LangChain retriever."""

import asyncio
from typing import Any, Self

from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import RunnableConfig, ensure_config
from pydantic import Field, model_validator

from langchain_memory.scoping import Scoping, required_source
from stilltrue import Memory, Scope
from stilltrue._adapters.recall import top_hits


class MemoryRetriever(BaseRetriever):
    """The `k` best memories of `scope`, or with `memory`, of each call's `user_id`.

    A call may pass `k=` and `scope=`. `budget` caps the tokens that they are chosen from.
    """

    scope: Scope | str | None = Field(default=None, exclude=True)
    memory: Memory | None = Field(default=None, exclude=True)
    shared: tuple[str, ...] = ()
    k: int = Field(default=5, ge=0)
    budget: int | None = Field(default=None, ge=0)

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        self._scoping(self.scope)
        return self

    # The hooks below never see the call's config, so the scope is found here.
    def invoke(
        self, input: str, config: RunnableConfig | None = None, **kwargs: Any
    ) -> list[Document]:
        return super().invoke(input, config, **self._with_scope(config, kwargs))

    async def ainvoke(
        self, input: str, config: RunnableConfig | None = None, **kwargs: Any
    ) -> list[Document]:
        return await super().ainvoke(input, config, **self._with_scope(config, kwargs))

    def _get_relevant_documents(
        self, query: str, *, run_manager: object = None, **kwargs: Any
    ) -> list[Document]:
        scope = self._with_scope(None, kwargs)["scope"]
        hits = top_hits(scope, query, k=kwargs.get("k", self.k), budget=self.budget)
        return [
            Document(hit.text, id=hit.id, metadata={**hit.metadata, "score": hit.score})
            for hit in hits
        ]

    async def _aget_relevant_documents(
        self, query: str, *, run_manager: object = None, **kwargs: Any
    ) -> list[Document]:
        return await asyncio.to_thread(self._get_relevant_documents, query, **kwargs)

    def _with_scope(self, config: RunnableConfig | None, kwargs: dict[str, Any]) -> dict[str, Any]:
        scoping = self._scoping(kwargs.get("scope", self.scope))
        return {**kwargs, "scope": scoping.require(ensure_config(config))}

    def _scoping(self, scope: Scope | str | None) -> Scoping:
        return Scoping(required_source(self.memory, self.scope), scope, self.shared)
