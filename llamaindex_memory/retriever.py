"""Memory as a LlamaIndex retriever."""

import asyncio
from collections.abc import Callable
from uuid import NAMESPACE_OID, uuid5

from llama_index.core.callbacks import CallbackManager
from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import NodeWithScore, QueryBundle, TextNode

from stilltrue import ContextStatus, Scope
from stilltrue._adapters.recall import NOTHING, Hit, notice, top_hits
from stilltrue._adapters.scopes import required_scope
from stilltrue._arguments import checked_count


class MemoryRetriever(BaseRetriever):
    """The `k` best memories of `scope`, which may be a function that gives each call's.

    budget: caps the tokens that they are chosen from.
    placeholder: with no hits, gives one node that says so. Without it, a query engine answers
        "Empty Response" and never asks the model.
    """

    def __init__(
        self,
        scope: Scope | Callable[[], Scope],
        *,
        k: int = 5,
        budget: int | None = None,
        placeholder: bool = True,
        callback_manager: CallbackManager | None = None,
    ) -> None:
        super().__init__(callback_manager=callback_manager)
        self.scope = scope if callable(scope) else required_scope(scope)
        self.k = checked_count(k, "`k`")
        self.budget = None if budget is None else checked_count(budget, "`budget`")
        self.placeholder = placeholder

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        scope = required_scope(self.scope() if callable(self.scope) else self.scope)
        hits = top_hits(scope, query_bundle.query_str, k=self.k, budget=self.budget)
        if self.placeholder and not hits:
            hits = [notice(NOTHING, ContextStatus.EMPTY)]
        return [_node(hit) for hit in hits]

    async def _aretrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return await asyncio.to_thread(self._retrieve, query_bundle)


def _node(hit: Hit) -> NodeWithScore:
    node = TextNode(
        # Retrievers drop a repeated id, and a long message's passages share theirs.
        id_=uuid5(NAMESPACE_OID, repr((hit.metadata.get("scope"), hit.id, hit.text))).hex,
        text=hit.text,
        metadata=hit.metadata,
        # The text already has the date, speaker and status.
        excluded_llm_metadata_keys=list(hit.metadata),
        excluded_embed_metadata_keys=list(hit.metadata),
    )
    return NodeWithScore(node=node, score=hit.score)
