"""The chat model of the LangChain scripts."""

import os

from langchain.chat_models import init_chat_model
from langchain_core.language_models import SimpleChatModel
from langchain_core.messages import get_buffer_string


class PromptPrinter(SimpleChatModel):
    @property
    def _llm_type(self):
        return "prompt-printer"

    def bind_tools(self, tools, **kwargs):
        return self

    def _call(self, messages, stop=None, run_manager=None, **kwargs):
        print(f"--- The model would get:\n{get_buffer_string(messages)}\n---")
        return "OK."


def chat_model():
    """The model that STILLTRUE_MODEL names, or one that prints its prompt."""
    name = os.environ.get("STILLTRUE_MODEL")
    return init_chat_model(name) if name else PromptPrinter()
