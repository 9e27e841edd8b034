"""Words, stems and the terms that a plain tokenizer would miss."""

import re
from collections.abc import Iterable
from functools import lru_cache

from py_rust_stemmers import SnowballStemmer


def word_set(listing: str) -> frozenset[str]:
    return frozenset(listing.split())


# "not", "will" and "may" are absent on purpose: they are meaning, a name and a month.
STOPWORDS = word_set("""
    a about above after again all also am an and any are as at be because been before being below
    between both but by can could d did do does doing down during each few for from further had has
    have having he her here hers herself him himself his how i if in into is it its itself just ll
    m me more most my myself of off on once only or other our ours ourselves out over own re s same
    she should so some such t than that the their theirs them themselves then there these they this
    those through to too under until up us ve very was we were what when where which while who whom
    why with would you your yours yourself yourselves
""")

WITHHELD = "[withheld]"  # stands where words were cut out of a message
UNSPACED = r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff가-힯]"

_WORD = re.compile(r"[^\W_]+")
_COMPOUND = re.compile(r"(?<![^\W_])[^\W_]++(?:[-_./:#@][^\W_]++)+")
_UNSPACED = re.compile(f"{UNSPACED}+")
_ROOT_LETTERS = 6
_STEMMER = SnowballStemmer("english")


def words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    return str(_STEMMER.stem_word(word))


def content_stems(text: str) -> frozenset[str]:
    """The stems of the words that carry meaning."""
    return frozenset(stem(word) for word in words(text) if word not in STOPWORDS)


def roots(stems: Iterable[str]) -> frozenset[str]:
    """Cruder than stems, so that "pregnancy" meets "pregnant"."""
    return frozenset(each[:_ROOT_LETTERS] if each.isalpha() else each for each in stems)


def identifiers(text: str) -> list[str]:
    """Compounds such as ERR_4021 or 29.12.2023, each squeezed into one term."""
    return ["".join(words(compound)) for compound in _COMPOUND.findall(text)]


def with_ngrams(text: str) -> str:
    """Spells out the scripts that have no spaces as single characters and pairs."""
    if text.isascii():
        return text

    def spelt(match: re.Match[str]) -> str:
        run = match.group()
        return f" {' '.join([*run, *(run[i : i + 2] for i in range(len(run) - 1))])} "

    return _UNSPACED.sub(spelt, text)


def fingerprint(text: str) -> str:
    """The text without case, spacing or punctuation, to tell whether it was said before."""
    return " ".join(words(text)) or text.strip()
