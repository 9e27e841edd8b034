"""Reads the public data sets and this project's cases into one shape."""

import json
import random
import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

CASES = Path(__file__).parent / "cases"
START = datetime(2025, 1, 6, 9, tzinfo=UTC)


@dataclass(frozen=True)
class Question:
    """`evidence` holds message ids."""

    ask: str
    evidence: tuple[str, ...]
    kind: str = ""


@dataclass(frozen=True)
class Conversation:
    messages: list[dict]
    questions: list[Question]
    kind: str = ""


def json_lines(path: Path) -> list[dict]:
    # Not `splitlines`, which also breaks at the separators that JSON allows inside a string.
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]


def dated(messages: list[dict]) -> list[dict]:
    return [{**message, "at": _aware(message["at"])} for message in messages]


def in_groups(cases: list, size: int) -> list[list]:
    return [cases[first : first + size] for first in range(0, len(cases), size)]


def chatter() -> list[str]:
    return (CASES / "chatter.txt").read_text(encoding="utf-8").splitlines()


def locomo(data: Path) -> list[Conversation]:
    kinds = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop"}
    conversations = []
    for sample in json.loads((data / "locomo" / "locomo10.json").read_text(encoding="utf-8")):
        sessions, messages = sample["conversation"], []
        for thread in (name for name, turns in sessions.items() if isinstance(turns, list)):
            written = f"{sessions[f'{thread}_date_time']} +0000"
            start = datetime.strptime(written, "%I:%M %p on %d %B, %Y %z")
            messages += [
                {
                    "id": turn["dia_id"],
                    "role": "user",
                    "name": turn["speaker"],
                    "thread": thread,
                    "at": start + timedelta(seconds=position),
                    "content": f"{turn['text']} {turn.get('blip_caption', '')}".strip(),
                }
                for position, turn in enumerate(sessions[thread])
            ]
        ids, questions = {message["id"] for message in messages}, []
        for entry in sample["qa"]:
            cited = dict.fromkeys(re.findall(r"D\d+:\d+", " ".join(entry["evidence"])))
            evidence = tuple(id for id in cited if id in ids)
            if entry["category"] in kinds and evidence:
                questions.append(Question(entry["question"], evidence, kinds[entry["category"]]))
        conversations.append(Conversation(messages, questions))
    return conversations


def chats() -> list[Conversation]:
    return [
        Conversation(
            dated(chat["messages"]),
            [Question(each["ask"], tuple(each["evidence"])) for each in chat["questions"]],
            chat["kind"],
        )
        for chat in json_lines(CASES / "chats.jsonl")
    ]


@dataclass(frozen=True)
class Persona:
    """A Memora history. `marked` holds the ids of the turns that its authors call memorable."""

    messages: list[dict]
    marked: frozenset[str]
    questions: list[dict]
    small_talk: list[str]


def memora(data: Path, period: str = "weekly") -> list[Persona]:
    personas = []
    for folder in sorted((data / "memora" / period).iterdir()):
        messages, marked, small_talk = [], set(), []
        for number, session in enumerate(json_lines(folder / "sessions.jsonl")):
            start = _aware(session["date"]) + timedelta(minutes=number)
            for position, turn in enumerate(session["conversation"]):
                id = f"{session['session_id']}:{position}"
                role = "user" if turn["speaker"] == "user_agent" else "assistant"
                messages.append(
                    {
                        "id": id,
                        "role": role,
                        "thread": str(session["session_id"]),
                        "at": start + timedelta(seconds=position),
                        "content": turn["message"],
                    }
                )
                if role == "user" and turn.get("share_memory"):
                    marked.add(id)
                if role == "user" and session["session_type"] == "no_memory":
                    small_talk.append(turn["message"])
        groups = json.loads((folder / "questions.json").read_text(encoding="utf-8"))["questions"]
        questions = [question for group in groups.values() for question in group]
        personas.append(Persona(messages, frozenset(marked), questions, small_talk))
    return personas


def prefeval(data: Path) -> list[Conversation]:
    """Twenty scopes, each with two preferences a topic among 150 lines of small talk."""
    shuffler = random.Random(0)
    lines = [line for persona in memora(data) for line in persona.small_talk]
    paths = sorted((data / "prefeval").glob("*.json"))
    topics = [json.loads(path.read_text(encoding="utf-8")) for path in paths]
    for topic in topics:
        shuffler.shuffle(topic)
    conversations = []
    for number in range(20):
        chosen = [topic[(2 * number + i) % len(topic)] for topic in topics for i in (0, 1)]
        said = [(f"p{i}", entry["preference"]) for i, entry in enumerate(chosen)]
        said += [(f"c{i}", line) for i, line in enumerate(shuffler.sample(lines, 150))]
        shuffler.shuffle(said)
        messages = [
            {"id": id, "role": "user", "content": text, "at": START + timedelta(hours=4 * position)}
            for position, (id, text) in enumerate(said)
        ]
        questions = [Question(entry["question"], (f"p{i}",)) for i, entry in enumerate(chosen)]
        conversations.append(Conversation(messages, questions))
    return conversations


def world(half: str) -> list[Conversation]:
    """Eight cases share a scope, and chatter lies between them, so each has distractors."""
    cases, lines = json_lines(CASES / f"world_{half}.jsonl"), chatter()
    random.Random(0).shuffle(cases)
    conversations = []
    for first in range(0, len(cases), 8):
        messages, questions = [], []
        for number, case in enumerate(cases[first : first + 8]):
            start = START + timedelta(days=7 * number)
            messages += [
                {**message, "id": f"{number}:{i}", "at": start + timedelta(hours=5 * i)}
                for i, message in enumerate(case["messages"])
            ]
            messages += [
                {"id": f"c{number}:{i}", "role": "user", "content": line, "at": start}
                for i, line in enumerate(lines[number::8])
            ]
            needed = tuple(f"{number}:{i}" for i in case["needed"])
            questions.append(Question(case["ask"], needed, case["kind"]))
        conversations.append(Conversation(messages, questions))
    return conversations


def _aware(written: str) -> datetime:
    moment = datetime.fromisoformat(written)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
