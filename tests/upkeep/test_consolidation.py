import subprocess
import sys
import threading
import time
from dataclasses import replace
from datetime import timedelta

import pytest

from stilltrue import InputError, Memory, Policy, StoreError
from stilltrue._upkeep.uses import Uses
from stilltrue._write.transaction import Transaction

QUESTION = "Why is the sky blue?"


@pytest.fixture
def sleep(memory, clock):
    def sleep(days):
        clock.advance(days=days)
        return memory.consolidate()

    return sleep


def faded(scope):
    return [episode.text for episode in scope.episodes() if episode.faded]


def test_questions_fade_and_can_be_restored(ana, sleep):
    id = ana.observe([QUESTION, "I love jazz."]).decisions[0].id
    assert sleep(20).faded == 0
    assert sleep(20).faded == 1 and faded(ana) == [QUESTION]
    assert QUESTION not in ana.recall("sky blue").text
    ana.restore(id)
    assert sleep(20).faded == 0 and QUESTION in ana.recall("sky blue").text


def test_talk_between_people_and_other_languages_stay(ana, sleep):
    turns = [("Ana", "Did you see the regatta?"), ("Ben", "Which one?")]
    ana.observe([{"role": "user", "name": n, "content": text} for n, text in turns], thread="t")
    ana.observe("我的猫叫汤圆", thread="other")
    assert sleep(300).faded == 0 and "regatta" in ana.recall("regatta").text


def test_what_no_reader_could_read_never_fades(memory, sleep):
    unread = [
        "我对花生过敏",
        "Thanks for the recipe. 卵は食べられません。",
        "Tomo warfarina cada noche.",
        "Ich vertrage keine Nüsse.",
        "У меня кардиостимулятор.",
        "Je prends du lithium depuis 2019.",
    ]
    read = [QUESTION, "I love jazz.", "df_out = df.groupby(keys).agg(cfg)"]
    ana, pair = memory.scope("ana"), memory.scope("pair")
    for text in (*unread, *read):
        ana.observe(text, thread=text)
    pair.observe([{"name": name, "content": unread[0]} for name in ("Mei", "Ben")], thread="t")
    for days in (40, 400, 20 * 365):
        sleep(days)
    assert sorted(faded(ana)) == sorted(read) and faded(pair) == []
    assert unread[0] in ana.recall("花生").text


def test_safety_facts_values_and_constants_never_fade(ana, sleep):
    ana.observe(["I'm allergic to walnuts.", "I love jazz."])
    ana.set("seats", 4)
    ana.pin("Be brief.")
    sleep(20 * 365)
    assert faded(ana) == ["I love jazz."] and ana.get("seats") == 4
    text = ana.recall("Suggest a cake to bake").text
    assert "walnuts" in text and "Be brief." in text


def test_a_faded_belief_returns_when_restored_or_said_again(ana, sleep, id_of):
    ana.observe(["I love jazz.", "I drive a tram."])
    sleep(20 * 365)
    ana.restore(id_of(ana, "jazz"))
    ana.observe("I drive a tram.")
    sleep(1)
    assert [(each.faded, each.strength > 0.9) for each in ana.beliefs()] == [(False, True)] * 2


def test_a_passing_state_expires_and_then_fades(ana, sleep, statuses):
    ana.observe("I have a cold today.")
    assert sleep(10).expired == 1 and statuses(ana) == ["expired"]
    assert sleep(1).expired == 0
    sleep(40)
    assert faded(ana) == ["I have a cold today."]


def test_repetition_counts_when_spaced_and_use_counts_for_little(memory, clock):
    scopes = {name: memory.scope(name) for name in ("once", "crammed", "used", "spaced")}
    for name, scope in scopes.items():
        scope.observe(["I love jazz."] * (3 if name == "crammed" else 1))
    for _ in range(2):
        clock.advance(days=10)
        scopes["spaced"].observe("I love jazz.")
        for _ in range(5):
            scopes["used"].recall("What music do I like?")
        assert memory.consolidate().reinforced == 1
    clock.advance(days=600)
    once, crammed, used, spaced = (next(scope.beliefs()) for scope in scopes.values())
    assert once.strength == crammed.strength < used.strength < spaced.strength
    assert used.confidence == once.confidence


