"""Puts the memory block into one model request, leaving the agent's state alone."""

from typing import Any, Literal, TypeAlias, TypeVar

from langchain.agents.middleware import ModelRequest
from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage

Placement: TypeAlias = Literal["user", "system"]
M = TypeVar("M", bound=BaseMessage)


def inject(request: ModelRequest[Any], block: str, placement: Placement) -> ModelRequest[Any]:
    if not block:
        return request
    messages = list(request.messages)
    asked = [i for i, message in enumerate(messages) if isinstance(message, HumanMessage)]
    if placement == "user" and asked:
        messages[asked[-1]] = _with_block(messages[asked[-1]], block, first=True)
        return request.override(messages=messages)
    # Last, so that the fixed part of the system prompt stays cached.
    system = _with_block(request.system_message or SystemMessage(""), block, first=False)
    return request.override(system_message=system)


def _with_block(message: M, block: str, *, first: bool) -> M:
    content = message.content
    if isinstance(content, str):
        content = "\n\n".join(filter(None, (block, content) if first else (content, block)))
    else:
        part = {"type": "text", "text": block}
        content = [part, *content] if first else [*content, part]
    return message.model_copy(update={"content": content})
