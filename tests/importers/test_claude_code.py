"""A conversation is written twice, as hook payloads and as a transcript, in the published forms."""

import json
import random
import subprocess
import sys
import uuid

import pytest

from stilltrue.importers import limits, read_messages
from stilltrue.importers.claude_code import Fixes, from_hook
from tests.importers.files import column, lines, read, refusal

KEY = "sk-" + "a1B2c3D4" * 5
CRASH = "Exit code 1\n" + "ok 1 passes\n" * 999 + "Error: Cannot find module 'zod'\n  at x.js:1"


class Conversation:
    def __init__(self, id="s1", cwd="/src/shop"):
        self.id, self.cwd, self.records, self.payloads = id, cwd, [], []

    def record(self, kind, content, **fields):
        message = {"role": kind, "content": content, **fields.pop("message", {})}
        when = f"2025-11-29T15:{len(self.records):02}:00.000Z"
        base = {"parentUuid": None, "isSidechain": False, "cwd": self.cwd, "sessionId": self.id}
        own = {"type": kind, "message": message, "uuid": str(uuid.uuid4()), "timestamp": when}
        self.records.append(base | own | fields)

    def hook(self, event, **fields):
        self.payloads.append(
            {"session_id": self.id, "cwd": self.cwd, "hook_event_name": event} | fields
        )

    def prompt(self, typed, recorded=None):
        self.hook("UserPromptSubmit", prompt=typed)
        self.record("user", recorded or typed)

    def reply(self, *blocks):
        message = {"id": f"msg_{len(self.records)}"}
        self.record("assistant", [{"type": "thinking", "thinking": "Hm."}], message=message)
        for text in blocks:
            self.record("assistant", [{"type": "text", "text": text}], message=message)
        self.hook("Stop", last_assistant_message="\n".join(blocks))

    def tool(self, name, given, error=None, response=None, agent=None):
        id = f"toolu_{self.id}{len(self.records)}"
        side = {"isSidechain": True, "agentId": agent} if agent else {}
        self.record("assistant", [{"type": "text", "text": "Let me see."}], **side)
        self.record(
            "assistant", [{"type": "tool_use", "id": id, "name": name, "input": given}], **side
        )
        result = {"type": "tool_result", "tool_use_id": id, "content": error or "bulk"}
        self.record("user", [result | {"is_error": bool(error)}], toolUseResult=response, **side)
        outcome = {"error": error} if error else {"tool_response": response}
        event = "PostToolUseFailure" if error else "PostToolUse"
        self.hook(
            event, tool_name=name, tool_input=given, tool_use_id=id, agent_id=agent, **outcome
        )


@pytest.fixture
def talk():
    talk = Conversation()
    talk.records.append({"type": "summary", "summary": "Earlier work", "leafUuid": "x"})
    talk.record("user", "Read the skill's instructions.", isMeta=True)
    talk.record("user", "Summary: the user likes tabs.", isCompactSummary=True)
    talk.prompt(
        "/model opus", "<command-name>/model</command-name>\n<command-args>opus</command-args>"
    )
    opened = {"type": "text", "text": "<ide_opened_file>The user opened a.ts.</ide_opened_file>"}
    typed = f"We use pnpm here, and the key is {KEY}"
    talk.prompt(typed, [opened, {"type": "image"}, {"type": "text", "text": typed}])
    todos = [{"content": "Fix the tests"}, {"content": "Write the changelog"}]
    talk.tool("TodoWrite", {"todos": todos})
    talk.tool("Read", {"file_path": "/src/shop/a.ts"})
    talk.tool("Bash", {"command": "cd src && git status 2>&1 | grep 'a|b'"}, error="Exit code 1")
    talk.tool("Bash", {"command": "pnpm test", "description": "Run"}, error=CRASH)
    talk.tool("Bash", {"command": "pnpm add zod"})
    for _ in range(2):
        talk.tool("Edit", {"file_path": "/src/shop/a.ts", "old_string": "a", "new_string": "b"})
    talk.tool("Bash", {"command": "pnpm test | tail -3"})
    talk.tool("Bash", {"command": "CI=1 pnpm test 2>&1"})
    talk.record("user", "I am the parent's task.", isSidechain=True)
    talk.tool("Write", {"file_path": "/etc/shop.env", "content": KEY}, agent="a1")
    talk.tool("TodoWrite", {"todos": [todos[0] | {"status": "completed"}, todos[1]]})
    talk.tool("AskUserQuestion", {}, response={"answers": {"Which database?": "SQLite"}})
    talk.reply("The tests pass.", "I added zod.")
    tags = "<command-message>plan</command-message>\n<command-name>/plan</command-name>\n"
    talk.prompt("/plan move to Vite", f"{tags}<command-args>move to Vite</command-args>")
    talk.tool("TaskCreate", {"subject": "Drop webpack"}, response={"task": {"id": "1"}})
    talk.tool("TaskUpdate", {"taskId": "1", "status": "completed"})
    talk.record("assistant", [{"type": "text", "text": "Half a thou"}])
    talk.record("user", [{"type": "text", "text": "[Request interrupted by user]"}])
    talk.record(
        "assistant", [{"type": "text", "text": "API Error"}], message={"model": "<synthetic>"}
    )
    talk.records.append({"type": "of-next-year", "message": 3, "sessionId": "s1"})
    return talk


