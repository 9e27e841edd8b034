"""Translates LlamaIndex's messages into the core's."""

from collections.abc import Sequence

from llama_index.core.base.llms.types import ChatMessage, ToolCallBlock

from stilltrue._adapters.turns import Said, said


def spoken(messages: Sequence[ChatMessage]) -> list[Said]:
    tools = {
        block.tool_call_id: block.tool_name
        for message in messages
        for block in message.blocks
        if isinstance(block, ToolCallBlock) and block.tool_call_id
    }
    conversation = []
    for message in messages:
        # An agent repeats a `return_direct` tool's result as its own words.
        call = message.additional_kwargs.get("tool_call_id")
        name = message.additional_kwargs.get("name") or tools.get(call or "")
        if not (call and message.role.value == "assistant"):
            conversation.append(said(message.role.value, message.content or "", name=name))
    return conversation


def is_pending(history: Sequence[ChatMessage], asked: ChatMessage) -> bool:
    """Agents put the user's message before they read memory; most chat engines, after."""
    return not history or (history[-1].role, history[-1].content) != (asked.role, asked.content)
