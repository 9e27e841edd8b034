import json
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from stilltrue import Memory, ModelError, NotFoundError
from tests import readers
from tests.reader.llm.scripted import Model, claim
from tests.readers import belief_id, said, statuses

TALK = [
    "I live in Cork and I drive a tram.",
    "Why is the sky blue?",
    "I work at Acme.",
    "We moved to Graz last week.",
    "I'm allergic to walnuts.",
]


def tell(scope, texts):
    scope.observe([said(f"m{n}", text, at=n * 86_400 + 1.7e9) for n, text in enumerate(texts)])


def parcels(count):
    return [f"Lot{n:03} is {place}." for place in ("in Lyon", "now in Turin") for n in range(count)]


@pytest.fixture
def older(folder, clock):
    """A store that a reader of whole messages wrote."""
    with Memory(folder, clock=clock, reader=readers.whole_messages()) as opened:
        for name in ("ana", "ben"):
            tell(opened.scope(name), TALK)
        yield opened


def test_it_gives_what_the_present_reader_would_have(older, memory, ana):
    tell(fresh := memory.scope("fresh"), TALK)
    ids = {words: belief_id(ana, words) for words in ("Acme", "walnuts", "Graz")}
    assert statuses(ana) != statuses(fresh)  # opening it read nothing again
    report = memory.reread()
    assert (report.scopes, report.messages, report.queued) == (3, 10, 0)
    assert statuses(ana) == statuses(fresh)
    assert ids == {words: belief_id(ana, words) for words in ids}
    assert ana.recall("Where do I live?").text == fresh.recall("Where do I live?").text
    assert statuses(older.scope("ana")) == statuses(fresh)  # another process sees it
    assert memory.reread().messages == 0


def test_a_dry_run_lists_the_changes_and_makes_none(older, memory, ana):
    before, steps = ana.export(), []
    dry = memory.reread("ana", dry_run=True)
    assert ana.export() == before
    real = memory.reread("ana", on_progress=lambda *step: steps.append(step))
    assert dry.dry_run and dry.changes == real.changes and steps == [("ana", 5, 5)]
    assert [(each.action, each.text) for each in real.changes["ana"]] == [
        ("reworded", "I drive a tram."),
        ("added", "I live in Cork"),
        ("removed", "Why is the sky blue?"),
    ]
    assert memory.reread(dry_run=True).changes.keys() == {"ben"}


def test_an_unknown_scope_is_an_error(memory):
    with pytest.raises(NotFoundError, match="anna"):
        memory.reread("anna")


def test_a_better_reader_undoes_a_wrong_retirement(folder, clock, memory, ana):
    with Memory(folder, clock=clock, reader=readers.Splitter()) as older:
        tell(older.scope("ana"), ["I have a dog.", "I have a cat now, too."])
    assert statuses(ana)["I have a dog."] == "superseded"
    [change] = memory.reread().changes["ana"]
    assert (change.action, change.text) == ("restored", "I have a dog.")


def test_a_belief_keeps_its_id_when_an_earlier_mention_is_found(folder, clock, memory, ana):
    with Memory(folder, clock=clock, reader=readers.Splitter(r".*!")) as older:
        tell(older.scope("ana"), ["I'm allergic to walnuts.", "I'm allergic to walnuts!"])
    [before] = ana.beliefs()
    memory.reread()
    assert [(each.id, each.sources) for each in ana.beliefs()] == [(before.id, ("m0", "m1"))]


def test_a_failing_reader_stops_it_and_the_next_run_resumes(folder, clock, ana, monkeypatch):
    monkeypatch.setattr("stilltrue._upkeep.reread._MESSAGES_PER_STEP", 16)
    tell(ana, parcels(20))
    reader = readers.Splitter()
    reader.before = lambda messages: len(reader.read_ids) >= 32 and 1 / 0
    with Memory(folder, clock=clock, reader=reader) as newer:
        with pytest.raises(ModelError, match="ZeroDivisionError"):
            newer.reread()
        reader.before = lambda messages: None
        assert newer.reread().messages == 8
    assert reader.read_ids == [f"m{n}" for n in range(40)]


