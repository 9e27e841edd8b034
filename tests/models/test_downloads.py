"""Downloads from a stand-in on this machine, which is slow, stops short or never answers."""

import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import tiktoken.load

from stilltrue import Memory, ModelError
from stilltrue._models import hub, tokenizer

BODY = bytes(range(256)) * 40
MODEL = hub.HubModel("some/model", "0" * 40, ("onnx/weights.bin",))


class StandIn(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        first = int(self.headers.get("Range", "bytes=0-")[6:-1])
        server.asked.append(first)
        if server.manner != "silent":
            self.send_response(206 if first else 200)
            self.send_header("Content-Length", str(len(BODY) - first))
            self.send_header("Content-Type", "text/html" if server.manner == "portal" else "a/b")
            self.end_headers()
            for start in range(first, 4000 if server.manner == "stops" else len(BODY), 1000):
                time.sleep(0.2 if server.manner == "slow" else 0)
                self.wfile.write(BODY[start : start + 1000])
        if server.manner in ("silent", "stops"):
            server.over.wait()

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    def only_the_stand_in(host, port, *rest, resolve=socket.getaddrinfo, **more):
        assert (host, port) == ("127.0.0.1", server.server_port)
        return resolve(host, port, *rest, **more)

    with ThreadingHTTPServer(("127.0.0.1", 0), StandIn) as server:
        server.asked, server.over, server.manner = [], threading.Event(), "silent"
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("STILLTRUE_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(socket, "getaddrinfo", only_the_stand_in)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", server.url)
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr(hub, "SILENT_SECONDS", 1)
        monkeypatch.setattr(hub, "_silent_at", {})
        yield server
        server.over.set()
        server.shutdown()


def test_a_silent_hub_is_waited_for_once_and_the_message_is_kept(server, folder):
    with Memory(folder) as memory:
        ana = memory.scope("ana")
        for text in ("I live in Cork.", "I keep bees."):
            (decision,) = ana.observe(text).decisions
            assert decision.outcome == "kept" and decision.queued
            assert "the hub didn't answer" in decision.reason
        assert "bees" in ana.recall("bees").text
    assert server.asked == [0]


def test_a_slow_download_finishes(server):
    server.manner = "slow"
    assert (MODEL.fetched() / MODEL.files[0]).read_bytes() == BODY


def test_a_download_that_stopped_goes_on_where_it_was(server):
    server.manner = "stops"
    with pytest.raises(ModelError, match="didn't answer"):
        MODEL.fetched()
    assert not MODEL.is_here
    server.manner = "well"
    assert (MODEL.fetched(patient=True) / MODEL.files[0]).read_bytes() == BODY
    assert server.asked == [0, 3999]


def test_a_sign_in_page_is_not_taken_for_the_model(server):
    server.manner = "portal"
    with pytest.raises(ModelError, match="sign-in page"):
        MODEL.fetched()
    assert not MODEL.is_here


def test_a_silent_host_of_the_vocabulary_leaves_bytes_to_count(server, monkeypatch, caplog):
    def from_the_stand_in(name):
        return tiktoken.load.load_tiktoken_bpe(f"{server.url}/{name}")

    monkeypatch.setattr("tiktoken.get_encoding", from_the_stand_in)
    monkeypatch.setattr(tokenizer, "_encoding", tokenizer._encoding.__wrapped__)
    assert tokenizer.token_counter(None)("héllo") == 6
    assert "ReadTimeout" in caplog.text and server.asked == [0]
