"""A support agent that is briefed with the timeline of a customer's complaint."""

from tempfile import TemporaryDirectory

from langchain.agents import create_agent
from langchain_model import chat_model

from langchain_memory import MemoryMiddleware
from stilltrue import Memory

TICKETS = [
    ("2025-03-03", "user", "I was billed twice for March, and I want to complain."),
    ("2025-03-05", "assistant", "I have refunded the duplicate March bill of 49 euros."),
    ("2025-03-07", "user", "Can the app show distances in miles?"),
    ("2025-03-10", "user", "The refund arrived, so my billing complaint is resolved."),
]


def help_centre(query):
    """Stands in for any retriever."""
    return ["A customer who is billed twice on two occasions gets a free month."]


with TemporaryDirectory() as folder, Memory(folder) as memory:
    alice = memory.scope("alice")
    alice.observe([{"at": at, "role": role, "content": text} for at, role, text in TICKETS])
    events = [f"{item.at:%Y-%m-%d} {item.text}" for item in alice.timeline("billing complaint")]

    agent = create_agent(
        chat_model(),
        system_prompt="\n".join(["You work in support. This customer's case so far:", *events]),
        middleware=[MemoryMiddleware(memory, budget=300, knowledge=help_centre)],
    )
    question = {"messages": [("user", "I've been billed twice again!")]}
    print(agent.invoke(question, context={"user_id": "alice"})["messages"][-1].text)
