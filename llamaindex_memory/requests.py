"""Puts memory blocks into the messages of one read, which are that read's own copies."""

from collections.abc import Sequence

from llama_index.core.base.llms.types import ThinkingBlock
from llama_index.core.llms import ChatMessage, MessageRole, TextBlock

from stilltrue._adapters.blocks import Replay, Step

# Some chat templates take neither a second system message nor two from the user in a row.
_ACKNOWLEDGEMENT = "OK."


def step(message: ChatMessage, id: str | None = None) -> Step:
    if message.role is MessageRole.USER:
        return Step("user", message.content or "", id)
    if message.role is MessageRole.TOOL:
        return Step("tool", str(message.additional_kwargs.get("tool_call_id")), id)
    return Step("other", thinks=any(map(_is_thinking, message.blocks)))


def replayed(messages: Sequence[ChatMessage], replay: Replay) -> list[ChatMessage]:
    """One block may be for a question that its asker will add after these messages."""
    sent = []
    for at, message in enumerate([*messages, None]):
        block = replay.blocks.get(at)
        if block and block.text and block.apart:
            sent.append(ChatMessage(role="user", content=block.text))
            sent.append(ChatMessage(role="assistant", content=_ACKNOWLEDGEMENT))
        elif block and block.text and message:
            _add(message, block.text, first=message.role is MessageRole.USER)
        if message and at < replay.unthink and step(message).thinks:
            message.blocks = [each for each in message.blocks if not _is_thinking(each)]
            message = message if message.blocks else None
        if message:
            sent.append(message)
    return sent


def injected(messages: list[ChatMessage], block: str, *, with_user: bool) -> list[ChatMessage]:
    if not block:
        return messages
    asked = [message for message in messages if message.role is MessageRole.USER]
    if with_user and asked:
        _add(asked[-1], block, first=True)
    elif messages and messages[0].role is MessageRole.SYSTEM:
        _add(messages[0], block, first=False)
    else:
        messages.insert(0, ChatMessage(role="system", content=block))
    return messages


def with_instructions(
    messages: list[ChatMessage], overflowed: Sequence[ChatMessage]
) -> list[ChatMessage]:
    """Puts the system messages that left the queue back at its head, as one."""
    present = {each.content for each in messages if each.role is MessageRole.SYSTEM}
    texts = dict.fromkeys(each.content for each in overflowed if each.content not in present)
    if not (text := "\n\n".join(filter(None, texts))):
        return messages
    if messages and messages[0].role is MessageRole.SYSTEM:
        _add(messages[0], text, first=True)
        return messages
    return [ChatMessage(role="system", content=text), *messages]


def _add(message: ChatMessage, text: str, *, first: bool) -> None:
    # Some providers join a message's blocks with nothing between them.
    if first:
        message.blocks = [TextBlock(text=f"{text}\n\n"), *message.blocks]
    else:
        message.blocks = [*message.blocks, TextBlock(text=f"\n\n{text}")]


def _is_thinking(block: object) -> bool:
    """Signed, as Anthropic's is. OpenAI's reasoning is tied to no prefix."""
    is_signed = isinstance(block, ThinkingBlock) and block.additional_information.keys()
    return bool(is_signed and is_signed & {"signature", "data"})
