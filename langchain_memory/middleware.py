"""Long-term memory for `create_agent`."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Any, get_args
from uuid import uuid4

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langgraph.config import get_config
from langgraph.runtime import Runtime

from langchain_memory.injection import Placement, inject
from langchain_memory.recalling import Knowledge, Recaller
from langchain_memory.recording import record
from langchain_memory.scoping import ScopeChoice, Scoping, thread_of
from langchain_memory.turn import Blocks, MemoryState, Turn
from stilltrue import Context, InputError, Memory, Scope, StoreError

_UNSAVED = "Memory can't be written to, so this conversation may not be remembered."
logger = logging.getLogger(__name__)


class MemoryMiddleware(AgentMiddleware[MemoryState, Any, Any]):
    """Stores each turn, and shows the model what bears on it in at most `budget` tokens.

    scope: a name, a `Scope` or a function of the runtime. By default, the call's `user_id`.
    shared: scopes that are read as well.
    knowledge: a retriever, whose documents share the budget.
    placement: the block rides with the latest "user" message, or ends the "system" one.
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
    ) -> None:
        if placement not in get_args(Placement):
            raise InputError(f'`placement` must be "user" or "system", not {placement!r}.')
        self._scoping = Scoping(memory, scope, shared)
        self._recaller = Recaller(budget, knowledge, on_recall)
        self._placement = placement
        self._name = name
        self._blocks = Blocks()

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
        if (block := self._blocks.get(turn, request)) is None:
            block = self._recaller.recall(self._scope(turn), request.messages, outages)
            self._blocks.put(turn, request, block)
        return handler(inject(request, block, self._placement))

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
        if (block := self._blocks.get(turn, request)) is None:
            block = await self._recaller.arecall(self._scope(turn), request.messages, outages)
            self._blocks.put(turn, request, block)
        return await handler(inject(request, block, self._placement))

    async def aafter_agent(self, state: MemoryState, runtime: Runtime[Any]) -> dict[str, Any]:
        return await asyncio.to_thread(self.after_agent, state, runtime)

    def _new_turn(self, state: Mapping[str, Any]) -> Turn:
        scope = self._scoping.require(get_config())
        saved = state.get("memory_turns", {}).get(self.name, {}).get("saved")
        shared = list(scope.shared)
        return Turn(id=uuid4().hex, scope=scope.name, shared=shared, saved=saved, ended=False)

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
        try:
            record(self._scope(turn), state["messages"][start:], thread_of(get_config()))
        except StoreError:
            logger.exception("A turn was not saved to memory.")
            return [_UNSAVED]
        return []
