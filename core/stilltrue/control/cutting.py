"""Cuts words out of a message, and keeps the quotes of its other claims in place."""

from collections.abc import Iterable
from dataclasses import replace

from stilltrue.stored import Span, StoredClaim, StoredEpisode
from stilltrue.text.sentences import overlap, passage_spans
from stilltrue.text.words import words
from stilltrue.writing.screening import WITHHELD


def cut(
    episode: StoredEpisode, claims: Iterable[StoredClaim], spans: Iterable[Span]
) -> tuple[StoredEpisode, list[StoredClaim]] | None:
    """The message and the claims that are left, or None if it has no words left."""
    cuts = _joined(spans)
    text = episode.text
    for start, end in reversed(cuts):
        text = text[:start] + WITHHELD + text[end:]
    if not words(text.replace(WITHHELD, "")):
        return None

    def moved(position: int) -> int:
        return position + sum(len(WITHHELD) - (b - a) for a, b in cuts if b <= position)

    kept = [
        replace(each, claim=replace(each.claim, start=moved(start), end=moved(end)))
        for each, start, end in ((each, each.claim.start, each.claim.end) for each in claims)
        if not any(overlap((start, end), span) for span in cuts)
    ]
    return replace(episode, text=text, passages=passage_spans(text)), kept


def _joined(spans: Iterable[Span]) -> list[Span]:
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            joined[-1] = (joined[-1][0], max(end, joined[-1][1]))
        else:
            joined.append((start, end))
    return joined
