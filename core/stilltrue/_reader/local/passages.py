"""What the pointer is shown of a claim: its sentence, those beside it, and what it answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from heapq import nlargest
from typing import NamedTuple

from stilltrue._storage.records import StoredEpisode
from stilltrue._storage.view import View
from stilltrue._text.lexicon import ROLES
from stilltrue._text.sentences import Span, closing_question, overlap, sentence_spans
from stilltrue._text.voices import borrowed_spans
from stilltrue._text.words import STOPWORDS, word_set, words

_PASSAGE_WORDS = 28
_LONGEST_SENTENCE_WORDS = 45  # the pointer reads no further
_ANSWER_WORDS = 12
_ABOUT_WORDS = 18
_LEANING_WORDS = 7
_TELLS_NOTHING = STOPWORDS | word_set("""
    yes yeah yep yup no nope nah ok okay sure thanks thank fine good great well idea dunno know idk
    maybe nothing none never mind nevermind skip pass rather say business whatever lol haha hmm
""")
_SAME_CONVERSATION = timedelta(hours=12)


@dataclass(frozen=True, slots=True)
class Passage:
    """A position in `text`, plus `shift`, is one in the message."""

    text: str
    shift: int


class Asked(NamedTuple):
    """`about` is what the speaker had said just before, where the question leans on that."""

    question: str
    about: str


def passage_around(episode: StoredEpisode, span: Span, before: Sequence[StoredEpisode]) -> Passage:
    text, borrowed = episode.text, borrowed_spans(episode.text)
    sentences = [s for s in sentence_spans(text) if not any(overlap(s, b) for b in borrowed)]
    own = [each for each in sentences if overlap(each, span)]
    start, end = (
        min(span[0], *(s[0] for s in own or [span])),
        max(span[1], *(s[1] for s in own or [span])),
    )
    if len(text[start:end].split()) > _LONGEST_SENTENCE_WORDS:
        start, end = span
    for first, last in [*reversed([s for s in sentences if s[1] <= start]), *sentences]:
        is_next = not text[min(last, end) : max(first, start)].strip()
        wider = min(first, start), max(last, end)
        if is_next and len(text[wider[0] : wider[1]].split()) <= _PASSAGE_WORDS:
            start, end = wider
    asked = None if text[:start].strip() else question_for(episode, before)
    lead = f"{asked.about} [{asked.question}] ".lstrip() if asked else ""
    return Passage(lead + text[start:end], start - len(lead))


def turns_before(views: Sequence[View], episode: StoredEpisode, count: int) -> list[StoredEpisode]:
    """Of the same conversation, nearest first."""
    found = {each.id: each for view in views for each in view.beside(episode, -1, count)}
    recent = (
        each
        for each in found.values()
        if each.id != episode.id and episode.at - each.at <= _SAME_CONVERSATION
    )
    return nlargest(count, recent, key=lambda each: (each.at, each.key))


def question_for(episode: StoredEpisode, before: Sequence[StoredEpisode]) -> Asked | None:
    """What someone else has just asked, if the message is too short to stand without it."""
    own = [(each.role, each.name) == (episode.role, episode.name) for each in before]
    if own[:1] != [False] or len(episode.text.split()) > _ANSWER_WORDS:
        return None
    if not (question := closing_question(before[0].text)):
        return None
    leans = own[1:] == [True] and len(question.split()) <= _LEANING_WORDS
    is_needed = leans and has_a_value(episode.text) and not borrowed_spans(before[1].text)
    return Asked(question, " ".join(before[1].text.split()[-_ABOUT_WORDS:]) if is_needed else "")


def has_a_value(answer: str) -> bool:
    return not _TELLS_NOTHING.issuperset(words(answer))


def also_called(text: str, alias: str, name: str) -> str:
    """Turns "Oda lives here" into "my sister Oda lives here", and so does "my sister"."""
    said = text.split(" ")
    for position, word in enumerate(said):
        plain = word.casefold().removesuffix("'s").strip(",")
        if ROLES.get(plain, plain) == name:
            both = (
                f"my {alias} {word}"
                if alias in ROLES
                else f"{plain} {alias.title()}{word[len(plain) :]}"
            )
            return " ".join([*said[:position], both, *said[position + 1 :]])
    return text
