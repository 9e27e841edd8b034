import json
from functools import partial

import jsonschema
import pytest

from stilltrue.cli import main
from stilltrue.server.guard import BODY_BYTES
from tests.server.served import ANA


def test_every_route_works_and_answers_as_the_document_says(served):
    document, called = served.send("/openapi.json", method="GET").json(), set()

    def call(method, scope="/home/zoë/my shop", **arguments):
        result = served.call(method, scope, **arguments)
        route = document["paths"][f"/v1/{method}"]["post"]
        for data, part in [(arguments, route["requestBody"]), (result, route["responses"]["200"])]:
            schema = part["content"]["application/json"]["schema"]
            jsonschema.validate(data, {**schema, "components": document["components"]})
        called.add(f"/v1/{method}")
        return result

    said = [{"role": "user", "content": "I live in Cork.", "at": "2025-01-05"}, "Oda is my sister."]
    assert [d["outcome"] for d in call("observe", messages=said)["decisions"]] == ["kept"] * 2
    cork = call("beliefs", limit=1)[0]["id"]
    [graz] = [
        c for c in call("correct", id=cork, text="I live in Graz.")["changes"] if c["id"] != cork
    ]
    assert "Graz" in call("recall", query="Where do I live?", budget=200)["text"]
    assert "Graz" not in call("recall", query="Where do I live?", as_of=1736500000)["text"]
    assert len(call("history", id=cork)["versions"]) == 2
    assert [each["id"] for each in call("beliefs", status="superseded")] == [cork]
    assert call("retract", id=graz["id"])["changes"][0]["action"] == "retracted"
    assert call("restore", id=graz["id"])["changes"][0]["action"] == "restored"
    assert "Graz" in call("brief")["text"]
    assert any("Cork" in item["text"] for item in call("timeline", query="living in Cork"))
    assert call("related", entity="Oda")
    assert [each["text"] for each in call("episodes", offset=1, limit=1)] == ["Oda is my sister."]
    call("set", label="shoe size", value={"eu": 39})
    assert call("get", label="shoe size") == {"eu": 39}
    call("unpin", id=call("pin", text="Answer briefly."))
    bees = call("remember", text="I keep bees \ufffd.")["changes"][0]["id"]
    call("forget", id=bees)
    records = call("export")
    assert "bees" not in json.dumps(records)
    call("load", scope="copy", records=records)
    call("erase")
    assert call("episodes") == []
    assert call("get", scope="copy", label="shoe size") == {"eu": 39}
    assert called == set(document["paths"])


def test_a_limited_token_writes_its_own_scope_and_reads_the_shared_one(served):
    served.call("remember", "team", text="Our standup is at 9:30.")
    served.call("remember", "bob", text="My standup is at noon.")
    send = partial(served.send, token=ANA)
    assert send("/v1/remember", content=rb'{"text": "I skip standup. \ud83d"}').status_code == 200
    text = send("/v1/recall", json={"query": "When is standup?"}).json()["text"]
    assert "9:30" in text and "skip" in text and "noon" not in text
    for path in ["/v1/erase?scope=bob", "/v1/erase?scope=team", "/v1/brief?shared=bob"]:
        assert send(path).json()["error"]["code"] == "forbidden", path
    assert send("/mcp?scope=bob", json={}).status_code == 403
    assert len(served.call("episodes", "bob")) == 1


def test_each_refusal_is_json_that_names_the_cause(served):
    observe, good = "/v1/observe?scope=refused", {"json": {"messages": "I live in Cork."}}
    chunks = (b" " * 2**20 for _ in range(BODY_BYTES // 2**20 + 1))
    for path, options, status, cause in [
        (observe, {**good, "token": None}, 401, "Authorization"),
        (observe, {**good, "token": "not-one-of-the-tokens"}, 401, "token"),
        ("/mcp?scope=refused", {"token": None}, 401, "Authorization"),
        ("/openapi.json", {"token": None, "method": "GET"}, 401, "Authorization"),
        (observe, {**good, "headers": {"Host": "other.test"}}, 421, "--allow-host"),
        (observe, {**good, "headers": {"Origin": "http://other.test"}}, 403, "Origin"),
        (observe, {"content": b" " * (BODY_BYTES + 1)}, 413, "bytes"),
        (observe, {"content": chunks}, 413, "bytes"),
        ("/v1/observe", good, 400, "?scope="),
        ("/v1/observe?scope=", good, 400, "empty"),
        (f"{observe}&scope=other", good, 400, "one scope"),
        (f"{observe}&dry_run=true", good, 400, "dry_run"),
        (observe, {"content": b'{"messages": "I li'}, 400, "not JSON"),
        (observe, {"content": b"[" * 100_000}, 400, "not JSON"),
        (observe, {"content": b"\xff\xfe\xfd"}, 400, "not JSON"),
        (observe, {"json": ["I live in Cork."]}, 400, "object"),
        (observe, {"json": {}}, 400, "`messages`"),
        (observe, {"json": {"messages": "Hi", "treads": "a"}}, 400, "`treads`"),
        (observe, {"json": {"messages": "Hi", "at": "last week"}}, 400, "ISO 8601"),
        (observe, {"json": {"messages": ["Hi", {"role": "ana", "content": "x"}]}}, 400, "role"),
        ("/v1/recall?scope=refused", {"json": {"query": "x", "budget": "9"}}, 400, "`budget`"),
        ("/v1/history?scope=refused", {"json": {"id": "b1"}}, 404, "'b1'"),
        ("/v1/memory?scope=refused", {}, 404, "openapi.json"),
        (observe, {"method": "GET"}, 405, "openapi.json"),
    ]:
        response = served.send(path, **options)
        assert response.status_code == status, (path, options, response.text)
        assert cause in response.json()["error"]["message"], response.text
    assert served.call("episodes", "refused") == []
    assert served.send(observe, **good, headers={"Host": "Mem.test:443"}).status_code == 200


def test_unusable_tokens_stop_the_server_from_starting(tmp_path, capsys):
    entry = '[[token]]\nsecret = "{}"\nscopes = ["ana"]\n'
    for text, cause in [
        (entry.format("hunter2"), "16 characters"),
        (entry.format(ANA) * 2, "same secret"),
        (entry.format(ANA).replace("scopes", "scope"), "scopes"),
        (f"{ANA} ana", "not TOML"),
        ("", "token"),
    ]:
        (tokens := tmp_path / "tokens.toml").write_text(text)
        with pytest.raises(SystemExit, match="1"):
            main(["serve", "--store", str(tmp_path / "s"), "--port", "0", "--tokens", str(tokens)])
        said = capsys.readouterr().err
        assert cause in said and ANA not in said and "hunter2" not in said
