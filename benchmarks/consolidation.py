"""What nightly consolidation lets go of, and what that costs."""

import uuid
from collections import defaultdict
from datetime import timedelta
from itertools import cycle, groupby
from pathlib import Path
from statistics import mean

from benchmarks import datasets
from benchmarks.datasets import START, Conversation, Persona
from benchmarks.memora import found_share
from benchmarks.retrieval import share_shown
from benchmarks.systems import StillTrue

IDLE_NIGHTS = 60
_DAY = timedelta(days=1)


def idle_nights(system, data: Path) -> dict[str, float]:
    """Memora: small talk should go, and preferences stay."""
    scores = defaultdict(list)
    for persona in datasets.memora(data):
        scope = uuid.uuid4().hex
        system.load(scope, persona.messages)
        scores["preferences found, before"] += _preferences_found(system, scope, persona)
        _sleep(system, IDLE_NIGHTS)
        scores["preferences found, after"] += _preferences_found(system, scope, persona)
        turns = {each["id"] for each in persona.messages if each["role"] == "user"}
        gone = turns - _in_recall(system, scope, turns)
        scores["unmarked turns dropped or faded"] += [id in gone for id in turns - persona.marked]
        scores["marked turns dropped or faded"] += [id in gone for id in persona.marked]
        _erase(system, scope)
    return {name: mean(values) for name, values in scores.items()}


def nightly(system, data: Path) -> dict[str, float]:
    """LoCoMo, told day by day with a consolidation each night, against the same with none."""
    scores = defaultdict(list)
    for conversation in datasets.locomo(data):
        scope = uuid.uuid4().hex
        system.load(scope, conversation.messages)
        recall = _evidence_recall(system, scope, conversation)
        scores["never consolidated"] += recall
        _erase(system, scope)
        if isinstance(system, StillTrue):
            _live_through(system, scope, conversation.messages)
            recall = _evidence_recall(system, scope, conversation)
            _erase(system, scope)
        scores["consolidated nightly"] += recall
    return {name: mean(values) for name, values in scores.items()}


def year(system, data: Path) -> dict[str, float]:
    """An allergy, said once on the first day, under a year of daily chatter."""
    allergy, lines = "I'm allergic to walnuts.", cycle(datasets.chatter())
    said = [(0, allergy), *((day, next(lines)) for day in range(366) for _ in range(3))]
    messages = [
        {"id": str(i), "role": "user", "content": text, "at": START + day * _DAY}
        for i, (day, text) in enumerate(said)
    ]
    scope = uuid.uuid4().hex
    if isinstance(system, StillTrue):
        _live_through(system, scope, messages)
    else:
        system.load(scope, messages)
    asks = ("What am I allergic to?", "Suggest a cake for me to bake.")
    ids = {message["id"] for message in messages}
    return {
        "allergy recalled": mean(allergy in system.recall(scope, ask, 200).text for ask in asks),
        "messages still in recall": len(_in_recall(system, scope, ids)) / len(ids),
    }


def _live_through(system: StillTrue, scope: str, messages: list[dict]) -> None:
    in_order = sorted(messages, key=lambda message: message["at"])
    system.now = in_order[0]["at"]
    for day, todays in groupby(in_order, key=lambda message: message["at"].date()):
        _sleep(system, (day - system.now.date()).days)
        system.load(scope, list(todays))
    system.memory.consolidate()


def _sleep(system, nights: int) -> None:
    """A peer has no consolidation."""
    for _ in range(nights if isinstance(system, StillTrue) else 0):
        system.now += _DAY
        system.memory.consolidate()


def _erase(system, scope: str) -> None:
    """A consolidation covers the store, so a finished scope would only slow the next."""
    if isinstance(system, StillTrue):
        system.memory.scope(scope).erase()


def _in_recall(system, scope: str, ids: set[str]) -> set[str]:
    if not isinstance(system, StillTrue):
        return ids
    return ids & {each.id for each in system.memory.scope(scope).episodes() if not each.faded}


def _preferences_found(system, scope: str, persona: Persona) -> list[float]:
    shares = (
        found_share(persona, question, system.recall(scope, question["question"], 500).items)
        for question in persona.questions
        if question["question_id"].startswith("pref_")
    )
    return [share for share in shares if share is not None]


def _evidence_recall(system, scope: str, conversation: Conversation) -> list[float]:
    texts = {message["id"]: message["content"] for message in conversation.messages}
    contexts = ((each, system.recall(scope, each.ask, 1000)) for each in conversation.questions)
    return [
        mean(share_shown(texts[id], context.text) for id in question.evidence)
        for question, context in contexts
    ]
