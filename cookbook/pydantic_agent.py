"""A Pydantic AI agent that remembers what it was told and what its tools did."""

import asyncio
import os
from tempfile import TemporaryDirectory

from pydantic_ai import Agent, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from stilltrue import Memory


def book_table(restaurant: str, seats: int) -> dict:
    """Books a table for tonight."""
    return {"status": "confirmed", "reference": "X71"}


def scripted(messages, info):
    asked = messages[0].parts[-1].content
    if "Book" in asked and len(messages) == 1:
        return ModelResponse([ToolCallPart("book_table", {"restaurant": "Aiola", "seats": 2})])
    print(f"--- The model would get:\n{info.instructions or ''}\n{asked}\n---")
    return ModelResponse([TextPart("OK.")])


agent = Agent(os.environ.get("STILLTRUE_MODEL") or FunctionModel(scripted), tools=[book_table])


async def main(ana):
    # With no message history, each run is a new conversation.
    for text in ("I'm vegetarian. Book Aiola for two.", "Which table did you book for me?"):
        context = await ana.arecall(text, budget=300)
        result = await agent.run(text, instructions=context.text)
        await ana.aobserve(result.new_messages())
        print(result.output)


with TemporaryDirectory() as folder, Memory(folder) as memory:
    asyncio.run(main(memory.scope("ana")))
