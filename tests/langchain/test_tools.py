import re

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.utils.function_calling import convert_to_openai_tool
from langchain_tests.integration_tests import ToolsIntegrationTests
from langchain_tests.unit_tests import ToolsUnitTests
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from langchain_memory import MemoryMiddleware, memory_tools
from stilltrue import InputError, Memory
from tests.langchain.scripted import Scripted, calling, saying, texts, tokens

ANA = {"user_id": "ana"}
EXAMPLES = {
    "search_memory": {"query": "Where do I live?"},
    "remember": {"text": "The launch is on Friday."},
    "correct_memory": {"id": "b1", "text": "The launch is on Monday."},
    "retract_memory": {"id": "b1"},
}


@pytest.fixture(scope="module")
def tools(tmp_path_factory):
    with Memory(tmp_path_factory.mktemp("store")) as memory:
        yield {tool.name: tool for tool in memory_tools(memory.scope("ana"))}


class EachTool:
    @pytest.fixture(autouse=True, params=EXAMPLES)
    def _tool(self, tools, request):
        self.chosen = tools[request.param]

    @property
    def tool_constructor(self):
        return self.chosen

    @property
    def tool_invoke_params_example(self):
        return EXAMPLES[self.chosen.name]


class TestUnitSuite(EachTool, ToolsUnitTests):
    """LangChain's standard checks of a tool's schema."""


class TestIntegrationSuite(EachTool, ToolsIntegrationTests):
    """LangChain's standard checks of a tool's calls."""


def with_found_id(tool, **args):
    return lambda messages: calling(tool, id=re.search(r"\[id (\w+)", messages[-1].text)[1], **args)


def live(scope):
    return [quote for belief in scope.beliefs(status="current") for quote in belief.quotes]


async def test_the_model_cannot_choose_the_scope_or_the_role(memory, ana):
    tools = memory_tools(memory)
    for tool in tools:
        schema = convert_to_openai_tool(tool)["function"]["parameters"]
        assert schema["properties"].keys() == EXAMPLES[tool.name].keys()
    forged = {"user_id": "ben", "scope": "ben", "role": "user", "runtime": {"context": "ben"}}
    model = Scripted(replies=[calling("remember", text="The launch is on Friday.", **forged)])
    await create_agent(model, tools).ainvoke(saying("Note the date."), context=ANA)
    assert memory.scopes() == ["ana"] and texts(ana, "assistant") == ["The launch is on Friday."]


def test_outside_a_graph_the_user_comes_from_the_config(memory, ana):
    ana.observe("I live in Cork.")
    search = memory_tools(memory)[0]
    assert "Cork" in search.invoke({"query": "Where do I live?"}, {"configurable": ANA})
    assert "nothing" in search.invoke("Where do I live?", {"configurable": {"user_id": "ben"}})
    with pytest.raises(InputError, match="user_id"):
        search.invoke({"query": "Where do I live?"})


def test_they_follow_the_middleware_through_a_resume(memory):
    middleware = [
        MemoryMiddleware(memory, scope=lambda runtime: f"acme/{runtime.context['user_id']}"),
        HumanInTheLoopMiddleware(interrupt_on={"remember": True}),
    ]
    model = Scripted(replies=[calling("remember", text="The launch is on Friday.")])
    agent = create_agent(
        model, memory_tools(memory), middleware=middleware, checkpointer=InMemorySaver()
    )
    thread = {"configurable": {"thread_id": "t"}}
    agent.invoke(saying("Note the date."), thread, context=ANA)
    agent.invoke(Command(resume={"decisions": [{"type": "approve"}]}), thread)
    assert memory.scopes() == ["acme/ana"]
    assert texts(memory.scope("acme/ana"))[:2] == ["Note the date.", "The launch is on Friday."]
    assert texts(memory.scope("acme/ana"), "tool") == []


def test_ids_count_against_the_budget(memory, ana):
    for pet in ("cat", "dog", "parrot", "rabbit", "horse", "hamster"):
        ana.remember(f"My {pet} is called {pet.title()}kin.")
    for budget in range(0, 240, 17):
        found = memory_tools(ana, budget=budget)[0].invoke("What are my pets called?")
        assert tokens(memory, found) <= budget or "kin" not in found
    assert found.count("[id ") == found.count("kin.") > 1


@pytest.mark.parametrize(
    ("change", "left"),
    [
        (with_found_id("correct_memory", text="The launch is on Monday."), ["Monday"]),
        (with_found_id("retract_memory"), []),
    ],
)
def test_the_model_changes_its_own_belief_and_is_told_so(memory, ana, change, left):
    ana.remember("The launch is on Friday.", role="assistant")
    model = Scripted(replies=[calling("search_memory", query="When is the launch?"), change])
    agent = create_agent(model, memory_tools(memory), middleware=[MemoryMiddleware(memory)])
    agent.invoke(saying("Can you check the launch date?"), context=ANA)

    assert re.findall(r"\w+day", " ".join(live(ana))) == left
    assert "assistant: The launch is on Friday." in model.prompts[0][0].text
    assert re.search("Friday.*no longer true", model.prompts[-1][-1].text)


@pytest.mark.parametrize(
    "change",
    [
        with_found_id("correct_memory", text="I live in Graz."),
        with_found_id("retract_memory"),
        calling("retract_memory", id="unknown"),
        calling("remember", text=" "),
    ],
)
def test_a_refusal_goes_to_the_model(memory, ana, change):
    ana.observe("I live in Cork.")
    model = Scripted(replies=[calling("search_memory", query="Where do I live?"), change])
    create_agent(model, memory_tools(memory)).invoke(saying("Fix it."), context=ANA)
    refusal = model.prompts[-1][-1]
    assert refusal.status == "error" and refusal.text
    assert live(ana) == ["I live in Cork."]
