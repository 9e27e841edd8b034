"""Channels whose state is spread over many checkpoints."""

import random
from typing import Annotated, TypedDict

import pytest
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage
from langgraph.channels.delta import DeltaChannel
from langgraph.channels.transcript import TranscriptChannel
from langgraph.checkpoint.base import TranscriptConflictError, empty_checkpoint
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.types import _TranscriptEntry, _TranscriptRef, _TranscriptWrite
from langgraph.graph import START, StateGraph

from langchain_memory.checkpointer import MemoryCheckpointer


def extend(state, writes):
    return [*state, *(each for write in writes for each in write)]


class State(TypedDict):
    often: Annotated[list, DeltaChannel(extend, snapshot_frequency=3)]
    never: Annotated[list, DeltaChannel(extend, snapshot_frequency=1000)]
    messages: Annotated[list, TranscriptChannel(list)]
    plain: str


def compiled(saver):
    def left(state):
        count = len(state["never"])
        reply = AIMessage(f"reply {count}", id=f"r{count}")
        return {"often": [f"left {count}"], "never": ["left"], "messages": [reply]}

    builder = StateGraph(State).add_node("left", left)
    builder.add_node("right", lambda state: {"never": ["right"]})
    return builder.add_edge(START, "left").add_edge(START, "right").compile(checkpointer=saver)


def config(thread="t", **more):
    return {"configurable": {"thread_id": thread, **more}}


def turn(n):
    said = HumanMessage(f"turn {n}", id=f"h{n}")
    return {"often": [n], "never": [n], "messages": [said], "plain": f"plain {n}"}


@pytest.fixture
def saver(memory):
    return MemoryCheckpointer(memory)


@pytest.mark.parametrize("durability", ["sync", "async", "exit"])
def test_state_matches_an_unpruned_saver_whatever_is_deleted(saver, durability):
    chance = random.Random(durability)
    ours, reference = compiled(saver), compiled(InMemorySaver())
    thread = "t"
    actions = ["prune", "copy", "delete a run", "edit", "nothing"] * 3
    chance.shuffle(actions)
    for n, action in enumerate(actions):
        expected = reference.invoke(turn(n), config(), durability=durability)
        run = {**config(thread), "metadata": {"run_id": f"run {n}"}}
        assert ours.invoke(turn(n), run, durability=durability) == expected
        if action == "prune":
            saver.prune([thread])
            assert len(list(ours.get_state_history(config(thread)))) == 1
        elif action == "copy":
            saver.copy_thread(thread, f"{thread}+")
            saver.delete_thread(thread)
            thread += "+"
        elif action == "delete a run":
            saver.delete_for_runs([f"run {n - chance.randint(1, 2)}"])
        elif action == "edit":
            edit = {"messages": [RemoveMessage(f"h{n}")], "never": ["edit"]}
            ours.update_state(config(thread), edit, as_node="left")
            reference.update_state(config(), edit, as_node="left")
        assert ours.get_state(config(thread)).values == reference.get_state(config()).values


async def test_history_and_time_travel_match_langgraphs_own_saver(saver):
    histories = []
    for graph in (compiled(saver), compiled(InMemorySaver())):
        await graph.ainvoke(turn(0), config())
        fork = (await graph.aget_state(config())).config
        await graph.ainvoke(turn(1), config())
        await graph.ainvoke(turn(2), fork)
        histories.append([each.values async for each in graph.aget_state_history(config())])
    assert histories[0] == histories[1]
    assert histories[0][0]["never"] == [0, "left", "right", 2, "left", "right"]


def test_a_history_longer_than_a_page_is_replayed_whole(saver):
    builder = StateGraph(State).add_node("n", lambda state: {"never": [len(state["never"])]})
    builder.add_conditional_edges("n", lambda state: "n" if len(state["never"]) < 140 else [])
    graph = builder.add_edge(START, "n").compile(checkpointer=saver)
    graph.invoke({"never": []}, {**config(), "recursion_limit": 200})
    saver.prune(["t"])
    assert graph.get_state(config()).values["never"] == list(range(140))


def test_pruning_removes_what_the_latest_state_does_not_need(saver, memory, folder):
    graph = compiled(saver)
    graph.invoke({**turn(0), "plain": "marmalade"}, config())
    graph.invoke({**turn(1), "messages": [HumanMessage("gooseberry", id="gone")]}, config())
    graph.invoke({**turn(2), "messages": [RemoveMessage("gone")]}, config())
    saver.prune(["t"])
    memory.close()
    on_disk = b"".join(path.read_bytes() for path in folder.glob("ledger.db*"))
    assert b"plain 2" in on_disk
    assert b"marmalade" not in on_disk
    assert b"gooseberry" not in on_disk


def put(saver, parent, write, checkpoint=None):
    checkpoint = checkpoint or empty_checkpoint()
    versions = checkpoint["channel_versions"] = {"m": checkpoint["id"]}
    checkpoint["channel_values"] = {"m": write}
    return saver.put(parent, checkpoint, {}, versions)


def entry(position, id="m"):
    return [_TranscriptEntry(position, id, f"text of {id}")]


def test_a_retry_is_accepted_and_a_rival_append_conflicts(saver):
    first = put(saver, config(), _TranscriptWrite("a", 0, 1, entry(1)))
    second = empty_checkpoint()
    for _ in range(2):
        put(saver, first, _TranscriptWrite("a", 1, 2, entry(2, "mine")), second)
    for checkpoint in (None, second):
        with pytest.raises(TranscriptConflictError):
            put(saver, first, _TranscriptWrite("a", 1, 2, entry(2, "rival")), checkpoint)
    assert saver.get_transcript(config=first, ref=_TranscriptRef("a", 1)).has_later_entries
    read = saver.get_transcript(config=first, ref=_TranscriptRef("a", 2))
    assert [each.message_id for each in read.entries] == ["m", "mine"]


@pytest.mark.parametrize(
    "write",
    [
        _TranscriptWrite("a", 1, 3, entry(3)),
        _TranscriptWrite("a", 2, 3, entry(3)),
        _TranscriptWrite("a", 1, 2, entry(2, "")),
        _TranscriptWrite("b", 1, 2, entry(2)),
        _TranscriptWrite("b", 2, 3, entry(3), "a", 2),
        _TranscriptWrite("b", 1, 2, entry(2), "a", None),
    ],
)
def test_a_broken_transcript_write_stores_nothing(saver, write):
    first = put(saver, config(), _TranscriptWrite("a", 0, 1, entry(1)))
    with pytest.raises(ValueError, match="transcript"):
        put(saver, first, write)
    assert [each.config for each in saver.list(None)] == [first]


def test_a_copied_checkpoint_and_a_rival_run_keep_their_state_through_pruning(saver):
    states = []
    for each in (saver, InMemorySaver()):
        graph = compiled(each)
        graph.invoke(turn(0), config())
        copied = graph.update_state(graph.get_state(config()).config, None, as_node="__copy__")
        slow = graph.stream(turn(1), copied, stream_mode="tasks", durability="exit")
        next(slow)
        graph.invoke(turn(2), copied)
        list(slow)
        if each is saver:
            saver.prune(["t"])
        states.append(graph.get_state(config()).values)
    assert states[0] == states[1]
    assert [message.id for message in states[0]["messages"]] == ["h0", "r1", "h1", "r4"]
