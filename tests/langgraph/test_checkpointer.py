import asyncio
import operator
from dataclasses import dataclass
from typing import Annotated, TypedDict
from uuid import uuid4

import pytest
from langgraph.checkpoint.conformance import checkpointer_test, validate
from langgraph.checkpoint.conformance.capabilities import BASE_CAPABILITIES, EXTENDED_CAPABILITIES
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

from langchain_memory.checkpointer import MemoryCheckpointer
from stilltrue import InputError, Memory
from stilltrue._adapters.state import thread_scopes


class State(TypedDict):
    log: Annotated[list, operator.add]


def config(thread="t", **more):
    return {"configurable": {"thread_id": thread, **more}}


def compiled(saver, node=lambda state: {"log": ["step"]}):
    return StateGraph(State).add_node("n", node).add_edge(START, "n").compile(checkpointer=saver)


def ask(state):
    return {"log": [interrupt("Which?")]}


async def test_every_conformance_test_passes(tmp_path):
    @checkpointer_test(name="MemoryCheckpointer")
    async def fresh():
        async with Memory(tmp_path / uuid4().hex) as memory:
            yield MemoryCheckpointer(memory)

    results = (await validate(fresh)).results
    assert [failure for result in results.values() for failure in result.failures] == []
    assert sum(results[each.value].tests_passed for each in BASE_CAPABILITIES) == 58
    assert sum(results[each.value].tests_passed for each in EXTENDED_CAPABILITIES) == 23


async def test_an_interrupted_subgraph_resumes_after_pruning_and_reopening(folder):
    with Memory(folder) as memory:
        saver = MemoryCheckpointer(memory)
        stopped = compiled(saver, compiled(None, ask)).invoke({"log": []}, config())
        assert stopped["__interrupt__"][0].value == "Which?"
        saver.prune(["t"])
    with Memory(folder) as memory:
        graph = compiled(MemoryCheckpointer(memory), compiled(None, ask))
        assert await graph.ainvoke(Command(resume="blue"), config()) == {"log": ["blue"]}


def test_two_branches_keep_their_own_values(memory):
    graph = compiled(MemoryCheckpointer(memory))
    graph.invoke({"log": ["a"]}, config())
    fork = graph.get_state(config()).config
    left, right = (graph.update_state(fork, {"log": [side]}) for side in ("left", "right"))
    assert graph.get_state(left).values["log"] == ["a", "step", "left"]
    assert graph.get_state(right).values["log"] == ["a", "step", "right"]


async def test_concurrent_threads_stay_apart(memory):
    graph = compiled(MemoryCheckpointer(memory))
    await asyncio.gather(*(graph.ainvoke({"log": [n]}, config(n)) for n in range(8)))
    states = [graph.get_state(config(str(n))).values["log"] for n in range(8)]
    assert states == [[n, "step"] for n in range(8)]


@dataclass
class Context:
    user_id: str


@pytest.mark.parametrize(
    ("arguments", "linked"),
    [
        ({"config": config(user_id="ana")}, ["ana"]),
        ({"config": config(user_id=7)}, ["7"]),
        ({"config": config(), "context": Context("ana")}, ["ana"]),
        ({"config": config(), "context": {"user_id": "ana"}}, ["ana"]),
        ({"config": config()}, []),
    ],
)
def test_a_thread_and_its_copy_are_linked_to_the_user(memory, arguments, linked):
    saver = MemoryCheckpointer(memory)
    compiled(saver).invoke({"log": []}, **arguments)
    saver.copy_thread("t", "copy")
    assert thread_scopes(memory, "t") == thread_scopes(memory, "copy") == linked
    assert memory.scopes() == []


def test_a_custom_serialiser_sees_every_payload(memory, folder):
    class Reversing:
        def encrypt(self, plaintext):
            return "reversed", plaintext[::-1]

        def decrypt(self, ciphername, ciphertext):
            return ciphertext[::-1]

    graph = compiled(MemoryCheckpointer(memory, serde=EncryptedSerializer(Reversing())))
    graph.invoke({"log": ["marmalade"]}, config())
    assert graph.get_state(config()).values["log"] == ["marmalade", "step"]
    on_disk = b"".join(path.read_bytes() for path in folder.glob("ledger.db*"))
    assert b"edalamram" in on_disk
    assert b"marmalade" not in on_disk


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda saver: saver.copy_thread("t", "u"), "has checkpoints"),
        (lambda saver: saver.prune("tu", strategy="delete"), "must be a list"),
        (lambda saver: saver.prune(["t"], strategy="oldest"), "keep_latest"),
        (lambda saver: saver.get_tuple({"configurable": {}}), "thread_id"),
        (lambda saver: MemoryCheckpointer(saver.memory.scope("ana")), "takes a Memory"),
    ],
)
def test_a_mistaken_call_is_explained_and_changes_nothing(memory, call, message):
    saver = MemoryCheckpointer(memory)
    for thread in "tu":
        compiled(saver).invoke({"log": []}, config(thread))
    before = list(saver.list(None))
    with pytest.raises(InputError, match=message):
        call(saver)
    assert list(saver.list(None)) == before
