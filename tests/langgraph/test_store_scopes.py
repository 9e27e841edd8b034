"""What a scope learns from the items under its user's namespace."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from langgraph.graph import START, MessagesState, StateGraph
from langmem import create_manage_memory_tool, create_search_memory_tool

from langchain_memory.store import MemoryStore

ANA = ("memories", "ana")


@pytest.fixture
def store(memory):
    return MemoryStore(memory)


def told(scope):
    return [episode.text for episode in scope.episodes()]


def test_puts_edits_and_deletes_reach_recall(store, memory, ana):
    store.put(ANA, "k", {"content": "Ana plays the oboe."})
    assert "oboe" in ana.recall("Which instrument does Ana play?").text
    assert memory.scope("bo").recall("Which instrument does Ana play?").items == ()
    store.put(ANA, "k", {"content": "Ana plays the cello."})
    text = ana.recall("Which instrument does Ana play?").text
    assert "cello" in text
    assert "oboe" not in text
    store.delete(ANA, "k")
    assert told(ana) == list(ana.beliefs()) == []


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ({"text": "Likes tea.", "source": "chat"}, "Likes tea."),
        ({"kind": "Memory", "content": {"content": "Likes tea."}}, "Likes tea."),
        ({"favourite_drink": "tea", "pet": {"age": 3}}, "favourite drink: tea\npet age: 3"),
    ],
)
def test_the_scope_is_told_the_prose_or_else_the_fields(store, ana, value, text):
    store.put((*ANA, "deeper"), "k", value)
    assert [(each.text, each.role) for each in ana.episodes()] == [(text, "assistant")]


def homes(scope):
    return {belief.value: belief.status for belief in scope.beliefs()}


def test_a_later_item_supersedes_an_earlier_one_until_it_is_deleted(store, ana, clock):
    store.put(ANA, "old", {"content": "User lives in Cork."})
    clock.advance(days=30)
    store.put(ANA, "new", {"content": "User now lives in Graz."})
    assert homes(ana) == {"Cork": "superseded", "Graz": "current"}
    store.delete(ANA, "new")
    assert homes(ana) == {"Cork": "current"}


@pytest.mark.parametrize(("role", "status"), [("assistant", "current"), ("user", "superseded")])
def test_an_item_overrides_the_user_only_as_the_users_words(memory, ana, clock, role, status):
    ana.observe("User lives in Cork.")
    clock.advance(days=30)
    MemoryStore(memory, role=role).put(ANA, "k", {"content": "User now lives in Graz."})
    assert homes(ana)["Cork"] == status


def test_an_unindexed_item_is_withdrawn(store, ana):
    store.put(ANA, "k", {"text": "Likes tea."})
    store.put(ANA, "k", {"text": "Likes tea."}, index=False)
    assert told(ana) == []
    assert store.get(ANA, "k").value == {"text": "Likes tea."}


def test_a_secret_stays_in_the_item_and_out_of_memory(store, ana):
    text = "The staging password is hunter2!x9."
    store.put(ANA, "k", {"text": text})
    assert store.get(ANA, "k").value["text"] == text
    assert "staging" in told(ana)[0]
    assert "hunter2" not in told(ana)[0]


@pytest.mark.parametrize("name", ["ana.k@example.com", "ana%2Ek", "100%", "a\0b"])
def test_any_scope_name_has_a_label(store, memory, name):
    store.put(("memories", MemoryStore.label(name)), "k", {"text": "Likes tea."})
    assert memory.scopes() == [name]


def test_templates_choose_the_users_namespaces(memory):
    store = MemoryStore(memory, user_namespace=[("{user}", "facts"), ("orgs", "*", "{user}")])
    for namespace in [("ana", "facts"), ("orgs", "acme", "bo", "x"), ("orgs", "cy"), ANA]:
        store.put(namespace, "k", {"text": "Likes tea."})
    MemoryStore(memory, user_namespace=None).put(("memories", "di"), "k", {"text": "Likes tea."})
    assert memory.scopes() == ["ana", "bo"]


def test_racing_writers_leave_the_item_and_the_scope_alike(store, ana):
    with ThreadPoolExecutor(4) as pool:
        for round in range(4):
            values = [{"text": f"Locker {round}{n} is Ana's."} for n in range(3)]
            list(pool.map(lambda value: store.put(ANA, "k", value), [*values, None]))
            assert told(ana) == [item.value["text"] for item in store.search(ANA)]


async def test_langmems_tools_run_in_a_graph(store, ana):
    manage = create_manage_memory_tool(("memories", "{user_id}"))
    search = create_search_memory_tool(("memories", "{user_id}"))

    async def work(state):
        tea = manage.invoke({"content": "Ana drinks green tea."}).split()[-1]
        bike = (await manage.ainvoke({"content": "Ana rides a bicycle."})).split()[-1]
        await manage.ainvoke({"action": "update", "id": tea, "content": "Ana drinks coffee."})
        found = await search.ainvoke({"query": "favourite beverage"})
        manage.invoke({"action": "delete", "id": bike})
        return {"messages": [found]}

    graph = StateGraph(MessagesState).add_node(work).add_edge(START, "work").compile(store=store)
    result = await graph.ainvoke({"messages": []}, {"configurable": {"user_id": "ana"}})
    found = [each["value"]["content"] for each in json.loads(result["messages"][0].text)]
    assert found == ["Ana drinks coffee.", "Ana rides a bicycle."]
    assert told(ana) == ["Ana drinks coffee."]
