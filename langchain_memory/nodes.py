"""Nodes for a hand-built `StateGraph`."""

import asyncio
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from langchain_core.messages import BaseMessage, convert_to_messages
from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda

from langchain_memory.messages import record
from langchain_memory.models import read_with
from langchain_memory.recalling import Knowledge, Recaller
from langchain_memory.scoping import NO_USER, ScopeChoice, Scoping, thread_of
from stilltrue import Context, InputError, Memory, Scope, StoreError
from stilltrue._adapters.state import link_thread, thread_scopes


def recall_node(
    memory: Memory | Scope,
    *,
    budget: int = 1000,
    scope: ScopeChoice = None,
    shared: Iterable[str] = (),
    knowledge: Knowledge | None = None,
    on_recall: Callable[[Context], Any] | None = None,
    memory_key: str = "memory",
    messages_key: str = "messages",
) -> Runnable[Any, dict[str, str]]:
    """A node that puts what bears on the conversation into the state's `memory_key`, as text."""
    scoping, recaller = Scoping(memory, scope, shared), Recaller(budget, knowledge, on_recall)

    def prepare(config: RunnableConfig) -> tuple[Scope, list[str]]:
        _require_declared(memory_key, config)
        found = _scope(scoping, config)
        try:
            if thread := thread_of(config):
                link_thread(found, thread)  # the checkpoints are about to hold its memories
        except StoreError as error:
            return found, [str(error)]
        return found, []

    def recall(state: Any, config: RunnableConfig) -> dict[str, str]:
        found, outages = prepare(config)
        return {memory_key: recaller.recall(found, _messages(state, messages_key), outages)}

    async def arecall(state: Any, config: RunnableConfig) -> dict[str, str]:
        found, outages = await asyncio.to_thread(prepare, config)
        return {memory_key: await recaller.arecall(found, _messages(state, messages_key), outages)}

    return RunnableLambda(recall, arecall, name="recall")


def remember_node(
    memory: Memory | Scope,
    *,
    scope: ScopeChoice = None,
    messages_key: str = "messages",
    llm: Runnable[Any, Any] | None = None,
) -> Runnable[Any, dict[str, Any]]:
    """A node that stores the state's messages. Running it again changes nothing."""
    scoping = Scoping(memory, scope, ())
    read_with(scoping.memory, llm)

    def remember(state: Any, config: RunnableConfig) -> dict[str, Any]:
        record(_scope(scoping, config), _messages(state, messages_key), thread_of(config))
        return {}

    return RunnableLambda(remember, name="remember")


def _scope(scoping: Scoping, config: RunnableConfig) -> Scope:
    if found := scoping.find(config):
        return found
    # A resumed or replayed run has lost its context, but its thread still has an owner.
    thread = thread_of(config)
    owners = thread_scopes(scoping.memory, thread) if thread else []
    if len(owners) != 1:
        raise InputError(NO_USER)
    return scoping.scope(owners[0])


def _messages(state: object, key: str) -> list[BaseMessage]:
    found = state.get(key) if isinstance(state, Mapping) else getattr(state, key, None)
    if found is None:
        raise InputError(f"The state has no `{key}`. Name its messages with `messages_key=`.")
    return convert_to_messages(found if isinstance(found, list | tuple) else [found])


def _require_declared(key: str, config: RunnableConfig) -> None:
    """LangGraph silently drops a key that the state doesn't declare."""
    if read := config.get("configurable", {}).get("__pregel_read"):
        try:
            read([key], False)
        except KeyError as error:
            raise InputError(
                f"The graph's state has no `{key}` for recall_node to fill. "
                f"Declare `{key}: str` in it, or pass `memory_key=`."
            ) from error