def test_killing_it_in_a_transaction_loses_nothing(folder, clock):
    with Memory(folder, clock=clock, reader=readers.nothing()) as older:
        for half in ((texts := parcels(20))[:16], texts[16:]):
            older.scope("ana").observe(half)
            clock.advance(days=1)
        older.scope("ana").retract(older.scope("ana").remember("I keep bees.").changes[0].id)
    script = """if True:
        import itertools, os, sys
        from stilltrue import Memory
        from stilltrue._storage.ledger import scopes
        from tests.readers import Splitter
        steps, log = itertools.count(), scopes.log_changes
        scopes.log_changes = lambda *args: os._exit(9) if next(steps) else log(*args)
        Memory(sys.argv[1], reader=Splitter()).reread()
    """
    killed = subprocess.run([sys.executable, "-c", script, folder], cwd=Path(__file__).parents[2])
    assert killed.returncode == 9
    with Memory(folder, clock=clock, reader=readers.Splitter()) as newer:
        assert newer.reread().messages == 25
        expected = {text: "superseded" if "Lyon" in text else "current" for text in texts}
        assert statuses(newer.scope("ana")) == expected | {"I keep bees.": "retracted"}


@pytest.mark.parametrize(
    ("meanwhile", "expected"),
    [
        (lambda ana: ana.observe("Lot000 is now in Nice."), {"Lot000 is in Lyon.": "superseded"}),
        (lambda ana: ana.retract("m0"), {"Lot000 is in Lyon": "retracted"}),
        (lambda ana: ana.forget("m0"), {}),
        (
            lambda ana: ana.observe(said("m0", "Lot000 left Lyon.")),
            {"Lot000 left Lyon.": "current"},
        ),
        (lambda ana: ana.erase(), {}),
    ],
    ids=["observed", "retracted", "forgotten", "edited", "erased"],
)
def test_what_happens_while_it_reads_counts(folder, clock, meanwhile, expected):
    with Memory(folder, clock=clock, reader=readers.Splitter(r"Lot.*n(?=\.)", "0")) as older:
        tell(older.scope("ana"), ["Lot000 is in Lyon.", "The other lot is in Bern."])
    reader = readers.Splitter()
    with Memory(folder, clock=clock, reader=reader) as newer:
        ana = newer.scope("ana")

        def once(messages):
            reader.before = lambda messages: None
            other = threading.Thread(target=meanwhile, args=[ana])
            other.start()
            other.join()

        reader.before = once
        newer.reread()
        assert {text: s for text, s in statuses(ana).items() if "Lyon" in text} == expected
        assert newer.reread().messages == 0


def test_each_reader_is_run_again_without_the_other(folder, clock):
    model, walnuts, cat = Model(), "I'm allergic to walnuts, which is a nuisance.", "我的猫叫汤圆。"
    model.claims = [claim(walnuts, "allergy", "walnuts"), claim(cat, "pet", "汤圆")]
    with Memory(folder, clock=clock) as plain:
        tell(plain.scope("ana"), [walnuts, cat])
        local = [each.value for each in plain.scope("ana").beliefs()]
    with Memory(folder, clock=clock, llm=model) as both:
        assert (both.reread(dry_run=True).queued, model.prompts) == (2, [])
        both.reread()
        both.flush(20)
    with Memory(folder, clock=clock, reader=readers.nothing()) as other:
        other.reread()
        assert [each.value for each in other.scope("ana").beliefs()] == ["walnuts", "汤圆"]
    with Memory(folder, clock=clock, llm=model) as both:
        assert (both.reread().queued, len(model.prompts)) == (0, 1)
        model.claims = []
        vars(both._parts.rereader.llm.reader)["version"] = "next"
        both.reread()
        both.flush(20)
        assert [each.value for each in both.scope("ana").beliefs()] == local
        assert "llm@" not in json.dumps([r["claims"] for r in both.scope("ana").export()])


@pytest.mark.parametrize(
    "text", ["{} I keep bees.", "I keep bees. {}", "I keep bees and {}", "{}\nI keep bees."]
)
def test_it_makes_nothing_of_the_gap_that_forgetting_left(folder, clock, memory, ana, text):
    ana.remember(text.format("I have a cat called Zephyrine."))
    ana.forget(belief_id(ana, "Zephyrine"))
    before = [(each.id, each.text) for each in ana.beliefs()]
    with Memory(folder, clock=clock, reader=readers.whole_messages()) as other:
        assert not other.reread().changes
    assert not memory.reread().changes
    assert [(each.id, each.text) for each in ana.beliefs()] == before != []
