"""Finds whose memory a call uses."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias
from uuid import UUID

from langchain_core.runnables import RunnableConfig
from langgraph.runtime import Runtime, get_runtime

from stilltrue import InputError, Memory, Scope

ScopeChoice: TypeAlias = str | Scope | Callable[[Runtime[Any]], str | Scope | None] | None
Fields: TypeAlias = Mapping[str, Any] | Callable[[Runtime[Any]], Mapping[str, Any] | None] | None

NO_USER = (
    'Memory needs to know whose it is. Pass context={"user_id": ...} or '
    'config={"configurable": {"user_id": ...}} with the call, or `scope=` at construction.'
)


class Scoping:
    """The scope is the one chosen, or else the call's `user_id`. There is no default."""

    def __init__(self, memory: Memory | Scope, choice: ScopeChoice, shared: Iterable[str]) -> None:
        if isinstance(memory, Scope):
            choice = memory if choice is None else choice
            memory = memory.memory
        if not isinstance(memory, Memory):
            raise InputError(f"Pass a stilltrue.Memory or Scope, not {type(memory).__name__}.")
        self.memory = memory
        self.is_chosen = choice is not None
        self._shared = (shared,) if isinstance(shared, str) else tuple(shared)
        self._choice = choice if choice is None or callable(choice) else self.scope(choice)

    def find(self, config: RunnableConfig) -> Scope | None:
        if isinstance(self._choice, Scope):
            return self._choice
        runtime = runtime_of(config)
        found = self._choice(runtime) if self._choice else user_of(runtime.context, config)
        return None if found is None else self.scope(found)

    def require(self, config: RunnableConfig) -> Scope:
        if scope := self.find(config):
            return scope
        raise InputError(NO_USER)

    def scope(self, user: object, shared: Iterable[str] = ()) -> Scope:
        if not isinstance(user, Scope):
            return self.memory.scope(_user_name(user), (*shared, *self._shared))
        if user.memory is not self.memory:
            raise InputError(f"{user!r} belongs to another Memory than this adapter's.")
        return self.scope(user.name, user.shared)


def required_source(memory: Memory | None, scope: Scope | str | None) -> Memory | Scope:
    """For the classes that have both a `memory` and a `scope` field."""
    source = memory or scope
    if not isinstance(source, Memory | Scope):
        raise InputError('Pass scope=memory.scope("ana"), or memory= for a user per call.')
    return source


def user_of(context: object, config: RunnableConfig, key: str = "user_id") -> object:
    user = context.get(key) if isinstance(context, Mapping) else getattr(context, key, None)
    return config.get("configurable", {}).get(key) if user is None else user


def fields_for(fields: Fields, config: RunnableConfig) -> Mapping[str, Any] | None:
    """An adapter's `metadata` or `where`, for this call."""
    return fields(runtime_of(config)) if callable(fields) else fields


def thread_of(config: RunnableConfig) -> str | None:
    thread = config.get("configurable", {}).get("thread_id")
    return None if thread in (None, "") else str(thread)


def declares(config: RunnableConfig, channel: str) -> bool | None:
    """Whether the running graph has the channel, or None outside one.

    LangGraph has no public way for a node to ask.
    """
    if not (read := config.get("configurable", {}).get("__pregel_read")):
        return None
    try:
        read([channel], False)
    except KeyError:
        return False
    return True


def _user_name(user: object) -> str:
    """Applications often number their users. The scope is then the number's text."""
    if isinstance(user, bool) or not isinstance(user, str | int | UUID):
        raise InputError(f"A user must be a string, number or UUID, not {type(user).__name__}.")
    return str(user)


def runtime_of(config: RunnableConfig) -> Runtime[Any]:
    """An empty one outside a graph, where a tool may be called on its own."""
    in_graph = "checkpoint_ns" in config.get("configurable", {})
    return (get_runtime() if in_graph else None) or Runtime()
