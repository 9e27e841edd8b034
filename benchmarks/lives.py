"""Lives: after months of untidy talk, is what changed retired, and what didn't still there?"""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from benchmarks import datasets
from benchmarks.datasets import CASES, START
from benchmarks.split import Mark, SplitMeasure, fault, merit, part_of
from benchmarks.struck import asserts, says
from stilltrue import Belief, Context

_BUDGET = 300
_CHATTER_LINES = 100
_UNKNOWN_TOKENS = 150
_LIVE = ("current", "contested")


@dataclass(frozen=True)
class Life:
    messages: list[dict]
    questions: list[dict]


def cases(data: Path, part: str) -> list[Life]:
    lines = [line for persona in datasets.memora(data) for line in persona.small_talk]
    written = datasets.json_lines(CASES / "lives.jsonl")
    return [_life(each, lines) for each in part_of(written, part, lambda life: life["setting"])]


def _life(written: dict, lines: list[str]) -> Life:
    messages = []
    for position, message in enumerate(written["messages"]):
        fields = {name: value for name, value in message.items() if name != "day"}
        at = START + timedelta(days=message["day"], minutes=position)
        messages.append({**fields, "id": str(position), "thread": str(message["day"]), "at": at})
    step = (messages[-1]["at"] - START) / _CHATTER_LINES
    messages += [
        {"id": f"c{i}", "role": "user", "thread": f"c{i}", "content": line, "at": START + i * step}
        for i, line in enumerate(random.Random(written["id"]).sample(lines, _CHATTER_LINES))
    ]
    return Life(sorted(messages, key=lambda message: message["at"]), written["questions"])


def marks(system, scope: str, life: Life) -> Iterator[Mark]:
    system.load(scope, life.messages)
    system.now = life.messages[-1]["at"] + timedelta(days=3)
    beliefs = system.beliefs(scope)
    for question in life.questions:
        yield from question_marks(question, system.recall(scope, question["ask"], _BUDGET), beliefs)


def question_marks(question: dict, context: Context, beliefs: list[Belief]) -> Iterator[Mark]:
    story = f"{question}\n{context.text}"
    true = question.get("true", ())
    shown_as = [_shown_as(position, words, context) for position, words in true]
    missing = any(statuses.isdisjoint(_LIVE) for statuses in shown_as)
    retired = any(_is_retired(str(position), words, beliefs) for position, words in true)
    if true:
        doubted = any("contested" in each and "current" not in each for each in shown_as)
        yield fault("missing", missing, story)
        yield fault("retired", retired, story)
        yield fault("doubted", doubted, story)

    outdated = question.get("outdated", ())
    stale = any("current" in _shown_as(position, words, context) for position, words in outdated)
    if outdated:
        yield fault("stale", stale, story)
        yield fault("misled", stale and missing, story)

    believed = {id for belief in beliefs if belief.status == "current" for id in belief.sources}
    right = not (
        missing
        or retired
        or stale
        or any(says(context.text, words) for words in question.get("absent", ()))
        or any(str(position) in believed for position in question.get("not_believed", ()))
        or (question["kind"] == "unknown" and context.tokens > _UNKNOWN_TOKENS)
    )
    yield merit("right", right, story)
    yield merit(f"right, {question['kind']}", right, story)


def _shown_as(position: int, words: str, context: Context) -> set[str]:
    """Only items that cite the message count: the one that ends a fact may name it too."""
    citing = (item for item in context.items if str(position) in item.sources)
    return {item.status for item in citing if asserts(item.text, words)}


def _is_retired(id: str, words: str, beliefs: list[Belief]) -> bool:
    holders = [belief for belief in beliefs if id in belief.sources and says(belief.text, words)]
    return bool(holders) and not any(
        belief.status in _LIVE and asserts(belief.text, words) for belief in holders
    )


lives = SplitMeasure(cases, marks)
