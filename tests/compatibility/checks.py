"""What any later version must answer from the release's store or export.

Each check takes an open `Memory` whose clock stands at `released.NOW`, and may be run again.
"""

import json
from datetime import datetime

from langgraph.graph import START, MessagesState, StateGraph

from langchain_memory import MemoryChatHistory, MemoryCheckpointer, MemoryStore
from tests.compatibility.released import ANSWERS


def check_everything(memory, reread=False):
    """A newer reader may file a belief under a better attribute."""
    for check in CHECKS:
        check(memory, ("attribute",)) if reread and check is check_beliefs else check(memory)


def check_messages(memory):
    assert {each.id: each.text for each in memory.scope("ana").episodes()} == ANSWERS["messages"]


def check_decisions(memory, leaving_out=()):
    statuses = {belief.id: belief.status for belief in memory.scope("ana").beliefs()}
    for decision, expected in ANSWERS["decisions"].items():
        found = {id: statuses.get(id) for id in expected}
        assert decision in leaving_out or found == expected, (
            f"{decision} led to {expected}, and now to {found}"
        )


def check_beliefs(memory, leaving_out=()):
    found = {belief.id: belief for belief in memory.scope("ana").beliefs()}
    differing = set(found) ^ {belief["id"] for belief in ANSWERS["beliefs"]}
    assert not differing, f"beliefs that are new or gone: {differing}"
    for belief in ANSWERS["beliefs"]:
        expected = {name: value for name, value in belief.items() if name not in leaving_out}
        fields = {name: getattr(found[expected["id"]], name) for name in expected}
        plain = json.loads(json.dumps(fields, default=datetime.isoformat))
        assert plain == expected, f"{expected} is now {plain}"


def check_values(memory):
    found = {label: memory.scope("ana").get(label) for label in ANSWERS["values"]}
    assert found == ANSWERS["values"], found


def check_recalls(memory):
    """Ranking may improve, so this asks for the answer and the constant, and for nothing stale."""
    retired = {belief["id"] for belief in ANSWERS["beliefs"] if belief["status"] != "current"}
    for recall in ANSWERS["recalls"]:
        context = memory.scope("ana").recall(recall["question"], budget=recall["budget"])
        current = [item for item in context.items if item.status == "current"]
        assert not context.problems, context.problems
        for words in (recall["answer"], "Answer in British English."):
            assert any(words in item.text for item in current), context.text
        assert retired.isdisjoint(item.id for item in current), context.text


def check_framework_state(memory):
    builder = StateGraph(MessagesState).add_node("reply", lambda state: {}).add_edge(START, "reply")
    graph = builder.compile(checkpointer=MemoryCheckpointer(memory))
    state = graph.get_state({"configurable": {"thread_id": "graph"}})
    assert [each.content for each in state.values["messages"]] == ["Hello, graph.", "Hello, Ana."]

    store, tea = MemoryStore(memory), {"text": "Ana drinks oolong tea."}
    assert store.get(("memories", "ana"), "tea").value == tea
    assert [hit.value for hit in store.search(("memories", "ana"), query="hot drinks")] == [tea]

    turns = MemoryChatHistory(memory.scope("ana"), "chat").messages[-2:]
    assert [each.content for each in turns] == ["Good morning!", "Morning!"]


def check_forgotten_words_stay_out(memory):
    """Sends them again, both under their old ids and as new messages."""
    ana = memory.scope("ana")
    for forgotten in ANSWERS["forgotten"]:
        [statement] = [each for each in forgotten["sent"].split(". ") if forgotten["word"] in each]
        ana.observe({"id": forgotten["id"], "role": "user", "content": forgotten["sent"]})
        ana.observe(statement)
        assert forgotten["word"] not in json.dumps(ana.export()), f"{statement} is back"


CHECKS = (
    check_messages,
    check_decisions,
    check_beliefs,
    check_values,
    check_recalls,
    check_framework_state,
    check_forgotten_words_stay_out,
)
