"""`stilltrue hook`: hands one event to the resident process, and prints its answer.

It starts with every prompt, so it imports little. Whatever happens, it exits with 0 and in time.
"""

import argparse
import json
import os
import signal
import sys
import time
from typing import Any, NoReturn

from stilltrue.errors import InputError
from stilltrue.hooks import project

START, PROMPT = "SessionStart", "UserPromptSubmit"
TOOL_EVENTS = ("PostToolUse", "PostToolUseFailure")
# How long each event waits for the resident process. The first two wait for a cold start.
EVENTS = {START: 8.0, PROMPT: 5.0, **dict.fromkeys([*TOOL_EVENTS, "Stop"], 2.0)}
MOST_SECONDS = 12
ABOUT = "Answer one Claude Code hook event, from stdin."
UNSUPPORTED = "the hook needs Linux, macOS or WSL. Here, use 'stilltrue mcp'."
_EVENT_BYTES = 32 * 2**20
_UNREACHABLE = "Memory is unreachable. Don't assume that nothing is known."


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(message)  # exit code 2 would block the user's prompt


def run(args: list[str]) -> None:
    name = ""

    def give_up(*_: object) -> None:
        _answer(name, _UNREACHABLE, f"memory is unreachable: no result in {MOST_SECONDS} seconds.")
        os._exit(0)

    if os.name != "posix":  # a team's settings may reach such a machine
        _answer(name, "", UNSUPPORTED)
        return
    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(MOST_SECONDS)
    try:
        options = _options(args)
        event = _event()
        if (name := event["hook_event_name"]) in EVENTS:
            _answer(name, *_handled(event, options))
    except InputError as error:
        _answer(name, "", f"the event was skipped: {error}")
    except Exception as error:
        lost = "The event was not kept: 'stilltrue import' can read it from the transcript."
        _answer(name, _UNREACHABLE, f"memory is unreachable: {_cause(error)}. {lost}")
    finally:
        signal.alarm(0)


def _options(args: list[str]) -> argparse.Namespace:
    parser = _Parser(
        "stilltrue hook",
        description=ABOUT,
        # Finding the terminal's width would import more than all the rest.
        formatter_class=lambda prog: argparse.HelpFormatter(prog, width=80),
    )
    add = parser.add_argument
    add("--store", metavar="DIR", help="The store's folder. Default: your own store.")
    add("--scope", metavar="NAME", help="Default: the project's folder.")
    add("--shared", metavar="NAME", action="append", help="A scope to read beside it.")
    add("--budget", metavar="N", type=int, default=500, help="The most tokens. Default: 500.")
    add("--idle", metavar="SECONDS", type=float, default=1800, help="When its process ends.")
    options = parser.parse_args(args)
    if options.budget < 0 or not 0 < options.idle < 2**31:
        parser.error("--budget must be 0 or more, and --idle more than 0.")
    return options


def _event() -> dict[str, Any]:
    if sys.stdin.isatty():
        raise InputError("it comes on stdin. 'stilltrue setup claude-code' arranges that.")
    data = sys.stdin.buffer.read(_EVENT_BYTES + 1)
    if len(data) > _EVENT_BYTES:
        while sys.stdin.buffer.read(_EVENT_BYTES):
            pass  # or the agent's write would fail
        raise InputError(f"it is over {_EVENT_BYTES:,} bytes.")
    try:
        event = json.loads(data.decode("utf-8-sig", "replace"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"it is not JSON ({error}).") from error
    if not (isinstance(event, dict) and isinstance(event.get("hook_event_name"), str)):
        raise InputError("it is not an object with a `hook_event_name`.")
    return event


def _handled(event: dict[str, Any], options: argparse.Namespace) -> tuple[str, str]:
    """What to tell the model, and what to tell the user."""
    from stilltrue.hooks import channel

    store = os.path.abspath(os.path.expanduser(options.store or project.own_store()))
    folder = project.folder_in_use(event.get("cwd"))
    scope, shared = project.scopes(options.scope, options.shared, folder)
    request = {
        "event": event,
        "scope": scope,
        "shared": shared,
        "budget": options.budget,
        "at": time.time(),
    }
    try:
        seconds = EVENTS[event["hook_event_name"]]
        reply = channel.ask(store, request, seconds=seconds, idle=options.idle)
    except OSError as error:
        log = os.path.join(store, channel.FOLDER, channel.LOG)
        reply = {"fault": f"{_cause(error)} (see {log})"}
    if "refusal" in reply:
        raise InputError(reply["refusal"])
    if "fault" not in reply:
        return reply["context"], ""
    if not reply.get("kept"):
        from stilltrue.hooks import waiting

        waiting.keep(channel.private_folder(store), request)
    cause = reply["fault"].rstrip(".")
    return _UNREACHABLE, f"memory is unreachable: {cause}. The event is kept for later."


def _cause(error: Exception) -> str:
    return str(error).rstrip(".") or type(error).__name__


def _answer(name: str, context: str, problem: str) -> None:
    answer: dict[str, object] = {}
    if context and name in (START, PROMPT):
        answer["hookSpecificOutput"] = {"hookEventName": name, "additionalContext": context}
    if problem:
        print(f"stilltrue: {problem}", file=sys.stderr)
        if name not in TOOL_EVENTS:  # there are too many of those to warn of each
            answer["systemMessage"] = f"stilltrue: {problem}"
    if answer:
        print(json.dumps(answer), flush=True)
