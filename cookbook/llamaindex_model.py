"""The chat model of the LlamaIndex scripts."""

import os
from importlib import import_module

from llama_index.core.llms import ChatMessage
from llama_index.core.llms.mock import MockFunctionCallingLLM

PROVIDERS = {"anthropic": "Anthropic", "ollama": "Ollama", "openai": "OpenAI"}


def print_prompt(messages, **kwargs):
    print("--- The model would get:", *messages, "---", sep="\n")
    return ChatMessage(role="assistant", content="OK.")


def chat_model():
    """The model that STILLTRUE_MODEL names, or one that prints its prompt."""
    name = os.environ.get("STILLTRUE_MODEL")
    if not name:
        return MockFunctionCallingLLM(response_generator=print_prompt, is_chat_model=True)
    provider, _, model = name.partition(":")
    if provider not in PROVIDERS or not model:
        raise SystemExit(f"Set STILLTRUE_MODEL to provider:model, with one of {list(PROVIDERS)}.")
    try:
        integration = import_module(f"llama_index.llms.{provider}")
    except ModuleNotFoundError as error:
        raise SystemExit(f"{error}. Run: pip install llama-index-llms-{provider}") from error
    return getattr(integration, PROVIDERS[provider])(model=model)
