"""Adds records to a scope in one transaction. What it already holds is left as it is."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from stilltrue import _limits
from stilltrue._models.embedder import CheckedEmbedder, EmbeddingCache
from stilltrue._models.local import LocalModels
from stilltrue._reader.interface import Known, Reader
from stilltrue._reader.local.reader import LocalReader
from stilltrue._storage.ledger import scopes
from stilltrue._storage.ledger.state import load_scope
from stilltrue._storage.records import (
    Author,
    Origin,
    Ruling,
    StoredClaim,
    StoredEpisode,
    StoredLink,
    UserDecision,
    Words,
)
from stilltrue._storage.view import View
from stilltrue._text.forgotten import buried_spans, digest
from stilltrue._text.sentences import Span
from stilltrue._text.statements import statement_spans
from stilltrue._upkeep.transfer.parsing import Batch, Incoming, Place
from stilltrue._write.embedding import passage_vectors
from stilltrue._write.linking import link
from stilltrue._write.observe import FORGOTTEN
from stilltrue._write.reading import Tie
from stilltrue._write.removal import cut
from stilltrue._write.screening import FORBIDDEN, Admission
from stilltrue._write.secrets import redact
from stilltrue._write.transaction import ANALYSE, REFINE, Transaction, Transactions
from stilltrue.errors import InputError, StoreError
from stilltrue.records import Decision, Outcome, Receipt, Relation, Status


def load(
    transactions: Transactions,
    admission: Admission,
    reader: Reader,
    embedder: CheckedEmbedder,
    models: LocalModels,
    scope: str,
    batch: Batch,
    *,
    has_llm: bool,
) -> Receipt:
    if not (batch.episodes or batch.buried or batch.state):
        return Receipt(decisions=())
    with transactions.reading(scope) as view:
        secret, buried, has_claims = view.scope.secret, view.buried, bool(view.claims)
        wanted = [each for each in batch.episodes.values() if not _is_known(view, each)]
    outcomes = dict.fromkeys(batch.episodes, (Outcome.UNCHANGED, "already stored"))
    new: list[Incoming] = []
    # The export's own tombstones don't count: what stands beside them was stated again on purpose.
    for each in wanted:
        forgotten = buried_spans(each.episode.id, each.episode.text, secret, buried)
        kept, reason = _vetted(admission, each, forgotten)
        new += [kept] if kept else []
        outcomes[each.episode.id] = Outcome.KEPT if kept else Outcome.SKIPPED, reason or "loaded"

    messages = [each.episode for each in new if each.episode.is_message]
    claims = [stored.claim for each in new if each.episode.is_message for stored in each.claims]
    vectors = EmbeddingCache(embedder)
    encoder = vectors if models.encoder is embedder else EmbeddingCache(models.encoder)
    passages = dict(
        zip((each.id for each in messages), passage_vectors(vectors, messages), strict=True)
    )
    for cache in (vectors, encoder):
        cache.embed([claim.text for claim in claims])
    known = Known(messages, partial(transactions.reading, scope), encoder, models.heads, since=-1)
    is_local = isinstance(reader, LocalReader)
    links = LocalReader(models).links(claims, known) if has_claims and is_local else []

    with transactions.writing(scope) as transaction:
        view = transaction.view
        if view.buried != buried:
            raise StoreError("Something was forgotten during the load. Load the records again.")
        outcomes |= {
            each.episode.id: (Outcome.UNCHANGED, "already stored")
            for each in new
            if _is_known(view, each)
        }
        new = [each for each in new if not _is_known(view, each)]
        load_scope(transaction.connection, scope, batch.state)
        scopes.bury(transaction.connection, view.scope, batch.buried)
        view.buried |= batch.buried
        said = (
            replace(each.episode, digest=digest(view.scope.secret, each.episode.text))
            for each in new
        )
        added = transaction.add_episodes([(each, passages.get(each.id)) for each in said])
        if len(view.constants) > _limits.CONSTANTS:
            raise InputError(
                f"That would make over {_limits.CONSTANTS} constants. Unpin some first."
            )
        held = set(view.claims)
        for episode, incoming in zip(added, new, strict=True):
            for given in incoming.claims:
                if given.id in view.claim_keys:
                    raise InputError(f"The claim {given.id!r} already belongs to another message.")
                text = given.claim.text
                own = (known.encoding(text), vectors.embed([text])[0]) if episode.is_message else ()
                key = transaction.add_claim(episode, given.claim, *own, id=given.id).key
                stored = replace(
                    view.claims[key],
                    belief_id=given.belief_id,
                    faded=given.faded,
                    overruled=given.overruled,
                )
                transaction.update_claims([stored])
                transaction.link(_same_label(view, stored, held))
        link(
            transaction,
            [Tie(a.claim, b.claim, k.relation, k.reason, k.words) for a, b, k in links],
            Author.LOCAL,
            {},
        )
        _join(transaction, new, batch)
        for each in new:
            _keep_outdated(transaction, each)
        # Only an application's own reader can tell how these bear on what the scope held.
        unread = [
            e
            for e in added
            if e.is_message
            and ((has_claims and not is_local) or not e.reader or _lacks_claims(view, e))
        ]
        transaction.update_episodes(replace(each, reader=None) for each in unread)
        for kind in (ANALYSE, REFINE) if has_llm else (ANALYSE,):
            keys = [e.key for e, each in zip(added, new, strict=True) if kind in each.queued]
            transaction.enqueue(kind, sorted({*keys, *(e.key for e in unread if kind == ANALYSE)}))
    decisions = (
        Decision(id=id, outcome=outcome, reason=why) for id, (outcome, why) in outcomes.items()
    )
    return Receipt(decisions=tuple(decisions))


def _is_known(view: View, incoming: Incoming) -> bool:
    episode = incoming.episode
    pinned = (view.episodes[key].text for key in view.constants)
    is_pinned = episode.origin is Origin.CONSTANT and episode.text in pinned
    return is_pinned or episode.id in view.episode_keys


def _lacks_claims(view: View, episode: StoredEpisode) -> bool:
    return not view.decided_spans(episode.key) <= {
        s.claim.span for s in view.claims_in(episode.key)
    }


def _vetted(
    admission: Admission, incoming: Incoming, forgotten: list[Span]
) -> tuple[Incoming | None, str]:
    """What this store's rules leave of it, and the reason if that is not all."""
    episode = incoming.episode
    found = {FORGOTTEN: forgotten, "secret withheld": _secrets(episode)}
    found[FORBIDDEN] = admission.forbidden_spans(episode.text) if episode.is_message else []
    if reason := "; ".join(name for name, spans in found.items() if spans):
        spans = [span for spans in found.values() for span in spans]
        if not episode.is_message or (left := cut(episode, incoming.claims, spans)) is None:
            return None, reason
        incoming = replace(incoming, episode=left[0], claims=left[1])
    if episode.is_message and (refusal := admission.veto(incoming.episode)):
        return None, refusal
    return incoming, reason


