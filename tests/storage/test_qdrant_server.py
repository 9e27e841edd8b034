"""The server index through outages, restores and several hosts."""

import copy
import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
from qdrant_client import models

from stilltrue import InputError, Memory, StoreError
from stilltrue._storage.index import qdrant as qdrant_requests
from stilltrue._storage.index import server
from stilltrue._storage.index.engine import Keywords, Point
from stilltrue._storage.records import episode_key_of, is_claim
from stilltrue.servers import Qdrant
from tests.storage.embedders import Switchable
from tests.storage.qdrant_double import QdrantDouble

NAME = "memories"


@pytest.fixture
def double():
    with closing(QdrantDouble()) as running:
        yield running


@pytest.fixture
def qdrant(double):
    return Qdrant(double.url, collection=NAME)


@pytest.fixture
def memory(folder, clock, qdrant):
    with Memory(folder, clock=clock, qdrant=qdrant) as opened:
        opened.scope("ana").observe(say("key", "The spare key is under the mat."))
        opened.flush()
        opened._parts.worker.close()  # so that each test decides when the index is fed
        yield opened


def say(id, text):
    return {"role": "user", "content": text, "id": id}


def indexed(double):
    """The keys of the episodes that have a passage in the collection."""
    ids = (point.id for point in double.local.scroll(NAME, limit=10_000)[0])
    return {episode_key_of(id) for id in ids if isinstance(id, int) and not is_claim(id)}


def in_ledger(memory):
    with memory._parts.views.reading("ana") as view:
        return set(view.episodes)


def backup(double):
    collections = double.local._client.collections
    saved = copy.deepcopy(collections[NAME])
    return lambda: collections.update({NAME: saved})


def test_the_collection_is_laid_out_for_tenants_and_holds_no_text(double, folder, open_memory):
    memory = open_memory(path=folder, qdrant=Qdrant(double.url, shards=6, replicas=2))
    memory.scope("ana-private").observe("The spare key is under the mat.")
    memory.flush()
    layout = [json.loads(raw) for route, _, raw in double.requests if route == "PUT"][-1]
    assert (layout["shard_number"], layout["replication_factor"]) == (6, 2)
    assert layout["hnsw_config"] == {"m": 0, "payload_m": 16}
    (indexes,) = double.indexes.values()
    assert indexes["tenant"].is_tenant
    for route, options, raw in double.requests:
        assert b"spare" not in raw and b"private" not in raw
        if route in ("PUT points", "POST points/delete", "POST points/payload"):
            assert (options["wait"], options["ordering"]) == (["true"], ["medium"])


def test_writes_reach_the_server_with_no_recall_or_flush(double, qdrant, folder, open_memory):
    advanced = threading.Event()
    double.before = lambda route: route == "POST points/payload" and advanced.set()
    open_memory(path=folder, qdrant=qdrant).scope("ana").observe("The spare key is lost.")
    assert advanced.wait(30)
    assert len(indexed(double)) == 1


def test_a_new_process_sends_nothing_again(memory, double, qdrant, folder, open_memory):
    double.requests.clear()
    assert "mat" in open_memory(path=folder, qdrant=qdrant).scope("ana").recall("spare key").text
    assert "PUT points" not in {route for route, *_ in double.requests}


def test_batches_stay_under_the_size_limit():
    dense = np.full(8_192, -1.2345678e-5, np.float32)
    points = [Point(key, "passage", 0.0, dense, Keywords([1], [1.0])) for key in range(200)]
    batches = list(qdrant_requests.batches(1, points))
    sizes = [len(models.PointsList(points=batch).model_dump_json()) for batch in batches]
    assert max(sizes) < 16_000_000 < 32 * 2**20 < sum(sizes)
    assert [point.id for batch in batches for point in batch] == list(range(200))


