"""Carries the user's decisions over an edit of their message, wherever the words still stand."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from stilltrue._beliefs.edits import moved
from stilltrue._storage.records import Ruling, StoredEpisode, UserDecision, Words
from stilltrue._storage.view import View
from stilltrue._text.lexicon import ADVERBS, EMPTY, NEGATIONS, OPENERS
from stilltrue._text.sentences import Span
from stilltrue._text.words import STOPWORDS, fingerprint, word_spans
from stilltrue._write.transaction import Transaction
from stilltrue.records import Relation

_PADDING = (OPENERS | ADVERBS) - NEGATIONS - {"and", "but", "nope", "today", "yesterday", "only"}
_CLOSING = re.compile(r"[.!。！%]*")


def decided_spans(view: View, episode: StoredEpisode) -> set[Span]:
    """The words that a decision is on, in a stored message or in an edit that will replace it."""
    if (stored := view.episode(episode.id)) is None:
        return set()
    if stored.key == episode.key:
        return view.decided_spans(stored.key)
    return set(_places(view, stored, episode.text).values())


class Replacement:
    """Takes the edited messages out of the scope. Give `put_back` those that replace them."""

    def __init__(
        self, transaction: Transaction, edits: Sequence[tuple[StoredEpisode, str]]
    ) -> None:
        view = transaction.view
        self._transaction = transaction
        self._messages = {old.key: old.id for old, _ in edits}
        self._places = {
            Words(old.key, *span): new
            for old, text in edits
            for span, new in _places(view, old, text).items()
        }
        claims = [stored for key in self._messages for stored in view.claims_in(key)]
        self.ids = {(s.claim.message, fingerprint(s.claim.text)): s.id for s in claims}
        self._claims = [(s, view.encodings.get(s.key)) for s in claims if s.words in self._places]
        self._decisions = list(
            dict.fromkeys(each for key in self._messages for each in view.decisions_about(key))
        )
        transaction.remove_episodes(list(self._messages))

    def put_back(self, added: Mapping[str, StoredEpisode]) -> None:
        """The decided claims go along, so that the decisions hold even while the reader is down."""

        def move(words: Words) -> Words | None:
            if words.episode_key not in self._messages:
                return words
            episode, span = added.get(self._messages[words.episode_key]), self._places.get(words)
            return Words(episode.key, *span) if episode and span else None

        for stored, encoding in self._claims:
            if (words := move(stored.words)) and not self._transaction.view.claim_on(words):
                episode = added[stored.claim.message]
                claim = replace(
                    stored.claim, start=words.start, text=episode.text[words.start : words.end]
                )
                self._transaction.add_claim(episode, claim, encoding, id=stored.id)
        for decision in self._decisions:
            if not (carried := moved(decision, move)) and decision.relation is Relation.SUPERSEDES:
                # Editing a correction away doesn't bring back what it corrected.
                loser = decision.earlier and move(decision.earlier)
                carried = loser and UserDecision(loser, Ruling.ENDED, decision.at)
            if carried:
                self._transaction.decide(carried)


def _places(view: View, old: StoredEpisode, text: str) -> dict[Span, Span]:
    spans = view.decided_spans(old.key)
    said = _significant(text) if spans else []
    found = {span: _found_again(old.text[span[0] : span[1]], text, said) for span in spans}
    return {span: new for span, new in found.items() if new}


def _found_again(words: str, text: str, said: list[tuple[str, Span]]) -> Span | None:
    """Case, punctuation and padding may differ. In "I like tea cakes", "I like tea" is gone."""
    wanted = [word for word, _ in _significant(words)]
    for first in range(len(said) - len(wanted) + 1 if wanted else 0):
        last = first + len(wanted) - 1
        if said[first][0] != wanted[0] or [word for word, _ in said[first : last + 1]] != wanted:
            continue
        start, end = said[first][1][0], said[last][1][1]
        word, (position, _) = said[last + 1] if last + 1 < len(said) else ("", (end, end))
        if text[end:position] != " " or word in STOPWORDS or word in EMPTY:
            exact = text.find(words, max(0, end - len(words)), start + len(words))
            closing = _CLOSING.match(text, end)
            return (
                (exact, exact + len(words))
                if exact >= 0
                else (start, closing.end() if closing else end)
            )
    start = -1 if wanted else text.find(words)
    return None if start < 0 else (start, start + len(words))


def _significant(text: str) -> list[tuple[str, Span]]:
    found = ((text[start:end].casefold(), (start, end)) for start, end in word_spans(text))
    return [each for each in found if each[0] not in _PADDING]
