"""Nodes for a hand-built `StateGraph`."""

import asyncio
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import takewhile
from typing import Any

from langchain_core.messages import BaseMessage, ToolMessage, convert_to_messages
from langchain_core.prompt_values import PromptValue
from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda

from langchain_memory.delegation import tasks_in
from langchain_memory.messages import WRITING_TOOLS, record, role_of
from langchain_memory.models import read_with
from langchain_memory.recalling import Knowledge, Recaller
from langchain_memory.scoping import (
    NO_USER,
    Fields,
    ScopeChoice,
    Scoping,
    declares,
    fields_for,
    thread_of,
)
from stilltrue import Context, InputError, Memory, Scope, StoreError
from stilltrue._adapters.state import link_thread, thread_scopes


def with_recall(
    memory: Memory | Scope,
    *,
    budget: int = 1000,
    scope: ScopeChoice = None,
    shared: Iterable[str] = (),
    knowledge: Knowledge | None = None,
    on_recall: Callable[[Context], Any] | None = None,
    messages_key: str = "messages",
    name: str = "with_recall",
) -> Runnable[Any, list[BaseMessage]]:
    """Goes before a node's model, as in `with_recall(memory) | model`.

    It takes messages, a prompt's value or the state, and gives the messages, each turn with the
    block that it was first sent with. `name` tells two of these apart in one thread.
    """
    scoping, recaller = Scoping(memory, scope, shared), Recaller(budget, knowledge, on_recall)

    def prepare(value: Any, config: RunnableConfig) -> dict[str, Any]:
        if isinstance(value, PromptValue):
            value = value.to_messages()
        is_state = not isinstance(value, list | tuple | str | BaseMessage)
        messages = _messages(value if is_state else {messages_key: value}, messages_key)
        tasks_in(messages, config)  # notes what the user said, for the subagents that follow
        found, outages = _linked_scope(scoping, config)
        return {
            "scope": found,
            "messages": messages,
            "thread": thread_of(config),
            "name": name,
            "afresh": _has_news(messages),
            "outages": outages,
        }

    def replay(value: Any, config: RunnableConfig) -> list[BaseMessage]:
        return recaller.replay(**prepare(value, config))

    async def areplay(value: Any, config: RunnableConfig) -> list[BaseMessage]:
        return await recaller.areplay(**await asyncio.to_thread(prepare, value, config))

    return RunnableLambda(replay, areplay, name=name)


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

    def prepare(state: Any, config: RunnableConfig) -> tuple[Scope, list[BaseMessage], list[str]]:
        if declares(config, memory_key) is False:  # LangGraph would silently drop it
            raise InputError(
                f"The graph's state has no `{memory_key}` for recall_node to fill. "
                f"Declare `{memory_key}: str` in it, or pass `memory_key=`."
            )
        found, outages = _linked_scope(scoping, config)
        messages = _messages(state, messages_key)
        tasks_in(messages, config)  # notes what the user said, for the subagents that follow
        return found, messages, outages

    def recall(state: Any, config: RunnableConfig) -> dict[str, str]:
        return {memory_key: recaller.recall(*prepare(state, config))}

    async def arecall(state: Any, config: RunnableConfig) -> dict[str, str]:
        prepared = await asyncio.to_thread(prepare, state, config)
        return {memory_key: await recaller.arecall(*prepared)}

    return RunnableLambda(recall, arecall, name="recall")


def remember_node(
    memory: Memory | Scope,
    *,
    scope: ScopeChoice = None,
    messages_key: str = "messages",
    llm: Runnable[Any, Any] | None = None,
    delegated: bool | None = None,
    metadata: Fields = None,
) -> Runnable[Any, dict[str, Any]]:
    """A node that stores the state's messages. Running it again changes nothing."""
    scoping = Scoping(memory, scope, ())
    read_with(scoping.memory, llm)

    def remember(state: Any, config: RunnableConfig) -> dict[str, Any]:
        found, messages = _scope(scoping, config), _messages(state, messages_key)
        tasks = tasks_in(messages, config, delegated)
        record(found, messages, thread_of(config), tasks, fields_for(metadata, config))
        return {}

    return RunnableLambda(remember, name="remember")


def _linked_scope(scoping: Scoping, config: RunnableConfig) -> tuple[Scope, list[str]]:
    """The scope, and the outages."""
    found = _scope(scoping, config)
    try:
        if thread := thread_of(config):
            link_thread(found, thread)  # the checkpoints are about to hold what came of memory
    except StoreError as error:
        return found, [str(error)]
    return found, []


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


def _has_news(messages: Sequence[BaseMessage]) -> bool:
    """Whether they end in a question, or in the results of a tool that changed memory."""
    results = takewhile(lambda each: isinstance(each, ToolMessage), reversed(messages))
    is_asked = bool(messages) and role_of(messages[-1]) == "user"
    return is_asked or any(each.name in WRITING_TOOLS for each in results)
