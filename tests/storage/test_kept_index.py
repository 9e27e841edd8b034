"""The index that is kept between runs, and a cold start that doesn't grow with the scope."""

import shutil
import zlib
from collections import Counter
from contextlib import contextmanager
from datetime import timedelta

import numpy as np
import pytest
import sqlalchemy as sa

from stilltrue import Claim, Link, Memory, Reading
from stilltrue._storage.index import keeper, keywords
from stilltrue._storage.index.engine import Search
from stilltrue._storage.index.snapshots import Snapshot
from stilltrue._storage.records import episode_key_of
from tests import readers
from tests.conftest import Clock

SECRET = "Is the zeppelin moored in the quarry?"
SIZES = {"small": 600, "large": 2_400}


class Hashing:
    """Spares the filling of these stores a model. A text's vector is its words'."""

    name = "hashing"

    def embed(self, texts):
        return [sum(map(self._word, text.lower().split())) for text in texts]

    def _word(self, word):
        return np.random.default_rng(zlib.crc32(word.encode())).normal(size=32)


class Crates:
    """Believes where each crate is."""

    name, version = "crates", "1"

    def read(self, messages, known):
        claims = [Claim(message=m.id, text=m.text) for m in messages if m.text.startswith("Crate")]
        moves = [(known.nearby(each, 1)[0], each) for each in claims if "now" in each.text]
        return Reading(claims, [Link(old, new, "supersedes", "it moved") for old, new in moves])


def opened(folder):
    return Memory(folder, embedder=Hashing(), reader=Crates(), clock=Clock())


def parcels(start, count):
    first = Clock()() - timedelta(days=30)
    return [
        readers.said(f"m{n}", text, at=first + timedelta(minutes=n))
        for n in range(start, start + count)
        for text in [f"Is parcel {n} at depot {n % 7}?" if n % 10 else f"Crate {n} is in Cork."]
    ]


def fill(memory, name, count):
    scope = memory.scope(name)
    for start in range(0, count, 300):
        scope.observe(parcels(start, 300))
    return scope


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("filled")
    with opened(folder) as memory:
        memory.scope("small").observe(readers.said("secret", SECRET))
        for name, count in SIZES.items():
            fill(memory, name, count)
    return folder


@pytest.fixture
def store(filled, folder):
    shutil.copytree(filled, folder)
    return folder


@contextmanager
def counting(memory):
    """Statements, and the hundreds of steps that SQLite takes to run them."""
    counts = Counter()

    @sa.event.listens_for(memory._parts.ledger._engine, "before_cursor_execute")
    def count(connection, *_):
        counts["statements"] += 1
        database = connection.connection.dbapi_connection
        database.set_progress_handler(lambda: counts.update(["steps"]), 100)

    yield counts


def hits(memory, text, name="small"):
    searches = [Search("passage", each, 5) for each in (keywords.of_query(text), vector_of(text))]
    with memory._parts.views.reading(name) as view:
        return [
            {view.episodes[episode_key_of(key)].id: score for key, score in scores.items()}
            for scores in memory._parts.index.search(view.scope, 32, searches)
        ]


def vector_of(text):
    [vector] = Hashing().embed([text])
    return (vector / np.linalg.norm(vector)).astype(np.float32)


def traces(folder, text):
    """The index's files that have the text's vector, or the hash of its rarest word."""
    word = np.array(keywords.of_query("zeppelin").indices, "<u4")
    signs = [vector_of(text).astype("<f2").tobytes()[:8], word.tobytes(), str(word[0]).encode()]
    files = (path for path in (folder / "index").rglob("*") if path.is_file())
    return {path.name for path in files if any(sign in head(path) for sign in signs)}


def head(path):
    with path.open("rb") as file:
        return file.read(2**21)  # the rest is room that Edge has set aside


