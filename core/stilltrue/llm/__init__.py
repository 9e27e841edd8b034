"""The LLM extractor: a second reader that refines beliefs in the background."""

from stilltrue.llm.endpoint import OpenAICompatible
from stilltrue.llm.interface import LLM

__all__ = ["LLM", "OpenAICompatible"]
