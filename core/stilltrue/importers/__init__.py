"""Read chat histories from files, as the messages that `Scope.observe` takes."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from stilltrue.importers.reader import OnProgress, read_messages
    from stilltrue.importers.times import DateOrder

__all__ = ["DateOrder", "OnProgress", "read_messages"]


def __getattr__(name: str) -> Any:
    """A hook imports `claude_code`, and has no use for the parsers of files and dates."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(
        import_module(f"{__name__}.{'times' if name == 'DateOrder' else 'reader'}"), name
    )
