import subprocess
import sys
from datetime import UTC, datetime, timedelta, timezone

import pytest

from stilltrue import InputError, Memory, StoreError, _limits


def outcomes(receipt):
    return [decision.outcome for decision in receipt.decisions]


def texts(scope, **filters):
    return [episode.text for episode in scope.episodes(**filters)]


def test_import_loads_no_framework_and_no_model():
    heavy = "{'langchain_core', 'llama_index', 'fastembed', 'onnxruntime', 'tiktoken'}"
    code = f"import sys; from stilltrue import Memory; assert not {heavy} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_message_survives_a_restart_with_its_zone(folder):
    at = datetime(2022, 3, 10, 0, 30, tzinfo=timezone(timedelta(hours=13)))
    message = {"role": "user", "content": "The gate code sign is blue.", "name": "Ana", "id": "1"}
    with Memory(folder) as memory:
        memory.scope("ana").observe(message, at=at, thread="t")
    with Memory(folder) as memory:
        (episode,) = memory.scope("ana").episodes()
        assert memory.scopes() == ["ana"]
    assert (episode.id, episode.name, episode.thread) == ("1", "Ana", "t")
    assert episode.at.isoformat() == at.isoformat()


def test_the_same_id_changes_nothing_and_new_content_is_an_edit(ana, clock):
    first = clock()
    ana.observe({"id": "1", "content": "The ferry leaves from pier nine."})
    clock.advance(days=1)
    again = ana.observe({"id": "1", "content": "The ferry leaves from pier nine."})
    edit = ana.observe({"id": "1", "content": "The ferry leaves from pier two."})
    assert outcomes(again) + outcomes(edit) == ["unchanged", "edited"]
    assert [(e.text, e.at) for e in ana.episodes()] == [("The ferry leaves from pier two.", first)]
    assert "nine" not in ana.recall("Where does the ferry leave from?").text


def test_an_edit_down_to_filler_removes_the_message(ana):
    ana.observe({"id": "1", "content": "I live in Cork."})
    ana.observe({"id": "1", "content": "ok"})
    assert texts(ana) == []


def test_a_resent_history_adds_only_what_is_new(ana):
    history = ["Tell me about owls.", {"role": "assistant", "content": "They hunt at night."}]
    ana.observe(history, thread="t")
    receipt = ana.observe([*history, "And hawks?"], thread="t")
    assert outcomes(receipt) == ["unchanged", "unchanged", "kept"]


def test_dated_messages_without_ids_are_recognised_and_repeats_are_kept(ana):
    batch = [{"content": "yes", "at": "2024-01-05T10:00"}] * 2
    ana.observe(batch)
    assert outcomes(ana.observe(batch)) == ["unchanged", "unchanged"]
    assert [e.at for e in ana.episodes()] == [datetime(2024, 1, 5, 10, tzinfo=UTC)] * 2


def test_episodes_come_in_event_order_and_by_thread(ana):
    ana.observe("Second thing.", at="2024-02-01", thread="a")
    ana.observe("First thing.", at="2024-01-01", thread="b")
    assert texts(ana) == ["First thing.", "Second thing."]
    assert texts(ana, thread="a") == ["Second thing."]


def test_scope_names_are_compared_exactly(memory):
    names = ["ana", "Ana", "ana ", "a\0b", "a\0c", "../x", "\ud800", "%"]
    for number, name in enumerate(names):
        memory.scope(name).observe(f"My locker is number {number}.")
    for number, name in enumerate(names):
        assert texts(memory.scope(name)) == [f"My locker is number {number}."]
    assert sorted(memory.scopes()) == sorted(names)


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (7, "string or a dict"),
        ({"role": "wizard", "content": "x"}, "role"),
        ({"text": "x"}, "no `content`"),
        ({"content": 3}, "text or blocks"),
        ({"content": "x", "at": "soon"}, "ISO 8601"),
        ({"content": "x", "id": ["a"]}, "`id`"),
        ("x" * (_limits.MESSAGE_CHARACTERS + 1), "limit"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_message_stops_its_whole_batch(ana, bad, cause):
    with pytest.raises(InputError, match=f"Message 2.*{cause}"):
        ana.observe(["I keep bees.", bad])
    assert texts(ana) == []


def test_a_closed_memory_says_so(memory, ana):
    memory.close()
    with pytest.raises(StoreError, match="closed"):
        ana.observe("I keep bees.")


async def test_async_twins(ana):
    await ana.aobserve("I keep bees on the roof.")
    assert "bees" in (await ana.arecall("What do I keep on the roof?")).text
    assert [episode.text async for episode in ana.aepisodes()] == ["I keep bees on the roof."]


@pytest.mark.parametrize("seconds", [2, 3_600, 100_000])
def test_undated_messages_keep_their_order_when_the_clock_steps_back(ana, clock, seconds):
    ana.observe("I live in Cork.", thread="a")
    clock.advance(seconds=-seconds)
    ana.observe("I moved to Graz.", thread="b")
    assert [each.text for each in ana.beliefs(status="current")] == ["I moved to Graz."]


def test_a_clock_that_was_far_ahead_doesnt_date_what_follows(ana, clock):
    clock.advance(days=3_000)
    ana.observe("I keep bees.")
    clock.advance(days=-3_000)
    ana.observe("I keep hens.")
    assert next(ana.episodes()).at == clock.now
