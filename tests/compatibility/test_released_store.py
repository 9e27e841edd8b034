"""The release's store and export, opened by the present code on SQLite and PostgreSQL."""

import pytest

from tests import readers
from tests.compatibility import released
from tests.compatibility.checks import (
    check_decisions,
    check_everything,
    check_forgotten_words_stay_out,
)


@pytest.fixture
def clock(clock):
    clock.now = released.NOW
    return clock


@pytest.fixture
def released_place(place):
    """The arguments of `Memory` for a copy of the release's store."""
    if "path" in place:
        released.copy_to_folder(place["path"])
    else:
        released.copy_to_postgres(place["database_url"])
    return place


def test_the_store_gives_the_same_answers_each_time_it_is_opened(released_place, open_memory):
    for _ in range(2):
        with open_memory(**released_place) as memory:
            check_everything(memory)


def test_the_export_gives_the_same_answers(place, open_memory):
    memory = open_memory(**place)
    memory.scope("ana").load(released.exported_records())
    check_everything(memory)


@pytest.mark.parametrize("source", ["store", "export"])
def test_rereading_changes_no_answer_and_any_reader_honours_the_decisions(
    request, place, open_memory, source
):
    if source == "store":
        request.getfixturevalue("released_place")
    memory = open_memory(**place)
    if source == "export":
        memory.scope("ana").load(released.exported_records())
    report = memory.reread()
    assert report.messages == len(released.ANSWERS["messages"]) and not report.changes
    check_everything(memory, reread=True)
    readings = "a plain change", "a forgotten statement"  # whose beliefs nobody decided on
    for reader in (readers.whole_messages(), readers.word_pairs(), readers.nothing()):
        open_memory(**place, reader=reader).reread()
        check_decisions(memory, leaving_out=readings)
    memory.reread()
    check_decisions(memory, leaving_out=readings)
    check_forgotten_words_stay_out(memory)


def test_the_store_survives_a_present_export(released_place, open_memory, tmp_path):
    records = open_memory(**released_place).scope("ana").export()
    other = open_memory(path=tmp_path / "other")
    other.scope("ana").load(records)
    check_everything(other)


def test_the_store_takes_new_messages_and_decisions(released_place, open_memory):
    memory = open_memory(**released_place)
    ana = memory.scope("ana")
    ids = {belief["text"]: belief["id"] for belief in released.ANSWERS["beliefs"]}
    ana.observe("I moved to Ghent.")
    ana.restore(ids["I am a vegetarian."])
    memory.scope("bo").observe("I live in Cork.")
    statuses = {belief.text: belief.status for belief in ana.beliefs()}
    assert statuses["I moved to Porto."] == "superseded"
    assert statuses["I moved to Ghent."] == statuses["I am a vegetarian."] == "current"
    assert [belief.text for belief in memory.scope("bo").beliefs()] == ["I live in Cork."]
