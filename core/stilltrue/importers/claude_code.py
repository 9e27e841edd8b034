"""Turns Claude Code's hook payloads and transcript records into the same messages.

A transcript is replayed as the payloads that its hooks would have got. Hooks never see a record's
uuid, so an id hashes only what both have: the conversation and the words, or the tool call's id.
"""

import hashlib
import re
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from stilltrue._arguments import storable
from stilltrue._limits import MESSAGE_CHARACTERS, NAME_CHARACTERS
from stilltrue._text.harness import without_harness_text
from stilltrue._write.call_lines import call_line, shortened, with_result
from stilltrue._write.secrets import redact
from stilltrue.importers import commands

Fields = Mapping[str, Any]
Said = dict[str, Any]

_SHELLS = ("Bash", "PowerShell")
_EDITORS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
_PLANNERS = ("TodoWrite", "TaskCreate", "TaskUpdate", "AskUserQuestion", "ExitPlanMode")
TOOLS = "|".join((*_SHELLS, *_EDITORS, *_PLANNERS))  # a hook's matcher

_MOST_FAILURES = 200
_MOST_STEPS = 6
_SLASH_COMMAND = re.compile(r"/[\w:-]+(?=\s|$)")
_COMMAND_TAG = re.compile(r"<command-name>([^<]{1,200})</command-name>")
_NOT_TYPED = ("This session is being continued from a previous", "<teammate-message")
_NEVER_RAN = re.compile(
    r"The user doesn't want to|<tool_use_error>|\[Request interrupted|PreToolUse:"
    r"|Permission (?:to use|for this)|Claude requested permissions|This (?:Bash )?command "
)
_FEEDBACK = "To tell you how to proceed, the user said:"


@dataclass(slots=True)
class _Failure:
    error: str
    steps: list[str] = field(default_factory=list)


class Fixes:
    """Follows failed commands from event to event, to say what was done before each worked."""

    def __init__(self) -> None:
        self._open: OrderedDict[tuple[str, str], _Failure] = OrderedDict()

    def failed(self, agent: str, command: str, error: str) -> None:
        self._open.setdefault((agent, command), _Failure(error))
        if len(self._open) > _MOST_FAILURES:
            self._open.popitem(last=False)

    def did(self, agent: str, step: str, command: str = "") -> None:
        for (whose, failed), failure in self._open.items():
            if whose == agent and failed != command and step not in failure.steps:
                failure.steps = [*failure.steps, step][-_MOST_STEPS:]

    def worked(self, agent: str, command: str) -> str:
        """What fixed it, if it had failed as it is or without what now stands before it."""
        for whose, earlier in self._open:
            if whose == agent and f" {command}".endswith(f" {earlier}"):
                failure = self._open.pop((whose, earlier))
                how = f" as `{shortened(command)}`" if command != earlier else ""
                how += f" after {', '.join(failure.steps)}" if failure.steps else ""
                return how and f"`{shortened(earlier)}` failed ({failure.error}) and worked{how}."
        return ""


def from_hook(payload: Fields, fixes: Fixes | None = None) -> list[Said]:
    """Redacted messages for `observe`, without times. Most events, and any odd one, give none.

    Pass the same `fixes` with each event, in order, to get a message about each fix too.
    """
    thread = _text(_fields(payload).get("session_id"))[:NAME_CHARACTERS]
    if not thread:
        return []
    event, is_subagent = payload.get("hook_event_name"), bool(payload.get("agent_id"))
    said: Iterable[Said] = ()
    if event in ("PostToolUse", "PostToolUseFailure"):
        said = _tool(payload, thread, fixes or Fixes())
    elif event == "UserPromptSubmit" and not is_subagent:
        said = _words(thread, "user", _typed(_text(payload.get("prompt"))))
    elif event == "Stop" and not is_subagent:
        said = _words(thread, "assistant", _text(payload.get("last_assistant_message")))
    return [{**each, "thread": thread} for each in said]


