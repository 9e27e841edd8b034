import pytest

from tests.importers.files import column, lines, read, said

UUID = "7f3c1a52-9b0e-4d6a-8c21-5e4f0a9b7d13"


@pytest.fixture
def ids(tmp_path):
    return lambda data, **options: column(read(tmp_path, data, **options), "id")


@pytest.mark.parametrize("at", [None, "2024-05-01"])
def test_a_repeated_message_stays_several_and_a_longer_export_keeps_their_ids(ids, at):
    short, longer = (ids([said("ok", at=at)] * count) for count in (2, 2000))
    assert len(set(longer)) == 2000
    assert longer[:2] == short


@pytest.mark.parametrize("own", [1, "m1", "00000000-0000-0000-0000-000000000001"])
def test_counters_of_different_files_do_not_collide(ids, own):
    assert ids([said("I live in Cork.", id=own)]) != ids([said("I have a cat.", id=own)])


def test_the_same_words_in_different_undated_files_are_different_messages(ids):
    one, other = (ids([said(question, "assistant"), said("yes")]) for question in ("Tea?", "Gin?"))
    assert not set(one) & set(other)


def test_a_uuid_is_kept_unless_several_messages_share_it(ids):
    assert ids([said("hi", id=UUID)]) == [UUID]
    shared = ids([said("hi", id=UUID), said("bye", id=UUID)])
    assert len(set(shared) - {UUID}) == 2


def test_new_conversations_may_come_first(ids):
    old, new = ({"messages": [said("hi"), said(text)]} for text in ("old", "new"))
    longer = ids(lines(new, old))
    assert set(ids(lines(old))) < set(longer)
    assert len(set(longer)) == 4


def test_dated_exports_may_overlap(ids):
    chat = [said("ok", at=f"2024-05-0{day}") for day in range(1, 6)]
    assert ids(chat[:4])[2:] == ids(chat[2:])[:2]


def test_the_time_zone_does_not_change_ids(ids):
    chat = [said("hi", at="2024-05-01 10:00"), said("again")]
    assert ids(chat) == ids(chat, timezone="+09:00")


def test_conversations_that_open_alike_have_threads_of_their_own(tmp_path):
    threads = column(read(tmp_path, [[said("hi"), said(text)] for text in "ab"]), "thread")
    assert threads[0] == threads[1] != threads[2] == threads[3]
