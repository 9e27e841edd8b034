"""Completes a correction that gives only the new words, such as "100 mg", from the old belief."""

import re

import numpy as np

from stilltrue._models.local import LocalModels
from stilltrue._storage.records import FullClaim
from stilltrue._text import lexicon
from stilltrue._text.grammar import Token, is_verb, tokenize
from stilltrue._text.quoting import locate
from stilltrue._text.sentences import Span
from stilltrue._text.words import STOPWORDS, UNSPACED, words
from stilltrue.errors import InputError

_MOST_WORDS = 6
_DIGITS = re.compile(r"\d+(?:[.,:/ -]\d+)*")
_UNSPACED_SENTENCE = re.compile(f"{UNSPACED}{{5}}")
_SAME_KIND = 0.4
_CLEARLY = 0.1
_MAKES_A_CLAUSE = lexicon.FIRST_PERSON | lexicon.POSSESSIVES | lexicon.THIRD_PERSON | {"it's"}
_WEEKDAYS = frozenset(each for each in lexicon.CALENDAR if each.endswith(("day", "days")))


def is_fragment(text: str, models: LocalModels) -> bool:
    said = [t for t in tokenize(text, models.heads.common_words) if t.word[-1].isalnum()]
    is_clause = len(said) > 1 and any(t.word in _MAKES_A_CLAUSE or is_verb(t) for t in said)
    return 0 < len(said) <= _MOST_WORDS and not is_clause and not _UNSPACED_SENTENCE.search(text)


def completed(old: FullClaim, fragment: str, models: LocalModels) -> str | None:
    """The old words with the fragment in place of those of its kind, if they are beyond doubt."""
    new = fragment.strip().rstrip(".!")
    old_tokens = tokenize(old.text, models.heads.common_words)
    span = _figure(old, new) if _DIGITS.search(new) else _phrase(old, old_tokens, new, models)
    if span is None:
        return None
    before, after = old.text[: span[0]], old.text[span[1] :]
    # "in Graz" or "100 mg of sertraline" brings some of the old words along.
    given = new.split()
    for count in range(len(given) - 1, 0, -1):
        if (head := " ".join(given[:count]) + " ") and f" {before}".lower().endswith(
            f" {head}".lower()
        ):
            before = before[: -len(head)]
        if re.match(rf"{re.escape(tail := ' ' + ' '.join(given[-count:]))}\b", after, re.I):
            after = after[len(tail) :]
    return before + new + after


def _figure(old: FullClaim, new: str) -> Span | None:
    """The figure with the same unit, or else the only one."""
    [lead, *_, unit] = (re.escape(each.strip()) for each in _DIGITS.split(new))
    shaped = re.finditer(rf"{lead} ?{_DIGITS.pattern} ?{unit}(?!\w)", old.text, re.IGNORECASE)
    alike = [_trimmed(match) for match in shaped]
    if len(alike) > 1 and (lead or unit or not old.label):
        places = " or ".join(repr(old.text[start:end]) for start, end in alike)
        raise InputError(f"{new!r} could replace {places}. Give the whole statement.")
    if len(alike) == 1 and (lead or unit):
        return alike[0]
    if old.label and (value := locate(old.value, old.text)) and _has_same_shape(old.value, new):
        return value
    figures = [match.span() for match in _DIGITS.finditer(old.text)]
    return figures[0] if len(figures) == 1 and not (lead or unit) else None


def _has_same_shape(value: str, new: str) -> bool:
    """A bare "100" is no dose: it must keep the unit that stands after the old figure."""
    return any(map(str.isalpha, value)) == any(map(str.isalpha, new))


def _trimmed(match: re.Match[str]) -> Span:
    start = match.start() + match[0].startswith(" ")
    return start, start + len(match[0].strip())


def _phrase(
    old: FullClaim, tokens: tuple[Token, ...], new: str, models: LocalModels
) -> Span | None:
    fresh = [word for word in words(new) if word not in STOPWORDS and word not in words(old.text)]
    if not fresh:
        return None
    if "@" in new:
        return _only([(t.start, t.end) for t in tokens if "@" in t.text])
    for kind in (_WEEKDAYS, lexicon.CALENDAR - _WEEKDAYS):
        if kind.issuperset(fresh):
            return _only([(t.start, t.end) for t in tokens if t.base in kind])
    names: list[Span] = []
    for token in (t for t in tokens if t.is_name and t.base not in words(old.subject)):
        joins = names and token.start - names[-1][1] == 1
        names.append((names.pop()[0] if joins else token.start, token.end))
    plain = [
        (t.start, t.end)
        for t in tokens
        if t.base.isalpha()
        and not (t.is_name or is_verb(t) or t.base in STOPWORDS | lexicon.EMPTY)
        and t.base not in words(new)
    ]
    is_name = not models.heads.common_words.issuperset(fresh) and not new.islower()
    if is_name and len(names) == 1:
        return names[0]
    spans = [*names, *plain]
    vectors = models.encoder.embed([" ".join(fresh), *(old.text[a:b] for a, b in spans)])
    likeness = np.append(vectors[1:] @ vectors[0], [0.0, 0.0])
    best, second = np.argsort(-likeness)[:2]
    is_clear = likeness[best] >= max(_SAME_KIND, likeness[second] + _CLEARLY)
    return spans[best] if is_clear else None


def _only(spans: list[Span]) -> Span | None:
    return spans[0] if len(spans) == 1 else None
