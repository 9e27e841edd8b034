"""Reads the written lives: what people told, and the later messages to which it matters."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path

FOLDER = Path(__file__).parent / "asked"
_ANSWER = re.compile(r"(?:\[(?P<question>[^\]]*)\] *)?(?P<text>.+)")


@dataclass(frozen=True)
class Told:
    """`question` is the assistant's, if this answers it. Idle talk matters to nothing `later`."""

    text: str
    question: str | None = None
    later: tuple[str, ...] = ()


@dataclass
class Life:
    """Nothing that was `told` bears on the `unrelated` messages."""

    told: list[Told] = field(default_factory=list)
    unrelated: list[str] = field(default_factory=list)


def lives() -> list[Life]:
    found: list[Life] = []
    for path in sorted(FOLDER.glob("*.txt")):
        for line in filter(None, map(str.strip, path.read_text(encoding="utf-8").splitlines())):
            if line.startswith("# "):
                found.append(Life())
            elif line.startswith("? "):
                found[-1].unrelated.append(line[2:])
            else:
                said, *later = (each.strip() for each in line.removeprefix("- ").split("||"))
                parts = _ANSWER.fullmatch(said)
                found[-1].told.append(Told(parts["text"], parts["question"], tuple(later)))
    return found


@dataclass(frozen=True)
class History:
    """A life in whole conversations, in the format of the benchmarks' lives."""

    messages: list[dict]
    questions: list[dict]

    def words_needed(self, question: dict | None = None) -> list[tuple[int, str]]:
        """Positions and words, for one question or all. Outdated ones lead to what holds now."""
        asked = [question] if question else self.questions
        return [(n, words) for q in asked for n, words in q.get("true", []) + q.get("outdated", [])]

    def as_life(self) -> Life:
        life = Life(unrelated=[q["ask"] for q in self.questions if not self.words_needed(q)])
        for position, message in enumerate(self.messages):
            later = (q["ask"] for q in self.questions if position in dict(self.words_needed(q)))
            if message["role"] == "user":
                life.told.append(Told(message["content"], later=tuple(later)))
        return life


def histories() -> list[History]:
    lines = (FOLDER.parent / "histories.jsonl").read_text(encoding="utf-8").splitlines()
    return [History(each["messages"], each["questions"]) for each in map(json.loads, lines)]
