"""What the ledger promises, on SQLite and on PostgreSQL."""

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from stilltrue import Memory, StoreError
from stilltrue._storage.ledger import copying, jobs, scopes, settings
from stilltrue._storage.ledger.database import Ledger
from stilltrue._upkeep.worker import Worker


@pytest.fixture
def ledger(place):
    with closing(Ledger(*place.values())) as opened:
        yield opened


def queue_jobs(memory, kind, count):
    memory.scope("ana").observe([f"Is parcel {n} at the depot?" for n in range(count)])
    with memory._parts.transactions.writing("ana") as transaction:
        keys = list(transaction.view.episodes)
        transaction.enqueue(kind, keys)
    return keys


def test_the_migrations_give_exactly_the_declared_tables(ledger):
    with ledger.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), copying.metadata) == []
        inspector = sa.inspect(connection)
        for table in copying.metadata.sorted_tables:
            found = inspector.get_pk_constraint(table.name)["constrained_columns"]
            assert found == [column.name for column in table.primary_key]


def test_a_read_is_one_snapshot(ledger):
    with ledger.read() as reader:
        before = settings.read(reader)
        with ledger.write() as writer:
            settings.write(writer, "colour", "red")
        assert settings.read(reader) == before
    with ledger.read() as reader:
        assert settings.read(reader)["colour"] == "red"


def test_a_failed_write_leaves_nothing(ledger):
    with pytest.raises(StoreError, match="can't be written") as caught, ledger.write() as writer:
        scopes.lock(writer, "ana")
        settings.write(writer, "a private word", None)
    assert "private" not in str(caught.value)
    with ledger.read() as reader:
        assert scopes.every(reader) == []


def test_an_exclusive_write_keeps_other_writers_out(ledger):
    def write():
        with ledger.write() as writer:
            return settings.write_once(writer, "first", "plain")

    with ThreadPoolExecutor() as pool, ledger.exclusive() as writer:
        plain = pool.submit(write)
        with pytest.raises(TimeoutError):
            plain.result(0.2)
        settings.write_once(writer, "first", "exclusive")
    assert plain.result() == "exclusive"


def test_a_mutex_has_one_holder_and_blocks_no_write(ledger, place):
    def take():
        with closing(Ledger(*place.values())) as other, other.mutex(7):
            return "taken"

    with ThreadPoolExecutor() as pool, ledger.mutex(7):
        second = pool.submit(take)
        with ledger.write() as writer, ledger.mutex(0):
            scopes.lock(writer, "ana")
        with pytest.raises(TimeoutError):
            second.result(0.3)
    assert second.result() == "taken"


def test_a_newer_store_is_refused(ledger, place):
    with ledger.write() as writer:
        writer.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(StoreError, match=r"newer version.*Upgrade"):
        Memory(**place)


def test_text_names_and_values_come_back_exactly(place, open_memory):
    name, text = "a\0'%s\ud83d", "我的猫叫汤圆 100% 'quoted' \\ 🐈"
    value = {"big": 2**70, "odd": "nul \0", "list": [1.5, None]}
    first = open_memory(**place).scope(name)
    first.observe({"role": "user", "content": text, "id": "m"}, at="1969-07-20T20:17:00+13:00")
    first.set("odd", value)
    again = open_memory(**place)
    (episode,) = again.scope(name).episodes()
    assert (episode.text, episode.at.isoformat()) == (text, "1969-07-20T20:17:00+13:00")
    assert again.scope(name).get("odd") == value
    assert again.scopes() == [name]


def test_each_host_sees_the_others_writes_and_edits(place, open_memory):
    here, there = (open_memory(**place).scope("ana") for _ in range(2))
    here.observe({"role": "user", "content": "The spare key is under the mat.", "id": "k"})
    assert "mat" in there.recall("Where is the spare key?").text
    there.observe({"role": "user", "content": "The spare key is in the shed.", "id": "k"})
    text = here.recall("Where is the spare key?").text
    assert "shed" in text
    assert "the mat" not in text


def test_racing_writers_lose_and_double_nothing(place, open_memory):
    hosts = [open_memory(**place) for _ in range(2)]

    def write(number):
        ana = hosts[number % 2].scope("ana")
        ana.observe({"role": "user", "content": "The boiler was serviced.", "id": "same"})
        ana.observe({"role": "user", "content": f"Is ticket {number} open?", "id": str(number)})
        ana.set("ticket", number)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(write, range(8)))
    for host in hosts:
        ana = host.scope("ana")
        assert sorted(each.id for each in ana.episodes()) == [*map(str, range(8)), "same"]
    assert hosts[0].scope("ana").get("ticket") == hosts[1].scope("ana").get("ticket")


def test_workers_never_double_a_job(place, open_memory):
    hosts = [open_memory(**place) for _ in range(4)]
    keys, done = queue_jobs(hosts[0], "count", 60), []
    together = threading.Barrier(len(hosts))

    def work(host):
        with closing(
            Worker(
                host._parts.ledger,
                host._parts.index,
                host._parts.now,
                {"count": lambda _, keys: done.extend(keys)},
            )
        ) as worker:
            together.wait()
            worker.flush(30)

    with ThreadPoolExecutor(len(hosts)) as pool:
        list(pool.map(work, hosts))
    assert Counter(done) == Counter(keys)


def test_a_vanished_hosts_job_is_taken_once_its_hold_lapses(place, open_memory, clock):
    memory, done = open_memory(**place), []
    keys = queue_jobs(memory, "count", 1)
    with memory._parts.ledger.write() as writer:
        until = clock().replace(hour=10)
        assert jobs.take(writer, jobs.queued(writer, ["count"]), "elsewhere 1 x", until)
    with closing(
        Worker(
            memory._parts.ledger,
            memory._parts.index,
            memory._parts.now,
            {"count": lambda _, keys: done.extend(keys)},
        )
    ) as worker:
        with pytest.raises(TimeoutError):
            worker.flush(0.2)
        assert done == []
        clock.advance(hours=2)
        worker.flush(30)
    assert done == keys


def test_erasing_among_writers_and_workers_never_deadlocks(place, open_memory, embedder):
    hosts = [open_memory(**place, embedder=embedder) for _ in range(2)]
    embedder.down = True  # so that each write queues a job, which the workers take and fail

    def churn(number):
        ana = hosts[number % 2].scope("ana")
        ana.observe([f"Has parcel {number}-{n} come?" for n in range(3)])
        if number % 3 == 0:
            ana.erase()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(churn, range(12)))
    hosts[0].scope("ana").erase()
    with hosts[1]._parts.ledger.read() as connection:
        assert (scopes.every(connection), jobs.queued(connection)) == ([], [])
