"""The one stand-in of these tests: a chat model that follows a script."""

from uuid import uuid4

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, get_buffer_string
from langchain_core.outputs import ChatGeneration, ChatResult
from pydantic import Field


class Scripted(BaseChatModel):
    """Gives each of `replies` in turn (text, a message, an error or a function), then "Noted."."""

    replies: list = Field(default_factory=list)
    prompts: list = Field(default_factory=list)

    @property
    def _llm_type(self):
        return "scripted"

    @property
    def prompt(self):
        return get_buffer_string(self.prompts[-1])

    def bind_tools(self, tools, **kwargs):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        self.prompts.append(messages)
        reply = self.replies.pop(0) if self.replies else "Noted."
        if isinstance(reply, Exception):
            raise reply
        reply = reply(messages) if callable(reply) else reply
        message = AIMessage(reply) if isinstance(reply, str) else reply
        return ChatResult(generations=[ChatGeneration(message=message)])


def calling(tool, **args):
    return AIMessage("", tool_calls=[{"name": tool, "args": args, "id": uuid4().hex}])


def saying(text):
    return {"messages": [{"role": "user", "content": text}]}


def texts(scope, role=None):
    return [episode.text for episode in scope.episodes() if role in (None, episode.role)]


def tokens(memory, text):
    return memory._parts.count_tokens(text)
