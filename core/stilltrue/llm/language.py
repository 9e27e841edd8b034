"""Tells whether the local models can read a statement, and so whether their opinion counts."""

import re

from stilltrue.extraction.heads import Heads
from stilltrue.text.words import STOPWORDS, stem, word_set

_WORD = re.compile(r"[^\W\d_]+")
# Short words of the larger languages that share English's alphabet.
_FOREIGN = word_set("""
    yo mi mis el la los las un una en de del y es soy estoy tengo que se con por para ya ahora
    je j ai suis mon ma mes le les une et est au aux du des dans pas nous avec chez
    ich bin habe mein meine der das ein eine einen und ist nicht mit nach bei wir jetzt
    eu meu minha sou tenho em na uma com io sono ho mio mia il di non
    ik ben heb mijn een het van niet jag jeg har och og ikke inte jestem mam nie w z
    bir ve benim saya aku dan yang
""")
_IN_BOTH = word_set("a am an as do in is me no on so to was d m s t")


def is_english(text: str, heads: Heads) -> bool:
    """A tie, as in "Graz.", counts as English, where the checks are stricter."""
    lead = 0
    for position, written in enumerate(_WORD.findall(text)):
        word = written.casefold()
        is_name = position > 0 and written[0].isupper() and word != "i"
        if is_name or word in _IN_BOTH:
            continue
        if word in _FOREIGN or not word.isascii():
            lead -= 2
        elif word in STOPWORDS:
            lead += 2
        elif word in heads.common_words or stem(word) in heads.rarity:
            lead += 1
        elif written.islower():
            lead -= 1
    return lead >= 0
