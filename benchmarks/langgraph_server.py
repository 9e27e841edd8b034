"""Talks to an agent under a real `langgraph dev`: python -m benchmarks.langgraph_server

It needs `langgraph-cli[inmem]` and `langchain-anthropic`. The model is a stand-in, and nothing
leaves the machine.
"""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
from langgraph_sdk import get_sync_client

from benchmarks.providers import Provider

AGENT = """
from langchain.agents import create_agent
from langchain_anthropic import ChatAnthropic

from langchain_memory import MemoryCheckpointer, MemoryMiddleware, MemoryStore
from stilltrue import Memory

def calendar() -> str:
    "Lists today's appointments."
    return "09:30 dentist"

memory = Memory("./memory")
model = ChatAnthropic(model="claude-opus-4-8", base_url={url!r}, api_key="none", max_retries=0)
agent = create_agent(model, [calendar], middleware=[MemoryMiddleware(memory)])
checkpointer, store = MemoryCheckpointer(memory), MemoryStore(memory)
"""
PLAIN = {"dependencies": ["."], "graphs": {"agent": "./agent.py:agent"}}
OWN = {"checkpointer": {"path": "./agent.py:checkpointer"}, "store": {"path": "./agent.py:store"}}
QUIET = {
    "LANGGRAPH_CLI_NO_ANALYTICS": "1",
    "LANGGRAPH_NO_VERSION_CHECK": "1",
    "LANGSMITH_TRACING": "false",
}


@contextmanager
def server(folder: Path):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    command = [Path(sys.executable).with_name("langgraph"), "dev", "--no-browser", "--no-reload"]
    command += ["--host", "127.0.0.1", "--port", str(port)]
    own = {key: value for key, value in os.environ.items() if not key.startswith("LANG")}
    log, url = folder / "server.log", f"http://127.0.0.1:{port}"
    with log.open("w") as output:
        process = subprocess.Popen(
            command, cwd=folder, env=own | QUIET, stdout=output, stderr=output
        )
    try:
        for _ in range(600):
            with suppress(httpx.TransportError):
                if process.poll() is not None or httpx.get(f"{url}/ok").is_success:
                    break
            time.sleep(0.5)
        with get_sync_client(url=url, api_key=None) as client:
            yield client
    except Exception:
        print(log.read_text()[-8000:], file=sys.stderr)
        raise
    finally:
        process.terminate()
        process.wait()


def say(client, thread: str, text: str) -> dict:
    return client.runs.wait(thread, "agent", input={"messages": text}, context={"user_id": "ana"})


def check(folder: Path, provider: Provider, settings: dict) -> None:
    (folder / "agent.py").write_text(AGENT.format(url=provider.url))
    (folder / "langgraph.json").write_text(json.dumps(settings))
    with server(folder) as client:
        first, second = (client.threads.create()["thread_id"] for _ in range(2))
        say(client, first, "I live in Cork.")
        client.store.put_item(["memories", "ana"], "music", {"content": "Ana plays the oboe."})
        provider.requests.clear()
        for text in ("Where do I live?", "What is on today?"):
            say(client, second, text)
    with server(folder) as client:
        state = say(client, second, "Which instrument does Ana play?")
    last = "".join(provider.requests[-1])
    assert "I live in Cork." in last and "<memory>" not in json.dumps(state)
    assert len(provider.requests) == 4 and not provider.breaks()
    assert ("oboe" in last) == ("store" in settings)


if __name__ == "__main__":
    for name, settings in (("the server's own persistence", PLAIN), ("stilltrue's", PLAIN | OWN)):
        with TemporaryDirectory() as folder, Provider() as provider:
            check(Path(folder), provider, settings)
        print(f"With {name}: recalled across threads, and kept its prefix across a restart.")
