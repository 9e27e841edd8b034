"""Adds records to a scope in one transaction. What it already holds is left as it is."""

from dataclasses import dataclass, field, replace

from stilltrue import limits
from stilltrue.errors import InputError, StoreError
from stilltrue.extraction.statements import statement_spans
from stilltrue.ledger import scopes
from stilltrue.ledger.state import load_scope
from stilltrue.ledger.statements import in_chunks
from stilltrue.portability.batch import Batch, Records, read_batch
from stilltrue.portability.joining import join, links_to_known
from stilltrue.portability.parsing import Incoming
from stilltrue.portability.vetting import vetted
from stilltrue.records import Decision, Outcome, Receipt
from stilltrue.store import Store
from stilltrue.stored import Origin, Vectors
from stilltrue.transaction import Transaction
from stilltrue.view import View
from stilltrue.writing import writer
from stilltrue.writing.analysis import as_stored, embed_spans, pooled
from stilltrue.writing.screening import digest
from stilltrue.writing.tombstones import buried_spans

_EPISODES_PER_STEP = 256


@dataclass(slots=True)
class _Embedded:
    """By the episode's or the claim's id."""

    passages: dict[str, Vectors] = field(default_factory=dict)
    vectors: dict[str, Vectors] = field(default_factory=dict)
    encodings: dict[str, Vectors] = field(default_factory=dict)


def load(store: Store, scope: str, records: Records) -> Receipt:
    batch = read_batch(records)
    if batch.from_mem0:
        return writer.write(store, scope, batch.from_mem0, Origin.STATED)
    if not (batch.episodes or batch.buried or batch.state):
        return Receipt(decisions=())
    with store.reading(scope) as view:
        secret, buried = view.scope.secret, view.buried
        wanted = [each for each in batch.episodes.values() if not _is_known(view, each)]
    decisions = {id: _decision(id, Outcome.UNCHANGED, "already stored") for id in batch.episodes}
    new: list[Incoming] = []
    # The export's own tombstones don't count: what stands beside them was stated again on purpose.
    for each in wanted:
        kept, reason = vetted(store, each, buried_spans(each.episode.text, secret, buried))
        new += [kept] if kept else []
        outcome = Outcome.KEPT if kept else Outcome.SKIPPED
        decisions[each.episode.id] = _decision(each.episode.id, outcome, reason or "loaded")
    embedded = _embed(store, new)
    claims = [stored for each in new for stored in each.claims]
    links = links_to_known(store, scope, claims, embedded.encodings)

    with store.writing(scope) as transaction:
        view = transaction.view
        if view.buried != buried:
            raise StoreError("Something was forgotten during the load. Load the records again.")
        for id in (each.episode.id for each in new if _is_known(view, each)):
            decisions[id] = _decision(id, Outcome.UNCHANGED, "already stored")
        new = [each for each in new if not _is_known(view, each)]
        _write(store, transaction, batch, new, embedded)
        join(transaction, new, links)
    return Receipt(decisions=tuple(decisions.values()))


def _decision(id: str, outcome: Outcome, reason: str) -> Decision:
    return Decision(id=id, outcome=outcome, reason=reason)


def _is_known(view: View, incoming: Incoming) -> bool:
    episode = incoming.episode
    pinned = (view.episodes[key].text for key in view.constants)
    is_pinned = episode.origin is Origin.CONSTANT and episode.text in pinned
    return is_pinned or episode.id in view.episode_keys


def _embed(store: Store, new: list[Incoming]) -> _Embedded:
    found = _Embedded()
    searchable = (each for each in new if each.episode.origin in (Origin.OBSERVED, Origin.STATED))
    for step in in_chunks(searchable, _EPISODES_PER_STEP):
        episodes = [each.episode for each in step]
        spans = [statement_spans(episode.text, episode.passages) for episode in episodes]
        embedded = zip(episodes, spans, embed_spans(store.embedder, episodes, spans), strict=True)
        found.passages |= {each.id: pooled(each, own, rows) for each, own, rows in embedded}
        if texts := {stored.id: stored.claim.text for each in step for stored in each.claims}:
            vectors = encodings = store.embedder.embed(list(texts.values()))
            if store.encoder is not store.embedder:
                encodings = store.encoder.embed(list(texts.values()))
            found.vectors |= dict(zip(texts, vectors, strict=True))
            found.encodings |= dict(zip(texts, as_stored(encodings), strict=True))
    return found


def _write(
    store: Store, transaction: Transaction, batch: Batch, new: list[Incoming], embedded: _Embedded
) -> None:
    view, connection = transaction.view, transaction.connection
    load_scope(connection, view.scope.name, batch.state)
    scopes.bury(connection, view.scope, batch.buried)
    view.buried |= batch.buried
    for size in {vectors.shape[1] for vectors in embedded.passages.values()}:
        store.accept_vectors(connection, size)
    added = transaction.add_episodes(
        [
            (replace(each, digest=digest(view.scope.secret, each.text)), embedded.passages.get(id))
            for each, id in ((each.episode, each.episode.id) for each in new)
        ]
    )
    if len(view.constants) > limits.CONSTANTS:
        raise InputError(f"That would make over {limits.CONSTANTS} constants. Unpin some first.")
    for episode, incoming in zip(added, new, strict=True):
        for given in incoming.claims:
            if given.id in view.claim_keys:
                raise InputError(f"The claim {given.id!r} already belongs to another message.")
            vectors = embedded.encodings.get(given.id), embedded.vectors.get(given.id)
            stored = transaction.add_claim(episode, given.claim, *vectors)
            kept = replace(given, key=stored.key, status=stored.status, valid_to=None)
            transaction.update_claims([kept])
        for kind in incoming.queued:
            if kind != writer.REFINE or store.refines:
                transaction.enqueue(kind, [episode.key])
