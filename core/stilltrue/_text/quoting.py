"""Finds a reader's words in the text that they are said to come from."""

import re
import unicodedata

from stilltrue._text.sentences import Span
from stilltrue._text.words import STOPWORDS, stem, with_ngrams, words

_PLAIN = str.maketrans("’‘`“”„–—", "'''\"\"\"--")
_EDGES = " \t\n.,;:!?\"'。，！？"
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_JAMO = re.compile(r"[\u1100-\u11ff]")  # Korean, once it is decomposed
_LONGEST_ENDING = 3


def locate(wanted: str, text: str) -> Span | None:
    """Where `wanted` stands in `text` as whole words, but for case, spacing and typography."""
    needle = _folded(wanted)[0].strip(_EDGES)
    if not words(needle):
        return None
    haystack, origins = _folded(text)
    start = haystack.find(needle)
    while start >= 0:
        end = start + len(needle)
        if not (_is_inside_a_word(haystack, start) or _is_inside_a_word(haystack, end)):
            return origins[start], origins[end - 1] + 1
        start = haystack.find(needle, start + 1)
    return None


def supported(value: str, quote: str) -> str | None:
    """The value as it may be stored, or None if it says something that the quote doesn't."""
    if span := locate(value, quote):
        return quote[span[0] : span[1]]
    needed, said = [word for word in words(value) if word not in STOPWORDS], set(words(quote))
    if not needed or not numbers(value) <= numbers(quote):
        return None
    is_said = all(any(_is_a_form_of(word, other) for other in said) for word in needed)
    return " ".join(value.split()) if is_said and value.isprintable() else None


def numbers(text: str) -> set[str]:
    return set(_NUMBER.findall(text))


def _is_a_form_of(word: str, other: str) -> bool:
    if word == other or not word.isalpha():
        return word == other
    # The stemmer knows only English endings, and other languages inflect even names.
    has_ending = len(word) > 4 and other.startswith(word)
    return stem(word) == stem(other) or (has_ending and len(other) - len(word) <= _LONGEST_ENDING)


def _folded(text: str) -> tuple[str, list[int]]:
    """The text for comparing, and the position in `text` of each of its characters."""
    folded: list[str] = []
    origins: list[int] = []
    for position, character in enumerate(text.translate(_PLAIN)):
        if not character.isspace():
            plain = unicodedata.normalize("NFKD", character.casefold())
        else:
            plain = "" if folded[-1:] == [" "] else " "
        folded += plain
        origins += [position] * len(plain)
    return "".join(folded), origins


def _is_inside_a_word(text: str, position: int) -> bool:
    if not 0 < position < len(text):
        return False
    if re.search(r"\d[.,]\d", text[max(0, position - 2) : position + 2]):
        return True  # "5 mg" is not in "2.5 mg"
    pair = text[position - 1 : position + 1]
    has_no_spaces = with_ngrams(pair) != pair or _JAMO.search(pair)
    return pair.isalnum() and not has_no_spaces
