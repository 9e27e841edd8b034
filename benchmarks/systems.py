"""The systems under test, behind one interface: `load` messages, then `recall`."""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import cache
from types import SimpleNamespace

import numpy as np
import qdrant_edge as edge

from benchmarks.datasets import START
from stilltrue import Belief, Context, ContextStatus, Item, Kind, Memory
from stilltrue._models.minilm import DIMENSIONS, MiniLM
from stilltrue._models.tokenizer import token_counter

count_tokens = token_counter(None)
_PEER_HITS = 100
_PEER_PREAMBLE_TOKENS = 40
_PEER_DATE_TOKENS = 9


class StillTrue:
    """Default settings, with the clock an hour after the last message."""

    name = "stilltrue"

    def __init__(self, folder: str) -> None:
        self.now = START
        self.memory = Memory(folder, clock=lambda: self.now)

    def load(self, scope: str, messages: list[dict]) -> None:
        self.now = max(message["at"] for message in messages) + timedelta(hours=1)
        self.memory.scope(scope).observe(messages)

    def load_in_turn(self, scope: str, batches: list[list[dict]]) -> None:
        for batch in batches:
            self.load(scope, batch)

    def beliefs(self, scope: str) -> list[Belief]:
        return list(self.memory.scope(scope).beliefs())

    def stored_text(self, scope: str) -> str:
        return json.dumps(self.memory.scope(scope).export(), ensure_ascii=False)

    def recall(self, scope: str, query: str, budget: int) -> Context:
        context = self.memory.scope(scope).recall(query, budget=budget)
        assert count_tokens(context.text) <= budget and not context.problems
        return context

    def close(self) -> None:
        self.memory.close()


class Peer:
    """Packs a ranked list of whole messages. Every item counts as current.

    A peer has no beliefs, and takes no notice of the clock, `now`.
    """

    now = START

    def load(self, scope: str, messages: list[dict]) -> None:
        raise NotImplementedError

    def load_in_turn(self, scope: str, batches: list[list[dict]]) -> None:
        self.load(scope, [message for batch in batches for message in batch])

    def beliefs(self, scope: str) -> list[Belief]:
        return []

    def stored_text(self, scope: str) -> str:
        raise NotImplementedError

    def search(self, scope: str, query: str, limit: int) -> list[dict]:
        raise NotImplementedError

    def recall(self, scope: str, query: str, budget: int) -> Context:
        return self.pack(self.search(scope, query, _PEER_HITS), budget)

    @staticmethod
    def pack(ranked: list[dict], budget: int) -> Context:
        used, dates, items = _PEER_PREAMBLE_TOKENS, set(), []
        for message in ranked:
            line = f"{message.get('name') or message['role']}: {message['content']}"
            cost = _line_tokens(line) + _PEER_DATE_TOKENS * (message["at"].date() not in dates)
            if used + cost <= budget:
                used += cost
                dates.add(message["at"].date())
                id = message["id"]
                items.append(Item(id=id, kind=Kind.EPISODE, text=line, sources=(id,)))
        text = "\n".join(item.text for item in items)
        return Context(text=text, tokens=used, items=tuple(items), status=ContextStatus.OK)

    def close(self) -> None:
        """Most peers hold nothing."""


