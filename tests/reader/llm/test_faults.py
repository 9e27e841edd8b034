import asyncio
import json
import threading

import pytest

from stilltrue import Memory, ModelError
from tests.reader.llm.scripted import claim, counts, queue, shown, statuses

CAT = "我的猫叫汤圆。"
HAS_A_CAT = claim(CAT, "pet", "汤圆")
WELL_FORMED = {**HAS_A_CAT, "message": "m1", "relations": []}


class RateLimitError(Exception):
    status_code = 429


def limited(prompt):
    raise RateLimitError(f"Too many requests: {prompt}")


def reply(**changed):
    return json.dumps({"claims": [{**WELL_FORMED, **changed}]})


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr("stilltrue._upkeep.worker._FLUSH_PAUSES", (0.0, 0.0, 0.0))


@pytest.fixture
def held(model):
    """Keeps the model in its first call until `release` is set."""
    model.claims = [HAS_A_CAT]
    model.entered, model.release = threading.Event(), threading.Event()

    def wait(prompt):
        model.entered.set()
        assert model.release.wait(20)

    model.before = wait
    yield model
    model.release.set()


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("", "empty"),
        ("<think>still thinking {}", "empty"),
        ("I can't help with that.", "broken"),
        (reply()[:-20], "cut-off"),
        (f"```json\n{reply()[:-2]}\n```", "cut-off"),
        pytest.param('{"claims":' + "[" * 50_000, "broken", id="deep"),
        ("{}", "schema"),
        ('{"claims": null}', "schema"),
        ('{"claims": []} or rather ' + reply(), "schema"),
        (reply(quote=None), "schema"),
        (reply(modality="sung"), "schema"),
        (reply(message="m7"), "unknown id"),
        (reply(relations=[{"id": "b9", "relation": "replaces"}]), "unknown id"),
        ({"claims": []}, "must return a string"),
        (limited, "RateLimitError"),
    ],
)
def test_a_bad_reply_is_never_nothing_to_remember(ana, memory, model, caplog, fault, cause):
    model.claims, model.before = [HAS_A_CAT], fault if callable(fault) else lambda prompt: fault
    ana.observe(CAT)
    with pytest.raises(ModelError, match=cause):
        memory.flush(20)
    [job] = queue(memory)
    assert job.attempts >= 3 and counts(memory)["llm_calls"] == job.attempts
    assert "汤圆" not in job.error + caplog.text
    assert [episode.text for episode in ana.episodes()] == [CAT]

    model.before = lambda prompt: None
    memory.flush(20)
    assert [belief.value for belief in ana.beliefs()] == ["汤圆"] and not queue(memory)


@pytest.mark.parametrize(
    "wrapping", ["```json\n%s\n```", "Here it is:\n```\n%s\n```\nDone.", "<think>{a}</think>%s"]
)
def test_sound_json_is_taken_out_of_its_wrapping(ana, model, say, wrapping):
    model.before = lambda prompt: wrapping % reply()
    say(CAT)
    assert [belief.value for belief in ana.beliefs()] == ["汤圆"]


def test_a_failing_job_backs_off_and_is_then_shown_as_failed(ana, memory, model, clock):
    model.before = limited
    ana.observe(CAT)
    for _ in range(2):
        with pytest.raises(ModelError):
            memory.flush(20)
        [job] = queue(memory)
        assert job.due_at is None if job.attempts >= 5 else job.due_at > clock.now
    assert job.due_at is None and "RateLimitError" in job.error


@pytest.mark.parametrize("fault", [lambda: "{", lambda: 1 / 0])
def test_one_bad_message_holds_up_only_itself(ana, memory, model, fault):
    model.claims = [HAS_A_CAT]
    model.before = lambda prompt: fault() if "poison" in prompt else None
    ana.observe(["Is ivy a poison?", CAT, "Is holly a poison?", "What time is it in Lima?"])
    with pytest.raises(ModelError, match="2 background jobs failed"):
        memory.flush(20)
    assert [belief.value for belief in ana.beliefs()] == ["汤圆"]


def test_a_rate_limit_is_not_tried_message_by_message(ana, memory, model):
    model.before = limited
    ana.observe([f"What time is it in zone {number}?" for number in range(6)])
    with pytest.raises(ModelError, match="6 background jobs failed"):
        memory.flush(20)
    assert len(model.prompts) == queue(memory)[0].attempts


async def test_a_slow_model_holds_up_neither_writes_nor_reads_nor_the_loop(ana, memory, held):
    receipt = await ana.aobserve(CAT)
    assert receipt.decisions[0].queued and await asyncio.to_thread(held.entered.wait, 20)
    flushing = asyncio.create_task(memory.aflush(20))
    await ana.aobserve("I live in Cork.")
    assert "Cork" in (await ana.arecall("Where do I live?")).text
    assert not flushing.done()
    held.release.set()
    await flushing
    assert {belief.value for belief in ana.beliefs()} == {"汤圆", "Cork"}


def test_queued_jobs_survive_a_restart(folder, clock, held):
    with Memory(folder, clock=clock, llm=held) as first:
        first.scope("ana").observe(["What time is it in Lima?", CAT])
        assert held.entered.wait(20)
    held.release.set()
    with Memory(folder, clock=clock) as without:
        assert len(queue(without)) == 2
    with Memory(folder, clock=clock, llm=held) as second:
        second.flush(20)
        assert [belief.value for belief in second.scope("ana").beliefs()] == ["汤圆"]
        assert not queue(second)


@pytest.mark.parametrize(
    "meanwhile",
    [
        lambda ana: ana.observe({"role": "user", "id": "one", "content": "What time is it?"}),
        lambda ana: ana.forget("one"),
        lambda ana: ana.erase(),
        lambda ana: (
            ana.erase(),
            ana.observe({"role": "user", "id": "one", "content": "What time is it?"}),
        ),
    ],
    ids=["edited", "forgotten", "erased", "erased and used again"],
)
def test_what_went_during_the_call_does_not_come_back(ana, memory, held, folder, meanwhile):
    ana.observe({"role": "user", "id": "one", "content": CAT})
    assert held.entered.wait(20)
    meanwhile(ana)
    scopes = memory.scopes()
    held.release.set()
    finish(memory)
    assert statuses(ana) == {} and memory.scopes() == scopes
    assert "汤圆" not in ana.recall("汤圆").text


def test_the_rest_of_a_half_forgotten_message_is_still_read(ana, memory, held):
    held.claims.append(claim("I live in Cork.", "residence", "Cork"))
    ana.observe(f"I live in Cork.\n{CAT}")
    assert held.entered.wait(20)
    ana.forget(next(each.id for each in ana.beliefs() if "Cork" in each.text))
    held.release.set()
    memory.flush(20)
    assert [belief.quotes for belief in ana.beliefs()] == [(CAT,)]
    assert "Cork" not in json.dumps(shown(held.prompts[-1]))


def finish(memory):
    """`flush` doesn't wait for a call whose job is gone, so this waits for the thread."""
    memory.flush(20)
    if thread := memory._parts.worker._thread:
        thread.join(20)
