"""What a thread has been shown, so that its next block holds only news and corrections."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from stilltrue._recall.entry import Entry
from stilltrue._recall.pack import Packed, pack
from stilltrue._recall.quote import Quoter
from stilltrue._recall.referents import turns_noted
from stilltrue._storage.records import StoredClaim, StoredEpisode
from stilltrue._storage.view import View
from stilltrue.records import Kind, Status

ALREADY_SHOWN = "already shown"
_FIRST = 100.0  # a score that no match reaches
_LINE_TOKENS = 30  # a correction's mark, note and date
_GONE = "shown earlier; since edited or removed"
_CHANGES = {
    Status.CURRENT: "shown earlier; holds as it stands here",
    Status.CONTESTED: "shown earlier; now in doubt",
}
_ENDED = "shown earlier; no longer true"
_STRUCK = "shown earlier; the struck words are no longer true"
_MORE = "More of what was shown earlier is out of date."


@dataclass(frozen=True, slots=True, kw_only=True)
class Quote:
    """One line of a block. A document's has no `scope` or `episode`.

    `standing` says how its claims stood, by their words, where that was not plainly current.
    """

    kind: str
    scope: str | None
    episode: str | None
    text: str
    role: str | None
    status: str
    standing: dict[str, str] = field(default_factory=dict)
    gone: bool = False


class Shown:
    """`quotes` are those of the blocks that the model still sees, oldest first."""

    def __init__(self, quotes: Sequence[Quote], now: datetime) -> None:
        self._now = now
        latest: dict[tuple[object, ...], Quote] = {}
        for quote in quotes:
            latest.pop(key := (quote.scope, quote.episode, quote.text), None)
            latest[key] = quote
        self._quotes: dict[tuple[str | None, str | None], list[Quote]] = {}
        for quote in latest.values():
            if not quote.gone:
                self._quotes.setdefault((quote.scope, quote.episode), []).append(quote)
        self._corrections: list[Entry] = []
        self._later_words: list[Entry] = []
        self.entries: Sequence[Entry] = ()  # those of the new block, once it is packed

    def compare(self, view: View, in_conversation: Collection[str]) -> None:
        """Finds what has changed in the view's scope since it was shown."""
        quoter = Quoter(view, self._now, past=False)
        ids = [id for name, id in self._quotes if name == view.scope.name and id]
        view.prefetch_ids(ids)
        for id in ids:
            episode, quotes = view.episode(id), self._quotes[view.scope.name, id]
            told: dict[str, tuple[str, StoredClaim | None, Entry]] = {}
            for quote in quotes:
                if episode is None or quote.text not in episode.text:
                    self._corrections.append(_gone(quote))
                    continue
                for words, stored, entry in _statements(quoter, episode, quote.text):
                    told[words] = quote.standing.get(words, ""), stored, entry
            for standing, stored, entry in told.values():
                if standing != _standing(entry):
                    self._corrections.append(_corrected(entry))
                for relative in quoter.relatives(stored) if stored else ():
                    later = quoter.belief(relative, {"later word": _FIRST / 2})
                    is_said = view.episodes[relative.episode_key].text.strip() in in_conversation
                    if not (is_said or self._has(later)):
                        self._later_words.append(later)

    def pack(
        self, entries: Sequence[Entry], *, allowance: int, preamble: bool, **options: Any
    ) -> Packed:
        """What a whole block would hold, less what was shown, in `allowance` tokens.

        Corrections and documents may take it up to the budget.
        """
        whole = pack(entries, **options)
        known = [entry for entry in whole.entries if self._has(entry)]
        news = [entry for entry in whole.entries if entry not in known]
        for entry in news:
            entry.companions = tuple(each for each in entry.companions if not self._has(each))
        urgent = [*self._corrections, *self._later_words]
        extra = [*urgent, *(entry for entry in news if entry.kind is Kind.DOCUMENT)]
        allowance += sum(options["count"](entry.text) + _LINE_TOKENS for entry in extra)
        options |= {"budget": min(options["budget"], allowance), "preamble": preamble}
        packed = pack([*urgent, *news], **options) if self._quotes or not preamble else whole
        if any(each in self._corrections and "budget" in why for each, why in packed.omitted):
            options["notices"] = [*options.get("notices", ()), _MORE]
            packed = pack([*urgent, *news], **options)
        self.entries = packed.entries
        omitted = dict(
            [*whole.omitted, *packed.omitted, *((each, ALREADY_SHOWN) for each in known)]
        )
        return replace(packed, omitted=list(omitted.items()))

    def quote(self, entry: Entry, view: View | None) -> tuple[Quote, list[StoredEpisode]] | None:
        """The entry's record and the episodes whose words it holds, or None if those are gone."""
        quote = Quote(
            kind=entry.kind,
            scope=entry.scope,
            episode=entry.id if view else None,
            text=entry.text,
            role=entry.role,
            status=entry.status,
            gone=entry.note == _GONE,
        )
        if view is None or quote.gone:
            return quote, []
        key = entry.episode_key
        episode = view.episodes.get(key) if key else view.episode(entry.id)
        if episode is None or entry.text not in episode.text:
            return None
        stated = _statements(Quoter(view, self._now, past=False), episode, entry.text)
        standing = {words: how for words, _, each in stated if (how := _standing(each))}
        noted = turns_noted(view, episode, entry.note or "")
        return replace(quote, episode=episode.id, standing=standing), [episode, *noted]

    def _has(self, entry: Entry) -> bool:
        ids = [None] if entry.kind is Kind.DOCUMENT else entry.sources or [entry.id]
        return any(
            entry.text in quote.text and entry.status == quote.status
            for id in ids
            for quote in self._quotes.get((entry.scope, id), ())
        )


def _statements(
    quoter: Quoter, episode: StoredEpisode, text: str
) -> Iterator[tuple[str, StoredClaim | None, Entry]]:
    """Each claim within the text as it now stands, or else the text itself."""
    start = episode.text.index(text)
    span = start, start + len(text)
    claims = quoter.claims_within(episode, span)
    for stored in claims:
        entry = quoter.belief(stored, {})
        entry.kind = entry.kind if episode.is_message else Kind.VALUE
        yield stored.claim.text, stored, entry
    if not claims and episode.is_message:
        yield "", None, quoter.whole(episode, span, {})[0]


def _standing(entry: Entry) -> str:
    is_plain = entry.status is Status.CURRENT and not entry.struck
    return "" if is_plain else f"{entry.status} {sorted(entry.struck)}"


def _corrected(entry: Entry) -> Entry:
    is_struck = entry.struck and entry.status is Status.CURRENT
    note = _STRUCK if is_struck else _CHANGES.get(entry.status, _ENDED)
    entry.note = f"{entry.note}; {note}" if entry.note else note
    entry.parts = {"correction": _FIRST}
    return entry


def _gone(quote: Quote) -> Entry:
    return Entry(
        id=quote.episode or "",
        kind=Kind(quote.kind),
        text=quote.text,
        parts={"correction": _FIRST},
        status=Status.SUPERSEDED,
        scope=quote.scope,
        role=quote.role,
        note=_GONE,
    )
