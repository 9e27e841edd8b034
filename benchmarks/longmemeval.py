"""LongMemEval: is the sentence that answers a question found, and an outdated one not current?"""

import random
import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from benchmarks import datasets
from benchmarks.retrieval import sentences_of
from benchmarks.split import Mark, SplitMeasure, fault, merit, part_of
from benchmarks.struck import has_strike, standing
from stilltrue import Context, Item

_BUDGET = 1000
_QUESTIONS_IN_A_SCOPE = 20
# The measure's own list, so that a change to the product's can't move the figures.
_FUNCTION_WORDS = """
    a about after all also am an and any are as at be been before being but by can could d did do
    does for from had has have he her him his how i if in into is it its just ll m many me much my
    no not of on or our re s she should so some t than that the their them then there these they
    this those to up us ve was we were what when where which who why will with would you your
"""
_IGNORED = frozenset(_FUNCTION_WORDS.split())


class KeySentence(NamedTuple):
    turn: str
    text: str
    words: frozenset[str]


def cases(data: Path, part: str) -> list[list[dict]]:
    every = datasets.json_lines(data / "longmemeval" / "oracle_half.jsonl")
    questions = part_of(every, part, lambda question: question["question_type"])
    random.Random(0).shuffle(questions)
    return datasets.in_groups(questions, _QUESTIONS_IN_A_SCOPE)


def marks(system, scope: str, questions: list[dict]) -> Iterator[Mark]:
    # Two questions may share a session.
    messages = {message["id"]: message for each in questions for message, _ in turns(each)}
    system.load(scope, sorted(messages.values(), key=lambda message: message["at"]))
    for question in questions:
        system.now = _time(question["question_date"])
        yield from question_marks(question, system.recall(scope, question["question"], _BUDGET))


def question_marks(question: dict, context: Context) -> Iterator[Mark]:
    asked = f"{question['question']} {question['answer']}"
    marked = [message for message, has_answer in turns(question) if has_answer]
    keys = [_key_sentence(each, asked) for each in sorted(marked, key=lambda each: each["at"])]
    story = "\n".join([asked, *(f"key: {key.text}" for key in keys), context.text])
    if question["question_type"] == "knowledge-update":
        found = _is_current(keys[-1], context.items)
        stale = _is_current(keys[0], context.items)
        whole = [item for item in context.items if not has_strike(item.text)]
        yield fault("stale", stale, story)
        yield fault("stale, with nothing struck", _is_current(keys[0], whole), story)
        yield fault("misled", stale and not found, story)
    else:
        found = mean(
            _shows(key, (item.text for item in context.items if key.turn in item.sources))
            for key in keys
        )
    yield merit("found", found, story)
    yield merit(f"found, {question['question_type']}", found, story)


def turns(question: dict) -> Iterator[tuple[dict, bool]]:
    columns = (question[f"haystack_{name}"] for name in ("session_ids", "dates", "sessions"))
    for thread, date, turns in zip(*columns, strict=True):
        for position, turn in enumerate(turns):
            message = {
                "id": f"{thread}:{position}",
                "role": turn["role"],
                "thread": thread,
                "at": _time(date) + timedelta(seconds=position),
                "content": turn["content"],
            }
            yield message, turn["has_answer"]


def _key_sentence(message: dict, asked: str) -> KeySentence:
    """One that shares no word with the question and answer is known by all of its own."""
    wanted = _content_words(asked)
    text = max(sentences_of(message["content"]), key=lambda s: len(_content_words(s) & wanted))
    own = _content_words(text)
    return KeySentence(message["id"], text, own & wanted or own)


def _is_current(key: KeySentence, items: Iterable[Item]) -> bool:
    citing = (item for item in items if key.turn in item.sources and item.status == "current")
    return _shows(key, (standing(item.text) for item in citing))


def _shows(key: KeySentence, texts: Iterable[str]) -> bool:
    shown = "\n".join(texts)
    return bool(shown) and 5 * len(key.words & _content_words(shown)) >= 4 * len(key.words)


def _content_words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", text.casefold())) - _IGNORED


def _time(written: str) -> datetime:
    return datetime.strptime(written, "%Y/%m/%d (%a) %H:%M").replace(tzinfo=UTC)


longmemeval = SplitMeasure(cases, marks)
