"""Runs the command that `setup` writes, with the payloads that Claude Code documents."""

import fcntl
import json
import os
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from stilltrue import Memory
from stilltrue.hooks import channel

KEY = "ghp_" + "a1B2c3D4e5" * 4


class Agent:
    def __init__(self, project):
        # Longer than a socket's path may be.
        self.project, self.store = project, project.parent / ("my memory " * 12).strip()
        self.private = self.store / channel.FOLDER
        self.run("setup", "claude-code", "--store", self.store)
        settings = json.loads((project / ".claude/settings.local.json").read_text())
        self.command = settings["hooks"]["UserPromptSubmit"][0]["hooks"][0]["command"]

    def run(self, *arguments):
        command = [sys.executable, "-P", "-m", "stilltrue.cli", *arguments]
        return subprocess.run(command, cwd=self.project, check=True, capture_output=True, text=True)

    def pipe(self, data, options=""):
        done = subprocess.run(
            f"{self.command} {options}",
            shell=True,
            input=data,
            capture_output=True,
            cwd=self.project,
        )
        assert done.returncode == 0, done.stderr
        answer = json.loads(done.stdout or "{}")
        context = answer.get("hookSpecificOutput", {}).get("additionalContext", "")
        return context, answer.get("systemMessage", "")

    def event(self, name, session="one", options="", **fields):
        common = {"hook_event_name": name, "session_id": session, "cwd": str(self.project / "src")}
        return self.pipe(json.dumps(common | fields).encode(), options)

    def prompt(self, text, session="one", **fields):
        return self.event("UserPromptSubmit", session, prompt=text, **fields)

    def process(self):
        return int(re.search(r"Process (\d+)", (self.private / channel.LOG).read_text())[1])

    def stored(self):
        channel.stop(str(self.store))
        with Memory(self.store) as memory:
            return [each.text for each in memory.scope(str(self.project)).episodes()]


@pytest.fixture
def agent(project):
    (project / "json.py").write_text("raise SystemExit(2)")  # the project's modules are not ours
    agent = Agent(project)
    yield agent
    channel.stop(str(agent.store))


def test_a_later_conversation_is_told_what_an_earlier_one_learnt(agent):
    with Memory(agent.store) as memory:
        memory.scope("personal").remember("I prefer short commit messages.")
    assert agent.event("SessionStart", source="startup")[1] == ""
    agent.prompt("We use pnpm as our package manager.")
    failed = {"tool_name": "Bash", "tool_input": {"command": "pnpm dev"}, "tool_use_id": "t1"}
    noise = "compiling a module\n" * 50_000
    error = f"Exit code 1\n{noise}Error: port 3000 is taken"
    assert agent.event("PostToolUseFailure", **failed, error=error) == ("", "")
    todos = {"todos": [{"content": "Translate the emails", "status": "pending"}]}
    agent.event("PostToolUse", tool_name="TodoWrite", tool_input=todos, tool_use_id="t2")
    agent.event("Stop", last_assistant_message="The dev server needs port 3000 to be free.")

    assert "Translate the emails" in agent.event("SessionStart", "two", source="startup")[0]
    assert "short commit" in agent.prompt("How do I like commit messages?", "four")[0]
    assert "pnpm" in agent.prompt("Which package manager do we use?", "three")[0]
    assert agent.prompt("Which package manager do we use?", "three")[0] == ""
    # Its own words are still before the model, until it is compacted.
    assert "We use pnpm" not in agent.prompt("Which package manager do we use?")[0]
    brief, _ = agent.event("SessionStart", source="compact")
    assert "Translate the emails" in brief
    assert "We use pnpm" in brief + agent.prompt("So which package manager do we use?")[0]

    assert agent.private.stat().st_mode & 0o777 == 0o700
    assert agent.run("stop", "--store", agent.store).stdout == "Stopped.\n"
    assert "Nothing is running" in agent.run("stop", "--store", agent.store).stdout
    stored = "\n".join(agent.stored())
    assert "port 3000 is taken" in stored and len(stored) < 2_000

    said = {"type": "user", "sessionId": "one", "cwd": str(agent.project / "src"), "uuid": "u1"}
    said["message"] = {"role": "user", "content": "We use pnpm as our package manager."}
    transcript = agent.project.parent / "one.jsonl"
    transcript.write_text(
        json.dumps(said | {"timestamp": "2025-06-02T09:00:00Z"}) + '\n{"type": "ass'
    )
    assert "1 unchanged" in agent.run("import", transcript, "--store", agent.store).stdout
    assert "\n".join(agent.stored()) == stored


def test_twenty_at_once_from_cold_and_a_kill_lose_nothing(agent):
    prompts = [f"Service {n} listens on port {8000 + n}." for n in range(20)]
    with ThreadPoolExecutor(20) as pool:
        list(pool.map(lambda n: agent.prompt(prompts[n], f"s{n}"), range(20)))
    os.kill(agent.process(), signal.SIGKILL)
    agent.prompt("We deploy on Fridays.", options="--idle 0.2")
    with (agent.private / channel.LOCK).open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # it ends by itself
    assert sorted(agent.stored()) == sorted([*prompts, "We deploy on Fridays."])


def test_in_an_outage_it_says_so_and_keeps_the_events_screened(agent):
    (agent.store / "ledger.db").mkdir(parents=True)
    context, warning = agent.prompt(f"The deploy key is {KEY} for staging.")
    assert "unreachable" in context and str(agent.store) not in context
    assert "kept for later" in warning
    agent.prompt("Off the record: I am leaving in May.")
    os.kill(process := agent.process(), signal.SIGSTOP)
    try:
        assert "timed out" in agent.event("Stop", last_assistant_message=f"I rotated {KEY}.")[1]
    finally:
        os.kill(process, signal.SIGKILL)
    kept = "".join(path.read_text() for path in agent.private.iterdir() if path.is_file())
    assert "staging" in kept and KEY not in kept and "leaving" not in kept

    (agent.store / "ledger.db").rmdir()
    (agent.private / "0-damaged.json").write_text('{"sco')
    assert agent.event("SessionStart", "two", source="startup")[1] == ""
    assert agent.stored() == ["The deploy key is [redacted] for staging.", "I rotated [redacted]."]


def test_bad_events_are_refused_or_skipped_and_start_nothing(agent):
    for data, cause in [
        (b"", "not JSON"),
        (b'{"hook_event_name": "Stop", "last_ass', "not JSON"),
        (b"[" * 100_000, "not JSON"),
        (b'["Stop"]', "hook_event_name"),
        (b'{"hook_event_name": ["Stop"]}', "hook_event_name"),
        (b" " * 40_000_000, "bytes"),
    ]:
        context, warning = agent.pipe(data)
        assert cause in warning and not context
    assert agent.event("SomethingNew") == ("", "")
    assert "--bugdet" in agent.prompt("Hello there, world", options="--bugdet 5")[1]
    assert not agent.store.exists()

    agent.private.mkdir(parents=True)
    agent.private.chmod(0o755)
    context, warning = agent.prompt("We deploy on Fridays.")
    agent.private.chmod(0o700)
    assert "unreachable" in context and "chmod 700" in warning and "not kept" in warning


def test_the_command_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "stilltrue.cli", "hook"]
    done = subprocess.run(command, input="{}", capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "stilltrue.hooks.command" in loaded
    assert not loaded & {"typer", "numpy", "dataclasses", "stilltrue.records"}
