"""The same SQL on PostgreSQL, where writers run side by side."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from langgraph.checkpoint.conformance import checkpointer_test, validate
from langgraph.store.base import PutOp

from langchain_memory import MemoryCheckpointer, MemoryStore
from stilltrue import Memory
from stilltrue._adapters.state import Transcript
from tests.adapters import test_transfer as transfer
from tests.langgraph import test_checkpoint_channels as channels
from tests.langgraph import test_store as items
from tests.storage.fixtures import database_url, postgres  # noqa: F401


@pytest.fixture
def memory(database_url, clock):  # noqa: F811
    with Memory(database_url=database_url, clock=clock) as opened:
        yield opened


async def test_conformance(memory):
    @checkpointer_test(name="MemoryCheckpointer on PostgreSQL")
    async def shared():
        yield MemoryCheckpointer(memory)

    results = (await validate(shared)).results.values()
    assert [failure for result in results for failure in result.failures] == []
    assert sum(result.tests_passed for result in results) == 58 + 23


def test_pruning(memory):
    saver = MemoryCheckpointer(memory)
    channels.test_state_matches_an_unpruned_saver_whatever_is_deleted(saver, "async")


def test_items(memory):
    items.test_it_matches_the_in_memory_store(MemoryStore(memory), 0)


def test_export(memory, tmp_path, clock):
    transfer.test_state_survives_a_round_trip_and_a_second_load(memory, tmp_path, clock)


def test_concurrent_writers_neither_mix_nor_deadlock(memory, ana):
    store, transcript = MemoryStore(memory), Transcript(ana, "t")

    def write(n):
        keys = "abc" if n % 2 else "cba"
        store.batch(PutOp(("docs",), key, {"text": f"draft {n}"}, ttl=5) for key in keys)
        store.search(("docs",), query="draft")
        transcript.replace([{"n": n}, {"n": n}])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(16)))
    first, *others = (item.value for item in store.search(("docs",), query="draft"))
    assert others == [first, first]
    one, other = transcript.read()
    assert one == other
