"""Long assistant chats (BEAM): do the user's words come back, and do their beliefs last?"""

from collections.abc import Iterator
from pathlib import Path
from statistics import mean

from benchmarks import datasets
from benchmarks.datasets import Conversation, Question
from benchmarks.retirements import is_retired
from benchmarks.retrieval import share_shown
from benchmarks.split import Mark, SplitMeasure, fault, merit, part_of

_BUDGET = 1000


def cases(data: Path, part: str) -> list[Conversation]:
    conversations = []
    for chat in part_of(datasets.json_lines(data / "beam" / "chats.jsonl"), part):
        users = {message["id"] for message in chat["messages"] if message["role"] == "user"}
        questions = [
            Question(each["ask"], evidence)
            for each in chat["questions"]
            if (evidence := tuple(id for id in each["evidence"] if id in users))
        ]
        conversations.append(Conversation(datasets.dated(chat["messages"]), questions))
    return conversations


def marks(system, scope: str, chat: Conversation) -> Iterator[Mark]:
    system.load(scope, chat.messages)
    texts = {message["id"]: message["content"] for message in chat.messages}
    for question in chat.questions:
        context = system.recall(scope, question.ask, _BUDGET).text
        shares = {id: share_shown(texts[id], context) for id in question.evidence}
        missed = [f"{share:.2f} of: {texts[id]}" for id, share in shares.items() if share < 1]
        story = "\n".join([question.ask, *missed, context])
        yield merit("evidence recall", mean(shares.values()), story)
    for belief in system.beliefs(scope):
        if belief.role == "user":
            yield fault("user's beliefs superseded", belief.status == "superseded", belief.text)
            yield fault("user's beliefs superseded or struck", is_retired(belief), belief.text)


long_chats = SplitMeasure(cases, marks)
