import threading
import traceback
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

from stilltrue import InputError, Memory, ModelError
from stilltrue.llm import OpenAICompatible
from tests.reader.llm.scripted import NOTHING, _Handler, claim, completion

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


@pytest.mark.parametrize(
    ("given", "wanted"),
    [("max_tokens", "max_completion_tokens"), ("max_completion_tokens", "max_tokens")],
)
def test_the_replys_limit_takes_the_name_that_the_server_knows(server, given, wanted):
    server.respond = lambda request: (
        (400, {"error": f"Unsupported parameter: {given}"})
        if given in request
        else completion("{}")
    )
    llm = OpenAICompatible("small", base_url=server.url, options={given: 900})
    assert llm("Hello", SCHEMA) == llm("Hello", SCHEMA) == "{}"
    assert [request.get(wanted) for request in server.requests] == [None, 900, 900]


def test_a_server_that_refuses_long_lists_still_gets_a_schema(server, llm):
    server.respond = lambda request: (400, {}) if "maxItems" in str(request) else completion("{}")
    llm("Hello", {"properties": {"claims": {"type": "array", "maxItems": 60}}})
    sent = server.requests[-1]["response_format"]["json_schema"]["schema"]
    assert sent == {"properties": {"claims": {"type": "array"}}}


def test_a_short_retry_after_is_waited_for_and_a_long_one_is_kept_to(server, llm, monkeypatch):
    later = format_datetime(datetime.now(UTC) + timedelta(minutes=10))
    waits, end_headers = ["0.01", "", later], _Handler.end_headers

    def with_wait(self):
        self.send_header("Retry-After", waits.pop(0))
        end_headers(self)

    monkeypatch.setattr(_Handler, "end_headers", with_wait)
    server.respond = lambda request: (429, {}) if waits[0] else completion("{}")
    assert llm("Hello", SCHEMA) == "{}"
    for cause in ("rate limit", "asked to wait"):
        with pytest.raises(ModelError, match=cause) as raised:
            llm("Hello", SCHEMA)
        assert 500 < raised.value.retry_after <= 600 and len(server.requests) == 3


@pytest.mark.parametrize(
    "shape",
    [
        lambda said: {"error": {"message": said, "type": "invalid_request_error"}},
        lambda said: [{"error": {"code": 400, "message": said}}],
        lambda said: {"detail": [{"msg": said, "input": "I live in Cork"}]},
        lambda said: said.encode(),
    ],
)
def test_what_the_server_says_is_passed_on_less_the_prompt(server, llm, shape):
    said = f"Context is 4096 tokens.\n'm1: I live in Cork' and 汤圆 sent by {KEY}"
    server.respond = lambda request: (400, shape(said))
    with pytest.raises(ModelError) as raised:
        llm("Read this.\nm1: I live in Cork.\n我的猫叫汤圆。", SCHEMA)
    assert str(raised.value).endswith("Context is 4096 tokens. '…' and … sent by …\"")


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
