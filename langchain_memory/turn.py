"""What the middleware keeps about a turn: ids in the agent's state, and text only in RAM."""

import threading
from collections import OrderedDict
from typing import Annotated, Any, NamedTuple, NotRequired, TypedDict

from langchain.agents.middleware import AgentState, ModelRequest
from langchain.agents.middleware.types import PrivateStateAttr
from langchain_core.messages import ToolMessage

from langchain_memory.messages import WRITING_TOOLS, role_of

_TURNS_IN_FLIGHT = 1024


class Turn(TypedDict):
    """Checkpointed, as a resumed run has no context. `saved` is the last stored message's id."""

    id: str
    scope: str
    shared: list[str]
    saved: str | None
    ended: bool


class MemoryState(AgentState[Any]):
    memory_turns: NotRequired[Annotated[dict[str, Turn], PrivateStateAttr]]  # by middleware


class _Block(NamedTuple):
    text: str
    run: object
    event: str | None


class Blocks:
    """Each running turn's block. Bounded, because a turn that raises never says that it ended."""

    def __init__(self) -> None:
        self._blocks: OrderedDict[str, _Block] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, turn: Turn, request: ModelRequest[Any]) -> str | None:
        """None if the block may be stale: after a resume, a new question or a tool's write."""
        with self._lock:
            block = self._blocks.get(turn["id"])
        # Each run has a `control` of its own.
        if block is None or block.run is not request.runtime.control:
            return None
        # A summary may have replaced the question, and is a worse thing to recall by.
        return block.text if _last_event(request) in (block.event, None) else None

    def put(self, turn: Turn, request: ModelRequest[Any], text: str) -> None:
        block = _Block(text, request.runtime.control, _last_event(request))
        with self._lock:
            self._blocks[turn["id"]] = block
            if len(self._blocks) > _TURNS_IN_FLIGHT:
                self._blocks.popitem(last=False)

    def drop(self, turn: Turn) -> None:
        with self._lock:
            self._blocks.pop(turn["id"], None)


def _last_event(request: ModelRequest[Any]) -> str | None:
    for message in reversed(request.state["messages"]):
        is_write = isinstance(message, ToolMessage) and message.name in WRITING_TOOLS
        if is_write or role_of(message) == "user":
            return message.id
    return None
