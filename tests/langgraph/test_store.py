import random
import time
from datetime import datetime, timedelta

import pytest
from langgraph.store.base import GetOp, InvalidNamespaceError, PutOp, SearchOp
from langgraph.store.memory import InMemoryStore

from langchain_memory.store import MemoryStore
from stilltrue import InputError, Memory

LABELS = ["a", "ab", "a b", "%", "é"]
DOCS = ("docs",)


@pytest.fixture
def store(memory):
    return MemoryStore(memory)


def keys(found):
    return [item.key for item in found]


def plain(result):
    if isinstance(result, list):
        return [plain(each) for each in result]
    return result and (result.namespace, result.key, result.value)


def random_value(chance):
    value = {
        "n": chance.choice([0, 1, 2.5, "3", "10", True]),
        "tag": chance.choice(["x", "y", "", None, 1]),
        "list": chance.choice([[], [1, 2], [{"a": 1, "b": 2}], "12"]),
        "nested": chance.choice([{"a": 1}, {"a": 2, "b": {"c": "x"}}, 5]),
    }
    return {name: each for name, each in value.items() if name == "n" or chance.random() < 0.7}


def random_filter(chance):
    operator = chance.choice(["$eq", "$ne", "$gt", "$gte", "$lt", "$lte"])
    conditions = [
        ("n", {operator: chance.choice([1, 2.5, "3"])}),
        ("n", {"$gt": 0, "$lt": 5}),
        ("tag", chance.choice(["x", None, 1, {"$ne": "x"}])),
        ("list", chance.choice([[], (1, 2), [{"a": 1}], {"$eq": [1, 2]}])),
        ("nested", chance.choice([{}, {"a": 1}, {"b": {"c": "x"}}, {"a": {"$ne": 1}}])),
        ("nested.a", 1),
    ]
    return dict(chance.sample(conditions, chance.randint(0, 2)))


@pytest.mark.parametrize("seed", range(3))
def test_it_matches_the_in_memory_store(store, seed):
    chance, reference = random.Random(seed), InMemoryStore()
    namespaces = sorted({tuple(chance.choices(LABELS, k=chance.randint(1, 3))) for _ in range(14)})
    for namespace in namespaces:
        reference.get(namespace, "")  # it orders namespaces by their first use

    def random_op():
        namespace, key = chance.choice(namespaces), chance.choice(["k", "K", "k.1", "\0"])
        prefix = namespace[: chance.randint(0, 3)]
        page = chance.randint(0, 12), chance.choice([0, 0, 1, 4])
        put = PutOp(namespace, key, random_value(chance), index=False)
        search = SearchOp(prefix, random_filter(chance), *page)
        others = [PutOp(namespace, key, None), GetOp(namespace, key)]
        return chance.choice([put, put, search, search, *others])

    def pattern():
        return tuple(chance.choices([*LABELS, "*", "*"], k=chance.randint(0, 2)))

    for _ in range(120):
        ops = [random_op() for _ in range(chance.randint(1, 4))]
        # Within a batch, new keys go in sorted.
        ops.sort(key=lambda op: (op.namespace, op.key) if isinstance(op, PutOp) else ((), ""))
        assert plain(store.batch(ops)) == plain(reference.batch(ops)), ops

        occupied = InMemoryStore()  # the reference goes on listing emptied namespaces
        occupied.batch(PutOp(it.namespace, it.key, {}) for it in reference.search((), limit=999))
        listing = {"prefix": pattern(), "suffix": pattern(), "offset": chance.randint(0, 1)}
        listing |= {"max_depth": chance.choice([None, 1, 2]), "limit": chance.randint(1, 9)}
        assert store.list_namespaces(**listing) == occupied.list_namespaces(**listing), listing


