"""Destroys a memory and whatever only repeats its words, or a whole scope, down to the bytes."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from stilltrue._beliefs.history import unknown
from stilltrue._storage.index.opening import Index
from stilltrue._storage.ledger import scopes, settings
from stilltrue._storage.ledger.database import Ledger
from stilltrue._storage.ledger.state import erase_scope
from stilltrue._storage.records import Origin, StoredEpisode
from stilltrue._storage.view import View
from stilltrue._text.forgotten import message_tombstone, tombstone
from stilltrue._text.sentences import Span, overlap
from stilltrue._text.statements import statement_spans
from stilltrue._text.words import STOPWORDS, content_stems, fingerprint, stem, words
from stilltrue._write import removal
from stilltrue._write.transaction import Transaction, Transactions
from stilltrue.errors import NotFoundError


def erase(transactions: Transactions, ledger: Ledger, index: Index, name: str) -> None:
    with ledger.write() as connection:
        scope = scopes.lock(connection, name, create=False)
        erase_scope(connection, name)
        if scope:
            settings.delete(connection, scope)
            scopes.delete(connection, scope)
    try:
        with transactions.reading(name):
            pass  # finding the scope gone drops this process's copy of it
        if scope:
            index.erase(scope.key)
    finally:
        ledger.scrub()


def forget(
    transactions: Transactions,
    ledger: Ledger,
    index: Index,
    common_words: Collection[str],
    name: str,
    id: str,
) -> None:
    try:
        with transactions.reading(name) as view:
            if not (view.evidence(id) or view.episode(id)):
                raise unknown(id)
        with transactions.writing(name, create=False) as transaction:
            _destroy(transaction, id, common_words)
            scope = transaction.view.scope
    except NotFoundError:
        ledger.scrub()  # this may be a second try, after a scrub that was held up
        raise
    ledger.scrub()
    index.apply(scope)


def _destroy(transaction: Transaction, id: str, common: Collection[str]) -> None:
    view = transaction.view
    cuts: dict[int, set[Span]] = defaultdict(set)
    wordings: list[Wording] = []
    if not (claims := view.evidence(id)):
        if (whole := view.episode(id)) is None:
            raise unknown(id)
        claims = view.claims_in(whole.key)
        cuts[whole.key].add((0, len(whole.text)))
        wordings += [wording(view, whole, span, "", common) for span in _statements(whole)]
    for stored in claims:
        episode, span = view.episodes[stored.episode_key], stored.claim.span
        cuts[episode.key].add(_widened(view, episode, span))
        wordings.append(wording(view, episode, span, stored.claim.value, common))
    for key, span in repetitions(view, wordings):
        if not any(overlap(span, cut) for cut in cuts.get(key, ())):
            episode = view.episodes[key]
            is_exact = episode.origin in (Origin.VALUE, Origin.CONSTANT)
            cuts[key].add((0, len(episode.text)) if is_exact else span)

    buried = {tombstone(view.scope.secret, each.phrase) for each in wordings if each.is_telling}
    doomed = []
    for key, spans in cuts.items():
        episode = view.episodes[key]
        buried |= (
            {message_tombstone(view.scope.secret, episode.id)} if episode.is_message else set()
        )
        for span in _statements(episode):
            is_cut = any(overlap(span, cut) for cut in spans)
            if is_cut and wording(view, episode, span, "", common).is_telling:
                buried.add(tombstone(view.scope.secret, episode.text[span[0] : span[1]]))
        doomed += [
            stored.key
            for stored in view.claims_in(key)
            if any(overlap(stored.claim.span, cut) for cut in spans)
        ]
    scopes.bury(transaction.connection, view.scope, buried)
    view.buried |= buried
    removal.remove_claims(transaction, doomed)
    for key, spans in cuts.items():
        removal.withhold(transaction, view.episodes[key], spans)


def _widened(view: View, episode: StoredEpisode, quote: Span) -> Span:
    """The quote's whole statements, unless another belief rests on a part of them."""
    around = [quote, *(span for span in _statements(episode) if overlap(span, quote))]
    wide = min(start for start, _ in around), max(end for _, end in around)
    others = (each.claim.span for each in view.claims_in(episode.key))
    is_shared = any(overlap(span, wide) and not overlap(span, quote) for span in others)
    return quote if is_shared else wide


