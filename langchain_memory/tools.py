"""Tools with which a model searches and changes its own memory."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, StructuredTool, ToolException
from langgraph.prebuilt import ToolRuntime
from pydantic import BaseModel, Field

from langchain_memory.messages import SEARCH_TOOL, WRITING_TOOLS
from langchain_memory.scoping import Fields, ScopeChoice, Scoping, checked_filter, fields_for
from stilltrue import Memory, Outcome, Receipt, Scope, StilltrueError
from stilltrue._adapters.recall import NOTHING, recall_with_ids
from stilltrue._adapters.turns import Labels
from stilltrue._arguments import checked_count

_ID = f"The belief's id, as {SEARCH_TOOL} shows it."
# LangChain passes on only an argument typed as a bare `ToolRuntime`, not an optional one.
_NO_RUNTIME: Any = None


class _Search(BaseModel):
    """Search your long-term memory of earlier conversations with this user."""

    query: str = Field(description="What you want to know, as a question.")


class _Remember(BaseModel):
    """Save a lasting fact or decision to your long-term memory."""

    text: str = Field(description="One sentence that makes sense on its own.")


class _Correct(BaseModel):
    """Replace a belief that you recorded and that is wrong or out of date."""

    id: str = Field(description=_ID)
    text: str = Field(description="What is true, in one sentence.")


class _Retract(BaseModel):
    """Withdraw a belief that you recorded and that is false."""

    id: str = Field(description=_ID)


class _Call(NamedTuple):
    scope: Scope
    metadata: Labels
    where: Labels


def memory_tools(
    memory: Memory | Scope,
    *,
    budget: int = 1000,
    scope: ScopeChoice = None,
    shared: Iterable[str] = (),
    metadata: Fields = None,
    where: Fields = None,
) -> list[BaseTool]:
    """`search_memory`, `remember`, `correct_memory` and `retract_memory`, in that order.

    They write as the assistant. Without `scope`, they use that of the agent's `MemoryMiddleware`,
    or else the call's `user_id`. Without `metadata` or `where`, they use the middleware's.
    """
    scoping = Scoping(memory, scope, shared)
    checked_count(budget, "`budget`")
    checked_filter(where)

    def call_of(config: RunnableConfig, runtime: object) -> _Call:
        state: Any = runtime.state if isinstance(runtime, ToolRuntime) else None
        turns = list(state.get("memory_turns", {}).values()) if isinstance(state, Mapping) else []
        turn = turns[0] if len(turns) == 1 else {}
        is_its = turn and not scoping.is_chosen
        return _Call(
            scoping.scope(turn["scope"], turn["shared"]) if is_its else scoping.require(config),
            turn.get("metadata") if metadata is None else fields_for(metadata, config),
            turn.get("where") if where is None else fields_for(where, config),
        )

    def search(call: _Call, query: str) -> str:
        return recall_with_ids(call.scope, query, budget, call.where) or NOTHING

    def remember(call: _Call, text: str) -> str:
        return _report(call.scope.remember(text, role="assistant", metadata=call.metadata))

    def correct(call: _Call, id: str, text: str) -> str:
        call.scope.correct(id, text, role="assistant")
        return "Corrected."

    def retract(call: _Call, id: str) -> str:
        call.scope.retract(id, role="assistant")
        return "Retracted."

    return [
        _tool(SEARCH_TOOL, _Search, search, call_of),
        _tool(WRITING_TOOLS[0], _Remember, remember, call_of),
        _tool(WRITING_TOOLS[1], _Correct, correct, call_of),
        _tool(WRITING_TOOLS[2], _Retract, retract, call_of),
    ]


def _tool(
    name: str, schema: type[BaseModel], action: Callable[..., str], call_of: Callable[..., _Call]
) -> BaseTool:
    # A graph injects `runtime`. Neither it nor `config` is in the model's schema.
    def run(
        *text: str, config: RunnableConfig, runtime: ToolRuntime = _NO_RUNTIME, **arguments: str
    ) -> str:
        call = call_of(config, runtime)
        try:
            return action(call, *text, **arguments)
        except StilltrueError as error:
            raise ToolException(str(error)) from error  # the model is told of the refusal

    return StructuredTool(
        name=name,
        description=schema.__doc__ or name,
        args_schema=schema,
        func=run,
        handle_tool_error=True,
    )


def _report(receipt: Receipt) -> str:
    decision = receipt.decisions[0]
    if decision.outcome is Outcome.SKIPPED:
        raise ToolException(f"Not saved: {decision.reason}.")
    changes = (f"{change.action} [id {change.id}]" for change in receipt.changes)
    return f"Saved: {', '.join(changes)}." if receipt.changes else "Saved."
