"""Tells when an edited text still says the same words, whatever their case or padding."""

import re

from stilltrue._text.lexicon import ADVERBS, EMPTY, NEGATIONS, OPENERS
from stilltrue._text.sentences import Span
from stilltrue._text.words import STOPWORDS, UNSPACED, fingerprint, stem, word_set

_LETTERS = rf"(?:(?!{UNSPACED})[^\W_])++"
# A sign is part of its word: "A+" is not "A-", nor "900" "900.50", nor "Ana" "Ana's".
_BEFORE = r"(?<!\w)[-$€£¥₹](?=\d)"
_AFTER = r"(?<=\w)(?:\++|[#%$€£]|(?:(?<=\b[ABOabo])|(?<=\b[Aa][Bb]))-)(?![\w-])"
_SIGN = re.compile(f"{_BEFORE}|{_AFTER}")
_TOKEN = re.compile(
    rf"{UNSPACED}|(?:{_BEFORE})?{_LETTERS}(?:(?:['’_/@-]|(?<=\d)[.,:](?=\d)){_LETTERS})*+"
    rf"(?:{_AFTER})?"
)
_APOSTROPHES = str.maketrans("", "", "'’")
_CHAT = word_set("tbh haha hahaha hehe lmao omg atm imo ngl rn idk tho though anyways basically")
_MEANINGFUL = word_set("and but nope today yesterday only")
_PADDING = (OPENERS | ADVERBS | _CHAT) - NEGATIONS - _MEANINGFUL
_MAY_FOLLOW = (STOPWORDS | EMPTY) - NEGATIONS - {"anymore"}
_CLOSING = re.compile(r"[.!。！]*")
_JOINS = re.compile(r",? (?:and|plus|but|as well as) |; ", re.IGNORECASE)
_REFERS_BACK = word_set("it its that thats this he hes she shes they theyre him her them there")

Token = tuple[str, Span]


def tokens(text: str) -> list[Token]:
    """In the scripts that have no spaces, each character counts as one."""
    return [(t[0].casefold().translate(_APOSTROPHES), t.span()) for t in _TOKEN.finditer(text)]


def significant(text: str) -> list[Token]:
    return [token for token in tokens(text) if token[0] not in _PADDING]


def gist(text: str) -> str:
    """Equal for two texts that differ only in case, punctuation and padding."""
    return " ".join(word for word, _ in significant(text)) or text.strip()


def says_more(text: str, words: str) -> bool:
    """Whether the text joins another fact to those words, as "… and diabetic" does."""

    def stems(piece: str) -> set[str]:
        return {stem(word) for word, _ in significant(piece) if word not in STOPWORDS | EMPTY}

    known, pieces = stems(words), _JOINS.split(text)
    return len(pieces) > max(1, len(_JOINS.split(words))) and any(
        said and said.isdisjoint(known) and _REFERS_BACK.isdisjoint(w for w, _ in tokens(piece))
        for piece in pieces
        for said in [stems(piece)]
    )


def signed(text: str) -> str:
    """A fingerprint that keeps the signs on words and numbers."""
    return fingerprint(_SIGN.sub(lambda sign: f"x{sign[0].encode().hex()}x", text))


def found_again(words: str, text: str, said: list[Token]) -> Span | None:
    """`said` is `significant(text)`. In "I like tea cakes", "I like tea" is gone."""
    wanted = [word for word, _ in significant(words)]
    if not wanted:
        return (start, start + len(words)) if (start := text.find(words)) >= 0 else None
    for first in range(len(said) - len(wanted) + 1):
        last = first + len(wanted) - 1
        if said[first][0] != wanted[0] or [word for word, _ in said[first : last + 1]] != wanted:
            continue
        start, end = said[first][1][0], said[last][1][1]
        word, (position, _) = said[last + 1] if last + 1 < len(said) else ("", (end, end))
        if text[end:position] == " " and word not in _MAY_FOLLOW:
            continue
        if (exact := text.find(words, max(0, end - len(words)), start + len(words))) >= 0:
            return exact, exact + len(words)
        return start, closing.end() if (closing := _CLOSING.match(text, end)) else end
    return None
