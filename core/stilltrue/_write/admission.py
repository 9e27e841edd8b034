"""Applies the application's `Policy`: its veto, and the topics that it never stores."""

from stilltrue._models.heads import Tagging
from stilltrue._models.local import LocalModels
from stilltrue._storage.records import StoredEpisode
from stilltrue._text.sentences import Span, passage_spans
from stilltrue._text.statements import statement_spans
from stilltrue._text.words import content_stems, word_set
from stilltrue._write.screening import Screened, withholding
from stilltrue.policy import Policy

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


class Admission:
    def __init__(self, policy: Policy, models: LocalModels) -> None:
        self._policy = policy
        self._models = models

    def without_forbidden_topics(self, screened: Screened) -> Screened:
        return withholding(screened, self.forbidden_spans(screened.text), FORBIDDEN)

    def veto(self, episode: StoredEpisode) -> str | None:
        """The reason, if the policy refuses the message."""
        if not (verdict := self._policy.veto and self._policy.veto(episode.public())):
            return None
        return f"vetoed: {verdict}" if isinstance(verdict, str) else "vetoed"

    def forbidden_spans(self, text: str) -> list[Span]:
        """Raises `ModelError` if the encoder is down: unscreened text must not be stored."""
        if not (text and (topics := self._policy.never_store)):
            return []
        spans = statement_spans(text, passage_spans(text))
        statements = [text[start:end] for start, end in spans]
        encodings = self._models.encoder.embed(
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
            or _share(self._models.heads.read(statement, encoding), labels) >= _LIKELY
        ]


def _share(reading: Tagging, labels: set[str]) -> float:
    heads = (reading.attribute, reading.need)
    return max(sum(head[label] for label in labels.intersection(head.labels)) for head in heads)
