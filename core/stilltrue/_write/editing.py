"""Carries what was decided or found about words over an edit, wherever they still stand."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from stilltrue._beliefs.edits import moved
from stilltrue._storage.records import Author, Ruling, StoredEpisode, UserDecision, Words
from stilltrue._storage.view import View
from stilltrue._text.rewording import found_again, gist, significant
from stilltrue._text.sentences import Span
from stilltrue._text.words import fingerprint
from stilltrue._write.transaction import Transaction
from stilltrue.records import Relation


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
        self._findings = [
            (stored.claim, link)
            for stored in claims
            for link in view.links_of(stored.key)
            if link.earlier == stored.key and (link.author is Author.LLM or link.words)
        ]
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

    def relink(self, added: Mapping[str, StoredEpisode]) -> set[int]:
        """Reading the edit doesn't find again what the LLM made of later messages, or a strike.

        Returns the keys of the later messages whose link has lost its words.
        """
        view, lost = self._transaction.view, set()
        for claim, link in self._findings:
            episode, later = added.get(claim.message), view.claims.get(link.later)
            if later is None:
                continue
            heirs = [
                replace(link, earlier=stored.key)
                for stored in (view.claims_in(episode.key) if episode else ())
                if gist(stored.claim.text) == gist(claim.text) and stored.order < later.order
            ]
            self._transaction.link(heirs)
            if not heirs and link.author is Author.LLM:
                lost.add(later.episode_key)
        return lost


def _places(view: View, old: StoredEpisode, text: str) -> dict[Span, Span]:
    spans = view.decided_spans(old.key)
    said = significant(text) if spans else []
    found = {span: found_again(old.text[span[0] : span[1]], text, said) for span in spans}
    return {span: new for span, new in found.items() if new}