def test_a_first_recall_and_a_first_write_read_no_more_of_a_larger_scope(store):
    costs = {}
    for name in SIZES:
        with opened(store) as memory, counting(memory) as counts:
            scope = memory.scope(name)
            assert "parcel 412 " in scope.recall("parcel 412", budget=300).text
            changes = scope.observe("Crate 410 is now in Graz.").changes
            assert ("Crate 410 is in Cork.", "superseded") in {(c.text, c.action) for c in changes}
            with memory._parts.views.reading(name) as view:
                costs[name] = {**counts, "episodes": view.loaded}
    assert costs["large"]["episodes"] < SIZES["small"]
    assert all(costs["large"][what] < 1.5 * cost for what, cost in costs["small"].items()), costs


def test_a_value_costs_no_more_for_having_been_set_often(folder):
    costs = []
    for times in (20, 200):
        with opened(folder) as memory:
            for number in range(times):
                memory.scope("ana").set("seats", number)
        with opened(folder) as memory, counting(memory) as counts:
            memory.scope("ana").set("seats", "many")
            assert memory.scope("ana").get("seats") == "many"
            with memory._parts.views.reading("ana") as view:
                costs.append({**counts, "episodes": view.loaded})
    assert all(costs[1][what] < 1.5 * cost for what, cost in costs[0].items()), costs


def test_small_writes_by_short_lived_processes_renew_the_snapshot(store, monkeypatch):
    monkeypatch.setattr(keeper, "TAIL", 64)
    snapshot = Snapshot(store / "index", 1)
    with opened(store) as memory:
        memory.scope("small").observe(parcels(900, 64))
    before = snapshot.stamp().version
    for start in range(1_000, 1_070, 14):
        with opened(store) as memory:
            memory.scope("small").observe(parcels(start, 14))
    assert snapshot.stamp().version == before + 5


def test_a_snapshot_and_its_tail_score_as_a_fresh_index_does(store):
    with opened(store) as memory:
        scope = memory.scope("small")
        scope.observe([readers.said("m5", "Is the barrel at depot 5?"), *parcels(900, 20)])
    with opened(store) as memory:
        kept = hits(memory, "barrel parcel 905")
    shutil.rmtree(store / "index")
    with opened(store) as memory:
        for ours, fresh in zip(kept, hits(memory, "barrel parcel 905"), strict=True):
            assert list(ours.values()) == pytest.approx(list(fresh.values()))
    assert {"m5", "m905"} <= kept[0].keys()


@pytest.mark.parametrize("how", ["forget", "erase", "forget, and be killed"])
def test_what_is_forgotten_leaves_every_processs_files(store, monkeypatch, how):
    with opened(store) as memory, opened(store) as other:
        assert "zeppelin" in other.scope("small").recall("zeppelin").text
        assert {"matrix.dat", "indices_tracker.json"} <= traces(store, SECRET)
        if "killed" in how:
            monkeypatch.setattr(memory._parts.index, "apply", lambda scope: None)
        memory.scope("small").erase() if how == "erase" else memory.scope("small").forget("secret")
        if "killed" in how:
            other.scope("small").recall("parcel 12")
        assert traces(store, SECRET) == set()
        context = other.scope("small").recall("zeppelin parcel 12")
        assert (context.problems, "zeppelin" in context.text) == ((), False)
        assert ("parcel 12 " in context.text) == (how != "erase")


@pytest.mark.parametrize("name", ["matrix.dat", "manifest.json", "inverted_index.dat"])
def test_a_damaged_snapshot_is_rebuilt_and_kept_again(store, caplog, name):
    for path in store.rglob(name):
        path.write_bytes(b"\xa5" * (path.stat().st_size // (1 if name == "matrix.dat" else 2)))
    for _ in range(2):
        caplog.clear()
        with opened(store) as memory:
            assert [next(iter(each)) for each in hits(memory, SECRET)] == ["secret", "secret"]
    assert not caplog.records


def test_a_snapshot_from_a_future_that_a_restored_ledger_never_had_is_not_used(filled, store):
    with opened(store) as memory:
        memory.scope("small").observe(parcels(5_000, keeper.TAIL))
    shutil.copy(filled / "ledger.db", store)
    with opened(store) as memory:
        memory.scope("small").observe(readers.said("new", "Is the ferry late?"))
        assert list(hits(memory, "ferry 5001")[0]) == ["new"]
