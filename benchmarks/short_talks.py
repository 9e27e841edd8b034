"""Short talks: a few messages each, with one thing that a reader must get right."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks import datasets
from benchmarks.datasets import CASES
from benchmarks.split import Mark, SplitMeasure, merit, part_of
from benchmarks.struck import asserts, says

_BUDGET = 300
_CHATTER_LINES = 40
_FIRST_DAY = datetime(2025, 6, 2, 9, tzinfo=UTC)


def cases(data: Path, part: str) -> list[dict]:
    return part_of(datasets.json_lines(CASES / "talk.jsonl"), part, lambda case: case["area"])


def marks(system, scope: str, case: dict) -> Iterator[Mark]:
    batches, asked_at = _schedule(case["say"])
    system.load_in_turn(scope, [_chatter(), *batches])
    system.now = asked_at
    context = system.recall(scope, case["ask"], _BUDGET)
    current = [item.text for item in context.items if item.status == "current"]
    believed = [belief.text for belief in system.beliefs(scope) if belief.status == "current"]
    holds = {
        "true": lambda words: any(asserts(text, words) for text in current),
        "outdated": lambda words: not any(asserts(text, words) for text in current),
        "absent": lambda words: not says(context.text, words),
        "unbelieved": lambda words: not any(asserts(text, words) for text in believed),
        "unstored": lambda words: not says(system.stored_text(scope), words),
    }
    failed = [
        f"{demand}: {words}"
        for demand, is_met in holds.items()
        for words in case.get(demand, ())
        if not is_met(words)
    ]
    story = "\n".join([f"{case['kind']}: {case['say']}", case["ask"], *failed, context.text])
    for figure in ("right", f"right, {case['area']}"):
        yield merit(figure, not failed, story)


def _chatter() -> list[dict]:
    start, hour = _FIRST_DAY - timedelta(hours=_CHATTER_LINES), timedelta(hours=1)
    return [
        {"id": f"c{i}", "role": "user", "thread": f"c{i}", "content": line, "at": start + i * hour}
        for i, line in enumerate(datasets.chatter()[:_CHATTER_LINES])
    ]


def _schedule(say: list) -> tuple[list[list[dict]], datetime]:
    """The messages of each `observe`, and when the question is asked."""
    batches, now = [], _FIRST_DAY
    for thread, entry in enumerate(say):
        if isinstance(entry, int):
            now += timedelta(days=entry)
            continue
        now += timedelta(days=1 if batches else 0)
        batches.append(
            [
                {
                    "id": f"{thread}:{position}",
                    "role": "user",
                    "thread": str(thread),
                    "at": now + timedelta(seconds=position),
                    **({"content": turn} if isinstance(turn, str) else turn),
                }
                for position, turn in enumerate(entry if isinstance(entry, list) else [entry])
            ]
        )
    return batches, now + timedelta(hours=1)


short_talks = SplitMeasure(cases, marks)
