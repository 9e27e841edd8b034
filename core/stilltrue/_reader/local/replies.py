"""Reads a message of a few words by the turn before it: "Lisbon", "nope", "no wait, tuesday"."""

import re
from dataclasses import dataclass, replace

from stilltrue._models.embedder import EmbeddingCache
from stilltrue._models.heads import Heads
from stilltrue._models.vectors import Vectors, as_stored
from stilltrue._reader.description import claim_of
from stilltrue._reader.local.passages import has_a_value, question_for
from stilltrue._storage.records import FullClaim, StoredEpisode
from stilltrue._text.grammar import About, parse
from stilltrue._text.sentences import trimmed
from stilltrue._text.words import word_set, words

_REPLY_WORDS = 8
_A_FACT_FROM = 0.7
_CORRECTS = re.compile(
    r"\W*(?:(?:no|oh|hang on|hold on),? wait|wait,? no|oops|scratch that|make that|correction"
    r"|(?:sorry|no|actually),|i meant?)\b|\*\w[^*]*$|[^*]*\w\*$",
    re.IGNORECASE,
)
# About what to do now, and not about the one who is asked.
_OFFERS = re.compile(
    r"\b(?:would|should|shall|want|like (?:me|to)|help|need|anything else|can i|could i|ready|today"
    r"|sound|think|mean)\b",
    re.IGNORECASE,
)
_TURNED = {"you": "I", "your": "my", "yours": "mine", "you're": "I'm", "you've": "I've"}
_ASKING_WORDS = word_set("who what what's which where when how do does did and so")


@dataclass(frozen=True, slots=True)
class Reply:
    """`encoding` is of its meaning in that place. Unless it `tells` a fact, it may only end one."""

    claim: FullClaim
    encoding: Vectors
    tells: bool
    corrects: bool


def short_reply(
    episode: StoredEpisode,
    before: list[StoredEpisode],
    claims: list[FullClaim],
    encoder: EmbeddingCache,
    heads: Heads,
) -> Reply | None:
    """It takes the place of the message's `claims`, of which there is one at most."""
    start, end = trimmed(episode.text, 0, len(episode.text))
    text = episode.text[start:end]
    is_short = len(words(text)) > 0 and len(text.split()) <= _REPLY_WORDS and len(claims) < 2
    if not (before and episode.role == "user" and is_short) or re.search(r"[?\[\n]", text):
        return None
    corrects = bool(_CORRECTS.match(text))
    asked = question_for(episode, before) if before[0].role != "tool" else None
    asked = None if asked and _OFFERS.search(asked.question) else asked
    parsed = parse(text, heads.common_words)
    if not corrects and (not asked or (claims and parsed.about is About.SPEAKER)):
        return None
    meaning = f"{asked.about} {_as_told(asked.question)} {text}".strip() if asked else text
    [encoding] = encoder.embed([meaning])
    reading = heads.read(meaning, encoding)
    is_a_fact = 1 - reading.attribute["none"] >= _A_FACT_FROM
    tells = bool(asked) and has_a_value(text) and is_a_fact
    if claims and not tells:
        return Reply(claims[0], as_stored(encoding), True, corrects)
    claim = claim_of(episode, (start, end), reading, parsed, None, False)
    claim = replace(
        claim,
        # A mistaken instruction would go into every context.
        attribute="detail" if claim.attribute == "instruction" else claim.attribute,
        confidence=max(claim.confidence, 0.7),
        features=replace(claim.features, answers=bool(asked)),
    )
    return Reply(claim, as_stored(encoding), tells, corrects)


def _as_told(question: str) -> str:
    """Turns "Where do you live?" into "I live", which is enough for the heads."""
    said = question.replace("’", "'").rstrip("?").split()
    return " ".join(
        _TURNED.get(word.casefold(), word) for word in said if word.casefold() not in _ASKING_WORDS
    )
