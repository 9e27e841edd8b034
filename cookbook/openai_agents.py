"""An agent of OpenAI's Agents SDK that remembers what it was told and what its tools did."""

import asyncio
import os
from tempfile import TemporaryDirectory

from agents import Agent, RunConfig, Runner, function_tool
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call

from stilltrue import Memory


@function_tool
def book_table(restaurant: str, seats: int) -> str:
    """Books a table for tonight."""
    return "confirmed, reference X71"


def print_prompt(call):
    print(f"--- The model would get:\n{call.system_instructions}\n{call.input[0]['content']}\n---")
    return [assistant_message("OK.")]


booking = function_call("book_table", {"restaurant": "Aiola", "seats": 2}, call_id="call_1")
script = ScriptedModel([[booking], *[ModelStep.respond(print_prompt)] * 2])
model = os.environ.get("STILLTRUE_MODEL", "").removeprefix("openai:") or script


async def main(ana):
    # Each run is a new conversation.
    for text in ("I'm vegetarian. Book Aiola for two.", "Which table did you book for me?"):
        context = await ana.arecall(text, budget=300)
        agent = Agent("Concierge", instructions=context.text, model=model, tools=[book_table])
        result = await Runner.run(agent, text, run_config=RunConfig(tracing_disabled=True))
        await ana.aobserve(result.to_input_list())
        print(result.final_output)


with TemporaryDirectory() as folder, Memory(folder) as memory:
    asyncio.run(main(memory.scope("ana")))
