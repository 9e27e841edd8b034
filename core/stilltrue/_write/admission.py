"""Finds the statements on topics that the policy forbids, by their words and by their meaning."""

from collections.abc import Sequence

from stilltrue._models.embedder import CheckedEmbedder
from stilltrue._models.heads import Reading, shipped_heads
from stilltrue._parts import Store
from stilltrue._storage.records import StoredEpisode
from stilltrue._text.sentences import Span, passage_spans
from stilltrue._text.statements import statement_spans
from stilltrue._text.words import content_stems, word_set
from stilltrue._write.screening import Screened, withholding
from stilltrue.policy import Policy
from stilltrue.records import Episode


def without_forbidden_topics(store: Store, screened: Screened) -> Screened:
    if not (screened.text and store.policy.never_store):
        return screened
    spans = forbidden_spans(screened.text, store.policy.never_store, store.encoder)
    return withholding(screened, spans, "on a topic that is never stored")


def veto(policy: Policy, episode: StoredEpisode) -> str | None:
    """The reason, if the policy refuses the message."""
    shown = Episode(
        id=episode.id,
        text=episode.text,
        role=episode.role,
        name=episode.name,
        thread=episode.thread,
        at=episode.at,
    )
    if not (verdict := policy.veto and policy.veto(shown)):
        return None
    return f"vetoed: {verdict}" if isinstance(verdict, str) else "vetoed"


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


def forbidden_spans(text: str, topics: Sequence[str], encoder: CheckedEmbedder) -> list[Span]:
    """Raises `ModelError` if the encoder is down: unscreened text must not be stored."""
    spans = statement_spans(text, passage_spans(text))
    statements = [text[start:end] for start, end in spans]
    encodings = encoder.embed([*statements, *topics, *(f"my {topic}" for topic in topics)])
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
        or any(topic.casefold() in statement.casefold() for topic in topics if not topic.isascii())
        or _share(shipped_heads().read(statement, encoding), labels) >= _LIKELY
    ]


def _share(reading: Reading, labels: set[str]) -> float:
    heads = (reading.attribute, reading.need)
    return max(sum(head[label] for label in labels.intersection(head.labels)) for head in heads)