def test_recall_takes_no_write_lock_and_closing_saves_its_uses(folder, memory, ana, clock):
    ana.observe("I love jazz.")
    clock.advance(days=2)
    with Memory(folder, clock=clock) as other, memory._parts.transactions.writing("ben"):
        assert other.scope("ana").recall("jazz").items
    assert ana.export()[0]["uses"] == 1


def test_closing_waits_while_many_scopes_uses_are_saved(folder, clock, monkeypatch, caplog):
    count = Uses.count
    monkeypatch.setattr(Uses, "count", lambda *given: time.sleep(0.3) or count(*given))
    with Memory(folder, clock=clock) as memory:
        for name in "abcdef":
            memory.scope(name).observe("I love jazz.")
            clock.advance(days=2)
            memory.scope(name).recall("jazz")
    with Memory(folder, clock=clock) as memory:
        assert [memory.scope(name).export()[0]["uses"] for name in "abcdef"] == [1] * 6
    assert "closed" not in caplog.text


def test_paraphrases_dont_pile_up(ana, sleep, clock):
    for text in ("I'm left-handed.", "I write with my left hand.", "My son is left-handed too."):
        ana.observe(text)
        clock.advance(days=1)
    sleep(1)
    assert [len(belief.sources) for belief in ana.beliefs(status="current")] == [2, 1]


def test_an_alias_joins_what_was_said_under_two_names(ana, sleep):
    ana.observe(["My sister lives in Bergen.", "Oda lives in Bergen."])
    sleep(1)
    ana.observe("My sister Oda is a midwife.")
    sleep(1)
    assert [len(each.sources) for each in ana.beliefs() if "Bergen" in each.text] == [2]


def test_what_keeps_being_said_becomes_a_belief(ana, sleep, monkeypatch, statuses):
    for bar in ("WORTH_KEEPING", "WORTH_KEEPING_IF_CLEAR", "WORTH_KEEPING_IF_OF_ONESELF"):
        monkeypatch.setattr(f"stilltrue._reader.local.extraction.{bar}", 1.1)
    for promoted in (0, 0, 1):
        ana.observe("I swim before work.")
        ana.observe(QUESTION)
        assert sleep(1).promoted == promoted
    [belief] = ana.beliefs()
    assert belief.quotes == ("I swim before work.",) * 3
    ana.retract(belief.id)
    for _ in range(3):
        ana.observe("I swim before work.")
        sleep(1)
    assert statuses(ana) == ["retracted"]


def test_an_unconfirmed_hedge_loses_after_a_while(ana, dispute, sleep, statuses):
    assert sleep(1).settled == 0
    assert sleep(20).settled == 1 and statuses(ana) == ["current", "superseded"]
    ana.restore(dispute[1])
    assert sleep(20).settled == 0 and statuses(ana) == ["superseded", "current"]


def test_a_hedged_change_doesnt_lose_to_the_old_value(ana, sleep, statuses):
    ana.observe("My phone number is 555 0141.")
    ana.observe("I think my phone number has changed to 555 0158.")
    assert sleep(60).settled == 0 and statuses(ana) == ["contested", "contested"]


def test_a_dry_run_foretells_the_run_and_a_second_run_does_nothing(memory, ana, dispute, clock):
    ana.observe([QUESTION, "I have a cold today."])
    clock.advance(days=60)
    before = ana.export()
    foretold = memory.consolidate(dry_run=True)
    assert ana.export() == before and memory.stats().consolidated_at is None
    assert foretold.faded and memory.consolidate() == replace(foretold, dry_run=False)
    assert memory.consolidate().changes == {}