def as_hooks(records: Iterable[Fields], session: str) -> Iterator[Fields]:
    """The payloads that a transcript stands for, each with its record's `uuid` and `timestamp`."""
    uses: dict[str, Fields] = {}
    reply: dict[str, Any] = {}
    for record in records:
        origin = _fields(record.get("forkedFrom")).get("sessionId") or record.get("sessionId")
        base = {key: record.get(key) for key in ("uuid", "timestamp", "cwd")}
        base["session_id"] = origin or session
        base["agent_id"] = record.get("isSidechain") and (record.get("agentId") or "subagent")
        kind, message = record.get("type"), _fields(record.get("message"))
        blocks = [_fields(each) for each in _list(message.get("content"))]
        results = [each for each in blocks if each.get("type") == "tool_result"]
        words = _joined(message.get("content"))
        if kind == "assistant":
            calls = {_text(b.get("id")): b for b in blocks if b.get("type") == "tool_use"}
            uses.update(calls)
            if base["agent_id"] or message.get("model") == "<synthetic>":
                continue
            if reply and reply["message"] != message.get("id"):
                yield reply
                reply = {}
            # Each block of a reply has a record of its own. Words before a call aren't the reply.
            words = f"{reply.get('last_assistant_message', '')}\n{words}"
            reply = {**base, "hook_event_name": "Stop", "message": message.get("id")}
            reply = {} if calls else {**reply, "last_assistant_message": words}
        elif kind == "user" and results:
            for result in results:
                use = uses.pop(_text(result.get("tool_use_id")), {})
                yield {**base, **_outcome(use, result, record.get("toolUseResult"))}
        elif kind == "user":
            if reply and not base["agent_id"]:
                yield from () if words.startswith("[Request interrupted") else [reply]
                reply = {}
            if _is_human(record):
                yield {**base, "hook_event_name": "UserPromptSubmit", "prompt": words}
        elif prompt := _queued(_fields(record.get("attachment"))):
            yield {**base, "hook_event_name": "UserPromptSubmit", "prompt": prompt}
    if reply:
        yield reply


def _is_human(record: Fields) -> bool:
    is_note = any(map(record.get, ("isMeta", "isCompactSummary", "scheduledTaskId")))
    return not is_note and _fields(record.get("origin")).get("kind") in (None, "human")


def _queued(attachment: Fields) -> str:
    """What the user typed while the agent was working."""
    is_prompt = attachment.get("commandMode") in (None, "prompt") and _is_human(attachment)
    is_queued = attachment.get("type") == "queued_command"
    return _joined(attachment.get("prompt")) if is_queued and is_prompt else ""


def _outcome(use: Fields, result: Fields, response: object) -> Fields:
    output = _joined(result.get("content"))
    if result.get("is_error") and _NEVER_RAN.match(output):
        feedback = output.partition(_FEEDBACK)[2].partition("\n\nNote: The user's next")[0]
        return {"hook_event_name": "UserPromptSubmit", "prompt": feedback}
    return {
        "hook_event_name": "PostToolUseFailure" if result.get("is_error") else "PostToolUse",
        "tool_name": use.get("name"),
        "tool_input": use.get("input"),
        "tool_use_id": use.get("id"),
        "tool_response": response,
        "error": output,
    }


def _typed(prompt: str) -> str:
    """A hook gets a slash command as it was typed, and a transcript has it in tags."""
    text = without_harness_text(prompt).strip()
    if prompt.lstrip().startswith("<command-") and (tag := _COMMAND_TAG.search(prompt)):
        text = f"/{tag[1].removeprefix('/')} {text}"
    is_bare = _SLASH_COMMAND.match(text) and len(text.split()) <= 3
    return "" if is_bare or text.startswith(_NOT_TYPED) else text


def _words(thread: str, role: str, text: str, after: str = "") -> Iterator[Said]:
    text = redact(without_harness_text(text, role).strip())
    for start in range(0, len(text), MESSAGE_CHARACTERS):
        part = text[start : start + MESSAGE_CHARACTERS]
        id = _id(thread, role, after, str(start), "".join(part.split()))
        yield {"id": id, "role": role, "content": part}