def _secrets(episode: StoredEpisode) -> list[Span]:
    text = episode.text
    if redact(text) == text:
        return []
    spans = statement_spans(text, episode.passages)
    found = [(start, end) for start, end in spans if redact(text[start:end]) != text[start:end]]
    left = cut(episode, (), found)
    # A key can run over several lines.
    return found if left and redact(left[0].text) == left[0].text else [(0, len(text))]


def _same_label(view: View, value: StoredClaim, held: set[int]) -> list[StoredLink]:
    """Of a loaded value and one that the scope `held`, the later stands."""
    keys = view.labels.get(value.claim.label or "", set()) & held if value.claim.data else ()
    pairs = (sorted((view.claims[key], value), key=lambda each: each.order) for key in keys)
    return [
        StoredLink(earlier.key, later.key, Relation.SUPERSEDES, "set to a new value", Author.USER)
        for earlier, later in pairs
        if earlier.valid_to is None
    ]


def _join(transaction: Transaction, loaded: Sequence[Incoming], batch: Batch) -> None:
    """Links the claims, and applies the decisions, as the export says."""
    view = transaction.view

    def claim(id: str) -> StoredClaim | None:
        return view.claims.get(view.claim_keys.get(id, 0))

    def words(place: Place) -> Words | None:
        """Words may have been cut out before them, here or on the way in."""
        episode, given = view.episode(place.message), batch.episodes.get(place.message)
        if episode and (not given or given.episode.text == episode.text):
            return (
                Words(episode.key, place.start, place.end)
                if place.start < place.end <= len(episode.text)
                else None
            )
        found = (
            claim(s.id)
            for s in (given.claims if given else ())
            if s.claim.span == (place.start, place.end)
        )
        return next((stored.words for stored in found if stored), None)

    for each in loaded:
        for id, named in ((id, named) for id, links in each.links.items() for named in links):
            first, second = claim(named.earlier), claim(id)
            if first and second and first.order < second.order:
                fields = named.relation, named.reason, named.author, named.words
                transaction.link([StoredLink(first.key, second.key, *fields)])
        # Last, since a decision's own link was just made with today's date.
        for given in each.decisions:
            here, there = words(given.words), words(given.earlier) if given.earlier else None
            if here and (there or not given.earlier):
                rest = given.relation, given.reason, given.author, given.struck
                transaction.decide(UserDecision(here, given.ruling, given.at, there, *rest))
    transaction.settle()


def _keep_outdated(transaction: Transaction, loaded: Incoming) -> None:
    """What outdated a belief may be missing from the records, or barred here. It is still over."""
    view = transaction.view
    rulings = {Status.SUPERSEDED: Ruling.ENDED, Status.RETRACTED: Ruling.RETRACTED}
    for given in loaded.claims:
        stored = view.claims[view.claim_keys[given.id]]
        if stored.valid_to is None and given.status in rulings:
            at = given.valid_to or given.at
            transaction.decide(UserDecision(stored.words, rulings[given.status], at))
        for struck, at in loaded.struck[given.id]:
            if not any(struck in link.words for link in view.links_of(stored.key)):
                transaction.decide(UserDecision(stored.words, Ruling.STRUCK, at, struck=struck))
