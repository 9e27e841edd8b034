"""A `BaseMemory` for the chains of `langchain-classic`."""

from collections.abc import Sequence
from typing import Any, Self
from uuid import uuid4

from langchain_classic.base_memory import BaseMemory
from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    HumanMessage,
    SystemMessage,
    convert_to_messages,
    get_buffer_string,
)
from langchain_core.runnables import Runnable
from pydantic import ConfigDict, Field, PrivateAttr, model_validator

from langchain_memory.history import ChatTranscript
from langchain_memory.models import read_with
from langchain_memory.scoping import Scoping, required_source
from stilltrue import InputError, Memory, Scope


class LongTermMemory(BaseMemory):
    """Replaces `ConversationBufferMemory`: recall and recent turns, in `budget` tokens in all.

    Give it a `scope`, or else `memory`, and a `user_id` among each call's inputs. Name the
    `thread` to carry the recent turns over a restart.
    """

    model_config = ConfigDict(arbitrary_types_allowed=True, extra="forbid")

    scope: Scope | str | None = Field(default=None, exclude=True)
    memory: Memory | None = Field(default=None, exclude=True)
    shared: tuple[str, ...] = ()
    thread: str = Field(default_factory=lambda: uuid4().hex, min_length=1)
    budget: int = Field(default=2000, ge=0)
    memory_key: str = "history"
    input_key: str | None = None
    output_key: str | None = None
    return_messages: bool = False
    human_prefix: str = "Human"
    ai_prefix: str = "AI"
    llm: Runnable[Any, Any] | None = Field(default=None, exclude=True)

    _users: set[str] = PrivateAttr(default_factory=set)

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        read_with(self._scoping().memory, self.llm)
        return self

    @property
    def memory_variables(self) -> list[str]:
        return [self.memory_key]

    def load_memory_variables(self, inputs: dict[str, Any]) -> dict[str, Any]:
        transcript = ChatTranscript(self._scope(inputs), self.thread)
        asked = self._asked(inputs) if self._input_keys(inputs) else []
        messages = transcript.recent_and_recalled(asked, self.budget, self._render)
        return {self.memory_key: messages if self.return_messages else self._render(messages)}

    def save_context(self, inputs: dict[str, Any], outputs: dict[str, Any]) -> None:
        keys = ["output"] if "output" in outputs else list(outputs)
        reply = _only(outputs, self.output_key, keys, "output_key")
        messages = [*self._asked(inputs), *_as_messages(reply, AIMessage)]
        ChatTranscript(self._scope(inputs), self.thread).append(messages)

    def clear(self) -> None:
        """Clears the thread. The scope's long-term memory stays."""
        scoping = self._scoping()
        for scope in map(scoping.scope, [self.scope] if self.scope else list(self._users)):
            ChatTranscript(scope, self.thread).clear()

    def _scoping(self) -> Scoping:
        return Scoping(required_source(self.memory, self.scope), self.scope, self.shared)

    def _scope(self, inputs: dict[str, Any]) -> Scope:
        if (user := self.scope or inputs.get("user_id")) is None:
            raise InputError("Memory needs to know whose it is. Add `user_id` to the inputs.")
        scope = self._scoping().scope(user)
        self._users.add(scope.name)
        return scope

    def _input_keys(self, inputs: dict[str, Any]) -> list[str]:
        # The chain hands back what it was given from here, which must not be stored again.
        return [key for key in inputs if key not in (self.memory_key, "stop", "user_id")]

    def _asked(self, inputs: dict[str, Any]) -> list[BaseMessage]:
        question = _only(inputs, self.input_key, self._input_keys(inputs), "input_key")
        return _as_messages(question, HumanMessage)

    def _render(self, messages: Sequence[BaseMessage]) -> str:
        return "\n".join(
            str(message.text)
            if isinstance(message, SystemMessage) and not self.return_messages
            else get_buffer_string([message], self.human_prefix, self.ai_prefix)
            for message in messages
        )


def _only(values: dict[str, Any], key: str | None, candidates: list[str], option: str) -> Any:
    keys = candidates if key is None else [key]
    if len(keys) != 1 or keys[0] not in values:
        raise InputError(f"Set `{option}` to the one to remember, among {list(values)}.")
    return values[keys[0]]


def _as_messages(value: object, kind: type[HumanMessage | AIMessage]) -> list[BaseMessage]:
    parts: list[Any] = value if isinstance(value, list) else [value]
    if any(isinstance(part, BaseMessage) for part in parts):
        return convert_to_messages(parts)
    return [kind(value if isinstance(value, list) else str(value))]
