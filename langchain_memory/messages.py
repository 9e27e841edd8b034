"""Translates LangChain's messages into the core's, and writes a graph's to memory."""

from collections.abc import Iterable, Sequence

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
from stilltrue._adapters.turns import Said, catch_up, said, turn_start

SEARCH_TOOL = "search_memory"
WRITING_TOOLS = ("remember", "correct_memory", "retract_memory")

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
        return "assistant"
    if isinstance(message, ToolMessage | FunctionMessage):
        return "system" if message.name in (SEARCH_TOOL, *WRITING_TOOLS) else "tool"
    if isinstance(message, ChatMessage):
        return _CHAT_ROLES.get(message.role.lower(), "system")
    return "system"


def spoken(messages: Iterable[BaseMessage]) -> list[Said]:
    return [
        said(role, str(message.text), name=message.name, id=message.id)
        for message in messages
        if (role := role_of(message)) != "system"
    ]


def asking(messages: Sequence[BaseMessage]) -> list[Said]:
    """The conversation to recall for. A summary stands in for a question that it replaced."""
    conversation = spoken(messages)
    if any(message["role"] == "user" for message in conversation):
        return conversation
    summaries = [said("user", str(m.text)) for m in messages if isinstance(m, HumanMessage)]
    return [*summaries, *conversation]


def record(scope: Scope, messages: Sequence[BaseMessage], thread: str | None) -> None:
    """Safe to repeat: what is already stored changes nothing."""
    conversation = spoken(messages)
    if thread:
        link_thread(scope, thread)
        if len(thread_scopes(scope.memory, thread)) > 1:
            # Users take turns in this thread, so the earlier ones may be someone else's.
            conversation = conversation[turn_start(conversation) :]
    catch_up(scope, conversation, thread)
