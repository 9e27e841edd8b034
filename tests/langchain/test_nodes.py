import operator
from typing import Annotated, TypedDict

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, RetryPolicy, interrupt
from pydantic import BaseModel

from langchain_memory import recall_node, remember_node
from stilltrue import InputError
from tests.langchain.scripted import saying, texts

ANA = {"user_id": "ana"}
THREAD = {"configurable": {"thread_id": "t1"}}


class State(MessagesState):
    memory: str


class StateWithoutIds(TypedDict):
    messages: Annotated[list, operator.add]
    memory: str


class ModelState(BaseModel):
    messages: Annotated[list, operator.add]
    memory: str = ""


def answer(_):
    return {"messages": [{"role": "assistant", "content": "Hello."}]}


def build(memory, state=State, reply=answer, remember=None, saver=None):
    graph = StateGraph(state)
    graph.add_node("recall", recall_node(memory)).add_node("reply", reply)
    retry = RetryPolicy(initial_interval=0, jitter=False)
    graph.add_node("remember", remember or remember_node(memory), retry_policy=retry)
    graph.add_edge(START, "recall").add_edge("recall", "reply").add_edge("reply", "remember")
    return graph.compile(checkpointer=saver)


@pytest.mark.parametrize("state", [State, StateWithoutIds, ModelState])
async def test_what_one_run_remembers_the_next_recalls(memory, state):
    graph = build(memory, state)
    assert graph.invoke(saying("I live in Cork."), context=ANA)["memory"] == ""
    assert "Cork" in (await graph.ainvoke(saying("Where do I live?"), context=ANA))["memory"]
    assert (
        graph.invoke(saying("Where do I live?"), {"configurable": {"user_id": "b"}})["memory"] == ""
    )


@pytest.mark.parametrize("config", [None, THREAD])
@pytest.mark.parametrize("state", [State, StateWithoutIds])
def test_a_retry_stores_nothing_twice(memory, ana, state, config):
    remember, faults = remember_node(memory), [ConnectionError()]

    def flaky(state):
        remember.invoke(state)
        if faults:
            raise faults.pop()

    build(memory, state, remember=flaky).invoke(saying("I live in Cork."), config, context=ANA)
    assert not faults and texts(ana) == ["I live in Cork."]


@pytest.mark.parametrize("state", [State, StateWithoutIds])
def test_time_travel_does_not_bring_an_old_statement_forward(memory, ana, state):
    graph = build(memory, state, saver=InMemorySaver())
    said = ["I live in Cork.", "I live in Graz.", "I live in Cork.", "I live in Lyon."]
    for text in said:
        graph.invoke(saying(text), THREAD, context=ANA)
    for snapshot in list(graph.get_state_history(THREAD)):
        graph.invoke(None, snapshot.config)
    assert texts(ana, "user") == said


def test_a_resume_finds_its_user_by_the_thread(memory, ana):
    def ask(_):
        return {"messages": [("assistant", interrupt("Which reply?"))]}

    graph = build(memory, reply=ask, saver=InMemorySaver())
    graph.invoke(saying("I live in Cork."), THREAD, context=ANA)
    graph.invoke(Command(resume="Cork is lovely."), THREAD)
    assert texts(ana) == ["I live in Cork.", "Cork is lovely."]


def test_a_missing_user_or_state_key_is_an_error(memory):
    with pytest.raises(InputError, match="user_id"):
        build(memory).invoke(saying("Hello there"), THREAD)
    with pytest.raises(InputError, match="Declare `memory: str`"):
        build(memory, MessagesState).invoke(saying("Hello there"), context=ANA)
    with pytest.raises(InputError, match="messages_key"):
        remember_node(memory.scope("ana")).invoke({"chat": []})
