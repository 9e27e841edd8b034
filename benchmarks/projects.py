"""Projects: after ten conversations with a coding agent, is what holds now what it is told?

Events become messages as the hook makes them, and each has the time that its script gives it.
"""

import random
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path

from benchmarks.datasets import CASES, START
from benchmarks.split import Mark, SplitMeasure, fault, merit
from benchmarks.struck import asserts
from benchmarks.systems import Peer
from stilltrue.importers.claude_code import Fixes, from_hook

BUDGET = 500
_ROUTINE_TURNS = 3
_LIVE = ("current", "contested")
_OUTPUT = {
    "log": "2025-03-04T09:{n:02}:17Z INFO  worker-{n} request finished in {n}3ms source={file}",
    "lint": "{file}:{n}:7: warning: 'item{n}' is assigned a value but never used",
    "trace": "    at step{n} ({file}:{n}4:11)",
    "diff": "+    results[{n}] = convert(items[{n}], options);",
}
_HEADS = {
    "trace": "TypeError: Cannot read properties of undefined (reading 'length')\n",
    "diff": "diff --git a/{file} b/{file}\n@@ -10,6 +10,30 @@\n",
}


@dataclass
class Conversation:
    events: list[dict] = field(default_factory=list)
    one_off: set[str] = field(default_factory=set)
    open: list[str] = field(default_factory=list)
    day: int = 0

    def messages(self) -> list[dict]:
        fixes = Fixes()
        said = (message for event in self.events for message in from_hook(event, fixes))
        start = START + timedelta(days=self.day)
        return [{**each, "at": start + timedelta(minutes=n)} for n, each in enumerate(said)]


@dataclass(frozen=True)
class Project:
    conversations: list[Conversation]
    questions: list[list[str]]


def cases(data: Path, part: str) -> list[Project]:
    return [_project(path) for path in sorted((CASES / "projects" / part).glob("*.txt"))]


def _project(path: Path) -> Project:
    head, *days, asked = path.read_text().strip().split("\n\n")
    routine = (CASES / "projects" / "routine.txt").read_text().strip().split("\n\n")
    chance = random.Random(path.stem)
    chance.shuffle(routine)
    names = dict(line.split(": ", 1) for line in head.splitlines())
    conversations = []
    for day in days:
        title, script = day.split("\n", 1)
        turns = re.split(r"\n(?=u: )", script)
        for _ in range(_ROUTINE_TURNS):
            turns.insert(chance.randint(0, len(turns)), routine.pop())
        conversations.append(conversation := Conversation(day=int(title.split()[1])))
        for turn in turns:
            file = chance.choice(names["files"].split())
            for line in _filled(turn, names | {"file": file}).splitlines():
                _play(line.replace("\\n", "\n"), conversation, f"{path.stem}-{conversation.day}")
    questions = [line.removeprefix("ask: ").split(" => ") for line in asked.splitlines()]
    return Project(conversations, questions)


def _filled(turn: str, names: dict[str, str]) -> str:
    for kind, line in _OUTPUT.items():
        lines = "\n".join(line.replace("{n", "{0").format(n, **names) for n in range(1, 25))
        turn = turn.replace(f"{{{kind}}}", (_HEADS.get(kind, "") + lines).replace("\n", "\\n"))
    return re.sub(r"\{(\w+)\}", lambda name: names[name[1]], turn)


def _play(line: str, conversation: Conversation, session: str) -> None:
    def event(name: str, **fields: object) -> None:
        common = {"hook_event_name": name, "session_id": session, "cwd": "/project"}
        conversation.events.append(common | fields)

    def tool(name: str, given: dict, **outcome: object) -> None:
        id = f"toolu_{session}_{len(conversation.events)}"
        kind = "PostToolUseFailure" if "error" in outcome else "PostToolUse"
        event(kind, tool_name=name, tool_input=given, tool_use_id=id, **outcome)

    mark, text = line.split(" ", 1)
    noise = _filled("{log}", {"file": "main"}).replace("\\n", "\n")
    if mark in ("U:", "u:"):
        event("UserPromptSubmit", prompt=text)
        if mark == "u:":
            conversation.one_off |= {each["id"] for each in from_hook(conversation.events[-1])}
    elif mark == "A:":
        event("Stop", last_assistant_message=text)
    elif mark == "$":
        tool("Bash", {"command": text}, tool_response={"stdout": noise, "stderr": ""})
    elif mark == "!":
        command, error = text.split(" => ")
        tool("Bash", {"command": command}, error=f"Exit code 1\n{noise}\n{error}")
    elif mark in ("E:", "R:"):
        name = "Edit" if mark == "E:" else "Read"
        tool(name, {"file_path": f"/project/{text}"}, tool_response={"content": noise})
    elif mark == "T:":
        todos = [
            {"content": each.lstrip("+"), "status": "completed" if each[0] == "+" else "pending"}
            for each in text.split("; ")
        ]
        tool("TodoWrite", {"todos": todos}, tool_response={})
    else:
        assert mark == "open:", line
        conversation.open = text.split("; ")


def marks(system, scope: str, project: Project) -> Iterator[Mark]:
    if isinstance(system, Peer):  # it has no brief, and no edits
        latest = {m["id"]: m for each in project.conversations for m in each.messages()}
        system.load(scope, list(latest.values()))
    else:
        yield from _brief_marks(system, scope, project)
        yield from _belief_marks(system.beliefs(scope), project)
    system.now += timedelta(days=2)
    for prompt, needed, *replaced in project.questions:
        context = system.recall(scope, prompt if isinstance(system, Peer) else [prompt], BUDGET)
        story = f"{prompt} => {needed} {replaced}\n{context.text}"
        is_there = _holds(context.items, needed, _LIVE)
        yield merit("needed", is_there, story)
        for words in replaced:
            is_stale = _holds(context.items, words, ["current"])
            yield fault("replaced, and alone as current", is_stale and not is_there, story)
            yield Mark("replaced, and not marked", is_stale)


def _brief_marks(system, scope: str, project: Project) -> Iterator[Mark]:
    for conversation in project.conversations:
        system.load_in_turn(scope, [[message] for message in conversation.messages()])
        system.now += timedelta(hours=20)
        brief = system.memory.scope(scope).brief(budget=BUDGET)
        for words in conversation.open:
            story = f"{words}\n{brief.text}"
            yield merit("open work in the brief", _holds(brief.items, words, _LIVE), story)


def _belief_marks(beliefs: list, project: Project) -> Iterator[Mark]:
    for id in sorted(id for each in project.conversations for id in each.one_off):
        believed = [belief.text for belief in beliefs if id in belief.sources]
        yield fault("one-off prompts believed", bool(believed), " | ".join(believed))
    for _, needed, *_ in project.questions:
        yield merit("needed, and believed", _holds(beliefs, needed, _LIVE), needed)


def _holds(memories, words: str, statuses) -> bool:
    texts = [each.text.casefold() for each in memories if each.status in statuses]
    return any(asserts(text, one) for text in texts for one in words.casefold().split("|"))


projects = SplitMeasure(cases, marks)
