"""Translates LangChain's messages into the core's, and writes a graph's to memory."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    ChatMessage,
    FunctionMessage,
    HumanMessage,
    ToolMessage,
)

from stilltrue import Scope
from stilltrue._adapters.state import link_thread, thread_scopes
from stilltrue._adapters.turns import Said, catch_up, has_heard, labelled, said, turn_start

SEARCH_TOOL = "search_memory"
WRITING_TOOLS = ("remember", "correct_memory", "retract_memory")
HANDOFF = re.compile(r"transfer_(?:back_)?to_(.+)")

_CHAT_ROLES = {
    **dict.fromkeys(["user", "human"], "user"),
    **dict.fromkeys(["assistant", "ai"], "assistant"),
    "tool": "tool",
}


def role_of(message: BaseMessage) -> str:
    """`system` for whatever nobody in the conversation said."""
    if isinstance(message, HumanMessage):
        # Summaries and other notices from the harness pose as the user.
        return "system" if message.additional_kwargs.get("lc_source") else "user"
    if isinstance(message, AIMessage):
        return "system" if message.response_metadata.get("__is_handoff_back") else "assistant"
    if isinstance(message, ToolMessage | FunctionMessage):
        return "system" if _is_plumbing(message.name) else "tool"
    if isinstance(message, ChatMessage):
        return _CHAT_ROLES.get(message.role.lower(), "system")
    return "system"


def spoken(messages: Iterable[BaseMessage]) -> list[Said]:
    return [
        said(
            role,
            str(message.text),
            extras=message.additional_kwargs,
            name=message.name,
            id=message.id,
            **_tool_use(message),
        )
        for message in messages
        if (role := role_of(message)) != "system"
    ]


def asking(messages: Sequence[BaseMessage], question: str = "") -> list[Said]:
    """The conversation to recall for. If a summary has replaced the question, that is `question`,
    or failing that, the summary.
    """
    conversation = spoken(messages)
    if any(message["role"] == "user" for message in conversation):
        return conversation
    summaries = [said("user", str(m.text)) for m in messages if isinstance(m, HumanMessage)]
    return [*([said("user", question)] if question else summaries), *conversation]


def record(
    scope: Scope,
    messages: Sequence[BaseMessage],
    thread: str | None,
    tasks: Collection[int],
    metadata: Mapping[str, Any] | None,
) -> None:
    """Safe to repeat: what is already stored changes nothing.

    The user messages at the positions `tasks` are an agent's, unless they only pass on the user's.
    """
    conversation = spoken(
        AIMessage(message.text, id=message.id, name=message.name) if at in tasks else message
        for at, message in enumerate(messages)
        if not (at in tasks and has_heard(scope, str(message.text)))
    )
    if thread:
        link_thread(scope, thread)
        if len(thread_scopes(scope.memory, thread)) > 1:
            # Users take turns in this thread, so the earlier ones may be someone else's.
            conversation = conversation[turn_start(conversation) :]
    catch_up(scope, labelled(conversation, metadata), thread)


def _tool_use(message: BaseMessage) -> dict[str, Any]:
    if isinstance(message, ToolMessage):
        return {"tool_call_id": message.tool_call_id, "status": message.status}
    calls = message.tool_calls if isinstance(message, AIMessage) else ()
    return {"tool_calls": [call for call in calls if not _is_plumbing(call["name"])]}


def _is_plumbing(tool: str | None) -> bool:
    """Memory's own tools would feed it back to itself, and a handoff tells of nothing."""
    return tool in (SEARCH_TOOL, *WRITING_TOOLS) or bool(HANDOFF.fullmatch(tool or ""))
