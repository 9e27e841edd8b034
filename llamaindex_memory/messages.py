"""Translates LlamaIndex's messages into the core's."""

from collections.abc import Sequence

from llama_index.core.base.llms.types import ToolCallBlock
from llama_index.core.instrumentation.span import active_span_id
from llama_index.core.llms import ChatMessage

from stilltrue._adapters.turns import Said, said

_HANDOFF = "handoff"  # the tool of an `AgentWorkflow`


def spoken(messages: Sequence[ChatMessage], *, delegated: bool = False) -> list[Said]:
    """With `delegated`, the user is another agent."""
    tools = {
        block.tool_call_id: block.tool_name
        for message in messages
        for block in message.blocks
        if isinstance(block, ToolCallBlock) and block.tool_call_id
    }
    conversation = []
    for message in messages:
        role, call = message.role.value, message.additional_kwargs.get("tool_call_id")
        tool = tools.get(call or "")
        # An agent repeats a `return_direct` tool's result as its own words.
        if (call and role == "assistant") or tool == _HANDOFF:
            continue
        role = "assistant" if delegated and role == "user" else role
        name = message.additional_kwargs.get("name") or tool
        calls = [
            {"id": block.tool_call_id, "name": block.tool_name, "args": block.tool_kwargs}
            for block in message.blocks
            if isinstance(block, ToolCallBlock) and block.tool_name != _HANDOFF
        ]
        text, extras = message.content or "", message.additional_kwargs
        conversation.append(
            said(role, text, extras=extras, name=name, tool_call_id=call, tool_calls=calls)
        )
    return conversation


def is_in_tool() -> bool:
    """Whether an agent's tool is running, as when it starts another agent."""
    method = (active_span_id.get() or "").partition("-")[0]
    return method.endswith(("Tool.call", "Tool.acall", ".call_tool"))
