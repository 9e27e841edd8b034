"""Two agents share a team scope: one writes to it, and the other reads it beside its user's."""

from tempfile import TemporaryDirectory

from langchain.agents import create_agent
from langchain_core.messages import HumanMessage
from langchain_model import chat_model

from langchain_memory import MemoryMiddleware
from stilltrue import Memory

with TemporaryDirectory() as folder, Memory(folder) as memory:
    minute_taker = create_agent(chat_model(), middleware=[MemoryMiddleware(memory, scope="team")])
    assistant = create_agent(chat_model(), middleware=[MemoryMiddleware(memory, shared=["team"])])

    minute_taker.invoke({"messages": [HumanMessage("The launch is on 14 October.", name="Dana")]})
    for text in ("I'm on holiday for all of October.", "Is the launch during my holiday?"):
        state = assistant.invoke({"messages": [("user", text)]}, context={"user_id": "marek"})
        print(state["messages"][-1].text)
