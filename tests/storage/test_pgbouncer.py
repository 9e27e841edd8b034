"""Behind a real PgBouncer. With one connection in its pool, a call that needed two would hang."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from qdrant_client import QdrantClient

from stilltrue import Memory
from stilltrue._storage import views

TOWNS = ["Cork", "Graz", "Turin", "Lyon"]


@pytest.fixture
def pooled_url(postgres, database_url):
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    if program is None:
        pytest.skip("PgBouncer is not installed (on Debian: apt-get install pgbouncer)")
    with postgres.pooled(program, database_url.rpartition("/")[2], size=1) as url:
        yield url


@pytest.mark.parametrize("index", ["embedded", "server"])
def test_threads_of_two_hosts_share_one_connection(pooled_url, open_memory, monkeypatch, index):
    monkeypatch.setattr(views, "_MOST_FETCHED_UNASKED", 0)
    options = {"database_url": pooled_url}
    options |= {"qdrant": QdrantClient(":memory:")} if index == "server" else {}
    with Memory(**options) as earlier:  # so that the hosts have rows to fetch as they go
        earlier.scope("ana").observe([f"Who has seat {n}?" for n in range(150)], thread="old")
    hosts = [open_memory(**options) for _ in "ab"]

    def talk(number):
        ana, town = hosts[number % 2].scope("ana"), TOWNS[number]
        for turn in range(3):
            ana.observe(f"Is parcel {number}{turn} in {town}?")
            context = ana.recall(f"parcel {number}{turn} {town}", budget=200)
            assert (context.problems, f"{number}{turn} in {town}" in context.text) == ((), True)

    with ThreadPoolExecutor() as pool:
        list(pool.map(talk, range(len(TOWNS))))
    memory, ana = hosts[0], hosts[0].scope("ana")
    ana.forget(ana.recall("Lyon").items[0].id)
    memory.consolidate()
    memory.scope("bo").load(ana.export()[:3])
    ana.erase()
    memory.flush()
    assert memory.stats().episodes == 3