@pytest.mark.filterwarnings("ignore:Api key is used with an insecure connection")
def test_the_api_key_is_sent_and_never_shown(memory, double, folder, open_memory, monkeypatch):
    double.api_key = "right-key"
    for key in ("wrong-key", "wrong\nkey"):
        settings = Qdrant(double.url, collection=NAME, api_key=key)
        context = open_memory(path=folder, qdrant=settings).scope("ana").recall("spare key")
        assert (context.status, "API key" in context.problems[0]) == ("degraded", True)
        assert "wrong" not in f"{context}{settings}"
    monkeypatch.setenv("QDRANT_API_KEY", "right-key\n")
    allowed = open_memory(path=folder, qdrant=Qdrant(double.url, collection=NAME))
    assert allowed.scope("ana").recall("spare key").status == "ok"


def test_an_outage_loses_nothing(memory, ana, double, qdrant, folder, open_memory):
    double.down = True
    open_memory(path=folder, qdrant=qdrant).scope("ana").observe("The gate code is 4471.")
    context = ana.recall("gate code")
    assert context.status == "degraded" and "can't be reached" in context.problems[0]
    assert "is down" in context.text and "Qdrant" not in context.text
    with pytest.raises(StoreError, match="Qdrant server can't be reached"):
        memory.flush()
    double.down = False
    assert "4471" in ana.recall("gate code").text


def test_a_silent_server_is_waited_for_once(memory, double, folder, open_memory):
    impatient = open_memory(path=folder, qdrant=Qdrant(double.url, collection=NAME, timeout=1))
    double.awake.clear()
    assert "timed out" in impatient.scope("ana").recall("spare key").problems[0]
    double.awake.set()
    assert impatient.scope("ana").recall("spare key").status == "degraded"
    impatient.flush()
    assert impatient.scope("ana").recall("spare key").status == "ok"


def test_a_backlog_resumes_where_it_stopped(memory, ana, double, monkeypatch):
    monkeypatch.setattr(server, "_EPISODES_PER_STEP", 2)
    ana.observe([f"Is parcel {n} at the depot?" for n in range(5)])
    with pytest.raises(TimeoutError, match="not caught up"):
        memory.flush(0)
    assert len(indexed(double)) == 3
    double.requests.clear()
    memory.flush()
    assert indexed(double) == in_ledger(memory)
    assert [route for route, *_ in double.requests].count("PUT points") == 2


def test_a_deleted_collection_is_rebuilt(ana, double):
    double.local.delete_collection(NAME)
    context = ana.recall("spare key")
    assert (context.status, "mat" in context.text) == ("ok", True)


def test_a_collection_from_an_old_backup_catches_up(memory, ana, double):
    restore = backup(double)
    ana.observe(say("key", "The spare key is in the shed."))
    memory.flush()
    restore()
    assert "shed" in ana.recall("spare key").text
    assert indexed(double) == in_ledger(memory)


def test_a_restore_during_a_feed_leaves_no_gap(memory, ana, double):
    restores = [backup(double)]
    ana.observe("The gate code is 4471.")
    memory.flush()
    ana.observe("The bins go out on Tuesday.")
    double.before = lambda route: route == "PUT points" and restores and restores.pop()()
    memory.flush()
    assert not restores
    assert "4471" in ana.recall("gate code").text


def test_a_backup_made_for_another_embedder_is_replaced(memory, double, qdrant, folder):
    restore = backup(double)
    with Memory(folder, qdrant=qdrant, embedder=Switchable("small", 128)) as other:
        other.reindex()
        other.flush()
        other._parts.worker.close()
        restore()
        context = other.scope("ana").recall("spare key")
    assert (context.status, "mat" in context.text) == ("ok", True)
    assert double.local.get_collection(NAME).config.params.vectors["dense"].size == 128


def test_a_ledger_from_an_old_backup_takes_the_index_back(
    memory, ana, double, qdrant, folder, tmp_path, open_memory
):
    shutil.copytree(folder, tmp_path / "old")
    ana.observe(say("key", "The spare key is in the shed."))
    memory.flush()
    old = open_memory(path=tmp_path / "old", qdrant=qdrant)
    assert "mat" in old.scope("ana").recall("spare key").text
    assert indexed(double) == in_ledger(old)


