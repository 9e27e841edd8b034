"""How much feeling a text carries, from its words."""

import string

from stilltrue._text.words import word_set

_STRONG = word_set("""
    devastated devastating heartbroken heartbreaking terrified terrifying petrified panicked
    panicking furious livid enraged outraged ecstatic overjoyed elated thrilled traumatic
    traumatised traumatized grief grieving sobbed sobbing cried crying tears wept humiliated
    humiliating mortified ashamed desperate hopeless miserable horrified horrifying shattered
    gutted betrayed nightmare died funeral happiest proudest worst scariest shaking distraught
""")
_MILD = word_set("""
    angry upset scared afraid frightened anxious worried nervous stressed sad lonely hurt hate
    awful terrible horrible frustrated frustrating annoyed disappointed overwhelmed embarrassed
    proud delighted excited relieved grateful joy happy moved shocked dread dreading guilty
""")


_FEELINGS = _STRONG | _MILD
_PUNCTUATION = str.maketrans(dict.fromkeys(string.punctuation, " "))


def emotional_weight(text: str) -> float:
    """From 0 for none to 1."""
    said = _FEELINGS.intersection(text.casefold().translate(_PUNCTUATION).split())
    if not said:
        return 0.0
    return min(1.0, 0.8 * len(said & _STRONG) + 0.2 * len(said & _MILD))
