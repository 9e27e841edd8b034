"""How much feeling a text carries, from its words."""

from functools import lru_cache

from stilltrue.text.words import word_set, words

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


@lru_cache(maxsize=8_192)
def emotional_weight(text: str) -> float:
    """From 0 for none to 1."""
    said = set(words(text))
    return min(1.0, 0.8 * len(said & _STRONG) + 0.35 * len(said & _MILD))