def test_a_transcript_gives_what_was_said_and_done(talk, tmp_path):
    cause = "Error: Cannot find module 'zod'"
    messages = read(tmp_path, lines(*talk.records))
    assert column(messages, "content") == [
        "We use pnpm here, and the key is [redacted]",
        "Still to do: Write the changelog.",
        f'Called Bash(command="pnpm test") -> failed: {cause}',
        'Called Bash(command="pnpm add zod") -> ok',
        'Called Edit(file_path="a.ts") -> ok',
        'Called Bash(command="pnpm test | tail -3") -> ran',
        'Called Bash(command="CI=1 pnpm test 2>&1") -> ok',
        f"`pnpm test` failed ({cause}) and worked as `CI=1 pnpm test` "
        "after running `pnpm add zod`, editing a.ts.",
        'Called Edit(file_path="/etc/shop.env") -> ok',
        *["Which database?", "SQLite", "The tests pass.\nI added zod."],
        *["/plan move to Vite", "Task 1 is completed."],
    ]
    assert [n for n, role in enumerate(column(messages, "role")) if role == "user"] == [0, 10, 12]
    assert (messages[0]["thread"], messages[0]["at"].minute) == ("s1", 4)


def test_importing_what_the_hooks_saw_adds_nothing(talk, tmp_path, ana):
    fixes = Fixes()
    for payload in talk.payloads:
        ana.observe(from_hook(payload, fixes))
    receipt = ana.observe(read(tmp_path, lines(*talk.records)))
    assert {decision.outcome for decision in receipt.decisions} == {"unchanged"}
    assert len(receipt.decisions) == len(list(ana.episodes()))


def test_words_typed_in_mid_turn_are_the_users(tmp_path):
    talk = Conversation()
    no = "The user doesn't want to proceed with this tool use. To tell you how to proceed, "
    talk.tool("Bash", {"command": "git push -f"}, error=f"{no}the user said:\nNever force-push.")
    for prompt, kind in [("Keep Node 20.", "human"), ("I am another agent.", "peer")]:
        queued = {"type": "queued_command", "prompt": prompt, "origin": {"kind": kind}}
        talk.records.append({"type": "attachment", "attachment": queued, "sessionId": "s1"})
    messages = read(tmp_path, lines(*talk.records))
    assert [(each["role"], each["content"]) for each in messages] == [
        ("user", "Never force-push."),
        ("user", "Keep Node 20."),
    ]


def test_a_folder_counts_a_resumed_conversation_once(talk, tmp_path):
    resumed = Conversation("s0")
    resumed.records = [each | {"sessionId": "s0"} for each in talk.records]
    resumed.prompt("We moved to Bun.")
    (tmp_path / "s1.jsonl").write_text(lines(*talk.records))
    alone = list(read_messages(tmp_path))
    (tmp_path / "s0.jsonl").write_text(lines(*resumed.records))
    (tmp_path / "empty.jsonl").touch()
    (tmp_path / "other.jsonl").write_text(lines({"role": "user", "content": "Not a transcript"}))
    *old, new = read_messages(tmp_path)
    assert (old, new["content"], new["thread"]) == (alone, "We moved to Bun.", "s0")


def test_damaged_lines_are_skipped_and_named(talk, tmp_path, caplog, monkeypatch):
    whole = read(tmp_path, lines(*talk.records))
    monkeypatch.setattr(limits, "MAX_RECORD_CHARS", 50_000)
    first, rest = lines(talk.records[0]), lines(*talk.records[1:])
    damage = f'{"[" * 9999}\n{{"type":"progress","data":"{"x" * 120_000}"}}\n\n'
    half = '{"type":"user","message":{"content":"é'.encode()[:-1]
    assert read(tmp_path, (first + damage + rest).encode() + half) == whole
    assert "skipped 3 line(s)" in caplog.text and "the first at line 2" in caplog.text
    assert read(tmp_path, (first + rest).replace("\n", "\r\n").encode("utf-16")) == whole
    assert read(tmp_path, (first + rest).replace("}\n", ",},\n")) == whole
    assert "holds no messages" in refusal(tmp_path, first)
    assert "one record on each line" in refusal(tmp_path, talk.records[1:])


def test_no_odd_value_anywhere_raises_or_gives_a_message_that_is_refused(talk, tmp_path):
    from stilltrue._messages import read_messages as checked

    rng = random.Random(1)
    odd = [None, 3, "", "\ud83d\0", [], [None], {}, {"a": []}, True, "x" * 600]

    def spoilt(value):
        if rng.random() < 0.04:
            return rng.choice(odd)
        if isinstance(value, dict):
            return {key: spoilt(each) for key, each in value.items()}
        return list(map(spoilt, value)) if isinstance(value, list) else value

    for _ in range(60):
        assert checked(read(tmp_path, lines(*talk.records[:5], *map(spoilt, talk.records))))
        assert checked([said for each in talk.payloads for said in from_hook(spoilt(each))])


def test_a_prompt_past_the_limit_is_kept_in_parts():
    prompt = "word " * 200_010
    parts = from_hook({"session_id": "s", "hook_event_name": "UserPromptSubmit", "prompt": prompt})
    assert len(parts) == 2 and "".join(column(parts, "content")) == prompt.strip()


def test_a_hook_imports_nothing_heavy():
    code = "import json, sys, stilltrue.importers.claude_code; print(json.dumps([*sys.modules]))"
    loaded = json.loads(subprocess.check_output([sys.executable, "-c", code]))
    assert not {"numpy", "sqlalchemy", "pydantic", "chardet", "ijson", "dateutil"} & set(loaded)
