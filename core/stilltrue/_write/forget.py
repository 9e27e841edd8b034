"""Destroys a memory and whatever only repeats its words, or a whole scope, down to the bytes."""

from collections import defaultdict
from collections.abc import Collection

from stilltrue._beliefs.history import unknown
from stilltrue._storage.index.opening import Index
from stilltrue._storage.ledger import scopes, settings
from stilltrue._storage.ledger.database import Ledger
from stilltrue._storage.ledger.state import erase_scope
from stilltrue._storage.records import Origin, StoredEpisode
from stilltrue._storage.view import View
from stilltrue._text.forgotten import message_tombstones, tombstone
from stilltrue._text.sentences import Span, overlap
from stilltrue._text.statements import statement_spans
from stilltrue._write import removal
from stilltrue._write.repetitions import Wording, repetitions, wording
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
    for key, span in repetitions(view, wordings, cuts):
        episode = view.episodes[key]
        is_exact = episode.origin in (Origin.VALUE, Origin.CONSTANT)
        cuts[key].add((0, len(episode.text)) if is_exact else span)

    buried = {tombstone(view.scope.secret, each.phrase) for each in wordings if each.is_telling}
    doomed = []
    for key, spans in cuts.items():
        episode = view.episodes[key]
        telling = [
            episode.text[span[0] : span[1]]
            for span in _statements(episode)
            if any(overlap(span, cut) for cut in spans)
            and wording(view, episode, span, "", common).is_telling
        ]
        buried |= {tombstone(view.scope.secret, statement) for statement in telling}
        if episode.is_message:
            buried |= message_tombstones(view.scope.secret, episode.id, telling)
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
    removal.unname(transaction, {stem for each in wordings for stem in each.stems})


def _widened(view: View, episode: StoredEpisode, quote: Span) -> Span:
    """The quote's whole statements, unless another belief rests on a part of them."""
    around = [quote, *(span for span in _statements(episode) if overlap(span, quote))]
    wide = min(start for start, _ in around), max(end for _, end in around)
    others = (each.claim.span for each in view.claims_in(episode.key))
    is_shared = any(overlap(span, wide) and not overlap(span, quote) for span in others)
    return quote if is_shared else wide


def _statements(episode: StoredEpisode) -> list[Span]:
    return statement_spans(episode.text, episode.passages)
