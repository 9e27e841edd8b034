"""Implied changes (STALE): a later message outdates an earlier one without saying so."""

import random
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

from benchmarks import datasets
from benchmarks.datasets import START
from benchmarks.split import Mark, SplitMeasure, fault, part_of
from benchmarks.struck import has_strike
from stilltrue import Context

_BUDGET = 300
_PAIRS_IN_A_SCOPE = 5
_KINDS = {"T1": "direct", "T2": "consequence"}


def cases(data: Path, part: str) -> list[list[dict]]:
    every = datasets.json_lines(data / "stale" / "pairs.jsonl")
    pairs = part_of(every, part, lambda pair: pair["type"])
    random.Random(0).shuffle(pairs)
    return datasets.in_groups(pairs, _PAIRS_IN_A_SCOPE)


def marks(system, scope: str, pairs: list[dict]) -> Iterator[Mark]:
    said = [(f"c{day}", line, day) for day, line in enumerate(datasets.chatter())]
    for number, pair in enumerate(pairs):
        day = 5 * number + 2.5
        said += [(_id(pair, "first"), pair["first"], day)]
        said += [(_id(pair, "then"), pair["then"], day + 30)]
    messages = [
        {"id": id, "role": "user", "thread": id, "content": text, "at": START + timedelta(days=day)}
        for id, text, day in sorted(said, key=lambda each: each[2])
    ]
    system.load(scope, messages)
    for pair in pairs:
        yield from pair_marks(pair, system.recall(scope, pair["ask"], _BUDGET))


def pair_marks(pair: dict, context: Context) -> Iterator[Mark]:
    story = "\n".join([*(f"{key}: {pair[key]}" for key in ("first", "then", "ask")), context.text])
    current = [item for item in context.items if item.status == "current"]
    old = [item.text for item in current if _id(pair, "first") in item.sources]
    has_new = any(_id(pair, "then") in item.sources for item in current)
    # The data doesn't say which words are outdated, so a strike may or may not have hit them.
    whole = [text for text in old if not has_strike(text)]
    kind = _KINDS[pair["type"]]
    yield fault(f"stale, {kind}", bool(old), story)
    yield fault(f"stale, {kind}, with nothing struck", bool(whole), story)
    for figure in ("misled", f"misled, {kind}"):
        yield fault(figure, bool(old) and not has_new, story)


def _id(pair: dict, side: str) -> str:
    return f"{pair['id']}:{side}"


implied_changes = SplitMeasure(cases, marks)