def _statements(episode: StoredEpisode) -> list[Span]:
    return statement_spans(episode.text, episode.passages)


_REPLIES = 2
_SITTING = 30
_ROOT_LETTERS = 6
_SHORTEST_PHRASE_WORDS = 3
_SECOND_PERSON = re.compile(r"\byou(?:rs?)?\b|\b(?:user|customer)\b", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Wording:
    """`rare` are its names, numbers and unusual words; `after` are the next messages' keys."""

    phrase: str
    stems: frozenset[str]
    value: frozenset[str]
    rare: frozenset[str]
    after: tuple[int, ...]

    @property
    def is_telling(self) -> bool:
        """Forgetting one "Yes, please" mustn't take every other with it."""
        is_long = len(self.phrase.split()) >= _SHORTEST_PHRASE_WORDS and bool(self.stems)
        return is_long or bool(self.rare or self.value)


def wording(
    view: View, episode: StoredEpisode, span: Span, value: str, common_words: Collection[str]
) -> Wording:
    text = episode.text[span[0] : span[1]]
    names = {name.casefold() for name in re.findall(r"(?<=[\w,] )[A-Z][^\W_]+", text)}
    rare = (
        stem(word)
        for word in words(text)
        if word not in STOPWORDS and len(word) > 2 and (word in names or word not in common_words)
    )
    following = view.beside(episode, 1, _SITTING) if episode.origin is Origin.OBSERVED else ()
    return Wording(
        phrase=fingerprint(text),
        stems=content_stems(text),
        value=content_stems(value),
        rare=frozenset(rare),
        after=tuple(each.key for each in following),
    )


def repetitions(view: View, wordings: Sequence[Wording]) -> Iterator[tuple[int, Span]]:
    """Each with its episode's key."""
    telling = [each for each in wordings if each.is_telling]
    for episode in view.episodes.values():
        stems, said = content_stems(episode.text), fingerprint(episode.text)
        near = [
            each
            for each in telling
            if each.stems & stems or episode.key in each.after or _holds(said, each.phrase)
        ]
        for span in statement_spans(episode.text, episode.passages) if near else ():
            if any(_repeats(view, episode, span, each) for each in near):
                yield episode.key, span


def _roots(stems: frozenset[str]) -> set[str]:
    """Cruder than stems, so that "pregnancy" meets "pregnant"."""
    return {each[:_ROOT_LETTERS] for each in stems}


def _holds(said: str, phrase: str) -> bool:
    return f" {phrase} " in f" {said} " or (not phrase.isascii() and phrase in said)


def _repeats(view: View, episode: StoredEpisode, span: Span, forgotten: Wording) -> bool:
    text = episode.text[span[0] : span[1]]
    said, stems = fingerprint(text), content_stems(text)
    if said == forgotten.phrase:
        return True
    if episode.origin in (Origin.VALUE, Origin.CONSTANT):
        return _holds(said, forgotten.phrase)
    covers = len(forgotten.stems) > 1 and forgotten.stems <= stems
    if episode.role == "user":
        # "My sister lives in Cork" has all the words of "I live in Cork", and is its own belief.
        claims = (stored.claim for stored in view.claims_in(episode.key))
        is_belief = any(claim.start < span[1] and span[0] < claim.end for claim in claims)
        return _holds(said, forgotten.phrase) or (covers and not is_belief)
    has_value = bool(forgotten.value) and forgotten.value <= stems
    # A reply that picks up any of its words is about it.
    if episode.key in forgotten.after[:_REPLIES] and _roots(forgotten.stems) & _roots(stems):
        return True
    names_value = bool(forgotten.value & forgotten.rare & stems)
    if names_value and episode.key in forgotten.after:
        return True
    is_personal = (has_value or names_value) and bool(_SECOND_PERSON.search(text))
    return covers or is_personal or _holds(said, forgotten.phrase)
