"""What an LLM is to this library, and how it fails."""

from collections.abc import Callable
from typing import Any, TypeAlias

from stilltrue.errors import ModelError

# Takes a prompt and a JSON schema, and returns the reply's text.
LLM: TypeAlias = Callable[[str, dict[str, Any]], str]


class LLMError(ModelError):
    """A call failed, or its reply can't be used. The message holds no memory text."""


class UnavailableError(LLMError):
    """The model serves nobody just now, so trying other messages is pointless.

    `retry_after` is how many seconds its server asked to be left alone.
    """

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after
