"""The outdated words of a belief that otherwise holds, and how they are shown."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime

from stilltrue._storage.records import StoredClaim, StoredLink
from stilltrue._storage.view import View
from stilltrue._text.quoting import locate
from stilltrue._text.sentences import Span, joined_spans
from stilltrue._text.words import STOPWORDS, words

_TILDES = re.compile("~(?=~)")


def strikers(view: View, belief_id: str) -> Iterator[tuple[StoredLink, StoredClaim]]:
    """The links that strike words of the belief, each with the claim that does so."""
    for key in view.beliefs.get(belief_id, ()) if view.may_have_strikes else ():
        for other, link in view.links.get(key, {}).items():
            if link.words and link.earlier == key:
                yield link, view.claims[other]


def struck_words(
    view: View, belief_id: str, now: datetime | None = None, *, past: bool = False
) -> list[str]:
    """Words that are said again afterwards hold again. Without `now`, none has lapsed.

    With `past`, what was struck only after `now` counts as still held.
    """
    if not view.may_have_strikes:
        return []
    evidence = view.evidence(belief_id)
    found = [
        (struck, by.order, by.began)
        for link, by in strikers(view, belief_id)
        for struck in link.words
    ]
    found += [
        (decision.struck, (decision.at, *stored.order[1:]), decision.at)
        for stored in evidence
        for decision in view.decisions.get(stored.episode_key, ())
        if decision.struck and decision.words == stored.words
    ]
    lapsed = [struck for struck, at in evidence[-1].claim.lapses if now and at <= now]
    return lapsed + [
        struck
        for struck, order, began in found
        if (not (past and now) or began <= now)
        and not any(each.order > order and locate(struck, each.claim.text) for each in evidence)
    ]


def struck_spans(
    view: View, stored: StoredClaim, now: datetime | None = None, *, past: bool = False
) -> list[Span]:
    """Within the claim's text, which may word the belief otherwise than the one that was struck."""
    text, spans = stored.claim.text, []
    for struck in struck_words(view, stored.belief_id, now, past=past):
        parts = [struck] if locate(struck, text) else set(words(struck)) - STOPWORDS
        found = [locate(part, text) for part in parts]
        spans += [span for span in found if span and all(found)]
    return sorted(spans)


def with_strikes(text: str, spans: Iterable[Span]) -> str:
    """Tildes in the text itself are held apart, so that it can't forge a strike or end one."""
    shown, position = "", 0
    for start, end in joined_spans(spans):
        shown += f"{_plain(text[position:start])}~~{_plain(text[start:end])}~~"
        position = end
    return shown + (_plain(text[position:]) if position else _TILDES.sub("~ ", text))


def _plain(piece: str) -> str:
    """It stands next to a mark, so a tilde at either end is held apart from that too."""
    return _TILDES.sub("~ ", f"~{piece}~")[1:-1] if piece else ""
