"""Finds where words that are to be forgotten recur: as an echo of them, or in their own right."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta

from stilltrue._storage.records import Origin, StoredEpisode
from stilltrue._storage.view import View
from stilltrue._text.calls import ARROW, is_call_line
from stilltrue._text.lexicon import EMPTY
from stilltrue._text.rewording import signed, tokens
from stilltrue._text.sentences import Span, overlap
from stilltrue._text.statements import statement_spans
from stilltrue._text.words import STOPWORDS, WITHHELD, content_stems, roots, stem, words

_TURNS = 30
_SITTING = timedelta(hours=12)
_SHORTEST_PHRASE = 3
_SECOND_PERSON = re.compile(r"\byou(?:rs?)?\b|\b(?:user|customer)\b", re.IGNORECASE)
_NAME = re.compile(r"(?<=[\w,] )[A-Z][^\W_]+")
_EMPTY_STEMS = frozenset(map(stem, EMPTY))


@dataclass(frozen=True, slots=True)
class Wording:
    """Of one statement. `marks` are the roots of its names, numbers and unusual words."""

    phrase: str
    is_long: bool
    stems: frozenset[str]
    roots: frozenset[str]
    marks: frozenset[str]

    def stands_in(self, text: str) -> bool:
        """Word for word, or with all its words in another order."""
        said = signed(text)
        if said == self.phrase or (len(self.roots) > 1 and self.roots <= _roots(text)):
            return True
        is_within = f" {self.phrase} " in f" {said} " or (
            not self.phrase.isascii() and self.phrase in said
        )
        return is_within and bool(self.marks or (self.is_long and self.roots))


def wording(text: str, common_words: Collection[str], speakers: Collection[str]) -> Wording:
    text = text.replace(WITHHELD, " ")
    names = {name.casefold() for name in _NAME.findall(text)}
    unusual = (
        word
        for word in words(text)
        if word not in STOPWORDS and len(word) > 2 and (word in names or word not in common_words)
    )
    return Wording(
        phrase=signed(text),
        is_long=len(tokens(text)) >= _SHORTEST_PHRASE,
        stems=content_stems(text),
        roots=_roots(text),
        marks=_roots(" ".join(w for w in unusual if not any(s.startswith(w) for s in speakers))),
    )


def statements(episode: StoredEpisode) -> list[Span]:
    return statement_spans(episode.text, episode.passages)


def echoes(
    view: View, source: StoredEpisode, forgotten: Sequence[Wording]
) -> Iterator[tuple[StoredEpisode, Span]]:
    """What an assistant or a tool went on to say in that thread, and can only have had from there.

    A person's own words are never an echo, and a thing that they also said elsewhere in the
    sitting has another source.
    """
    if source.origin is not Origin.OBSERVED:
        return

    def sitting(step: int) -> Iterator[StoredEpisode]:
        turns = view.beside(source, step, _TURNS)
        return (each for each in turns if abs(each.at - source.at) <= _SITTING)

    # The line of a call quotes the start of its result.
    for call in (each for each in sitting(-1) if source.role == "tool" and is_call_line(each.text)):
        _, arrow, result = call.text.partition(f"){ARROW}")
        quoted = _roots(result.removeprefix("failed: ").rpartition(" ")[0] or result)
        if arrow and quoted <= _roots(source.text) and any(e.roots & quoted for e in forgotten):
            yield call, (len(call.text) - len(result), len(call.text))

    elsewhere = {root for each in sitting(-1) if each.role == "user" for root in _roots(each.text)}
    is_reply = True
    for turn in sitting(1):
        if turn.role == "user":
            elsewhere |= _roots(turn.text)
            is_reply = False
            continue
        own = [each for each in forgotten if is_reply or not each.roots <= elsewhere]
        claims = [stored.claim.span for stored in view.claims_in(turn.key)]
        for span in statements(turn):
            text = turn.text[span[0] : span[1]]
            said = _roots(text)
            if any(overlap(span, claim) for claim in claims):
                # What it did is a fact of its own, unless that is all that it tells.
                is_echo = any(each.is_long and each.stands_in(text) for each in own)
            elif is_reply:
                is_echo = any(
                    each.marks & said or 2 * len(each.roots & said) > len(each.roots)
                    for each in own
                )
            else:
                is_personal = _SECOND_PERSON.search(text) or turn.role == "tool"
                is_echo = any(
                    (each.is_long and each.stands_in(text))
                    or (is_personal and (each.marks - elsewhere) & said)
                    for each in own
                )
            if is_echo:
                yield turn, span


def mentions(view: View, forgotten: Sequence[Wording]) -> Iterator[tuple[StoredEpisode, Span]]:
    """The statements, anywhere in the scope, that hold the words or one that marks them out."""
    for _, episode in sorted(view.episodes.items()):
        said = _roots(episode.text)
        near = [each for each in forgotten if each.roots & said or not each.phrase.isascii()]
        spans = statements(episode) if near and episode.is_message else [(0, len(episode.text))]
        for start, end in spans if near else ():
            text = episode.text[start:end]
            said = _roots(text)
            if any(
                each.stands_in(text) or each.marks & said or (each.roots and each.roots <= said)
                for each in near
            ):
                yield episode, (start, end)


def _roots(text: str) -> frozenset[str]:
    return roots(content_stems(text.replace(WITHHELD, " ")) - _EMPTY_STEMS)
