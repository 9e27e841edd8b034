"""Intake: reads the shapes that callers pass messages in."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice
from typing import Any, TypeAlias

from stilltrue import _limits
from stilltrue._arguments import (
    Metadata,
    checked_text,
    flat_metadata,
    optional_name,
    optional_time,
    storable,
)
from stilltrue.errors import InputError

Messages: TypeAlias = str | Mapping[str, Any] | Iterable[str | Mapping[str, Any]]

_ROLES = {
    **dict.fromkeys(["user", "human"], "user"),
    **dict.fromkeys(["assistant", "ai", "model", "chatbot"], "assistant"),
    **dict.fromkeys(["system", "developer"], "system"),
    **dict.fromkeys(["tool", "function"], "tool"),
}
_TEXT_BLOCKS = (None, "text", "input_text", "output_text")


@dataclass(frozen=True, slots=True, kw_only=True)
class Message:
    role: str
    text: str
    name: str | None = None
    id: str | None = None
    at: datetime | None = None
    thread: str | None = None
    metadata: Metadata = field(default_factory=dict, hash=False)
    expires: datetime | None = None


def read_messages(messages: Messages, *, at: object = None, thread: object = None) -> list[Message]:
    """Checks the whole batch, so that a bad message stops it before anything is written."""
    if isinstance(messages, str | Mapping):
        messages = [messages]
    if isinstance(messages, bytes | bytearray) or not isinstance(messages, Iterable):
        raise InputError(f"Pass a string, a dict or a list of them, not {type(messages).__name__}.")
    batch = list(islice(messages, _limits.BATCH_MESSAGES + 1))
    if len(batch) > _limits.BATCH_MESSAGES:
        raise InputError(f"Pass at most {_limits.BATCH_MESSAGES:,} messages in one call.")
    when, where = optional_time(at, "`at`"), optional_name(thread, "`thread`")
    return [_message(raw, f"Message {n}", when, where) for n, raw in enumerate(batch, 1)]


def checked_role(role: object, what: str) -> str:
    if not isinstance(role, str) or role.lower() not in _ROLES:
        raise InputError(
            f"{what} has the role {role!r}. Use user, assistant, tool or system, "
            "and put a person's name in `name`."
        )
    return _ROLES[role.lower()]


def _message(raw: object, what: str, at: datetime | None, thread: str | None) -> Message:
    if isinstance(raw, str):
        raw = {"content": raw}
    if not isinstance(raw, Mapping):
        raise InputError(f"{what} must be a string or a dict, not {type(raw).__name__}.")
    if "content" not in raw and not raw.keys() & {"tool_calls", "function_call"}:
        raise InputError(f"{what} has no `content`.")
    content = raw.get("content")
    role = checked_role(raw.get("role", "user"), what)
    if role == "user" and isinstance(content, list | tuple):
        # Anthropic sends tool results as the user. They must not gain the user's trust.
        spoken = [block for block in content if not _is_tool_result(block)]
        role, content = (role, spoken) if spoken or not content else ("tool", content)
    return Message(
        role=role,
        text=storable(checked_text(_text(content, what, 0), what)),
        name=optional_name(raw.get("name"), f"{what}'s `name`"),
        id=optional_name(raw.get("id"), f"{what}'s `id`"),
        at=optional_time(raw.get("at"), f"{what}'s `at`") or at,
        thread=optional_name(raw.get("thread"), f"{what}'s `thread`") or thread,
        metadata=flat_metadata(raw.get("metadata")),
        expires=optional_time(raw.get("expires"), f"{what}'s `expires`"),
    )


def _is_tool_result(block: object) -> bool:
    return isinstance(block, Mapping) and block.get("type") == "tool_result"


def _text(content: object, what: str, depth: int) -> str:
    if depth > _limits.CONTENT_NESTING:
        raise InputError(f"{what}'s content is nested over {_limits.CONTENT_NESTING} deep.")
    if content is None or isinstance(content, str):
        return content or ""
    if isinstance(content, list | tuple):
        return "\n".join(filter(None, (_text(block, what, depth + 1) for block in content)))
    if not isinstance(content, Mapping):
        raise InputError(f"{what}'s content must be text or blocks, not {type(content).__name__}.")
    if _is_tool_result(content):
        return _text(content.get("content"), what, depth + 1)
    # Images, audio, reasoning and tool calls are not what anyone said.
    is_text = content.get("type") in _TEXT_BLOCKS
    return _text(content.get("text"), what, depth + 1) if is_text else ""
