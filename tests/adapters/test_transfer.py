"""Erasing, exporting and loading a scope's framework state."""

import json
from typing import Annotated, TypedDict

import pytest
from langchain_core.messages import HumanMessage
from langgraph.channels.delta import DeltaChannel
from langgraph.channels.transcript import TranscriptChannel
from langgraph.graph import START, StateGraph

from langchain_memory.checkpointer import MemoryCheckpointer
from langchain_memory.store import MemoryStore
from stilltrue import InputError, Memory
from stilltrue._adapters.state import Transcript, thread_scopes
from stilltrue._storage.ledger.state import erase_scope, export_scope, load_scope


class State(TypedDict):
    notes: Annotated[list, DeltaChannel(lambda old, new: [*old, *(n for w in new for n in w)])]
    messages: Annotated[list, TranscriptChannel(list)]


def graph_on(memory):
    builder = StateGraph(State).add_node("n", lambda state: {}).add_edge(START, "n")
    return builder.compile(checkpointer=MemoryCheckpointer(memory))


def config(user):
    return {"configurable": {"thread_id": f"thread of {user}", "user_id": user}}


def fill(memory, user, word):
    for _ in range(2):
        MemoryCheckpointer(memory).prune([f"thread of {user}"])
        graph_on(memory).invoke({"notes": [word], "messages": [HumanMessage(word)]}, config(user))
    Transcript(memory.scope(user), "default").append([{"content": word}])
    MemoryStore(memory, fields=[]).put(("memories", user), word, {"text": word}, ttl=5)


def everything(memory, user):
    return (
        graph_on(memory).get_state(config(user)).values,
        Transcript(memory.scope(user), "default").read(),
        MemoryStore(memory).search(("memories", user)),
    )


def exported(memory, user):
    with memory._parts.ledger.read() as connection:
        return json.loads(json.dumps(list(export_scope(connection, user))))


def load(memory, user, records):
    with memory._parts.ledger.write() as connection:
        return load_scope(connection, user, records)


def erase(memory, user):
    with memory._parts.ledger.write() as connection:
        erase_scope(connection, user)
    memory._parts.ledger.scrub()


def test_erasing_leaves_no_byte_of_one_scope_and_all_of_another(memory, folder):
    fill(memory, "annabel", "marmalade")
    fill(memory, "bo", "gooseberry")
    MemoryCheckpointer(memory).copy_thread("thread of annabel", "copy")
    before = everything(memory, "bo")
    erase(memory, "annabel")
    on_disk = b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
    assert b"gooseberry" in on_disk
    assert b"marmalade" not in on_disk
    assert b"annabel" not in on_disk
    assert everything(memory, "bo") == before


def test_state_survives_a_round_trip_and_a_second_load(memory, tmp_path, clock):
    fill(memory, "ana", "marmalade")
    fill(memory, "bo", "gooseberry")
    records = exported(memory, "ana")
    with Memory(tmp_path / "other", clock=clock) as other:
        assert [load(other, "ana", records) for _ in range(2)] == [3, 0]
        assert exported(other, "ana") == records
        assert everything(other, "ana") == everything(memory, "ana")
        assert everything(other, "ana")[0]["notes"] == ["marmalade"] * 2
        clock.advance(minutes=5)
        assert MemoryStore(other).sweep_ttl() == 1


def test_loading_takes_nothing_from_another_scope(memory):
    fill(memory, "ana", "marmalade")
    before = everything(memory, "ana")
    load(memory, "copy", exported(memory, "ana"))
    assert thread_scopes(memory, "thread of ana") == ["ana"]
    erase(memory, "copy")
    assert everything(memory, "ana") == before


@pytest.mark.parametrize(
    "damage", [{"type": "other"}, {"texts": [1]}, {"created_at": "2025-01-01"}, {"key": None}]
)
def test_a_damaged_record_loads_nothing(memory, damage):
    fill(memory, "ana", "marmalade")
    *records, item = exported(memory, "ana")
    erase(memory, "ana")
    with pytest.raises(InputError, match="damaged"):
        load(memory, "ana", [*records, item | damage])
    assert exported(memory, "ana") == []
