"""A LangChain agent that remembers across conversations, and notices a change."""

from tempfile import TemporaryDirectory

from langchain.agents import create_agent
from langchain_model import chat_model

from langchain_memory import MemoryMiddleware, memory_tools
from stilltrue import Memory

with TemporaryDirectory() as folder, Memory(folder) as memory:
    agent = create_agent(
        chat_model(),
        tools=memory_tools(memory),
        middleware=[MemoryMiddleware(memory, budget=300)],
    )
    # With no checkpointer, each call is a new conversation.
    for text in ("I live in Cork.", "We moved to Graz last week.", "Where do I live?"):
        state = agent.invoke({"messages": [("user", text)]}, context={"user_id": "ana"})
        print(state["messages"][-1].text)
