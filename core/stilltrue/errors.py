"""The exceptions that stilltrue raises. Each message names the cause and the remedy."""


class StilltrueError(Exception):
    """Base class of every error that stilltrue raises."""


class InputError(StilltrueError, ValueError):
    """An argument, message or file can't be used as given."""


class NotFoundError(StilltrueError, LookupError):
    """No memory in this scope has that id."""


class StoreError(StilltrueError):
    """The store can't be opened, read or written."""


class ModelError(StilltrueError):
    """An embedder, tokenizer, reader or LLM failed, or doesn't match the store."""
