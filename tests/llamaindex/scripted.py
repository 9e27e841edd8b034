"""The one stand-in of these tests: a chat model that follows a script."""

from llama_index.core.base.llms.types import ToolCallBlock
from llama_index.core.llms import ChatMessage, LLMMetadata
from llama_index.core.llms.mock import MockFunctionCallingLLM


class _ChatModel(MockFunctionCallingLLM):
    """Older releases of the mock can't be told that they are a chat model."""

    @property
    def metadata(self):
        return LLMMetadata(is_chat_model=True, is_function_calling_model=True)


class Script:
    """`llm` gives each of `replies` in turn, and then "Noted."."""

    def __init__(self, *replies):
        self.replies = list(replies)
        self.prompts = []
        self.llm = _ChatModel(response_generator=self._reply)

    @property
    def prompt(self):
        return "\n".join(map(str, self.prompts[-1]))

    def _reply(self, messages, **kwargs):
        self.prompts.append(list(messages))
        reply = self.replies.pop(0) if self.replies else "Noted."
        return ChatMessage(role="assistant", content=reply) if isinstance(reply, str) else reply


def calling(tool, **args):
    call = ToolCallBlock(tool_call_id="call-1", tool_name=tool, tool_kwargs=args)
    return ChatMessage(role="assistant", blocks=[call])


def texts(scope, role=None):
    return [episode.text for episode in scope.episodes() if role in (None, episode.role)]
