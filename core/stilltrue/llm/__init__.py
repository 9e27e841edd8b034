"""LLMs for the second reader, which refines beliefs in the background."""

from stilltrue._reader.llm.errors import LLM
from stilltrue.llm.endpoint import OpenAICompatible

__all__ = ["LLM", "OpenAICompatible"]
