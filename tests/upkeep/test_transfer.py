import copy
import json

import pytest

from stilltrue import InputError, Memory, Policy

MEM0 = [
    {
        "id": "a",
        "memory": "Lives in Cork",
        "metadata": {"scope": "ben"},
        "user_id": "ben",
        "created_at": "2024-07-20T01:15:00.123456-07:00",
        "updated_at": None,
    },
    {"id": "b", "memory": "Is allergic to walnuts", "created_at": "2024-08-01T10:00:00Z"},
]


@pytest.fixture
def records(memory, ana, clock, dispute, id_of):
    ana.observe(["I live in Cork. I drive a tram.", "Why is the sky blue?"], thread="t")
    ana.observe("I love jazz.", at="2022-03-10T00:30+13:00")
    ana.correct(id_of(ana, "Cork"), "I live in Graz.")
    ana.retract(id_of(ana, "tram"))
    ana.forget(ana.remember("My cat is called Zephyrine.").changes[0].id)
    ana.forget(ana.set("seats", {"front": 2}))
    ana.set("seats", {"front": 2})
    ana.pin("Be brief.")
    ana.load([{"version": 1, "type": "transcript", "thread": "t", "messages": [{"a": 1}]}])
    clock.advance(days=40)
    memory.consolidate()
    return json.loads(json.dumps(ana.export()))


def test_everything_comes_back_in_another_store(tmp_path, clock, ana, records):
    with Memory(tmp_path / "other", clock=clock) as other:
        copied = other.scope("ana")
        copied.load(iter(records))
        assert copied.export() == records
        assert list(copied.beliefs()) == list(ana.beliefs())
        assert list(copied.episodes()) == list(ana.episodes())
        assert copied.recall("Where do I live?").text == ana.recall("Where do I live?").text
        assert copied.observe("My cat is called Zephyrine.").decisions[0].outcome == "skipped"
        assert {each.outcome for each in copied.load(records).decisions} == {"unchanged"}
        assert copied.export() == records


def test_records_stay_in_the_callers_scope(memory, ana, records):
    memory.scope("cy").load([{**record, "scope": "ben"} for record in records])
    assert memory.scopes() == ["ana", "cy"] and ana.export() == records


def test_a_missing_successor_leaves_the_old_belief_ended(memory, records):
    ben = memory.scope("ben")
    ben.load([record for record in records if "Graz" not in record.get("text", "")])
    assert [each.status for each in ben.beliefs() if "Cork" in each.text] == ["superseded"]


def test_loaded_beliefs_are_reconciled_with_those_there(memory, records):
    ben = memory.scope("ben")
    ben.observe("I love jazz.")
    ben.set("seats", 9)
    ben.load(records)
    assert [len(each.sources) for each in ben.beliefs() if "jazz" in each.text] == [2]
    assert [each.value for each in ben.beliefs(status="current") if "seats" in each.text] == ["9"]


def test_the_policy_and_secret_screening_apply(tmp_path, records):
    question = next(record for record in records if "sky" in record.get("text", ""))
    question["text"] += " My password is Tr0ub4dor&3."
    policy = Policy(veto=lambda message: "jazz" in message.text)
    with Memory(tmp_path / "other", policy=policy) as other:
        other.scope("ana").load(records)
        kept = json.dumps(other.scope("ana").export())
    assert "sky" in kept and "jazz" not in kept and "Tr0ub4dor" not in kept


def test_a_bad_record_changes_nothing(memory, records):
    first = records[0]
    damaged = [
        "text",
        {"role": "user", "content": "Hello"},
        {**first, "version": 2},
        {**first, "type": "dream"},
        {**first, "id": "new", "at": "soon"},
        {**first, "id": "new"},
        {**first, "text": "?"},
        {"version": 1, "type": "forgotten", "hashes": ["00"]},
        {"version": 1, "type": "transcript", "thread": "u"},
        MEM0[0],
    ]
    for record in damaged:
        with pytest.raises(InputError):
            memory.scope("ben").load([*records, record])
    assert memory.scopes() == ["ana"]


def test_no_damaged_field_gets_as_far_as_recall(memory, ana):
    ana.observe("I live in Cork.")
    [record] = ana.export()
    refused = 0
    for path in ((), ("claims", 0), ("claims", 0, "claim"), ("claims", 0, "claim", "features")):
        for name in _at(record, path):
            for wrong in (None, [[1]]):
                _at(damaged := copy.deepcopy(record), path)[name] = wrong
                scope = memory.scope(f"{path} {name} {wrong}")
                try:
                    scope.load([damaged])
                except InputError:
                    refused += 1
                else:
                    assert "Cork" in scope.recall("Where do I live?").text
    assert refused > 50


def _at(record, path):
    for step in path:
        record = record[step]
    return record


def test_mem0s_records_become_dated_beliefs(memory, ana):
    ana.load({"results": MEM0})
    beliefs = list(ana.beliefs())
    assert [(each.sources, each.valid_from.month) for each in beliefs] == [(("a",), 7), (("b",), 8)]
    assert "Cork" in ana.recall("Where do I live?").text and memory.scopes() == ["ana"]
    assert ana.load(MEM0).changes == ()


def test_stats_count_what_is_there(memory, records, clock):
    stats = memory.stats()
    assert (stats.scopes, stats.episodes, stats.constants, stats.faded_episodes) == (1, 6, 1, 1)
    assert (stats.beliefs["retracted"], stats.consolidated_at) == (1, clock.now)
    assert stats.counters == {}
