"""Tools with which a model searches and changes its own memory."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, StructuredTool, ToolException
from langgraph.prebuilt import ToolRuntime
from pydantic import BaseModel, Field

from langchain_memory.messages import SEARCH_TOOL, WRITING_TOOLS
from langchain_memory.scoping import ScopeChoice, Scoping
from stilltrue import Memory, Outcome, Receipt, Scope, StilltrueError
from stilltrue._adapters.recall import NOTHING, recall_with_ids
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


def memory_tools(
    memory: Memory | Scope,
    *,
    budget: int = 1000,
    scope: ScopeChoice = None,
    shared: Iterable[str] = (),
) -> list[BaseTool]:
    """`search_memory`, `remember`, `correct_memory` and `retract_memory`, in that order.

    They write as the assistant. Without `scope`, they use that of the agent's `MemoryMiddleware`,
    or else the call's `user_id`.
    """
    scoping = Scoping(memory, scope, shared)
    checked_count(budget, "`budget`")

    def search(scope: Scope, query: str) -> str:
        return recall_with_ids(scope, query, budget) or NOTHING

    def remember(scope: Scope, text: str) -> str:
        return _report(scope.remember(text, role="assistant"))

    def correct(scope: Scope, id: str, text: str) -> str:
        scope.correct(id, text, role="assistant")
        return "Corrected."

    def retract(scope: Scope, id: str) -> str:
        scope.retract(id, role="assistant")
        return "Retracted."

    return [
        _tool(SEARCH_TOOL, _Search, search, scoping),
        _tool(WRITING_TOOLS[0], _Remember, remember, scoping),
        _tool(WRITING_TOOLS[1], _Correct, correct, scoping),
        _tool(WRITING_TOOLS[2], _Retract, retract, scoping),
    ]


def _tool(
    name: str, schema: type[BaseModel], action: Callable[..., str], scoping: Scoping
) -> BaseTool:
    # A graph injects `runtime`. Neither it nor `config` is in the model's schema.
    def run(
        *text: str, config: RunnableConfig, runtime: ToolRuntime = _NO_RUNTIME, **arguments: str
    ) -> str:
        scope = _scope(scoping, config, runtime)
        try:
            return action(scope, *text, **arguments)
        except StilltrueError as error:
            raise ToolException(str(error)) from error  # the model is told of the refusal

    return StructuredTool(
        name=name,
        description=schema.__doc__ or name,
        args_schema=schema,
        func=run,
        handle_tool_error=True,
    )


def _scope(scoping: Scoping, config: RunnableConfig, runtime: object) -> Scope:
    state: Any = runtime.state if isinstance(runtime, ToolRuntime) else None
    turns = list(state.get("memory_turns", {}).values()) if isinstance(state, Mapping) else []
    if len(turns) == 1 and not scoping.is_chosen:
        return scoping.scope(turns[0]["scope"], turns[0]["shared"])
    return scoping.require(config)


def _report(receipt: Receipt) -> str:
    decision = receipt.decisions[0]
    if decision.outcome is Outcome.SKIPPED:
        raise ToolException(f"Not saved: {decision.reason}.")
    changes = (f"{change.action} [id {change.id}]" for change in receipt.changes)
    return f"Saved: {', '.join(changes)}." if receipt.changes else "Saved."
