"""stilltrue for LlamaIndex. Each name loads the framework on first use."""

from typing import TYPE_CHECKING, Any

from stilltrue._adapters.exports import load

if TYPE_CHECKING:
    from llamaindex_memory.memory import LongTermMemory, MemoryBlock
    from llamaindex_memory.models import LlamaIndexEmbedder, LlamaIndexLLM
    from llamaindex_memory.retriever import MemoryRetriever

__all__ = [
    "LlamaIndexEmbedder",
    "LlamaIndexLLM",
    "LongTermMemory",
    "MemoryBlock",
    "MemoryRetriever",
]

_MODULES = {
    "LlamaIndexEmbedder": "models",
    "LlamaIndexLLM": "models",
    "LongTermMemory": "memory",
    "MemoryBlock": "memory",
    "MemoryRetriever": "retriever",
}


def __getattr__(name: str) -> Any:
    return load(__name__, name, _MODULES, extra="llamaindex", needs=("llama_index", "pydantic"))


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
