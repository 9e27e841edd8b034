import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count

import pytest

from stilltrue import StoreError
from stilltrue._storage.ledger import postgres as backend
from stilltrue._upkeep.worker import Worker
from tests.storage.postgres_server import PASSWORD


@pytest.fixture
def memory(database_url, open_memory):
    opened = open_memory(database_url=f"{database_url}?connect_timeout=2")
    opened.scope("ana").observe("The spare key is under the mat.")
    return opened


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(backend, "READ_SECONDS", 1)
    monkeypatch.setattr("stilltrue._storage.ledger.postgres.CONNECT_SECONDS", 0.5)


def test_an_outage_is_told_to_the_model_and_then_forgotten(postgres, ana, caplog):
    with postgres.down():
        context = ana.recall("spare key")
        with pytest.raises(StoreError, match="Check that the server is up") as caught:
            ana.observe("The gate code is 4471.")
    assert (context.status, "can't be reached" in context.text) == ("unavailable", True)
    assert PASSWORD not in f"{context}{caught.value}{caplog.text}"
    assert "mat" in ana.recall("spare key").text


def test_a_restart_between_calls_goes_unnoticed(postgres, ana):
    postgres.crash()
    postgres.start()
    assert ana.observe("The gate code is 4471.").decisions[0].outcome == "kept"


def test_a_restart_among_writers_loses_nothing_acknowledged(
    postgres, ana, database_url, open_memory
):
    numbers, acknowledged, refused = count(), [], []
    stop = threading.Event()

    def write():
        while not stop.is_set():
            id = str(next(numbers))
            try:
                ana.observe({"role": "user", "content": f"Has parcel {id} come?", "id": id})
                acknowledged.append(id)
            except StoreError:
                refused.append(id)
                time.sleep(0.02)

    def wait_for_more(outcomes):
        enough, deadline = len(outcomes) + 5, time.monotonic() + 30
        while len(outcomes) < enough:
            assert time.monotonic() < deadline
            time.sleep(0.01)

    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(write) for _ in range(3)]
        try:
            wait_for_more(acknowledged)
            with postgres.down():
                wait_for_more(refused)
            wait_for_more(acknowledged)
        finally:
            stop.set()
    assert [writer.exception() for writer in writers] == [None] * 3
    stored = list(open_memory(database_url=database_url).scope("ana").episodes())
    assert {episode.id for episode in stored} >= set(acknowledged)
    assert list(ana.episodes()) == stored


def test_a_job_whose_end_the_outage_hid_is_finished_afterwards(postgres, memory):
    with memory._parts.transactions.writing("ana") as transaction:
        transaction.enqueue("crash", list(transaction.view.episodes))
    crashed, runs = threading.Event(), []

    def handle(scope, keys):
        runs.append(keys)
        if len(runs) == 1:
            postgres.crash()
            crashed.set()

    with closing(
        Worker(memory._parts.ledger, memory._parts.index, memory._parts.now, {"crash": handle})
    ) as worker:
        worker.wake()
        assert crashed.wait(30)
        postgres.start()
        worker.flush(30)
    assert len(runs) == 2


def test_a_frozen_server_does_not_hang_recall(impatient, postgres, ana):
    with postgres.frozen():
        assert ana.recall("spare key").status == "unavailable"
    assert "mat" in ana.recall("spare key").text


def test_a_locked_table_does_not_hang_recall(impatient, postgres, database_url, ana):
    with postgres.connect(database_url) as admin, admin.transaction():
        admin.execute("LOCK TABLE stilltrue.scopes")
        context = ana.recall("spare key")
    assert (context.status, "timeout" in context.problems[0]) == ("unavailable", True)


def test_recall_does_not_queue_behind_a_stuck_write(memory, ana):
    memory._parts.views._patience = 0.1
    with ThreadPoolExecutor() as pool, memory._parts.transactions.writing("ana"):
        assert pool.submit(ana.recall, "spare key").result(30).status == "unavailable"


def test_a_failover_to_an_older_copy_drops_what_was_cached(postgres, memory, ana, database_url):
    name = database_url.rpartition("/")[2]
    memory._parts.ledger._engine.dispose()
    with postgres.connect() as admin:
        admin.execute(f"CREATE DATABASE older_{name} TEMPLATE {name}")
        ana.observe("The gate code is 4471.")
        assert "4471" in ana.recall("gate code").text
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")
        admin.execute(f"ALTER DATABASE older_{name} RENAME TO {name}")
    assert "4471" not in ana.recall("gate code").text
    ana.observe("The bins go out on Tuesday.")
    assert "Tuesday" in ana.recall("bins").text
