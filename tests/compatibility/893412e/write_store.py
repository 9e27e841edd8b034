"""Writes the store, export and answers beside it. Run it with commit 893412e on the path.

It uses only the public interface. Some ids are random, so a second run gives other files.
"""

import json
import shutil
import sqlite3
import tempfile
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

from langchain_core.messages import AIMessage, HumanMessage
from langgraph.graph import START, MessagesState, StateGraph

from langchain_memory import MemoryChatHistory, MemoryCheckpointer, MemoryStore
from stilltrue import Memory
from tests.reader.llm.scripted import Model, claim

HERE = Path(__file__).parent
THREE_STATEMENTS = "I play the cello. My locker code is zebra 4471. I am allergic to peanuts."
REPLACEMENT = "I drive a Lamborghini now."
QUESTIONS = {
    "Where do I live?": "Porto",
    "Where do I work?": "Marlow Bank",
    "What is my phone number?": "555 0199",
    "When is the invoice due?": "Fridays",
    "What am I allergic to?": "peanuts",
    "What is my favourite colour?": "green",
}


class Story:
    """Ana's scope, in which each step comes a day after the last."""

    def __init__(self):
        self.now = datetime(2025, 3, 3, 9, tzinfo=UTC)
        self.decided = {}

    def open(self, folder, llm=None):
        self.memory = Memory(folder, clock=lambda: self.now, llm=llm)
        self.ana = self.memory.scope("ana")
        return self.memory

    def wait(self, days=1):
        self.now += timedelta(days=days)

    def say(self, id, text, role="user"):
        self.wait()
        self.ana.observe({"id": id, "role": role, "content": text}, thread=id)
        self.memory.flush(60)

    def belief(self, words, status):
        [found] = [each for each in self.ana.beliefs() if words in each.text]
        assert found.status == status, found
        return found.id

    def expect(self, decision, **statuses):
        """Notes what a decision led to. The keywords are statuses, and the values are words."""
        for status, texts in statuses.items():
            for words in [texts] if isinstance(texts, str) else texts:
                self.decided.setdefault(decision, {})[self.belief(words, status)] = status


def change_and_correct(story):
    say, ana, belief = story.say, story.ana, story.belief
    say("home-1", "I live in Leeds.")
    say("home-2", "I moved to Porto.")
    story.expect("a plain change", superseded="Leeds", current="Porto")

    say("job", "I work at Halden Labs.")
    story.wait()
    ana.correct(belief("Halden", "current"), "I work at Marlow Bank.")
    story.expect("a correction", superseded="Halden", current="Marlow")

    say("phone", "My phone number is 555 0142.")
    story.wait()
    ana.correct(belief("0142", "current"), "555 0199")
    story.expect("a correction by a fragment", superseded="0142", current="0199")

    story.wait()
    ana.remember("The invoice is due on Mondays.", role="assistant")
    story.wait()
    ana.correct(belief("Mondays", "current"), "The invoice is due on Fridays.", role="assistant")
    story.expect("an assistant's correction", superseded="Mondays", current="Fridays")

    say("diet", "I am a vegetarian.")
    story.wait()
    ana.retract(belief("vegetarian", "current"))
    story.expect("a retraction", retracted="vegetarian")


def restore(story):
    say, ana, belief = story.say, story.ana, story.belief
    say("colour-1", "My favourite colour is green.")
    say("colour-2", "My favourite colour is purple now.")
    story.wait()
    ana.restore(belief("green", "superseded"))
    story.expect("a restoration", current="green", superseded="purple")

    say("dentist-1", "My dentist is Dr Okafor.")
    say("dentist-2", "My dentist is Dr Lindqvist now.")
    story.wait()
    ana.restore(belief("Okafor", "superseded"), alongside=True)
    story.expect("a restoration alongside", current=["Okafor", "Lindqvist"])

    say("trip", "I am flying to Oslo tomorrow.")
    story.wait(10)
    ana.restore(belief("Oslo", "expired"))
    story.expect("a restored plan", current="Oslo")


