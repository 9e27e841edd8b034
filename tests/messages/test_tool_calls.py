import json

import pytest

from stilltrue import Memory, Policy
from stilltrue._text.calls import is_call_line
from stilltrue._write.call_lines import call_line, with_result

KEY = "sk-" + "a1B2c3D4" * 5


def call(name, id="c1", say=None, **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"role": "assistant", "content": say, "tool_calls": [{"id": id, "function": function}]}


def result(content, id="c1", **fields):
    return {"role": "tool", "tool_call_id": id, "content": content, **fields}


def lines(scope):
    return [each.text for each in scope.episodes() if is_call_line(each.text)]


def test_a_result_finds_its_call_after_a_restart_and_both_are_recalled(folder):
    with Memory(folder) as memory:
        ask = call("book_flight", say="I'll book that for you.", to="Lisbon", passenger="Ana")
        (decision,) = memory.scope("ana").observe(ask, at="2025-03-01").decisions
    with Memory(folder) as memory:
        ana = memory.scope("ana")
        ana.observe(result('{"status": "sold out"}', status="error"))
        said, line, output = ana.episodes()
        assert (said.id, line.role, line.at, output.role) == (
            decision.id,
            "assistant",
            said.at,
            "tool",
        )
        expected = 'Called book_flight(to="Lisbon", passenger="Ana") -> failed: status="sold out"'
        assert line.text == expected
        assert expected in ana.recall("Did you book the flight to Lisbon?").text


@pytest.mark.parametrize("together", [True, False])
def test_calls_with_a_reused_id_or_none_never_overwrite_each_other(ana, together):
    def gemini(role, key, field, *values):
        return {"role": role, "parts": [{key: {"name": "weather", field: each}} for each in values]}

    messages = [
        call("weather", "call_0", city="Cork"),  # never answered
        *[call("weather", "call_0", city="Graz"), result("rain", "call_0")],
        *[call("weather", "call_0", city="Linz"), result("snow", "call_0")],
        gemini("model", "functionCall", "args", {"city": "Oslo"}, {"city": "Bern"}),
        gemini("user", "functionResponse", "response", {"output": "fog"}, {"error": "unknown"}),
        gemini("model", "functionCall", "args", {"city": "Oslo"}),
        gemini("user", "functionResponse", "response", {"output": "sun"}),
    ]
    for batch in [*([] if together else messages), messages]:
        ana.observe(batch)
        ana.observe([result("hail", "call_0")] * together, thread="another")
    assert [line.removeprefix("Called weather(city=") for line in lines(ana)] == [
        *['"Cork")', '"Graz") -> rain', '"Linz") -> snow'],
        *['"Oslo") -> fog', '"Bern") -> failed: unknown', '"Oslo") -> sun'],
    ]


def test_results_beside_the_users_words_stay_the_tools(ana):
    blocks = [{"type": "tool_result", "tool_use_id": "c1", "content": "I love mutton."}]
    blocks.append({"type": "text", "text": "I am a vegetarian."})
    receipt = ana.observe([call("read_review"), {"role": "user", "content": blocks}])
    line, output, said = ana.episodes()
    assert [decision.id for decision in receipt.decisions] == [line.id, said.id]
    assert (output.role, output.text) == ("tool", "I love mutton.")
    assert [each.text for each in ana.beliefs() if each.role == "user"] == ["I am a vegetarian."]


def test_memorys_own_tools_are_not_recorded_back(ana):
    ana.observe("I keep bees in Graz.")
    context = ana.recall("What do I keep?").text
    ana.observe([call("search_memory", query="bees"), result("Nothing was found.")])
    ana.observe([call("mcp__stilltrue__correct", text="Wasps."), result("Corrected.")])
    ana.observe([call("look_back", topic="bees"), result(context)])
    ana.observe([call("timeline"), result("- 1 May 2025: I keep bees in Graz. [id b1]")])
    ana.observe(call("remember", "c2", text="Ana keeps bees."))
    ana.observe(result("Saved: Ana keeps bees.", "c2"))
    assert [each.text for each in ana.episodes()] == ["I keep bees in Graz."]


def test_a_forgotten_call_stays_forgotten_when_the_history_is_sent_again(ana, on_disk):
    history = [call("book_clinic", reason="vasectomy, follow-up"), result("Booked for Monday.")]
    ana.forget(ana.observe(history).decisions[0].id)
    for batch in (history, history[:1], history[1:]):
        ana.observe(batch)
    assert not on_disk("vasectomy")


def test_a_result_that_the_policy_refuses_stays_out_of_the_line(folder):
    with Memory(folder, policy=Policy(veto=lambda episode: episode.role == "tool")) as memory:
        ana = memory.scope("ana")
        receipt = ana.observe([call("read_chart"), result("Diagnosis: asthma")])
        assert [each.text for each in ana.episodes()] == ["Called read_chart() -> ok"]
        assert receipt.decisions[1].reason == "vetoed"


def test_a_line_states_no_belief_and_keeps_its_calls_metadata_through_an_export(memory, ana):
    asked = call("send_mail", body="I live in Cork. I have booked a flight. My rent is 900.")
    ana.observe(asked | {"metadata": {"app": "mail"}, "expires": "2999-01-01"})
    ana.observe(result(""))
    (copy := memory.scope("copy")).load(json.loads(json.dumps(ana.export())))
    (line,) = copy.episodes()
    assert (line.text[-5:], line.metadata, line.expires.year) == ("-> ok", {"app": "mail"}, 2999)
    assert list(ana.beliefs()) == []


def test_no_cut_or_quoting_lets_a_secret_through():
    secrets = [
        *({"note": f"{'x' * n} {KEY}"} for n in range(150, 205, 5)),
        *({"note": f"{'x' * n} password: a1B2c3D4"} for n in range(175, 200, 3)),
        {"text": f"first line\n{KEY}"},
        {"password": 'say "a1B2" twice'},
        {"password": "a1B2 " * 100},
        {"login": {"userPassword": "a1B2", "tokens": 3}},
        {"api_key": ["a1B2c3D4e5", "a1B2c3D4e6"]},
        {"pin": 1234, "card": 4111111111111111},
        {"url": "postgres://app:a1B2c3@db/shop"},
        {"pem": "-----BEGIN PRIVATE KEY-----\n" + ("a1B2" * 16 + "\n") * 25},
        {KEY: 1},
    ]
    for arguments in secrets:
        for given in (arguments, json.dumps(arguments)):
            line = with_result(call_line("login", given), json.dumps(arguments))
            assert not any(part in line for part in ("a1", "sk-", "1234", "4111")), line


def test_a_line_is_short_and_whole_whatever_the_arguments():
    deep = {"a": 1}
    for _ in range(50):
        deep = {"a": [deep] * 1}
    wide = {f"key {n}": ["word " * 99] * 9 for n in range(999)}
    for arguments in (deep, wide, '{"cut": "of', "", [1, 2], {"code": "def f() -> int:\n\0\ud83d"}):
        line = with_result(call_line("a tool\n", arguments), "\x1b[31mword\n" * 999)
        assert is_call_line(line) and len(line.encode()) < 1000 and line.count(") -> word") == 1
