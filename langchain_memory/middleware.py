"""Long-term memory for `create_agent`."""

import asyncio
import logging
import threading
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import (
    Annotated,
    Any,
    Literal,
    NamedTuple,
    NotRequired,
    TypeAlias,
    TypedDict,
    cast,
    get_args,
)
from uuid import uuid4

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse
from langchain.agents.middleware.types import PrivateStateAttr
from langchain_core.messages import HumanMessage, ToolMessage
from langchain_core.runnables import Runnable
from langgraph.config import get_config
from langgraph.runtime import Runtime

from langchain_memory.delegation import tasks_in
from langchain_memory.messages import WRITING_TOOLS, record, role_of
from langchain_memory.models import read_with
from langchain_memory.recalling import Knowledge, Recaller
from langchain_memory.requests import with_latest, with_system
from langchain_memory.scoping import Fields, ScopeChoice, Scoping, fields_for, thread_of
from stilltrue import Context, InputError, Memory, Scope, StoreError
from stilltrue._arguments import flat_metadata

Placement: TypeAlias = Literal["user", "system"]

_TURNS_IN_FLIGHT = 1024
_UNSAVED = "Memory can't be written to, so this conversation may not be remembered."
logger = logging.getLogger(__name__)


class Turn(TypedDict):
    """Checkpointed, as a resumed run has no context, so it holds ids and labels, never talk.

    `saved` is the last stored message's id.
    """

    id: str
    scope: str
    shared: list[str]
    saved: str | None
    ended: bool
    metadata: NotRequired[dict[str, Any]]


class MemoryState(AgentState[Any]):
    memory_turns: NotRequired[Annotated[dict[str, Turn], PrivateStateAttr]]  # by middleware


