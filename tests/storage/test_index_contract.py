"""What an index promises: on Edge, in the client's local mode, over HTTP, and at `QDRANT_URL`."""

import os
import uuid
from contextlib import closing
from dataclasses import replace

import pytest
from qdrant_client import QdrantClient

from stilltrue import Memory
from stilltrue._recall import listing
from stilltrue._storage.index import keywords
from stilltrue._storage.index.engine import Search
from stilltrue._storage.ledger import scopes
from stilltrue._storage.records import episode_key_of
from stilltrue.servers import Qdrant
from tests.storage.embedders import Switchable
from tests.storage.qdrant_double import QdrantDouble

NOTES = {
    "cat": "The cat sleeps on the radiator.",
    "tax": "The tax return is due in April.",
    "oak": "An oak fell across the lane.",
}


@pytest.fixture(params=["edge", "local", "http", "live"])
def qdrant(request):
    if request.param == "edge":
        yield None
    elif request.param == "local":
        yield QdrantClient(":memory:")
    elif request.param == "http":
        with closing(QdrantDouble()) as double:
            yield double.url
    elif url := os.environ.get("QDRANT_URL"):
        name = f"stilltrue-test-{uuid.uuid4().hex}"
        yield Qdrant(url, collection=name)
        with closing(QdrantClient(url, api_key=os.environ.get("QDRANT_API_KEY"))) as client:
            client.delete_collection(name)
    else:
        pytest.skip("QDRANT_URL names no live Qdrant server")


@pytest.fixture
def memory(folder, clock, qdrant):
    with Memory(folder, clock=clock, qdrant=qdrant) as opened:
        for day, (id, text) in enumerate(NOTES.items(), 1):
            message = {"role": "user", "content": text, "id": id}
            opened.scope("ana").observe(message, at=86_400 * day)
        yield opened


def stored(memory, name="ana"):
    with memory._parts.ledger.read() as connection:
        return scopes.find(connection, name)


def found(memory, query, *, limit=10, name="ana", kind="passage", **filters):
    """The scores by message id, best first."""
    with memory._parts.views.reading(name) as view:
        search = Search(kind, query, limit, **filters)
        (scores,) = memory._parts.index.search(view.scope, 384, [search])
        return {view.episodes[episode_key_of(key)].id: score for key, score in scores.items()}


def test_dense_search_gives_cosines_best_first(memory):
    vector = memory._parts.embedder.embed_query(NOTES["tax"])
    scores = found(memory, vector, limit=2)
    assert next(iter(scores.items())) == ("tax", pytest.approx(1, abs=0.01))
    assert len(scores) == 2


def test_keyword_search_finds_only_what_has_the_word(memory):
    assert list(found(memory, keywords.of_query("radiators"))) == ["cat"]
    assert found(memory, keywords.of_query("zeppelin")) == {}


def test_a_period_includes_both_its_ends(memory):
    vector = memory._parts.embedder.embed_query("anything")
    assert set(found(memory, vector, since=2 * 86_400)) == {"tax", "oak"}
    assert set(found(memory, vector, since=86_400, until=2 * 86_400)) == {"cat", "tax"}


def test_another_scope_moves_neither_hits_nor_scores(memory):
    query = keywords.of_query("cat")
    before = found(memory, query)
    memory.scope("bo").observe([f"Did the cat catch mouse {n}?" for n in range(8)])
    assert len(found(memory, query, name="bo")) == 8
    assert found(memory, query) == pytest.approx(before)


def test_an_edit_replaces_the_points(memory, ana):
    assert found(memory, keywords.of_query("radiator"))
    ana.observe({"role": "user", "content": "The cat sleeps in the cupboard.", "id": "cat"})
    assert found(memory, keywords.of_query("radiator")) == {}
    assert list(found(memory, keywords.of_query("cupboard"))) == ["cat"]


def test_forget_removes_the_points_at_once(memory, ana):
    store, before = memory._parts, stored(memory)
    search = Search("passage", keywords.of_query("oak"), 5)
    assert store.index.search(before, 384, [search]) != [{}]
    ana.forget("oak")
    assert store.index.search(before, 384, [search]) == [{}]


