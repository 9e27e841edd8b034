"""Finds the statements that only repeat words which are to be forgotten."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from stilltrue._storage.records import Origin, StoredEpisode
from stilltrue._storage.view import View
from stilltrue._text.rewording import signed
from stilltrue._text.sentences import Span, overlap
from stilltrue._text.statements import statement_spans
from stilltrue._text.words import STOPWORDS, WITHHELD, content_stems, stem, words

_REPLIES = 2
_SITTING = 30
_ROOT_LETTERS = 6
_SHORTEST_PHRASE_WORDS = 3
_SECOND_PERSON = re.compile(r"\byou(?:rs?)?\b|\b(?:user|customer)\b", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Wording:
    """`rare` are its names, numbers and unusual words; `after` are the next messages' keys."""

    phrase: str
    stems: frozenset[str]
    value: frozenset[str]
    rare: frozenset[str]
    after: tuple[int, ...]

    @property
    def is_telling(self) -> bool:
        """Forgetting one "Yes, please" mustn't take every other with it."""
        is_long = len(self.phrase.split()) >= _SHORTEST_PHRASE_WORDS and bool(self.stems)
        return is_long or bool(self.rare or self.value)


def wording(
    view: View, episode: StoredEpisode, span: Span, value: str, common_words: Collection[str]
) -> Wording:
    text = episode.text[span[0] : span[1]].replace(WITHHELD, " ")
    names = {name.casefold() for name in re.findall(r"(?<=[\w,] )[A-Z][^\W_]+", text)}
    rare = (
        stem(word)
        for word in words(text)
        if word not in STOPWORDS and len(word) > 2 and (word in names or word not in common_words)
    )
    following = view.beside(episode, 1, _SITTING) if episode.origin is Origin.OBSERVED else ()
    return Wording(
        phrase=signed(text),
        stems=content_stems(text),
        value=content_stems(value),
        rare=frozenset(rare),
        after=tuple(each.key for each in following),
    )


def repetitions(
    view: View, wordings: Sequence[Wording], cuts: Mapping[int, set[Span]]
) -> Iterator[tuple[int, Span]]:
    """Each with its episode's key. Those that `cuts` touch already are left out."""
    telling = [each for each in wordings if each.is_telling]
    for episode in view.episodes.values():
        stems, said = content_stems(episode.text), signed(episode.text)
        near = [
            each
            for each in telling
            if each.stems & stems or episode.key in each.after or _holds(said, each.phrase)
        ]
        for span in statement_spans(episode.text, episode.passages) if near else ():
            is_cut = any(overlap(span, cut) for cut in cuts.get(episode.key, ()))
            if not is_cut and any(_repeats(view, episode, span, each) for each in near):
                yield episode.key, span


def _roots(stems: frozenset[str]) -> set[str]:
    """Cruder than stems, so that "pregnancy" meets "pregnant"."""
    return {each[:_ROOT_LETTERS] for each in stems}


def _holds(said: str, phrase: str) -> bool:
    return f" {phrase} " in f" {said} " or (not phrase.isascii() and phrase in said)


def _repeats(view: View, episode: StoredEpisode, span: Span, forgotten: Wording) -> bool:
    text = episode.text[span[0] : span[1]]
    said, stems = signed(text), content_stems(text)
    if said == forgotten.phrase:
        return True
    if episode.origin in (Origin.VALUE, Origin.CONSTANT):
        return _holds(said, forgotten.phrase)
    covers = len(forgotten.stems) > 1 and forgotten.stems <= stems
    if episode.role == "user":
        # "My sister lives in Cork" has all the words of "I live in Cork", and is its own belief.
        claims = (stored.claim for stored in view.claims_in(episode.key))
        is_belief = any(claim.start < span[1] and span[0] < claim.end for claim in claims)
        return _holds(said, forgotten.phrase) or (covers and not is_belief)
    has_value = bool(forgotten.value) and forgotten.value <= stems
    # A reply that picks up any of its words is about it.
    if episode.key in forgotten.after[:_REPLIES] and _roots(forgotten.stems) & _roots(stems):
        return True
    names_value = bool(forgotten.value & forgotten.rare & stems)
    if names_value and episode.key in forgotten.after:
        return True
    is_personal = (has_value or names_value) and bool(_SECOND_PERSON.search(text))
    return covers or is_personal or _holds(said, forgotten.phrase)