async def test_items_are_kept_faithfully_and_are_not_scopes(folder, clock):
    value = {"text": "password: hunter2 \0 \ud83d", "big": 2**70, "deep": {"list": [None, 1.5]}}
    created = clock.now
    async with Memory(folder, clock=clock) as memory:
        await MemoryStore(memory).aput(DOCS, "k", {})
        assert (await MemoryStore(memory).aget(DOCS, "k")).value == {}
        clock.advance(hours=1)
        await MemoryStore(memory).aput(DOCS, "k", value)
    async with Memory(folder) as memory:
        [item] = await MemoryStore(memory).asearch(DOCS, query="password")
        assert (item.value, item.created_at) == (value, created)
        assert item.updated_at == created + timedelta(hours=1)
        assert memory.scopes() == []


def test_listing_goes_past_a_page(store):
    store.batch(PutOp(("n", str(n % 2)), f"{n:03}", {"n": n}, index=False) for n in range(300))
    found = store.search(("n",), limit=1000)
    assert [item.value["n"] for item in found] == sorted(range(300), key=lambda n: n % 2)


def test_orderings_skip_what_they_cannot_compare(store):
    for key, due in {"early": "2025-01-02", "late": "2025-11-02", "number": 7, "no": None}.items():
        store.put(DOCS, key, {"due": due}, index=False)
    assert keys(store.search(DOCS, filter={"due": {"$gt": "2025-06-01"}})) == ["late"]
    assert keys(store.search(DOCS, filter={"due": {"$lt": 8}})) == ["number"]


def test_items_expire_by_the_memorys_clock_unless_they_are_read(memory, clock):
    store = MemoryStore(memory, ttl={"default_ttl": 10})
    for key in ("got", "searched", "peeked"):
        store.put((key,), key, {})
    store.put(("kept",), "kept", {}, ttl=None)
    clock.advance(minutes=9)
    store.get(("got",), "got")
    store.search(("searched",))
    store.get(("peeked",), "peeked", refresh_ttl=False)
    clock.advance(minutes=1)
    assert store.list_namespaces() == [("got",), ("kept",), ("searched",)]
    clock.advance(minutes=9)
    assert store.sweep_ttl() == 2
    assert keys(store.search(())) == ["kept"]


def test_the_sweeper_takes_expired_text_out_of_recall(memory, ana, clock):
    store = MemoryStore(memory, ttl={"sweep_interval_minutes": 0.001})
    store.put(("memories", "ana"), "k", {"text": "The gate code is in the shed."}, ttl=1)
    assert "shed" in ana.recall("gate code").text
    clock.advance(minutes=1)
    deadline = time.monotonic() + 20
    while list(ana.episodes()) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert "shed" not in ana.recall("gate code").text


@pytest.mark.parametrize(
    ("op", "error"),
    [
        (PutOp(("a.b",), "k", {}), InvalidNamespaceError),
        (SearchOp(("a\0",)), InvalidNamespaceError),
        (PutOp(DOCS, "k", {"at": datetime(2025, 1, 1)}), InputError),
        (PutOp(DOCS, "k", "text"), InputError),
        (PutOp(DOCS, "k", {}, index="text"), InputError),
        (PutOp(DOCS, "k", {}, ttl=-1), InputError),
        (PutOp(DOCS, "k", {}, ttl=float("inf")), InputError),
        (PutOp(("memories", "x" * 600), "k", {}), InputError),
        (SearchOp(DOCS, {"n": {"$in": [1]}}), InputError),
        (SearchOp(DOCS, limit=-1), InputError),
        ("get", InputError),
    ],
)
def test_a_bad_operation_stops_its_whole_batch(store, op, error):
    with pytest.raises(error):
        store.batch([PutOp(DOCS, "good", {}), op])
    assert store.search(()) == []


@pytest.mark.parametrize(
    "options",
    [
        {"user_namespace": ("memories",)},
        {"user_namespace": "{user_id}"},
        {"user_namespace": ("{org}", "{user_id}")},
        {"role": "ana"},
        {"fields": "text"},
        {"ttl": 60},
    ],
)
def test_bad_options_are_refused(memory, options):
    with pytest.raises(InputError):
        MemoryStore(memory, **options)
