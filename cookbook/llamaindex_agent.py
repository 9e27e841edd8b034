"""A LlamaIndex agent that remembers across sessions."""

import asyncio
from tempfile import TemporaryDirectory

from llama_index.core.agent.workflow import FunctionAgent
from llamaindex_model import chat_model

from llamaindex_memory import LongTermMemory
from stilltrue import Memory


async def main(folder):
    agent = FunctionAgent(llm=chat_model(), system_prompt="You help to plan meals.")
    async with Memory(folder) as memory:
        for text in ("I'm vegetarian, and I don't eat mushrooms.", "What should I eat tonight?"):
            # Each LongTermMemory without a session_id is a new session.
            print(await agent.run(text, memory=LongTermMemory(memory.scope("ana"))))


with TemporaryDirectory() as folder:
    asyncio.run(main(folder))
