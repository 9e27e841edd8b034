"""Decides what of a message may be kept, by the library's rules and by the application's."""

import re
from dataclasses import dataclass

from stilltrue._messages import Message
from stilltrue._models.heads import Tagging
from stilltrue._models.local import LocalModels
from stilltrue._recall.render import without_injected_memory
from stilltrue._storage.records import StoredEpisode
from stilltrue._text.harness import without_harness_text
from stilltrue._text.lexicon import FILLER
from stilltrue._text.opt_out import asks_not_to_be_remembered
from stilltrue._text.sentences import Span, passage_spans
from stilltrue._text.statements import statement_spans
from stilltrue._text.words import WITHHELD, content_stems, word_set, words
from stilltrue._write.secrets import redact
from stilltrue.policy import Policy

_SUMMARY = re.compile(
    r"\s*(?:here(?: is|['’]s) (?:a|the) )?(?:summary of (?:the |our )?(?:previous |earlier )?"
    r"conversation|(?:previous )?conversation summary)\b[^\n:]{0,40}[:\n]"
    r"|\s*This session is being continued from a previous conversation",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Screened:
    """The text to keep, which is empty if the message is dropped, and the reasons."""

    text: str
    reasons: tuple[str, ...] = ()


def screen(message: Message, *, stated: bool = False) -> Screened:
    """A `stated` message was handed over on purpose, so it is never taken for filler."""
    if message.role == "system":
        return Screened("", ("system prompt",))
    if not message.text.strip():
        return Screened("", ("no text",))
    said = without_harness_text(message.text, message.role)
    text = without_injected_memory(said)
    reasons = ["harness text or reasoning"] if said != message.text else []
    reasons += ["echo of injected memory"] if text != said else []
    if not text.strip():
        return Screened("", tuple(reasons))
    if _SUMMARY.match(text):
        return Screened("", ("summary of a conversation",))
    if message.role == "user" and asks_not_to_be_remembered(text):
        return Screened("", ("asked not to remember",))
    if not stated and _is_filler(text):
        return Screened("", ("filler", *reasons))
    redacted = redact(text)
    return Screened(redacted, (*reasons, *(["secret redacted"] if redacted != text else [])))


def withholding(screened: Screened, spans: list[Span], reason: str) -> Screened:
    if not spans:
        return screened
    text = screened.text
    for start, end in reversed(spans):
        text = text[:start] + WITHHELD + text[end:]
    is_empty = not words(text.replace(WITHHELD, ""))
    return Screened("" if is_empty else text, (*screened.reasons, reason))


def _is_filler(text: str) -> bool:
    said = words(text) if len(text) < 60 else [text]
    return all(word in FILLER for word in said) and said not in (["a"], ["k"])


FORBIDDEN = "on a topic that is never stored"
_ON_TOPIC = 0.33
_LIKELY = 0.4
# Broad topics are far from any one sentence in meaning, so they also name the heads' labels.
_LABELS_OF_TOPICS = {
    "health medical medicine illness": word_set("condition medication allergy health"),
    "money finance financial income": word_set("amount expense money"),
    "location home": word_set("address residence"),
    "contact": word_set("phone email address"),
    "family": word_set("relative relationship"),
    "work job employment": word_set("employer job manager work_pattern"),
}


@dataclass(frozen=True)
class Admission:
    policy: Policy
    models: LocalModels

    def without_forbidden_topics(self, screened: Screened) -> Screened:
        return withholding(screened, self.forbidden_spans(screened.text), FORBIDDEN)

    def veto(self, episode: StoredEpisode) -> str | None:
        """The reason, if the policy refuses the message."""
        if not (verdict := self.policy.veto and self.policy.veto(episode.public())):
            return None
        return f"vetoed: {verdict}" if isinstance(verdict, str) else "vetoed"

    def forbidden_spans(self, text: str) -> list[Span]:
        """Raises `ModelError` if the encoder is down: unscreened text must not be stored."""
        if not (text and (topics := self.policy.never_store)):
            return []
        spans = statement_spans(text, passage_spans(text))
        statements = [text[start:end] for start, end in spans]
        encodings = self.models.encoder.embed(
            [*statements, *topics, *(f"my {topic}" for topic in topics)]
        )
        closest = (encodings[: len(spans)] @ encodings[len(spans) :].T).max(axis=1)
        named = [stems for topic in topics if (stems := content_stems(topic))]
        labels = {topic.casefold() for topic in topics}
        for listing, implied in _LABELS_OF_TOPICS.items():
            labels |= implied if any(stems & content_stems(listing) for stems in named) else set()
        return [
            span
            for span, statement, encoding, cosine in zip(
                spans, statements, encodings, closest, strict=False
            )
            if cosine >= _ON_TOPIC
            or any(stems <= content_stems(statement) for stems in named)
            or any(
                topic.casefold() in statement.casefold() for topic in topics if not topic.isascii()
            )
            or _share(self.models.heads.read(statement, encoding), labels) >= _LIKELY
        ]


def _share(reading: Tagging, labels: set[str]) -> float:
    heads = (reading.attribute, reading.need)
    return max(sum(head[label] for label in labels.intersection(head.labels)) for head in heads)
