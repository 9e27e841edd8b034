"""Destroys a memory and its echoes, or a whole scope, down to the bytes."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace

from stilltrue._beliefs.edits import Edits
from stilltrue._beliefs.history import family, unknown
from stilltrue._beliefs.status import leading
from stilltrue._storage.index.opening import Index
from stilltrue._storage.ledger import scopes, settings
from stilltrue._storage.ledger.database import Ledger
from stilltrue._storage.ledger.state import blocks, erase_scope
from stilltrue._storage.records import Origin, StoredClaim, StoredEpisode
from stilltrue._storage.view import View
from stilltrue._storage.views import Views
from stilltrue._text.forgotten import message_tombstones, sent_tombstone, tombstone
from stilltrue._text.rewording import says_more, tokens
from stilltrue._text.sentences import Span, joined_spans, overlap
from stilltrue._text.words import words
from stilltrue._write import removal
from stilltrue._write.mentions import Wording, echoes, mentions, statements, wording
from stilltrue._write.transaction import Transaction, Transactions
from stilltrue.errors import NotFoundError
from stilltrue.records import Forgetting, Kind, Trace

_KINDS = {Origin.VALUE: Kind.VALUE, Origin.CONSTANT: Kind.CONSTANT}
_CHOSEN, _ECHO = "the chosen words", "an echo of them"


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
        else:
            index.catch_up()  # this may be a second try
    finally:
        ledger.scrub()


def preview(
    transactions: Transactions, views: Views, common_words: Collection[str], name: str, id: str
) -> Forgetting:
    edits = Edits(views.copy(name), transactions.now())
    return replace(_Plan(edits.view, id, common_words).take_beliefs(edits), dry_run=True)


def forget(
    transactions: Transactions,
    ledger: Ledger,
    index: Index,
    common_words: Collection[str],
    name: str,
    id: str,
) -> Forgetting:
    try:
        with transactions.reading(name) as view:
            scope = view.scope
            _Plan(view, id, common_words)  # reads the scope while no other writer has to wait
        with transactions.writing(name, create=False) as transaction:
            plan = _Plan(transaction.view, id, common_words)
            result = plan.take_beliefs(transaction)
            plan.take_words(transaction)
            blocks.sweep(transaction.connection, transaction.view)
            scope = transaction.view.scope
    except NotFoundError:
        ledger.scrub()  # this may be a second try, after a scrub that was held up
        if scope.key:
            index.apply(scope)
        raise
    ledger.scrub()
    index.apply(scope)
    return result


class _Plan:
    """What forgetting `id` takes. A preview and the real run both follow it."""

    def __init__(self, view: View, id: str, common_words: Collection[str]) -> None:
        self._view, self._common_words = view, common_words
        self._speakers = {word for _, name in view.voices for word in words(name or "")}
        self._cuts: dict[int, set[Span]] = defaultdict(set)
        self._wordings: list[Wording] = []
        if evidence := view.evidence(id):
            chosen = leading(evidence).claim.text
            # The reader may have taken "I'm pregnant and diabetic" for "I'm pregnant" said again.
            for stored in (each for each in evidence if not says_more(each.claim.text, chosen)):
                episode = view.episodes[stored.episode_key]
                self._cuts[episode.key].add(_widened(view, episode, stored.claim.span))
        elif whole := view.episode(id):
            self._cuts[whole.key].add((0, len(whole.text)))
        else:
            raise unknown(id)
        self._chosen = set(self._cuts)
        for episode in (view.episodes[key] for key in sorted(self._chosen)):
            own = [self._wording(text) for _, text in self._cut_statements(episode)]
            self._wordings += own
            for turn, span in echoes(view, episode, own):
                self._cuts[turn.key].add(span)
        self._doomed = [
            stored
            for key in sorted(self._cuts)
            for stored in view.claims_in(key)
            if self._is_cut(key, stored.claim.span)
        ]
        self._mentions = [
            (episode, span)
            for episode, span in mentions(view, self._wordings)
            if not self._is_cut(episode.key, span)
        ]
        self._buried = set(self._tombstones())

    def take_beliefs(self, edits: Edits) -> Forgetting:
        removed, remaining = tuple(self._removed()), self._remaining()
        removal.remove_claims(edits, [stored.key for stored in self._doomed])
        stems = {stem for each in self._wordings for stem in each.stems}
        unnamed = removal.unname(edits, stems, self._cuts)
        changes = edits.listed()
        # A belief that has lost its first quote has a new id.
        left = {
            now.id: now
            for trace in remaining
            for evidence in [self._view.evidence(trace.id)]
            for now in [replace(trace, id=evidence[0].belief_id) if evidence else trace]
        }
        told = {trace.id for trace in removed} | left.keys()
        others = [each for each in changes if each in edits.changes or each.id not in told]
        return Forgetting(
            dry_run=False,
            removed=removed,
            remaining=tuple(left.values()),
            changes=(*others, *unnamed),
        )

    def take_words(self, transaction: Transaction) -> None:
        view = transaction.view
        scopes.bury(transaction.connection, view.scope, self._buried)
        view.buried |= self._buried
        for key, spans in self._cuts.items():
            removal.withhold(transaction, view.episodes[key], spans)

    def _is_cut(self, key: int, span: Span) -> bool:
        return any(overlap(span, cut) for cut in self._cuts.get(key, ()))

    def _wording(self, text: str) -> Wording:
        return wording(text, self._common_words, self._speakers)

    def _cut_statements(self, episode: StoredEpisode) -> Iterator[tuple[Span, str]]:
        for first, last in joined_spans(self._cuts[episode.key]):
            for start, end in statements(episode) if episode.is_message else [(first, last)]:
                if (start := max(start, first)) < (end := min(end, last)):
                    yield (start, end), episode.text[start:end]

    def _tombstones(self) -> Iterator[bytes]:
        """Forgetting one "Tuesday." or "Sounds good to me" mustn't bar every later one."""
        secret = self._view.scope.secret
        for episode in (self._view.episodes[key] for key in self._cuts):
            claims = [stored.claim.span for stored in self._view.claims_in(episode.key)]
            cut = list(self._cut_statements(episode))
            for span, text in cut:
                said = self._wording(text)
                is_fact = len(tokens(text)) > 1 and any(overlap(span, each) for each in claims)
                if is_fact or (said.is_long and said.marks):
                    yield tombstone(secret, text, episode.name if episode.role == "user" else None)
            if episode.is_message:
                yield from message_tombstones(secret, episode.id, [text for _, text in cut])
                yield sent_tombstone(secret, episode.digest)

    def _removed(self) -> Iterator[Trace]:
        for key in sorted(self._cuts):
            episode = self._view.episodes[key]
            reason = _CHOSEN if key in self._chosen else _ECHO
            kind = _KINDS.get(episode.origin)
            for stored in (each for each in self._doomed if each.episode_key == key):
                text = stored.claim.text
                yield Trace(id=stored.belief_id, kind=kind or Kind.BELIEF, text=text, reason=reason)
            if kind is not Kind.VALUE:
                text = " … ".join(episode.text[a:b] for a, b in joined_spans(self._cuts[key]))
                yield Trace(id=episode.id, kind=kind or Kind.EPISODE, text=text, reason=reason)

    def _remaining(self) -> list[Trace]:
        view, doomed = self._view, {stored.key for stored in self._doomed}
        thinned = dict.fromkeys(stored.belief_id for stored in self._doomed)
        found: dict[str, Trace] = {}

        def note(evidence: list[StoredClaim], reason: str) -> None:
            if left := [stored for stored in evidence if stored.key not in doomed]:
                lead = leading(left)
                kind = _KINDS.get(view.episodes[lead.episode_key].origin, Kind.BELIEF)
                trace = Trace(id=lead.id, kind=kind, text=lead.claim.text, reason=reason)
                found.setdefault(lead.id, trace)

        for id in thinned:
            note(view.evidence(id), "says it in another message")
        for evidence in family(view, [view.evidence(id) for id in thinned]):
            note(evidence, "another version")
        for episode, span in self._mentions:
            claims = [s for s in view.claims_in(episode.key) if overlap(s.claim.span, span)]
            for stored in claims:
                note(view.evidence(stored.belief_id), "mentions it")
            if not claims:
                left = removal.cut(episode, (), self._cuts.get(episode.key, ()))
                kind, text = _KINDS.get(episode.origin, Kind.EPISODE), left[0].text if left else ""
                found[episode.id] = Trace(id=episode.id, kind=kind, text=text, reason="mentions it")
        return list(found.values())


def _widened(view: View, episode: StoredEpisode, quote: Span) -> Span:
    """The quote's whole statements, unless the rest of them tells something else."""
    around = [quote, *(span for span in statements(episode) if overlap(span, quote))]
    wide = min(start for start, _ in around), max(end for _, end in around)
    others = (each.claim.span for each in view.claims_in(episode.key))
    is_shared = any(overlap(span, wide) and not overlap(span, quote) for span in others)
    text = episode.text
    return quote if is_shared or says_more(text[slice(*wide)], text[slice(*quote)]) else wide
