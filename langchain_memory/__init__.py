"""stilltrue for LangChain and LangGraph. Each name loads its framework on first use."""

from typing import TYPE_CHECKING, Any

from stilltrue._adapters.exports import load

if TYPE_CHECKING:
    from langchain_memory.chain_memory import LongTermMemory
    from langchain_memory.checkpointer import MemoryCheckpointer
    from langchain_memory.history import MemoryChatHistory
    from langchain_memory.middleware import MemoryMiddleware
    from langchain_memory.models import LangChainEmbedder, LangChainLLM
    from langchain_memory.nodes import recall_node, remember_node, with_recall
    from langchain_memory.retriever import MemoryRetriever
    from langchain_memory.store import MemoryStore
    from langchain_memory.tools import memory_tools

__all__ = [
    "LangChainEmbedder",
    "LangChainLLM",
    "LongTermMemory",
    "MemoryChatHistory",
    "MemoryCheckpointer",
    "MemoryMiddleware",
    "MemoryRetriever",
    "MemoryStore",
    "memory_tools",
    "recall_node",
    "remember_node",
    "with_recall",
]

_MODULES = {
    "LangChainEmbedder": "models",
    "LangChainLLM": "models",
    "LongTermMemory": "chain_memory",
    "MemoryChatHistory": "history",
    "MemoryCheckpointer": "checkpointer",
    "MemoryMiddleware": "middleware",
    "MemoryRetriever": "retriever",
    "MemoryStore": "store",
    "memory_tools": "tools",
    "recall_node": "nodes",
    "remember_node": "nodes",
    "with_recall": "nodes",
}
_NEEDS = ("langchain", "langchain_classic", "langchain_core", "langgraph", "pydantic")


def __getattr__(name: str) -> Any:
    return load(__name__, name, _MODULES, extra="langchain", needs=_NEEDS)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