def forget(story):
    say, ana, belief = story.say, story.ana, story.belief
    say("three", THREE_STATEMENTS)
    ana.forget(belief("zebra", "current"))
    story.expect("a forgotten statement", current=["cello", "peanuts"])

    say("car-1", "I drive a Skoda.")
    say("car-2", REPLACEMENT)
    belief("Skoda", "superseded")
    ana.forget(belief("Lamborghini", "current"))
    story.expect("a forgotten replacement", superseded="Skoda")


def set_and_pin(story):
    for seats in (2, 5):
        story.wait()
        story.ana.set("plan", {"tier": "team", "seats": seats})
    story.ana.pin("Answer in British English.")


def keep_framework_state(story):
    builder = StateGraph(MessagesState).add_edge(START, "reply")
    builder.add_node("reply", lambda state: {"messages": [AIMessage("Hello, Ana.")]})
    graph = builder.compile(checkpointer=MemoryCheckpointer(story.memory))
    config = {"configurable": {"thread_id": "graph", "user_id": "ana"}}
    graph.invoke({"messages": [HumanMessage("Hello, graph.")]}, config)
    MemoryStore(story.memory).put(("memories", "ana"), "tea", {"text": "Ana drinks oolong tea."})
    turns = [HumanMessage("Good morning!", id="chat-1"), AIMessage("Morning!", id="chat-2")]
    MemoryChatHistory(story.ana, "chat").add_messages(turns)


def read_with_an_llm(story, model):
    refined = "I speak Welsh, which is handy at times."
    model.claims = [
        claim("I speak Welsh", "language", "Welsh", on=refined),
        claim("我的猫叫汤圆。", "pet", "汤圆"),
    ]
    story.say("refined", refined)
    story.say("added", "我的猫叫汤圆。")
    counters = story.memory.stats().counters
    assert counters["llm_claims_refined"] == counters["llm_claims_added"] == 1, counters


def recalled(ana, question, words):
    context = ana.recall(question, budget=200)
    assert any(words in item.text and item.status == "current" for item in context.items)
    items = [{"id": item.id, "status": item.status, "text": item.text} for item in context.items]
    return {"question": question, "budget": 200, "answer": words, "items": items}


def answers(story):
    ana = story.ana
    fields = ("id", "text", "status", "subject", "attribute", "value", "sources", "quotes", "role")
    return {
        "now": story.now.isoformat(),
        "messages": {episode.id: episode.text for episode in ana.episodes()},
        "beliefs": [
            {name: getattr(belief, name) for name in (*fields, "valid_from", "valid_to")}
            for belief in ana.beliefs()
        ],
        "decisions": story.decided,
        "values": {label: ana.get(label) for label in ("plan", "phone number", "locker code")},
        "recalls": [recalled(ana, question, words) for question, words in QUESTIONS.items()],
        "forgotten": [
            {"id": "three", "sent": THREE_STATEMENTS, "word": "zebra"},
            {"id": "car-2", "sent": REPLACEMENT, "word": "Lamborghini"},
        ],
    }


def shrink(ledger):
    """Small pages, because each of some forty tables and indexes takes at least one."""
    with closing(sqlite3.connect(ledger, isolation_level=None)) as database:
        database.executescript(
            "PRAGMA journal_mode = DELETE; PRAGMA page_size = 512; VACUUM;"
            "PRAGMA journal_mode = WAL;"
        )


def main():
    story, model = Story(), Model()
    with tempfile.TemporaryDirectory() as folder:
        with story.open(folder):
            for part in (change_and_correct, restore, forget, set_and_pin, keep_framework_state):
                part(story)
        with story.open(folder, model):
            read_with_an_llm(story, model)
            story.wait()
            lines = [json.dumps(record, ensure_ascii=False) + "\n" for record in story.ana.export()]
            (HERE / "export.jsonl").write_text("".join(lines), encoding="utf-8")
            given = json.dumps(
                answers(story), indent=1, ensure_ascii=False, default=datetime.isoformat
            )
            (HERE / "answers.json").write_text(given + "\n", encoding="utf-8")
        shrink(Path(folder) / "ledger.db")
        shutil.copyfile(Path(folder) / "ledger.db", HERE / "ledger.db")


if __name__ == "__main__":
    main()
