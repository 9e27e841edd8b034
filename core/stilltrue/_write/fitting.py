"""Cuts the first reader's claims at the edges of words that it has no say on.

However it splits a message, or passes over it, decided words stay a claim of their own. So do a
stronger author's, and no claim takes in a gap left by forgetting.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from stilltrue._models.heads import Heads
from stilltrue._reader.description import telling, with_readers_word
from stilltrue._reader.interface import Known
from stilltrue._storage.records import Author, FullClaim, Origin, StoredEpisode
from stilltrue._text.lexicon import EMPTY
from stilltrue._text.rewording import gist
from stilltrue._text.sentences import Span, overlap
from stilltrue._text.statements import statement_spans
from stilltrue._text.words import STOPWORDS, WITHHELD, words

_JOINS = r"(?:and|but|or|plus)\b"
_REMAINDER = re.compile(
    rf"\W*+(?P<adds>{_JOINS})?\W*+(?P<words>.*?\w[.!]?)(?:\W+{_JOINS})?\W*+", re.I | re.S
)
# More of a list: "…and penicillin", "…, eggs, milk", "…and a cat".
_ITEM = r"(?:(?:an?|the|some) )?(?!(?:i|im|we|my|our|he|she|it|they)\b)\w+(?: \w+)?"
_LIST_GOES_ON = re.compile(rf"(?:(?:,? (?:and|or|plus)|,) {_ITEM})+\W*", re.I)
_TELLS_FROM = 0.5


class Fitting:
    """Of one message, with the claims that it had `before`. `pieces` says where each claim went."""

    def __init__(
        self,
        episode: StoredEpisode,
        decided: set[Span],
        before: list[FullClaim],
        known: Known,
        heads: Heads,
    ) -> None:
        self.pieces: dict[Span, list[Span]] = {}
        self._episode = episode
        self._decided = decided
        self._fixed = decided | {each.span for each in before if each.author is not Author.LOCAL}
        self._gaps = [gap.span() for gap in re.finditer(re.escape(WITHHELD), episode.text)]
        self._known = known
        self._heads = heads

    def fit(self, claims: list[FullClaim]) -> list[FullClaim]:
        episode, text = self._episode, self._episode.text
        claims = [c for c in claims if not any(overlap(c.span, span) for span in episode.rejected)]
        if not claims and episode.origin is Origin.STATED:
            claims = [self._described(span) for span in statement_spans(text, episode.passages)]
        gists = {span: gist(text[span[0] : span[1]]) for span in sorted(self._fixed)}
        kept: dict[Span, FullClaim] = {}
        for claim in claims:
            inside = [span for span in gists if overlap(span, claim.span)]
            taken = sorted([*inside, *(gap for gap in self._gaps if overlap(gap, claim.span))])
            # Said twice in one message, it is still what the user decided on.
            same = [s for s in inside or sorted(self._decided) if gists[s] == gist(claim.text)]
            if same or not taken:
                start, end = span = same[0] if same else claim.span
                kept.setdefault(span, replace(claim, start=start, text=text[start:end]))
                self.pieces[claim.span] = [span]
            else:
                rest = {each.span: each for each in self._remainders(claim, taken)}
                kept = rest | kept
                self.pieces[claim.span] = [*inside, *rest]
        wanted = self._decided.union(*self.pieces.values())
        return [kept.get(span) or self._described(span) for span in sorted(wanted)]

    def _described(self, span: Span) -> FullClaim:
        return self._known.described(self._episode.id, span)

    def _remainders(self, whole: FullClaim, taken: list[Span]) -> Iterator[FullClaim]:
        """What else the claim said: "and penicillin", but not "for the record"."""
        text, start = self._episode.text, whole.start
        for end, following in [*taken, (whole.end, whole.end)]:
            if match := _REMAINDER.fullmatch(text, start, max(start, end)):
                is_listed = not whole.single and _LIST_GOES_ON.fullmatch(match[0])
                if self._tells(match["words"], is_added=bool(match["adds"] or is_listed)):
                    rest = self._described(match.span("words"))
                    yield _as_part_of(whole, rest) if is_listed else rest
            start = max(start, following)

    def _tells(self, said: str, *, is_added: bool) -> bool:
        content = [w for w in words(said) if w not in STOPWORDS and w not in EMPTY]
        return bool(content) and (
            is_added
            or not self._heads.common_words.issuperset(content)
            or telling(said, self._known.encoding(said), self._heads) >= _TELLS_FROM
        )


def _as_part_of(whole: FullClaim, item: FullClaim) -> FullClaim:
    """On its own, "penicillin" doesn't say that it is an allergy, so a note does."""
    note = whole.attribute.replace("_", " ") + (": no" if whole.negated else "")
    item = with_readers_word(item, replace(whole, value=""))
    return replace(item, negated=whole.negated, salience=whole.salience, note=note)
