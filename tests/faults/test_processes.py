"""Forks, neighbours that are killed, leaks, and a network that is down."""

import gc
import multiprocessing
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from stilltrue import Memory, ModelError

FORK = multiprocessing.get_context("fork")
OFFLINE = """
import sys

attempts = []

def refuse(event, details):
    if event in ("socket.connect", "socket.getaddrinfo"):
        attempts.append(event)
        raise OSError("the network is down")

sys.addaudithook(refuse)
from stilltrue import Memory

with Memory(sys.argv[1]) as memory:
    memory.scope("ana").observe("The spare key is under the mat.")
    context = memory.scope("ana").recall("spare key")
print(len(attempts), context.status, "mat" in context.text, *context.problems)
"""


def in_child(work):
    child = FORK.Process(target=work)
    child.start()
    child.join(30)
    child.kill()
    child.join()
    return child.exitcode


def test_a_child_uses_and_closes_what_its_parent_opened(place, open_memory):
    memory = open_memory(**place)
    ana = memory.scope("ana")
    ana.observe("The spare key is under the mat.")
    ana.recall("spare key")

    def work():
        assert "mat" in ana.recall("spare key").text
        ana.observe("The gate code is 4471.")
        memory.close()

    assert in_child(work) == 0
    context = ana.recall("gate code")
    assert (context.status, "4471" in context.text) == ("ok", True)


def test_a_fork_waits_for_another_threads_write(place, open_memory):
    memory = open_memory(**place)
    inside = threading.Event()

    def write_slowly():
        with memory._parts.transactions.writing("ana"):
            inside.set()
            time.sleep(0.3)

    with ThreadPoolExecutor() as pool:
        slow = pool.submit(write_slowly)
        assert inside.wait(30)
        assert in_child(lambda: memory.scope("ana").set("seat", "12A")) == 0
    assert slow.exception() is None
    assert memory.scope("ana").get("seat") == "12A"


def test_a_child_runs_background_work_of_its_own(folder, open_memory, embedder):
    memory = open_memory(path=folder, embedder=embedder)
    embedder.down = True
    memory.scope("ana").observe("The cat sleeps on the radiator.")

    def work():
        embedder.down = False
        memory.flush(20)

    with pytest.raises(ModelError, match="stay queued"):
        memory.flush(20)
    assert in_child(work) == 0
    embedder.down = False
    assert "radiator" in memory.scope("ana").recall("Where does the kitten nap?").text


def test_the_others_go_on_when_one_user_of_a_folder_is_killed(folder, open_memory):
    first, second = (open_memory(path=folder).scope("ana") for _ in range(2))
    first.observe("The spare key is under the mat.")
    stuck = FORK.Event()

    def work():
        memory = Memory(folder)
        memory.scope("ana").observe("The gate code is 4471.")
        assert "mat" in memory.scope("ana").recall("spare key").text
        with memory._parts.transactions.writing("ana") as transaction:
            transaction.remove_episodes(list(transaction.view.episodes))
            stuck.set()
            time.sleep(60)

    child = FORK.Process(target=work)
    child.start()
    try:
        assert stuck.wait(30)
        assert "4471" in second.recall("gate code").text
    finally:
        child.kill()
        child.join()
    second.observe("The bins go out on Tuesday.")
    assert "Tuesday" in first.recall("bins").text
    assert len(list(first.episodes())) == 3
    assert len(list(folder.glob("index/*.lock"))) == 2


def test_the_worker_outlives_an_unexpected_error(folder, open_memory, embedder, clock):
    failed = threading.Event()

    def faulty_clock():
        if threading.current_thread().name == "stilltrue" and not failed.is_set():
            failed.set()
            raise RuntimeError("no time")
        return clock()

    memory = open_memory(path=folder, embedder=embedder, clock=faulty_clock)
    embedder.down = True
    memory.scope("ana").observe("The cat sleeps on the radiator.")
    assert failed.wait(30)
    embedder.down = False
    memory.flush(30)
    assert "radiator" in memory.scope("ana").recall("Where does the kitten nap?").text


@pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="it counts in /proc")
def test_threads_and_files_return_to_where_they_began(place):
    def use(rounds):
        with Memory(**place) as memory:
            for number in range(rounds):
                scope = memory.scope(f"user {number % 20}")
                scope.observe(f"Has parcel {number} come?")
                assert scope.recall("parcel", budget=100).status == "ok"
        return memory  # still referred to, so that only close() can have freed anything

    def held():
        return {kind: len(list(Path("/proc/self", kind).iterdir())) for kind in ("task", "fd")}

    use(1)
    gc.collect()
    before = held()
    _kept = use(250 if "path" in place else 10)
    deadline = time.monotonic() + 5
    while any(held()[kind] > before[kind] for kind in before):
        assert time.monotonic() < deadline, (before, held())
        time.sleep(0.05)


def offline(folder, **environment):
    command = [sys.executable, "-c", OFFLINE, folder]
    ended = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    return ended.stdout


def test_with_the_models_cached_nothing_goes_out(ana, tmp_path):
    ana.observe("This fills the cache.")
    ana.recall("cache")
    assert offline(tmp_path / "offline").split() == ["0", "ok", "True"]


def test_with_no_model_and_no_network_the_remedy_is_named(tmp_path):
    printed = offline(tmp_path / "offline", STILLTRUE_CACHE=str(tmp_path / "empty"))
    assert printed.split()[1:3] == ["degraded", "True"]
    assert "Run `stilltrue fetch` with a network connection" in printed


def test_the_shard_does_not_grow_for_ever(memory, ana, folder, monkeypatch):
    monkeypatch.setattr("stilltrue._storage.index.edge._TOLERATED_DEAD_POINTS", 0)
    monkeypatch.setattr("stilltrue._storage.views._IDLE_SECONDS", 0)
    ana.observe([f"Has parcel {number} come?" for number in range(5)])
    ana.recall("parcel")
    before = set(folder.glob("index/*"))
    memory.scope("bo").observe("The gate code is 4471.")  # unloads the idle scope
    assert "4471" in memory.scope("bo").recall("gate code").text
    assert before and not before & set(folder.glob("index/*"))
