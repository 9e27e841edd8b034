"""Writes a graph's messages to memory."""

from collections.abc import Sequence

from langchain_core.messages import BaseMessage

from langchain_memory.messages import spoken
from stilltrue import Scope
from stilltrue._adapters.state import link_thread, thread_scopes
from stilltrue._adapters.turns import catch_up, turn_start


def record(scope: Scope, messages: Sequence[BaseMessage], thread: str | None) -> None:
    """Safe to repeat: what is already stored changes nothing."""
    conversation = spoken(messages)
    if thread:
        link_thread(scope, thread)
        if len(thread_scopes(scope.memory, thread)) > 1:
            # Users take turns in this thread, so the earlier ones may be someone else's.
            conversation = conversation[turn_start(conversation) :]
    catch_up(scope, conversation, thread)
