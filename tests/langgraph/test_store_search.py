import random
import zlib

import numpy as np
import pytest
from langgraph.store.base import PutOp

from langchain_memory.store import MemoryStore
from stilltrue import Memory

DOCS = ("docs",)
TEXTS = {
    "pet": "Our spaniel needs a walk every morning.",
    "food": "The canteen serves lasagne on Fridays.",
    "part": "Order part ZX-4417 for the boiler.",
    "other part": "Order part ZX-9902 for the boiler.",
}


class Hashing:
    """Embeds a text as the sum of its words' random vectors, and takes "hound" for "spaniel"."""

    def __init__(self, name="hashing", size=48):
        self.name, self.size, self.down, self.embedded = name, size, False, 0

    def embed(self, texts):
        if self.down:
            raise ConnectionError("no route")
        self.embedded += len(texts)
        return [sum(map(self.word, text.replace("hound", "spaniel").split())) for text in texts]

    def word(self, word):
        return np.random.default_rng(zlib.crc32(word.encode())).normal(size=self.size)


def filled(memory):
    store = MemoryStore(memory)
    store.batch(PutOp(DOCS, key, {"text": text}) for key, text in TEXTS.items())
    return store


def best(store, query, prefix=DOCS, **options):
    return store.search(prefix, query=query, **options)[0].key


def test_search_goes_by_meaning_and_by_words(memory):
    store = filled(memory)
    assert best(store, "dog") == "pet"
    assert best(store, "ZX-9902") == "other part"
    scores = [item.score for item in store.search(DOCS, query="lunch")]
    assert len(scores) == 4
    assert scores == sorted(scores, reverse=True)


def test_the_end_of_a_long_item_is_found(memory):
    store = filled(memory)
    store.put(DOCS, "long", {"text": "Sales were flat. " * 200 + "The violin needs new strings."})
    assert best(store, "musical instrument") == "long"


def test_only_the_chosen_fields_are_searched(memory):
    store = MemoryStore(memory, fields=["title"])
    store.put(DOCS, "hidden", {"title": "Spaniels"}, index=False)
    store.put(DOCS, "title", {"title": "Invoices", "body": "Spaniels"})
    store.put(DOCS, "notes", {"notes": [{"text": "Tax"}, {"text": "Spaniels"}]}, ["notes[*].text"])
    found = store.search(DOCS, query="spaniels")
    assert [item.key for item in found] == ["notes", "title", "hidden"]
    assert found[-1].score is None


def test_another_writers_changes_are_seen(memory, folder):
    store = filled(memory)
    assert best(store, "dog") == best(store, "dog", ()) == "pet"
    with Memory(folder) as other:
        MemoryStore(other).put(DOCS, "food", {"text": "Buy dog food for the dog."})
        MemoryStore(other).delete(DOCS, "pet")
    assert best(store, "dog") == best(store, "dog", ()) == "food"
    assert len(store.search(DOCS, query="dog")) == 3


def test_other_namespaces_neither_appear_nor_move_scores(memory):
    store = filled(memory)
    before = [(item.key, item.score) for item in store.search(DOCS, query="boiler")]
    store.batch(PutOp(("docs2",), str(n), {"text": "boiler"}) for n in range(5))
    assert len(store.search((), query="boiler")) == 9
    assert [(item.key, item.score) for item in store.search(DOCS, query="boiler")] == before


def test_pages_and_filters_reach_every_item_in_one_order(folder):
    chance, words = random.Random(1), [f"word{n}" for n in range(40)]
    with Memory(folder, embedder=Hashing()) as memory:
        store = MemoryStore(memory, fields=["text"])
        values = [{"text": " ".join(chance.choices(words, k=5)), "n": n} for n in range(300)]
        store.batch(PutOp(DOCS, str(value["n"]), value) for value in values)
        query = {"query": "word1 word2"}
        pages = [store.search(DOCS, **query, limit=60, offset=n) for n in range(0, 300, 60)]
        found = [item for page in pages for item in page]
        assert len({item.key for item in found}) == 300
        assert [it.score for it in found] == sorted((it.score for it in found), reverse=True)
        assert best(store, **query, filter={"n": found[-1].value["n"]}) == found[-1].key


def test_words_rank_during_an_outage_and_meaning_returns_after_it(folder, caplog):
    embedder = Hashing()
    embedder.down = True
    with Memory(folder, embedder=embedder) as memory:
        store = filled(memory)
        found = store.search(DOCS, query="lasagne")
        assert found[0].key == "food"
        assert [item.score is None for item in found] == [False, True, True, True]
        assert "no route" in caplog.text
        embedder.down = False
        assert store.search(DOCS, query="hound")[0].score > 0.2
        embedder.down = True
        assert best(store, "ZX-9902") == "other part"


@pytest.mark.parametrize("size", [48, 64])
def test_search_follows_a_change_of_embedder(folder, size):
    with Memory(folder, embedder=Hashing("old")) as memory:
        filled(memory).put(DOCS, "pet", {"text": "spaniel"})
    new = Hashing("new", size)
    new.word = lambda word: Hashing.word(new, word[::-1])
    with Memory(folder, embedder=new) as memory:
        memory.reindex()
        [found] = MemoryStore(memory).search(DOCS, query="hound", limit=1)
        assert (found.key, found.score) == ("pet", pytest.approx(1, abs=0.01))
        before = new.embedded
        best(MemoryStore(memory), "hound")
        assert new.embedded == before + 1


def test_the_index_holds_no_text_and_goes_on_closing(memory, folder):
    assert best(filled(memory), "lasagne") == "food"
    files = [path for path in (folder / "index").rglob("*") if path.is_file()]
    assert files
    assert not any(b"lasagne" in path.read_bytes() for path in files)
    memory.close()
    assert list((folder / "index").iterdir()) == []