def _tool(payload: Fields, thread: str, fixes: Fixes) -> Iterator[Said]:
    name, given = payload.get("tool_name"), _fields(payload.get("tool_input"))
    agent = f"{thread} {_text(payload.get('agent_id'))}"
    if name in _SHELLS:
        yield from _command(payload, agent, fixes)
    elif payload["hook_event_name"] == "PostToolUseFailure":
        return
    elif name in _EDITORS and (path := _text(given.get("file_path") or given.get("notebook_path"))):
        folder = _text(payload.get("cwd")).replace("\\", "/").rstrip("/")
        short = path.replace("\\", "/").removeprefix(folder and f"{folder}/")
        fixes.did(agent, f"editing {shortened(short)}")
        line = with_result(call_line("Edit", {"file_path": short}), "")
        yield {"id": _id(thread, "Edit", path), "role": "assistant", "content": line}
    elif name in _PLANNERS and not payload.get("agent_id"):
        yield from _planning(name, {**given, **_fields(payload.get("tool_response"))}, thread)


def _command(payload: Fields, agent: str, fixes: Fixes) -> Iterator[Said]:
    given, error = _fields(payload.get("tool_input")), _text(payload.get("error"))
    command = _text(given.get("command"))
    if commands.only_looks(command) or payload.get("is_interrupt"):
        return
    line, core = call_line(payload["tool_name"], {"command": command}), commands.core(command)
    fix = ""
    if payload["hook_event_name"] == "PostToolUseFailure":
        cause = commands.cause(redact(error))
        line = with_result(line, cause, failed=True)
        fixes.failed(agent, core, shortened(cause))
    else:
        is_known = not given.get("run_in_background") and not commands.hides_status(command)
        line = with_result(line, "ok" if is_known else "ran")
        fix = fixes.worked(agent, core) if is_known else ""
        fixes.did(agent, f"running `{shortened(core)}`", core)
    call = _text(payload.get("tool_use_id")) or f"{agent} {line}"
    yield {"id": _id(call), "role": "assistant", "content": line}
    if fix:
        yield {"id": _id(call, "fix"), "role": "assistant", "content": fix}


def _planning(name: str, fields: Fields, thread: str) -> Iterator[Said]:
    """`fields` are the arguments and the response. A list or a task has one id, to be edited."""
    if name == "AskUserQuestion":
        for question, answer in _fields(fields.get("answers")).items():
            yield from _words(thread, "assistant", _text(question))
            yield from _words(thread, "user", _text(answer), after=_text(question))
        return
    if name == "ExitPlanMode":
        yield from _words(thread, "assistant", _text(fields.get("plan")))
        return
    task = str(fields.get("taskId") or _fields(fields.get("task")).get("id") or "")
    todos = [_fields(each) for each in _list(fields.get("todos"))]
    left = [_text(each.get("content")) for each in todos if each.get("status") != "completed"]
    if name == "TaskUpdate" and fields.get("status") in ("completed", "deleted") and task:
        text = f"Task {shortened(task)} is {fields['status']}."
    elif left := list(filter(None, left or [_text(fields.get("subject"))])):
        text = f"Still to do: {'; '.join(shortened(each).rstrip('.') for each in left[:100])}."
    elif name == "TodoWrite" and "todos" in fields:
        text = "All tasks are done."
    else:
        return
    id = _id(thread, "tasks", task or _text(fields.get("subject")))
    yield {"id": id, "role": "assistant", "name": "TodoWrite", "content": text}


def _id(*parts: str) -> str:
    return f"cc-{hashlib.blake2b(repr(parts).encode(), digest_size=10).hexdigest()}"


def _joined(content: object) -> str:
    blocks = (_fields(each) for each in _list(content))
    texts = (_text(each.get("text")) for each in blocks if each.get("type") == "text")
    return _text(content) or "\n".join(texts)


def _text(value: object) -> str:
    return storable(value) if isinstance(value, str) else ""


def _fields(value: object) -> Fields:
    return value if isinstance(value, Mapping) else {}


def _list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []
