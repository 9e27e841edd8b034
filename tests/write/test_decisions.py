"""What the user decided outlasts an edit, another reader and an export."""

import json
import sqlite3
from contextlib import closing

import pytest

from stilltrue import Memory
from tests import readers
from tests.readers import belief_id, said, statuses


def held(scope):
    return " | ".join(b.text for b in scope.beliefs() if b.status in ("current", "contested"))


def shown(scope, query):
    return " | ".join(i.text for i in scope.recall(query).items if i.status == "current")


@pytest.mark.parametrize(
    "edited",
    [
        "Good news first. I live in Cork. More later.",
        "i live in cork",
        "For the record, I live in Cork, by the way.",
        "Well I actually live in Cork these days!",
        "I live in Cork tbh",
        "Hi! I live in Cork. Yes, I live in Cork.",
        "I LIVE IN CORK and I drive a tram.",
    ],
)
def test_a_retraction_outlasts_an_edit(ana, edited):
    ana.observe(said("m", "I live in Cork."))
    ana.retract(cork := belief_id(ana, "Cork"))
    for text in (edited, f"{edited}\nThat is all."):
        assert ana.observe(said("m", text)).decisions[0].outcome == "edited"
        assert "cork" not in (held(ana) + ana.recall("Where do I live?").text).casefold()
        assert held(ana) == ("I drive a tram." if "tram" in text else "")
    ana.restore(cork)
    assert "cork" in held(ana).casefold()


@pytest.mark.parametrize(
    ("first", "edited", "kept"),
    [
        ("I live in Cork.", "I live in Graz.", "I live in Graz."),
        ("I like tea.", "I like tea cakes.", "I like tea cakes."),
        ("I eat meat.", "I never eat meat.", "I never eat meat."),
        ("I'm allergic to nuts.", "I'm allergic to nuts and penicillin.", "penicillin."),
        ("My blood type is A+", "My blood type is A-", "My blood type is A-"),
        ("My rent is 900", "My rent is 900.50", "My rent is 900.50"),
        ("My rent is $900", "My rent is €900", "My rent is €900"),
        ("I love Ana", "I love Ana's cooking", "I love Ana's cooking"),
        ("I live in Cork", "I live in Cork no more", "I live in Cork no more"),
    ],
)
def test_a_retraction_hides_nothing_that_an_edit_adds(ana, first, edited, kept):
    ana.observe(said("m", first))
    ana.retract("m")
    ana.observe(said("m", edited))
    assert held(ana) == kept


def test_an_item_added_to_a_retracted_list_says_what_it_is(ana):
    ana.observe(said("m", "I'm allergic to nuts"))
    ana.retract("m")
    ana.observe(said("m", "Im allergic to nuts and penicillin"))
    text = ana.recall("What am I allergic to?").text
    assert "penicillin (allergy)" in text and "nuts" not in text


def test_a_correction_outlasts_edits_of_both_its_messages(ana):
    ana.observe(said("m", "I keep bees."))
    [correction] = ana.correct("m", "I keep hens.").decisions
    ana.observe([said("m", "Guess what? I keep bees."), said(correction.id, "Sorry. I keep hens.")])
    assert "bees" not in held(ana) and "hens" in held(ana)
    ana.observe(said("m", "Guess again? I keep bees."))  # it now arrives last, at the same time
    assert "bees" not in held(ana) and "hens" in held(ana)


def test_editing_a_correction_away_leaves_the_old_belief_ended(ana, clock):
    ana.observe(said("m", "I keep bees."))
    clock.advance(days=1)
    [correction] = ana.correct("m", "I keep hens.").decisions
    ana.observe(said(correction.id, "What time is it?"))
    assert statuses(ana) == {"I keep bees.": "superseded"}


def test_an_edit_keeps_the_ids_of_the_words_that_stay(ana):
    ana.observe(said("m", "I drive a tram."))
    tram = belief_id(ana, "tram")
    ana.observe(said("m", "I live in Cork. I drive a tram."))
    assert belief_id(ana, "tram") == tram


def test_a_retraction_holds_through_an_edit_while_the_reader_is_down(folder, clock):
    reader = readers.Splitter()
    with Memory(folder, clock=clock, reader=reader) as memory:
        ana = memory.scope("ana")
        ana.observe(said("m", "I live in Cork."))
        ana.retract("m")
        reader.before = lambda messages: 1 / 0
        assert ana.observe(said("m", "I drive a tram. I live in Cork.")).decisions[0].queued
        assert "Cork" not in ana.recall("Where do I live?").text
        reader.before = lambda messages: None
        memory.flush(20)
        assert statuses(ana) == {"I drive a tram.": "current", "I live in Cork.": "retracted"}


def test_decisions_follow_their_words_when_others_are_forgotten(memory, ana, folder, clock):
    ana.observe(said("m", "My cat is called Zephyrine the Third. I live in Cork."))
    ana.retract(belief_id(ana, "Cork"))
    ana.forget(belief_id(ana, "Zephyrine"))
    with Memory(folder, clock=clock, reader=readers.whole_messages()) as other:
        other.reread()
    assert statuses(ana) == {"I live in Cork.": "retracted"}


@pytest.mark.parametrize(
    "edited",
    [
        "So anyway I have a cat called Zephyrine at home these days",
        "Hi; i have a cat called zephyrine!",
        "I actually have a cat called Zephyrine",
    ],
)
def test_forgotten_words_stay_out_of_an_edit(ana, edited):
    ana.observe(said("m", "I have a cat called Zephyrine."))
    ana.forget("m")
    ana.observe(said("m", edited))
    assert "zephyrine" not in json.dumps(ana.export()).casefold()


def test_forgotten_words_stay_out_however_the_sentence_would_be_split(ana):
    ana.forget(ana.remember("I have a cat called Zephyrine.").changes[0].id)
    ana.observe("If you must know, I have a cat called Zephyrine, but I'm allergic to walnuts.")
    [episode] = ana.episodes()
    assert episode.text == "If you must know, [withheld], but I'm allergic to walnuts."


@pytest.mark.parametrize(
    ("forgotten", "other"),
    [
        ("I'm allergic to nuts", "I'm allergic to nuts and penicillin"),
        ("I'm allergic to nuts", "I'm allergic to nuts, penicillin"),
        ("I live in Cork", "My mum and I live in Cork"),
        ("I love salt", "I love salt and vinegar crisps"),
        ("My blood type is A+", "My blood type is A-"),
    ],
)
def test_a_later_message_that_says_something_else_is_kept_whole(ana, forgotten, other):
    ana.observe(said("m", forgotten))
    ana.forget("m")
    ana.observe([other, forgotten])
    assert [each.text for each in ana.episodes()] == [other]


def test_forgetting_a_slip_leaves_its_correction(ana):
    ana.observe([said("m", "My blood type is A+"), said("n", "Sorry, my blood type is A-")])
    ana.forget("m")
    assert [each.text for each in ana.episodes()] == ["Sorry, my blood type is A-"]


def test_the_mark_of_a_cut_is_not_among_the_words_to_forget(ana):
    ana.observe(salary := "My employer withheld my March salary.")
    ana.observe(said("m", "My therapist is called Zebulon. I have a dog named Rex."))
    ana.forget(belief_id(ana, "Zebulon"))
    ana.forget("m")
    ana.observe("I am allergic to penicillin. My therapist is called Zebulon.")
    assert {e.text for e in ana.episodes()} == {salary, "I am allergic to penicillin. [withheld]"}


def test_a_forgotten_answer_takes_no_word_out_of_other_sentences(ana):
    ana.observe(said("m", "Graz."))
    ana.forget("m")
    ana.observe(text := "I have visited Linz, Graz and Vienna.")
    assert [each.text for each in ana.episodes()] == [text]