def test_an_erase_during_an_outage_is_finished_by_any_later_flush(
    memory, double, qdrant, folder, open_memory
):
    double.down = True
    with pytest.raises(StoreError, match=r"vectors are still in the index.*flush"):
        memory.scope("ana").erase()
    double.down = False
    open_memory(path=folder, qdrant=qdrant).flush()
    assert double.local.count(NAME).count == 0


def test_erase_and_forget_leave_no_point_behind(memory, ana, double):
    ana.observe(say("gate", "The gate code is 4471."))
    memory.flush()
    ana.forget("gate")
    assert indexed(double) == in_ledger(memory)
    ana.erase()
    assert double.local.count(NAME).count == 0


def test_another_stores_collection_is_left_alone(memory, double, qdrant, tmp_path, open_memory):
    other = open_memory(path=tmp_path / "other", qdrant=qdrant)
    other.scope("ana").observe(["The gate code is 4471.", "The bins go out on Tuesday."])
    assert "is not this store's" in other.scope("ana").recall("gate code").problems[0]
    assert indexed(double) == in_ledger(memory)


def test_a_slow_host_cannot_bring_back_what_another_deleted(double, qdrant, place, open_memory):
    slow, quick = (open_memory(**place, qdrant=qdrant) for _ in range(2))
    for host in (slow, quick):
        host._parts.worker.close()
    slow.scope("ana").observe(say("gate", "The gate code is 4471."))
    slow.flush()
    slow.scope("ana").observe(say("key", "The spare key is under the mat."))
    sending, go_on = threading.Event(), threading.Event()

    def stall(route):
        if route == "PUT points" and not sending.is_set():
            sending.set()
            go_on.wait(30)

    double.before = stall
    with ThreadPoolExecutor() as pool:
        first = pool.submit(slow.flush)
        assert sending.wait(30)
        quick.scope("ana").observe(say("key", "The spare key is in the shed."))
        second = pool.submit(quick.flush)
        with pytest.raises(TimeoutError):
            second.result(0.3)
        go_on.set()
    assert first.result() is second.result() is None
    assert indexed(double) == in_ledger(quick)


@pytest.mark.parametrize("given", ["localhost:6333", "http://me:secret@localhost", 6333])
def test_an_unusable_server_is_refused(folder, given):
    with pytest.raises(InputError, match="QdrantClient"):
        Memory(folder, qdrant=given)
    assert not folder.exists()


def test_more_threads_than_connections_all_get_answers(qdrant, database_url, open_memory):
    memory = open_memory(database_url=database_url, qdrant=qdrant)
    memory._parts.worker.close()
    users = [memory.scope(f"user {number}") for number in range(24)]
    for user in users:
        user.observe("Is the spare key under the mat?")
    together = threading.Barrier(len(users))

    def recall(user):
        together.wait()
        return user.recall("spare key").status

    with ThreadPoolExecutor(len(users)) as pool:
        assert set(pool.map(recall, users)) == {"ok"}


def test_a_server_that_is_too_old_is_named_and_not_written_to(double, folder, open_memory):
    double.version = "1.9.7"
    ana = open_memory(path=folder, qdrant=double.url).scope("ana")
    ana.observe("The spare key is under the mat.")
    context = ana.recall("spare key")
    assert (context.status, "1.9.7" in context.problems[0]) == ("degraded", True)
    assert double.requests == []
    double.version = "1.100.0-dev"
    assert "mat" in ana.recall("spare key").text


@pytest.mark.parametrize(
    ("url", "address"),
    [
        ("https://127.0.0.1/qdrant", "https://127.0.0.1:443/qdrant"),
        ("https://127.0.0.1:6333", "https://127.0.0.1:6333"),
        ("http://127.0.0.1", "http://127.0.0.1:6333"),
    ],
)
def test_a_url_with_no_port_gets_the_usual_one(url, address):
    with closing(qdrant_requests._connect(url, Qdrant(url))) as client:  # it asks nothing yet
        assert client._client.rest_uri == address
