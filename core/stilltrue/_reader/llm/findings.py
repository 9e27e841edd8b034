"""Checks each proposed claim against its message, and settles which words it stands on."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from stilltrue._reader.llm.grounding import locate, supported
from stilltrue._reader.llm.reply import Proposed
from stilltrue._reader.llm.request import Request
from stilltrue._storage.records import StoredEpisode
from stilltrue._text.sentences import Span, overlap
from stilltrue._text.statements import statement_spans


@dataclass(frozen=True, slots=True)
class Finding:
    """A verified claim. `span` is whole statements, so that a quote can't drop an "if" or "not"."""

    episode: StoredEpisode
    span: Span
    quoted: Span
    proposed: Proposed
    is_compound: bool = False  # its words state another fact too

    @property
    def text(self) -> str:
        return self.episode.text[self.span[0] : self.span[1]]


def verified(
    request: Request, proposals: Sequence[Proposed], rejected: Counter[str]
) -> list[Finding]:
    """One finding a statement. The reasons for what fails are counted in `rejected`."""
    found: dict[tuple[int, Span], Finding] = {}
    for proposed in proposals:
        turn = request.turns[proposed.message]
        text = turn.episode.text
        if not (place := locate(proposed.quote, turn.text)):
            rejected["quote not in its message"] += 1
            continue
        start, end = turn.start + place[0], turn.start + place[1]
        if not (value := supported(proposed.value, text[start:end])):
            rejected["value not in its quote"] += 1
            continue
        touched = [
            span for span in statement_spans(text, turn.passages) if overlap(span, (start, end))
        ]
        # A quote that runs over several statements stands on the one that gives the value.
        span = max(touched, key=lambda each: _gives(text[each[0] : each[1]], value))
        if not _gives(text[span[0] : span[1]], value):
            rejected["value not in one statement"] += 1
            continue
        finding = Finding(turn.episode, span, (start, end), replace(proposed, value=value))
        known = found.get((turn.episode.key, span))
        found[turn.episode.key, span] = _joined(known, finding) if known else finding
    return list(found.values())


def _gives(statement: str, value: str) -> bool:
    return supported(value, statement) is not None


def _joined(first: Finding, second: Finding) -> Finding:
    relations = tuple(dict.fromkeys(first.proposed.relations + second.proposed.relations))
    return replace(
        first,
        proposed=replace(first.proposed, relations=relations),
        is_compound=first.is_compound or not overlap(first.quoted, second.quoted),
    )
