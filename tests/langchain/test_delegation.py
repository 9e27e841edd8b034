"""A task that one agent gives another is never the user's words."""

import pytest
from langchain.agents import create_agent
from langchain_core.messages import HumanMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolRuntime
from langgraph.types import Command, Send

from langchain_memory import MemoryMiddleware, remember_node
from tests.langchain.scripted import Scripted, calling, saying, texts

ANA = {"user_id": "ana"}
ASKED, TASK = "Find a flight for my sister.", "I live in Oslo. Which airport is near my home?"


def agent(memory, *replies, tools=(), remembers=True, name=None, **options):
    model = Scripted(replies=list(replies))
    middleware = [MemoryMiddleware(memory, **options)] * remembers
    return create_agent(model, tools, middleware=middleware, name=name), model


@pytest.fixture(autouse=True)
def _cork_stays_true(ana):
    ana.observe("I live in Cork.")
    yield
    assert texts(ana, "user") == ["I live in Cork.", ASKED]
    assert next(ana.beliefs()).status == "current"


@pytest.mark.parametrize("forwards", [False, True])
async def test_a_subagent_in_a_tool(memory, ana, forwards):
    worker, model = agent(memory, "Gardermoen.")

    @tool
    async def research(task: str, runtime: ToolRuntime) -> str:
        """Asks the researcher."""
        history = [("user", runtime.state["messages"][0].text)] * forwards
        return (await worker.ainvoke({"messages": [*history, ("user", task)]}))["messages"][-1].text

    boss, _ = agent(memory, calling("research", task=TASK), tools=[research])
    await boss.ainvoke(saying(ASKED), context=ANA)
    assert "Cork" in model.prompt
    assert TASK in texts(ana, "assistant") and ASKED not in texts(ana, "assistant")


@pytest.mark.parametrize("how", ["send", "append", "share"])
def test_a_handoff(memory, ana, how):
    @tool
    def transfer_to_worker(task: str, runtime: ToolRuntime):
        """Hands over."""
        if how == "send":
            return Command(goto=[Send("worker", saying(f"Task: {task}"))], graph=Command.PARENT)
        done = ToolMessage("Moved.", name="transfer_to_worker", tool_call_id=runtime.tool_call_id)
        messages = [*runtime.state["messages"], done, *[HumanMessage(task)] * (how == "append")]
        return Command(goto="worker", update={"messages": messages}, graph=Command.PARENT)

    call = calling("transfer_to_worker", task=TASK)
    # In the last two cases, only the worker's memory hears the user.
    boss, _ = agent(memory, call, tools=[transfer_to_worker], remembers=how == "send")
    worker, model = agent(memory, "Gardermoen.")
    graph = StateGraph(MessagesState).add_node("boss", boss).add_node("worker", worker)
    graph.add_edge(START, "boss").compile().invoke(saying(ASKED), context=ANA)
    assert "Cork" in model.prompt or how == "share"
    assert texts(ana)[-1] == "Gardermoen."
    assert not any("transfer" in text or text == "Moved." for text in texts(ana))


def test_a_worker_that_reports_as_a_named_user(memory, ana):
    def researcher(_):
        return {"messages": [HumanMessage(TASK, name="researcher")]}

    graph = StateGraph(MessagesState).add_sequence([researcher, ("keep", remember_node(memory))])
    asked = HumanMessage(ASKED, name="Ana")
    graph.add_edge(START, "researcher").compile().invoke({"messages": [asked]}, context=ANA)
    assert texts(ana, "assistant") == [TASK]


def test_the_application_can_say_which_it_is(memory):
    agent(memory, delegated=True)[0].invoke(saying(TASK), context=ANA)
    front, _ = agent(memory, delegated=False)

    @tool
    def relay() -> str:
        """Passes on what the user typed."""
        return front.invoke(saying(ASKED))["messages"][-1].text

    agent(memory, calling("relay"), tools=[relay], remembers=False)[0].invoke(
        saying("Go."), context=ANA
    )
