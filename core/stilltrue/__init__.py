"""Long-term memory for LLM agents that knows what is still true."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from stilltrue.errors import InputError, ModelError, NotFoundError, StilltrueError, StoreError

if TYPE_CHECKING:
    from stilltrue._reader.interface import Known, Reader
    from stilltrue.llm import OpenAICompatible
    from stilltrue.memory import Memory
    from stilltrue.policy import Policy
    from stilltrue.records import (
        Belief,
        Change,
        Claim,
        Connection,
        Context,
        ContextStatus,
        Decision,
        Episode,
        Forgetting,
        History,
        Item,
        Kind,
        Link,
        Omission,
        Outcome,
        Reading,
        Receipt,
        Relation,
        Report,
        Rereading,
        Stats,
        Status,
        Trace,
        Version,
    )
    from stilltrue.scope import Scope
    from stilltrue.servers import Qdrant

__all__ = [
    "Belief",
    "Change",
    "Claim",
    "Connection",
    "Context",
    "ContextStatus",
    "Decision",
    "Episode",
    "Forgetting",
    "History",
    "InputError",
    "Item",
    "Kind",
    "Known",
    "Link",
    "Memory",
    "ModelError",
    "NotFoundError",
    "Omission",
    "OpenAICompatible",
    "Outcome",
    "Policy",
    "Qdrant",
    "Reader",
    "Reading",
    "Receipt",
    "Relation",
    "Report",
    "Rereading",
    "Scope",
    "Stats",
    "Status",
    "StilltrueError",
    "StoreError",
    "Trace",
    "Version",
]

# A hook starts with every prompt, and has no use for these. Any other name is a record's.
_LAZY = {
    "Known": "stilltrue._reader.interface",
    "Memory": "stilltrue.memory",
    "OpenAICompatible": "stilltrue.llm",
    "Policy": "stilltrue.policy",
    "Qdrant": "stilltrue.servers",
    "Reader": "stilltrue._reader.interface",
    "Scope": "stilltrue.scope",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'stilltrue' has no attribute {name!r}")
    return getattr(import_module(_LAZY.get(name, "stilltrue.records")), name)
