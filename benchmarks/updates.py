"""Updates: after two statements a month apart, is the right one presented as current?"""

import random
import uuid
from datetime import timedelta
from pathlib import Path
from statistics import mean

from benchmarks import datasets
from benchmarks.datasets import CASES, START
from benchmarks.struck import standing


def run_case(system, case: dict, lines: list[str]) -> dict[str, bool]:
    said = [(f"c{i}", line, 1.5 * i - 5.25) for i, line in enumerate(lines)]
    said += [("first", case["first"], 0), ("then", case["then"], 30)]
    messages = [
        {"id": id, "role": "user", "content": text, "at": START + timedelta(days=day)}
        for id, text, day in sorted(said, key=lambda each: each[2])
    ]
    scope = uuid.uuid4().hex
    system.load(scope, messages)
    items = system.recall(scope, case["ask"], 200).items
    current = [item for item in items if item.status == "current"]
    if case["kind"] == "keep":
        return {"lost true": not _all_shown(case["true"], current)}
    believed = [item for item in items if item.status in ("current", "contested")]
    citing = [standing(item.text) for item in current if "first" in item.sources]
    return {
        "stale": any(old in text for old in case["outdated"] for text in citing),
        "missed new": not _all_shown(case["true"], believed),
    }


def updates(system, data: Path) -> dict[str, float]:
    files = {
        "held out": CASES / "updates_held_out.jsonl",
        "tuning": CASES / "updates_tuning.jsonl",
        "examples": CASES / "updates_examples.jsonl",
    }
    scores, chatter = {}, datasets.chatter()
    for name, path in files.items():
        shuffler = random.Random(0)
        cases = datasets.json_lines(path)
        results = [run_case(system, case, shuffler.sample(chatter, 30)) for case in cases]
        for fault in ("stale", "missed new", "lost true"):
            scores[f"{name}: {fault}"] = mean(each[fault] for each in results if fault in each)
    return scores


def _all_shown(texts: list[str], items) -> bool:
    return all(any(text in standing(item.text) for item in items) for text in texts)
