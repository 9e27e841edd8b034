"""Long-term memory for LLM agents that knows what is still true."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from stilltrue.errors import InputError, ModelError, NotFoundError, StilltrueError, StoreError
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

if TYPE_CHECKING:
    from stilltrue._reader.interface import Known, Reader
    from stilltrue.llm import OpenAICompatible
    from stilltrue.memory import Memory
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

# These bring in SQLAlchemy and NumPy, which `stilltrue --help` has no use for.
_LAZY = {
    "Known": "stilltrue._reader.interface",
    "Memory": "stilltrue.memory",
    "OpenAICompatible": "stilltrue.llm",
    "Qdrant": "stilltrue.servers",
    "Reader": "stilltrue._reader.interface",
    "Scope": "stilltrue.scope",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'stilltrue' has no attribute {name!r}")
    return getattr(import_module(_LAZY[name]), name)