def test_a_backfilled_message_fades_at_the_next_pass(ana, sleep, clock):
    ana.observe("I love jazz.")
    sleep(1)
    ana.observe(QUESTION, at=clock.now - timedelta(days=100))
    assert sleep(1).faded == 1


def test_a_pass_that_fails_is_done_again(ana, sleep, monkeypatch):
    def fail(*_):
        raise StoreError("The disk is full.")

    ana.observe(QUESTION)
    with monkeypatch.context() as patch, pytest.raises(StoreError):
        patch.setattr(Transaction, "settle", fail)
        sleep(40)
    assert not faded(ana) and sleep(0).faded == 1


def test_a_killed_pass_holds_up_no_other(folder, ana, sleep):
    ana.observe(QUESTION)
    script = (
        "import os, sys, stilltrue._upkeep.consolidation.runner as runner;"
        "from stilltrue import Memory;"
        "runner.fade = lambda *_, **__: os._exit(9); Memory(sys.argv[1]).consolidate()"
    )
    assert subprocess.run([sys.executable, "-c", script, folder], check=False).returncode == 9
    assert sleep(40).faded == 1


def test_retention_deletes_for_good(folder, clock, on_disk):
    with Memory(folder, clock=clock, policy=Policy(retention=timedelta(days=30))) as memory:
        ana = memory.scope("ana")
        ana.observe(["I live in Quillhaven.", "I love jazz."])
        ana.set("boat", "Zephyrine")
        ana.set("boat", "Tern")
        clock.advance(days=31)
        ana.observe("I love jazz.")
        assert memory.consolidate(dry_run=True).deleted == 3 and on_disk("Quillhaven")
        assert memory.consolidate().deleted == 3
        assert not on_disk("Quillhaven") and not on_disk("Zephyrine")
        assert [each.text for each in ana.beliefs()] == ["boat: Tern", "I love jazz."]


def test_one_scheduled_pass_serves_every_process(folder, ana, clock, caplog):
    ana.observe(QUESTION)
    clock.advance(days=40)
    caplog.set_level("INFO", "stilltrue.consolidation")
    threads, every = threading.active_count(), timedelta(milliseconds=20)
    with (
        Memory(folder, clock=clock, consolidate_every=every),
        Memory(folder, clock=clock, consolidate_every=every),
    ):
        deadline = time.monotonic() + 10
        while not caplog.records and time.monotonic() < deadline:
            time.sleep(0.02)
        time.sleep(0.2)
    assert faded(ana) == [QUESTION] and len(caplog.records) == 1
    assert "sky" not in caplog.text and threading.active_count() <= threads


@pytest.mark.parametrize("wrong", [{"consolidate_every": 24}, {"llm": "a model's name"}])
def test_wrong_arguments_make_no_store(folder, wrong):
    with pytest.raises(InputError):
        Memory(folder, **wrong)
    assert not folder.exists()


@pytest.mark.parametrize(
    ("first", "then", "same"),
    [
        ("I love jazz.", "I'm a big fan of jazz.", True),
        ("I work as a nurse.", "I'm a nurse.", True),
        ("I'm allergic to peanuts.", "I have a peanut allergy.", True),
        ("I love jazz.", "I hate jazz.", False),
        ("I live in Cork.", "I work in Cork.", False),
        ("I'm a nurse.", "I'm married to a nurse.", False),
        ("I prefer tea to coffee.", "I prefer coffee to tea.", False),
        ("I take vitamin D.", "I take vitamin A.", False),
        ("I use C++.", "I use C#.", False),
        ("I run before work.", "I run after work.", False),
        ("I'm allergic to peanuts.", "I'm allergic to walnuts.", False),
    ],
)
def test_only_what_says_the_same_is_merged(ana, sleep, first, then, same):
    ana.observe([first, then])
    sleep(1)
    assert len(list(ana.beliefs())) == 2 - same