class MemoryMiddleware(AgentMiddleware[MemoryState, Any, Any]):
    """Stores each turn, and shows the model what bears on it in at most `budget` tokens.

    scope: a name, a `Scope` or a function of the runtime. By default, the call's `user_id`.
    shared: scopes that are read as well.
    knowledge: a retriever, whose documents share the budget.
    placement: the block rides with the latest "user" message, or ends the "system" one.
    keep_blocks: earlier turns' blocks are sent again, so that the request's prefix stays the same.
        It needs the "user" placement.
    delegated: whether the user messages are another agent's tasks. By default, it is worked out.
    metadata: is stored with every message. It may be a function of the runtime.
    on_recall: is handed each `Context`.
    name: tells two of these apart in one agent.
    """

    state_schema = MemoryState

    def __init__(
        self,
        memory: Memory | Scope,
        *,
        budget: int = 1000,
        scope: ScopeChoice = None,
        shared: Iterable[str] = (),
        knowledge: Knowledge | None = None,
        placement: Placement = "user",
        on_recall: Callable[[Context], Any] | None = None,
        name: str = "MemoryMiddleware",
        llm: Runnable[Any, Any] | None = None,
        keep_blocks: bool = True,
        delegated: bool | None = None,
        metadata: Fields = None,
    ) -> None:
        if placement not in get_args(Placement):
            raise InputError(f'`placement` must be "user" or "system", not {placement!r}.')
        self._scoping = Scoping(memory, scope, shared)
        read_with(self._scoping.memory, llm)
        self._recaller = Recaller(budget, knowledge, on_recall)
        self._placement = placement
        self._keeps_blocks = keep_blocks and placement == "user"
        self._delegated = delegated
        self._metadata = metadata
        self._name = name
        self._blocks = _Blocks()

    @property
    def name(self) -> str:
        return self._name

    def before_agent(self, state: MemoryState, runtime: Runtime[Any]) -> dict[str, Any]:
        # Later, the model may have raised, or a summary may have replaced the message.
        turn = self._new_turn(state)
        self._save(state, turn)
        return self._update(state, turn)

    def wrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], ModelResponse[Any]],
    ) -> ModelResponse[Any]:
        turn = self._turn(request.state)
        outages = self._save(request.state, turn)
        if options := self._replaying(turn, request):
            messages = self._recaller.replay(**options, outages=outages)
            return handler(request.override(messages=cast(Any, messages)))
        if (block := self._blocks.get(turn, request)) is None:
            block = self._recaller.recall(self._scope(turn), request.messages, outages)
            self._blocks.put(turn, request, block)
        return handler(_inject(request, block, self._placement))

    def after_agent(self, state: MemoryState, runtime: Runtime[Any]) -> dict[str, Any]:
        turn = self._turn(state)
        self._blocks.drop(turn)
        failed = self._save(state, turn) or not state["messages"]
        saved = turn["saved"] if failed else state["messages"][-1].id
        return self._update(state, {**turn, "saved": saved, "ended": True})

    async def abefore_agent(self, state: MemoryState, runtime: Runtime[Any]) -> dict[str, Any]:
        return await asyncio.to_thread(self.before_agent, state, runtime)

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        turn = self._turn(request.state)
        outages = await asyncio.to_thread(self._save, request.state, turn)
        if options := self._replaying(turn, request):
            messages = await self._recaller.areplay(**options, outages=outages)
            return await handler(request.override(messages=cast(Any, messages)))
        if (block := self._blocks.get(turn, request)) is None:
            block = await self._recaller.arecall(self._scope(turn), request.messages, outages)
            self._blocks.put(turn, request, block)
        return await handler(_inject(request, block, self._placement))

    async def aafter_agent(self, state: MemoryState, runtime: Runtime[Any]) -> dict[str, Any]:
        return await asyncio.to_thread(self.after_agent, state, runtime)

    def _replaying(self, turn: Turn, request: ModelRequest[Any]) -> dict[str, Any] | None:
        """The arguments of a replay, unless this request gets only the latest block."""
        carriers = (isinstance(each, HumanMessage | ToolMessage) for each in request.messages)
        if not (self._keeps_blocks and any(carriers)):
            return None
        known = self._blocks.get(turn, request)
        asked = [str(each.text) for each in request.state["messages"] if role_of(each) == "user"]
        self._blocks.put(turn, request, question := asked[-1] if asked else known or "")
        return {
            "scope": self._scope(turn),
            "messages": request.messages,
            "thread": thread_of(get_config()),
            "name": self.name,
            "afresh": known is None,
            "question": question,
        }

    def _new_turn(self, state: Mapping[str, Any]) -> Turn:
        scope = self._scoping.require(get_config())
        saved = state.get("memory_turns", {}).get(self.name, {}).get("saved")
        return Turn(
            id=uuid4().hex,
            scope=scope.name,
            shared=list(scope.shared),
            saved=saved,
            ended=False,
            metadata=dict(flat_metadata(fields_for(self._metadata, get_config()))),
        )

    def _turn(self, state: Mapping[str, Any]) -> Turn:
        # An earlier middleware may have jumped past `before_agent`.
        turn: Turn | None = state.get("memory_turns", {}).get(self.name)
        return turn if turn and not turn["ended"] else self._new_turn(state)

    def _update(self, state: MemoryState, turn: Turn) -> dict[str, Any]:
        return {"memory_turns": {**state.get("memory_turns", {}), self.name: turn}}

    def _scope(self, turn: Turn) -> Scope:
        return self._scoping.scope(turn["scope"], turn["shared"])

    def _save(self, state: Mapping[str, Any], turn: Turn) -> list[str]:
        """Returns the outages. What fails is tried again at the thread's next step."""
        ids = [message.id for message in state["messages"]]
        start = ids.index(turn["saved"]) + 1 if turn["saved"] in ids else 0
        config, unsaved = get_config(), state["messages"][start:]
        tasks = {at - start for at in tasks_in(state["messages"], config, self._delegated)}
        try:
            record(self._scope(turn), unsaved, thread_of(config), tasks, turn.get("metadata"))
        except StoreError:
            logger.exception("A turn was not saved to memory.")
            return [_UNSAVED]
        return []


class _Block(NamedTuple):
    text: str
    run: object
    event: str | None


class _Blocks:
    """Each running turn's block or, where the store keeps that, its question.

    Bounded, because a turn that raises never says that it ended.
    """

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


def _inject(request: ModelRequest[Any], block: str, placement: Placement) -> ModelRequest[Any]:
    """Puts the block into one model request, leaving the agent's state alone."""
    if not block:
        return request
    if placement == "user" and (messages := with_latest(request.messages, block)):
        return request.override(messages=cast(Any, messages))
    return request.override(system_message=with_system(request.system_message, block))
