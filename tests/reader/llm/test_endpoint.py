import threading
import traceback

import pytest

from stilltrue import InputError, Memory, ModelError
from stilltrue.llm import OpenAICompatible
from tests.reader.llm.scripted import NOTHING, claim, completion

SCHEMA = {"type": "object", "properties": {"marker": {"type": "string"}}}
KEY = "sk-not-a-real-key"


@pytest.fixture
def llm(server):
    return OpenAICompatible("small", base_url=server.url, api_key=KEY)


def formats(server):
    return [request.get("response_format", {}).get("type") for request in server.requests]


def test_a_request_carries_the_schema_the_key_and_the_options(server):
    llm = OpenAICompatible("small", base_url=f"{server.url}/", api_key=KEY, options={"seed": 7})
    assert llm("Hello", SCHEMA) == NOTHING
    [request] = server.requests
    assert request["path"] == "/v1/chat/completions"
    assert request["headers"]["Authorization"] == f"Bearer {KEY}"
    assert request["response_format"]["json_schema"]["schema"] == SCHEMA
    assert (request["model"], request["seed"], request["temperature"]) == ("small", 7, 0)
    assert KEY not in repr(llm)


@pytest.mark.parametrize(
    ("known", "tried"),
    [("json_object", ["json_schema"]), (None, ["json_schema", "json_object"])],
)
def test_a_server_without_schemas_is_asked_plainly_from_then_on(server, llm, known, tried):
    server.respond = lambda request: (
        completion(NOTHING)
        if request.get("response_format", {}).get("type") == known
        else (400, {})
    )
    assert llm("Hello", SCHEMA) == llm("Hello", SCHEMA) == NOTHING
    assert formats(server) == [*tried, known, known]
    assert "marker" in server.requests[-1]["messages"][0]["content"]


def test_a_refused_prompt_does_not_cost_later_ones_their_schema(server, llm):
    server.respond = lambda request: (400, {"error": "too long"})
    with pytest.raises(ModelError, match="HTTP 400"):
        llm("Hello", SCHEMA)
    server.respond = lambda request: completion(NOTHING)
    llm("Hello", SCHEMA)
    assert formats(server)[-1] == "json_schema"


def test_a_model_that_takes_no_temperature_is_sent_none(server, llm):
    server.respond = lambda request: (
        (400, {"error": {"param": "temperature"}}) if "temperature" in request else completion("{}")
    )
    assert llm("Hello", SCHEMA) == "{}"
    assert formats(server) == ["json_schema", "json_schema"]


def test_content_in_blocks_is_joined(server, llm):
    blocks = [{"type": "thinking"}, {"type": "text", "text": "{"}, {"type": "text", "text": "}"}]
    server.respond = lambda request: completion(blocks)
    assert llm("Hello", SCHEMA) == "{}"


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        ((401, {"error": f"Wrong key {KEY}"}), "Check `api_key`"),
        ((429, {}), "rate limit"),
        ((500, {"error": "choked on: my diagnosis"}), "HTTP 500"),
        ((302, {}), "redirects"),
        ((200, b"<html>my diagnosis</html>"), "no chat completion"),
        ((200, {"choices": []}), "no chat completion"),
        ((200, {"choices": [{"message": "my diagnosis"}]}), "no chat completion"),
        ((200, b""), "no chat completion"),
        (completion('{"claims": [', "length"), "cut off"),
        (completion(None, "content_filter"), "declined"),
        (None, "broke off"),
    ],
)
def test_a_failure_names_its_cause_but_neither_key_nor_text(server, llm, response, cause):
    server.respond, prompt = lambda request: response, "my diagnosis"
    with pytest.raises(ModelError, match=cause) as raised:
        llm(prompt, SCHEMA)
    told = "".join(traceback.format_exception(raised.value))
    assert KEY not in told and prompt not in told
    assert len(server.requests) == 1


def test_a_response_is_read_only_up_to_a_limit(server, llm):
    server.respond = lambda request: completion("x" * 3_900_000)
    assert len(llm("Hello", SCHEMA)) == 3_900_000
    server.respond = lambda request: completion("x" * 4_000_000)
    with pytest.raises(ModelError, match="no chat completion"):
        llm("Hello", SCHEMA)


def test_half_a_surrogate_pair_passes_both_ways(server, llm):
    server.respond = lambda request: completion(request["messages"][0]["content"])
    assert llm("cut \ud83d", SCHEMA) == "cut \ud83d"


def test_a_silent_server_times_out(server):
    over = threading.Event()
    server.respond = lambda request: None if over.wait(10) else completion(NOTHING)
    with pytest.raises(ModelError, match="Raise `timeout`"):
        OpenAICompatible("small", base_url=server.url, timeout=0.2)("Hello", SCHEMA)
    over.set()


def test_a_stopped_server_is_reported(server, llm):
    server.stop()
    with pytest.raises(ModelError, match="can't be reached"):
        llm("Hello", SCHEMA)


@pytest.mark.parametrize(
    "wrong",
    [
        {"model": ""},
        {"base_url": "localhost:8080"},
        {"base_url": "file:///v1"},
        {"base_url": "http://localhost:port/v1"},
        {"base_url": f"http://me:{KEY}@localhost/v1"},
        {"api_key": f"{KEY}\nX-Other: 1"},
        {"timeout": 0},
        {"options": {"stop": object()}},
    ],
)
def test_a_wrong_argument_is_refused_at_once(server, wrong):
    with pytest.raises(InputError, match=next(iter(wrong))) as raised:
        OpenAICompatible(**{"model": "small", "base_url": server.url, **wrong})
    assert KEY not in str(raised.value)


def test_a_store_learns_through_the_server(server, llm, model, tmp_path):
    model.claims = [claim("我的猫叫汤圆", "pet", "汤圆")]
    server.respond = lambda request: completion(model.answer(request["messages"][0]["content"]))
    with Memory(tmp_path, llm=llm) as memory:
        memory.scope("ana").observe("我的猫叫汤圆。")
        memory.flush(20)
        assert [belief.value for belief in memory.scope("ana").beliefs()] == ["汤圆"]
