"""Long values are kept in pieces, which the checkpoints of a graph share."""

import json
import random
from typing import TypedDict

import pytest
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.checkpoint.base import empty_checkpoint
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph

from langchain_memory.checkpointer import MemoryCheckpointer
from stilltrue import Memory, StoreError

CONFIG = {"configurable": {"thread_id": "t", "user_id": "ana"}}


class Notes(TypedDict):
    notes: dict


def prose(seed, words=60):
    chance = random.Random(seed)
    return " ".join(f"w{chance.randrange(5000)}" for _ in range(words))


def compiled(saver, state, node):
    return StateGraph(state).add_node("n", node).add_edge(START, "n").compile(checkpointer=saver)


def size(scope):
    return len(json.dumps(scope.export()))


def test_a_chat_ten_times_as_long_takes_about_ten_times_the_space(memory, ana):
    def reply(state):
        count = len(state["messages"])
        return {"messages": [AIMessage(prose(count), id=f"r{count}")]}

    graph, sizes = compiled(MemoryCheckpointer(memory), MessagesState, reply), {}
    for turn in range(1, 61):
        said = graph.invoke({"messages": [HumanMessage(prose(-turn), id=f"h{turn}")]}, CONFIG)
        if turn in (6, 60):
            sizes[turn] = size(ana)
    assert sizes[60] < 14 * sizes[6]
    assert graph.get_state(CONFIG).values == said


@pytest.fixture
def edited(memory):
    """A graph whose node rewrites one long value whole, and the same on LangGraph's own saver."""
    chance, notes = random.Random(0), {n: [prose(n)] for n in range(200)}
    graphs = [
        compiled(saver, Notes, lambda state: state)
        for saver in (MemoryCheckpointer(memory), InMemorySaver())
    ]
    for step in range(12):
        notes = {**notes, chance.randrange(200): [prose(-step), b"\0" * 9000 * (step % 2)]}
        notes[100] = ["marmalade " * 200 if step < 11 else "quince"]
        for graph in graphs:
            graph.invoke({"notes": notes}, CONFIG)
    return graphs


def history(graph, config=CONFIG):
    return [
        (each.values, [t.result for t in each.tasks]) for each in graph.get_state_history(config)
    ]


def test_edits_in_the_middle_are_shared_and_every_version_survives_a_move(edited, ana, tmp_path):
    ours, reference = edited
    assert size(ana) < 6 * len(str(reference.get_state(CONFIG).values))  # of some 60 copies
    ours.checkpointer.copy_thread("t", "copy")
    ours.checkpointer.delete_thread("t")
    with Memory(tmp_path / "other") as other:
        other.scope("ana").load(ana.export())
        moved = compiled(MemoryCheckpointer(other), Notes, lambda state: state)
        assert history(moved, {"configurable": {"thread_id": "copy"}}) == history(reference)


@pytest.mark.parametrize("how", ["prune", "delete", "erase"])
def test_what_is_deleted_leaves_no_bytes(edited, ana, on_disk, how):
    ours, reference = edited
    assert on_disk("marmalade")
    if how == "prune":
        ours.checkpointer.prune(["t"])
        assert ours.get_state(CONFIG).values == reference.get_state(CONFIG).values
    else:
        ours.checkpointer.delete_thread("t") if how == "delete" else ana.erase()
        assert not on_disk("quince")
    assert not on_disk("marmalade")


def test_a_missing_piece_is_reported(memory, ana):
    saver, checkpoint = MemoryCheckpointer(memory), empty_checkpoint()
    checkpoint["channel_values"] = {"notes": prose(0, 2000)}
    saver.put(CONFIG, checkpoint, {}, {"notes": "1"})
    (record,) = ana.export()
    del record["checkpoint_values"][0]
    ana.erase()
    ana.load([record])
    with pytest.raises(StoreError, match="backup"):
        saver.get_tuple(CONFIG)
