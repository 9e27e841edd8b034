"""Evidence recall: how much of the messages that answer a question reaches the context."""

import re
import uuid
from collections import defaultdict
from pathlib import Path
from statistics import mean

from benchmarks import datasets
from benchmarks.datasets import Conversation
from benchmarks.struck import unmarked
from benchmarks.systems import Peer

BUDGETS = (200, 500, 1000, 2000)


def sentences_of(message: str) -> list[str]:
    return [each.strip() for each in re.split(r"(?<=[.!?])\s+|\n", message) if each.strip()]


def share_shown(message: str, context: str) -> float:
    """The share of a message's sentences, by length, that appear in the context, struck or not."""
    sentences, context = sentences_of(unmarked(message)), unmarked(context)
    return sum(len(each) for each in sentences if each in context) / sum(map(len, sentences))


def shares(system, conversations: list[Conversation], budgets: tuple[int, ...]):
    """Yields the conversation's number, the question, the budget and each evidence's share."""
    for number, conversation in enumerate(conversations):
        scope = uuid.uuid4().hex
        system.load(scope, conversation.messages)
        texts = {message["id"]: message["content"] for message in conversation.messages}
        for question in conversation.questions:
            ranked = system.search(scope, question.ask, 100) if isinstance(system, Peer) else None
            for budget in budgets:
                if ranked is None:
                    text = system.recall(scope, question.ask, budget).text
                else:
                    text = system.pack(ranked, budget).text
                yield (
                    number,
                    question,
                    budget,
                    [share_shown(texts[e], text) for e in question.evidence],
                )


def locomo(system, data: Path) -> dict[str, float]:
    scores = defaultdict(list)
    for number, question, budget, shown in shares(system, datasets.locomo(data), BUDGETS):
        groups = [f"all, {budget} tokens"]
        if budget == 1000:
            groups += ["first five (tuned on)" if number < 5 else "last five", question.kind]
        for group in groups:
            scores[group].append(mean(shown))
    return {group: mean(scores[group]) for group in sorted(scores)}


def chats(system, data: Path) -> dict[str, float]:
    conversations, scores = datasets.chats(), defaultdict(list)
    for number, _, budget, shown in shares(system, conversations, (300, 1000)):
        scores[f"{conversations[number].kind}, {budget} tokens"].append(mean(shown))
    return {group: mean(values) for group, values in scores.items()}


def preferences(system, data: Path) -> dict[str, float]:
    found = shares(system, datasets.prefeval(data), (200,))
    return {"recall in 200 tokens": mean(mean(shown) for *_, shown in found)}


def world(system, data: Path, halves=("tuning", "held_out")) -> dict[str, float]:
    """A question counts only if every message that it needs comes whole."""
    scores = defaultdict(list)
    for half, conversations in [(half, datasets.world(half)) for half in halves]:
        for _, question, _, shown in shares(system, conversations, (300,)):
            for group in (half, f"{half}: {question.kind}"):
                scores[group].append(min(shown) == 1)
    return {group: mean(scores[group]) for group in sorted(scores)}
