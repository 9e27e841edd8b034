"""A claim's words, set in the message that they came from."""

from typing import NamedTuple

from stilltrue._storage.records import Origin, StoredClaim, StoredEpisode
from stilltrue._storage.view import View

_AROUND = 160


class Quote(NamedTuple):
    before: str
    words: str
    after: str
    note: str | None
    message: StoredEpisode
    is_message: bool  # a value that the application set has none to show


def quote_of(view: View, stored: StoredClaim) -> Quote:
    episode, start, end = view.episodes[stored.episode_key], *stored.claim.span
    text = episode.text
    return Quote(
        before="…" * (start > _AROUND) + text[max(0, start - _AROUND) : start],
        words=text[start:end],
        after=text[end : end + _AROUND] + "…" * (end + _AROUND < len(text)),
        note=stored.claim.note,
        message=episode,
        is_message=episode.origin is not Origin.VALUE,
    )
