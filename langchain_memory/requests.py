"""Puts memory blocks into the messages of one model request. The originals stay as they are."""

from collections.abc import Sequence
from typing import Any, TypeVar

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage

from langchain_memory.messages import role_of
from stilltrue._adapters.blocks import Replay, Step

M = TypeVar("M", bound=BaseMessage)

# As Anthropic's and Bedrock's clients give it. OpenAI's reasoning is tied to no prefix.
_THINKING = ("thinking", "redacted_thinking", "reasoning_content")


def steps(messages: Sequence[BaseMessage]) -> list[Step]:
    return [_step(message) for message in messages]


def replayed(messages: Sequence[BaseMessage], replay: Replay) -> list[BaseMessage]:
    sent: list[BaseMessage] = []
    for at, message in enumerate(messages):
        if (block := replay.blocks.get(at)) and block.text:
            message = with_block(message, block.text, first=not isinstance(message, ToolMessage))
        elif at < replay.unthink and _step(message).thinks:
            content = [part for part in message.content if not _is_thinking(part, message)]
            if not (content or (isinstance(message, AIMessage) and message.tool_calls)):
                continue
            message = message.model_copy(update={"content": content or ""})
        sent.append(message)
    return sent


def with_latest(messages: Sequence[BaseMessage], block: str) -> list[BaseMessage] | None:
    """The block before the latest user message, or None if there is none."""
    if not (asked := [i for i, each in enumerate(messages) if isinstance(each, HumanMessage)]):
        return None
    at = asked[-1]
    return [*messages[:at], with_block(messages[at], block, first=True), *messages[at + 1 :]]


def with_system(system: SystemMessage | None, block: str) -> SystemMessage:
    """Last, so that the fixed part of the system prompt stays cached."""
    return with_block(system or SystemMessage(""), block, first=False)


def with_block(message: M, block: str, *, first: bool) -> M:
    content = message.content
    if isinstance(content, str):
        content = "\n\n".join(filter(None, (block, content) if first else (content, block)))
    else:
        # Anthropic takes tool results only at the start of a message.
        results = sum(isinstance(p, dict) and p.get("type") == "tool_result" for p in content)
        at = results if first else len(content)
        content = [*content[:at], {"type": "text", "text": block}, *content[at:]]
    return message.model_copy(update={"content": content})


def _step(message: BaseMessage) -> Step:
    if isinstance(message, ToolMessage):
        return Step("tool", message.tool_call_id, message.id)
    if isinstance(message, HumanMessage) or role_of(message) == "user":
        return Step("user", str(message.text), message.id)
    parts = message.content if isinstance(message.content, list) else ()
    return Step("other", thinks=any(_is_thinking(part, message) for part in parts))


def _is_thinking(part: str | dict[str, Any], message: BaseMessage) -> bool:
    if isinstance(part, str):
        return False
    kind = part.get("value", {}).get("type") if part.get("type") == "non_standard" else None
    kind = kind or part.get("type")
    provider = message.response_metadata.get("model_provider", "")
    return kind in _THINKING or (
        kind == "reasoning" and provider.startswith(("anthropic", "bedrock"))
    )