class PlainHybrid(Peer):
    """BM25 and dense search in Qdrant, joined by reciprocal-rank fusion."""

    name = "plain hybrid"

    def __init__(self, folder: str) -> None:
        self._folder, self._scope, self._shard, self._messages = folder, None, None, []
        self._bm25 = edge.Bm25(edge.Bm25Config())

    def load(self, scope: str, messages: list[dict]) -> None:
        self.close()
        config = edge.EdgeConfig(
            vectors={"dense": edge.EdgeVectorParams(DIMENSIONS, edge.Distance.Dot)},
            sparse_vectors={"bm25": edge.EdgeSparseVectorParams(modifier=edge.Modifier.Idf)},
            max_search_threads=1,
            wal_enabled=False,
        )
        self._shard = edge.EdgeShard.create(tempfile.mkdtemp(dir=self._folder), config)
        self._scope, self._messages = scope, messages
        texts = [_peer_text(message) for message in messages]
        points = [
            edge.Point(i, {"dense": vector.tolist(), "bm25": self._bm25.embed_document(text)})
            for i, (text, vector) in enumerate(zip(texts, MiniLM().embed(texts), strict=True))
        ]
        self._shard.update(edge.UpdateOperation.upsert_points(points))

    def stored_text(self, scope: str) -> str:
        return "\n".join(map(_peer_text, self._messages))

    def search(self, scope: str, query: str, limit: int) -> list[dict]:
        assert scope == self._scope
        queries = {
            "dense": MiniLM().embed([query])[0].tolist(),
            "bm25": self._bm25.embed_query(query),
        }
        fused: dict[int, float] = {}
        for using, vector in queries.items():
            request = edge.QueryRequest(limit, query=edge.Query.Nearest(vector, using=using))
            for rank, hit in enumerate(self._shard.query(request), 1):
                fused[hit.id] = fused.get(hit.id, 0) + 1 / (60 + rank)
        return [self._messages[i] for i in sorted(fused, key=fused.get, reverse=True)[:limit]]

    def close(self) -> None:
        if self._shard is not None:
            self._shard.close()
            self._shard = None


class Mem0(Peer):
    """mem0 with `infer=False`, its embedded Qdrant and our embedder. Each scope gets a store."""

    name = "mem0"

    def __init__(self, folder: str) -> None:
        self._folder, self._memory, self._messages = folder, None, {}

    def load(self, scope: str, messages: list[dict]) -> None:
        self.close()
        self._memory, self._messages = open_mem0(tempfile.mkdtemp(dir=self._folder)), {}
        for message in messages:
            self.add(scope, message)

    def add(self, scope: str, message: dict) -> None:
        sent = [{"role": message["role"], "content": _peer_text(message)}]
        for added in self._memory.add(sent, user_id=scope, infer=False)["results"]:
            self._messages[added["id"]] = message

    def stored_text(self, scope: str) -> str:
        stored = self._memory.get_all(filters={"user_id": scope}, top_k=len(self._messages))
        return "\n".join(each["memory"] for each in stored["results"])

    def search(self, scope: str, query: str, limit: int) -> list[dict]:
        found = self._memory.search(query, filters={"user_id": scope}, top_k=limit)
        return [self._messages[hit["id"]] for hit in found["results"]]

    def close(self) -> None:
        if self._memory is not None:
            self._memory.vector_store.client.close()
            self._memory.close()
            self._memory = None


@contextmanager
def opened(system: type) -> Iterator:
    with tempfile.TemporaryDirectory() as folder:
        instance = system(folder)
        try:
            yield instance
        finally:
            instance.close()


def open_mem0(folder: str):
    os.environ["MEM0_TELEMETRY"] = "False"
    os.environ.setdefault("MEM0_DIR", folder)
    import mem0
    from langchain_core.embeddings import Embeddings

    class SameEmbedder(Embeddings):
        def embed_documents(self, texts):
            return MiniLM().embed(texts).tolist()

        def embed_query(self, text):
            return self.embed_documents([text])[0]

    vectors = {"path": f"{folder}/qdrant", "embedding_model_dims": DIMENSIONS}
    memory = mem0.Memory.from_config(
        {
            "embedder": {"provider": "langchain", "config": {"model": SameEmbedder()}},
            "vector_store": {"provider": "qdrant", "config": vectors},
            "llm": {"provider": "openai", "config": {"api_key": "never used"}},
            "history_db_path": f"{folder}/history.db",
        }
    )
    # Its own BM25 encoder needs a download; Qdrant's does the same job.
    bm25 = edge.Bm25(edge.Bm25Config())
    memory.vector_store._bm25_encoder = SimpleNamespace(
        embed=lambda texts: [
            SimpleNamespace(indices=np.array(vector.indices), values=np.array(vector.values))
            for vector in map(bm25.embed_document, texts)
        ]
    )
    return memory


def _peer_text(message: dict) -> str:
    """A peer has no other way to learn who spoke."""
    return f"{message['name']}: {message['content']}" if message.get("name") else message["content"]


@cache
def _line_tokens(line: str) -> int:
    return count_tokens(f"{line}\n")