@pytest.fixture
def decided(memory, ana, clock):
    """The statuses of the beliefs that were decided on, by id."""

    def say(text):
        clock.advance(days=1)
        ana.observe(text)

    for text in (
        "I speak Welsh and I own a kayak. My sister is a vet.",
        "I keep bees.",
        "I live in Cork.",
        "I live in Graz now.",
        "I work at Acme.",
        "I work at Initech now.",
        "My dentist appointment is tomorrow.",
        "My phone number is 555 0100.",
    ):
        say(text)
    clock.advance(days=5)
    ana.retract(belief_id(ana, "kayak"))
    ana.correct(belief_id(ana, "bees"), "I keep hens.")
    ana.correct(belief_id(ana, "0100"), "555 0199")
    ana.restore(belief_id(ana, "Cork"))
    ana.forget(belief_id(ana, "Initech"))
    ana.restore(belief_id(ana, "dentist"))
    expected = {
        "kayak": "retracted",
        "bees": "superseded",
        "hens": "current",
        "Cork": "current",
        "Graz": "superseded",
        "Acme": "superseded",
        "dentist": "current",
    }
    wanted = {belief_id(ana, words): status for words, status in expected.items()}
    assert wanted.items() <= {b.id: b.status for b in ana.beliefs()}.items()
    return wanted


def assert_honoured(scope, decided):
    assert {b.id: b.status for b in scope.beliefs() if b.id in decided} == decided
    assert scope.get("phone") == "555 0199"
    for words in ("kayak", "bees", "Graz", "Acme"):
        assert words not in held(scope) + shown(scope, words)
    assert "Welsh" in shown(scope, "Do I speak Welsh?")


@pytest.mark.parametrize(
    "reader", [readers.whole_messages, readers.clauses, readers.word_pairs, readers.nothing]
)
def test_they_outlast_any_reader_and_the_way_back(memory, ana, folder, clock, decided, reader):
    before = statuses(ana)
    with Memory(folder, clock=clock, reader=reader()) as other:
        assert other.reread().messages
        found = {b.id: b.status for b in other.scope("ana").beliefs() if b.id in decided}
        assert found == decided
        if reader is not readers.nothing:
            assert_honoured(other.scope("ana"), decided)
    memory.reread()
    assert_honoured(ana, decided)
    assert statuses(ana) == before


def test_they_outlast_an_export_and_then_another_reader(ana, tmp_path, clock, decided):
    with Memory(tmp_path / "other", clock=clock, reader=readers.whole_messages()) as other:
        other.scope("ana").load(json.loads(json.dumps(ana.export())))
        assert other.scope("ana").export() == ana.export()
        other.reread()
        assert_honoured(other.scope("ana"), decided)


def test_beliefs_can_be_rebuilt_from_messages_and_decisions_alone(
    memory, ana, folder, clock, decided
):
    before = statuses(ana)
    memory.flush(20)
    memory.close()
    with closing(sqlite3.connect(folder / "ledger.db")) as database:
        database.executescript(
            "DELETE FROM links; DELETE FROM claims; UPDATE episodes SET reader = NULL"
        )
    with Memory(folder, clock=clock) as rebuilt:
        rebuilt.reread()
        assert statuses(rebuilt.scope("ana")) == before


def test_a_restored_belief_outlasts_a_new_finding_in_an_older_message(folder, clock):
    with Memory(folder, clock=clock, reader=readers.Splitter(r".*(?:Lyon|Turin).*")) as memory:
        ana = memory.scope("ana")
        for text in (
            "Parcel 7 is in Lyon.",
            "Parcel 7 is now in Nice.",
            "Parcel 7 is now in Turin.",
        ):
            ana.observe(text)
            clock.advance(days=1)
        ana.restore(belief_id(ana, "Lyon"))
    with Memory(folder, clock=clock, reader=readers.Splitter(version="2")) as memory:
        memory.reread()
        assert statuses(memory.scope("ana"))["Parcel 7 is in Lyon."] == "current"