def test_erase_removes_one_scope_alone(memory, ana):
    memory.scope("bo").observe("The cat is called Miso.")
    store, gone, query = memory._parts, stored(memory), keywords.of_query("cat")
    assert found(memory, query)
    ana.erase()
    assert store.index.search(gone, 384, [Search("passage", query, 5)]) == [{}]
    assert len(found(memory, query, name="bo")) == 1


def test_recall_is_the_same_as_on_the_embedded_index(memory, ana, folder, open_memory):
    ana.observe(["I live in Cork.", "I'm allergic to walnuts."])
    memory.flush()
    embedded = open_memory(path=folder).scope("ana")
    for question in ("When is the tax due?", "Where do I live?", "What can't I eat?"):
        ours, theirs = ana.recall(question), embedded.recall(question)
        assert (ours.status, ours.text) == (theirs.status, theirs.text)
        scores = [item.score for item in theirs.items]
        assert [item.score for item in ours.items] == pytest.approx(scores, abs=0.01)


@pytest.mark.parametrize("size", [128, 384])
def test_a_changed_embedder_is_caught_and_reindex_mends_it(ana, folder, qdrant, open_memory, size):
    assert ana.recall("Where does the kitten nap?").status == "ok"
    other = open_memory(path=folder, qdrant=qdrant, embedder=Switchable("other", size, start=99))
    context = other.scope("ana").recall("radiator")
    assert (context.status, "radiator" in context.text) == ("degraded", True)
    assert "reindex()" in context.problems[0]
    assert other.reindex() == len(NOTES)
    context = other.scope("ana").recall("Where does the kitten nap?")
    assert (context.status, "radiator" in context.text) == ("ok", True)
    assert ana.recall("radiator").status == "degraded"


def test_with_the_embedder_down_words_are_found_and_meaning_follows(
    tmp_path, qdrant, open_memory, embedder
):
    memory = open_memory(path=tmp_path / "new", qdrant=qdrant, embedder=embedder)
    ana, embedder.down = memory.scope("ana"), True
    assert ana.observe(NOTES["cat"]).decisions[0].queued
    context = ana.recall("radiator")
    assert (context.status, "radiator" in context.text) == ("degraded", True)
    embedder.down = False
    memory.flush(30)
    context = ana.recall("Where does the kitten nap?")
    assert (context.status, "radiator" in context.text) == ("ok", True)


def test_replies_are_searched_apart_from_peoples_words(memory, ana):
    query = keywords.of_query("cat")
    before = found(memory, query)
    ana.observe({"role": "assistant", "content": "A cat likes a warm place.", "id": "reply"})
    assert found(memory, query) == pytest.approx(before)
    assert list(found(memory, query, kind="reply")) == ["reply"]


def test_metadata_filters_within_the_index_which_holds_none_of_it(memory, on_disk):
    given = {"cat": {"room": "scullery", "n": 1}, "tax": {"room": "study", "n": True}}
    with memory._parts.transactions.writing("ana") as transaction:
        episodes = map(transaction.view.episode, given)
        transaction.update_episodes([replace(e, metadata=given[e.id]) for e in episodes])
    vector = memory._parts.embedder.embed_query(NOTES["oak"])
    for where, expected in [
        ({"room": ("scullery",)}, {"cat"}),
        ({"room": ("scullery", "study")}, {"cat", "tax"}),
        ({"room": ("scullery", "study"), "n": (True,)}, {"tax"}),
        ({"n": (1,)}, {"cat"}),
        ({"n": ("1",)}, set()),
        ({"room": ()}, set()),
    ]:
        assert set(found(memory, vector, limit=len(expected) or 3, where=where)) == expected
        listed = listing.episodes(memory._parts.views, memory._parts.now, "ana", None, where)
        assert {each.id for each in listed} == expected
    assert found(memory, keywords.of_query("cat"), where={"room": ("study",)}) == {}
    assert all(name.startswith("ledger") for name in on_disk("scullery"))
