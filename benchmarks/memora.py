"""On Memora: what the write policy keeps, and whether removed things stay removed."""

import uuid
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from statistics import mean

from benchmarks import datasets
from benchmarks.datasets import START, Persona
from benchmarks.retrieval import share_shown
from benchmarks.struck import standing, unmarked
from benchmarks.systems import StillTrue


def write_policy(system, data: Path) -> dict[str, float]:
    kept, marked, right = 0, 0, 0
    for persona in datasets.memora(data):
        cited = _kept(system, persona.messages)
        kept, marked = kept + len(cited), marked + len(persona.marked)
        right += len(cited & persona.marked)
    lines = (data / "clinc150" / "small_talk.txt").read_text(encoding="utf-8").splitlines()
    small_talk = [
        {"id": str(i), "role": "user", "content": line, "at": START + timedelta(hours=i)}
        for i, line in enumerate(lines)
    ]
    return {
        "precision": right / kept,
        "recall": right / marked,
        "small talk that gives a belief": len(_kept(system, small_talk)) / len(lines),
    }


def forgetting(system, data: Path) -> dict[str, float]:
    found, stale, contested = [], [], []
    for persona in datasets.memora(data):
        scope = uuid.uuid4().hex
        system.load(scope, persona.messages)
        for question in persona.questions:
            items = system.recall(scope, question["question"], 500).items
            if (share := found_share(persona, question, items)) is not None:
                found.append(share)
            stale += stale_values(persona, question, items)
            contested += [item.status == "contested" for item in items]
    return {"found": mean(found), "stale": mean(stale), "contested items": mean(contested)}


def found_share(persona: Persona, question: dict, items) -> float | None:
    """The share of the evidence threads with a marked turn that an item cites and quotes."""
    threads = {str(each) for each in _session_ids(question["memory_evidence"])}
    turns = [m for m in persona.messages if m["id"] in persona.marked and m["thread"] in threads]
    shown = {
        turn["thread"]
        for turn in turns
        for item in items
        if turn["id"] in item.sources and _quotes(item.text, turn["content"])
    }
    return len(shown) / len({turn["thread"] for turn in turns}) if turns else None


def stale_values(persona: Persona, question: dict, items) -> Iterator[bool]:
    """For each forgotten value that an earlier marked turn spells out: is it shown as current?"""
    for gone in (question.get("forgetting_evidence") or {}).get("forgotten_items", ()):
        if "value" not in gone:
            continue
        value, removed_in = str(gone["value"]).casefold().rstrip("."), gone["session_id"]
        spelt = {
            message["id"]
            for message in persona.messages
            if message["id"] in persona.marked
            and int(message["thread"]) < removed_in
            and value in message["content"].casefold()
        }
        if spelt:
            yield any(
                item.status == "current"
                and value in standing(item.text).casefold()
                and not spelt.isdisjoint(item.sources)
                and all(int(source.split(":")[0]) < removed_in for source in item.sources)
                for item in items
            )


def _quotes(item: str, turn: str) -> bool:
    """A whole sentence of the turn, or a clause of it that makes up the item."""
    return share_shown(turn, item) > 0 or unmarked(item).split(": ", 1)[-1].split(" (")[0] in turn


def _session_ids(evidence) -> Iterator[int]:
    if isinstance(evidence, dict):
        for name, value in evidence.items():
            yield from [value] if name == "session_id" else _session_ids(value)
    elif isinstance(evidence, list):
        for each in evidence:
            yield from _session_ids(each)


def _kept(system, messages: list[dict]) -> set[str]:
    """The user's turns that a belief cites. A peer without its LLM keeps them all."""
    turns = {message["id"] for message in messages if message["role"] == "user"}
    if not isinstance(system, StillTrue):
        return turns
    scope = uuid.uuid4().hex
    system.load(scope, messages)
    return turns & {id for belief in system.memory.scope(scope).beliefs() for id in belief.sources}
