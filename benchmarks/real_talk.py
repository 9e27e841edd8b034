"""Real talk: between people who hardly change, what is kept, and how much of it is retired?"""

from collections.abc import Iterator
from pathlib import Path

from benchmarks import datasets
from benchmarks.datasets import Conversation
from benchmarks.retirements import is_retired
from benchmarks.split import TUNING, Mark, SplitMeasure, fault, merit, part_of
from benchmarks.systems import Peer

_CHATS_IN_A_PART = 60


def msc_cases(data: Path, part: str) -> list[list[dict]]:
    chats = part_of(datasets.json_lines(data / "msc" / "chats.jsonl"), part)
    return [datasets.dated(chat["messages"]) for chat in chats[:_CHATS_IN_A_PART]]


def msc_marks(system, scope: str, turns: list[dict]) -> Iterator[Mark]:
    if isinstance(system, Peer):  # without its LLM, a peer keeps everything
        kept = {turn["id"] for turn in turns}
    else:
        system.load(scope, [{k: v for k, v in t.items() if k != "tells_a_fact"} for t in turns])
        kept = {id for belief in system.beliefs(scope) for id in belief.sources}
    yield from _belief_marks(system, scope)
    for turn in turns:
        if turn["id"] in kept:
            yield merit("keep precision", turn["tells_a_fact"], turn["content"])
        if turn["tells_a_fact"]:
            yield merit("keep recall", turn["id"] in kept, turn["content"])


def locomo_cases(data: Path, part: str) -> list[Conversation]:
    conversations = datasets.locomo(data)
    return conversations[:5] if part == TUNING else conversations[5:]


def locomo_marks(system, scope: str, conversation: Conversation) -> Iterator[Mark]:
    if not isinstance(system, Peer):
        system.load(scope, conversation.messages)
    yield from _belief_marks(system, scope)


def _belief_marks(system, scope: str) -> Iterator[Mark]:
    for belief in system.beliefs(scope):
        yield fault("beliefs superseded or struck", is_retired(belief), belief.text)
        yield fault("beliefs contested", belief.status == "contested", belief.text)


real_talk = SplitMeasure(msc_cases, msc_marks)
locomo_beliefs = SplitMeasure(locomo_cases, locomo_marks)
