"""Adds records to a scope in one transaction. What it already holds is left as it is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from stilltrue import _limits
from stilltrue._models.heads import shipped_heads
from stilltrue._models.vectors import Vectors, as_stored
from stilltrue._parts import Store
from stilltrue._reader.local.matching import Pairing, pairings
from stilltrue._storage.ledger import scopes
from stilltrue._storage.ledger.state import load_scope
from stilltrue._storage.ledger.statements import in_chunks
from stilltrue._storage.records import Author, Link, Origin, Relation, StoredClaim, StoredEpisode
from stilltrue._storage.view import View
from stilltrue._text.sentences import Span
from stilltrue._text.statements import statement_spans
from stilltrue._upkeep.transfer.parsing import Batch, Incoming, NamedLink, Records, read_batch
from stilltrue._write import observe
from stilltrue._write.admission import forbidden_spans, veto
from stilltrue._write.embedding import embed_spans, pooled
from stilltrue._write.forgotten_words import buried_spans
from stilltrue._write.linking import judged
from stilltrue._write.removal import cut
from stilltrue._write.screening import digest
from stilltrue._write.secrets import redact
from stilltrue._write.transaction import Transaction
from stilltrue.errors import InputError, StoreError
from stilltrue.records import Decision, Outcome, Receipt, Status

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
        return observe.write(store, scope, batch.from_mem0, Origin.STATED)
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
    if len(view.constants) > _limits.CONSTANTS:
        raise InputError(f"That would make over {_limits.CONSTANTS} constants. Unpin some first.")
    for episode, incoming in zip(added, new, strict=True):
        for given in incoming.claims:
            if given.id in view.claim_keys:
                raise InputError(f"The claim {given.id!r} already belongs to another message.")
            vectors = embedded.encodings.get(given.id), embedded.vectors.get(given.id)
            stored = transaction.add_claim(episode, given.claim, *vectors)
            kept = replace(given, key=stored.key, status=stored.status, valid_to=None)
            transaction.update_claims([kept])
        for kind in incoming.queued:
            if kind != observe.REFINE or store.refines:
                transaction.enqueue(kind, [episode.key])


def vetted(store: Store, incoming: Incoming, forgotten: list[Span]) -> tuple[Incoming | None, str]:
    """What may be kept of it, and the reason if that is not all."""
    episode = incoming.episode
    is_exact = episode.origin in (Origin.VALUE, Origin.CONSTANT)
    found = {"forgotten on request": forgotten, "secret withheld": _secrets(episode)}
    if store.policy.never_store and not is_exact:
        spans = forbidden_spans(episode.text, store.policy.never_store, store.encoder)
        found["on a topic that is never stored"] = spans
    reason = "; ".join(name for name, spans in found.items() if spans)
    if reason:
        spans = [span for spans in found.values() for span in spans]
        if is_exact or (left := cut(episode, incoming.claims, spans)) is None:
            return None, reason
        incoming = replace(incoming, episode=left[0], claims=tuple(left[1]))
    if not is_exact and (refusal := veto(store.policy, incoming.episode)):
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


_UNWRITTEN = 1 << 62


def links_to_known(
    store: Store, scope: str, claims: Sequence[StoredClaim], encodings: Mapping[str, Vectors]
) -> list[NamedLink]:
    """Runs the judge, so it comes before the transaction."""
    found: list[Pairing] = []
    with store.reading(scope) as view:
        for number, stored in enumerate(claims if view.claims else ()):
            new = replace(stored, key=_UNWRITTEN + number)
            if stored.id in encodings:
                found += pairings([view], new, encodings[stored.id], shipped_heads())
            else:
                found += _same_label(view, new)
    ids = {each.key: each.id for pair in found for each in (pair.earlier, pair.later)}
    return [
        NamedLink(ids[link.earlier], ids[link.later], link.relation, link.reason, link.author)
        for link in judged(found)
    ]


def _same_label(view: View, new: StoredClaim) -> list[Pairing]:
    found = []
    for key in view.labels.get(new.claim.label or "", ()):
        earlier, later = sorted((view.claims[key], new), key=lambda each: each.order)
        if earlier.valid_to is None:
            reason = "set to a new value"
            link = Link(earlier.key, later.key, Relation.SUPERSEDES, reason, Author.USER)
            found.append(Pairing(earlier, later, ("", ""), link))
    return found


def join(transaction: Transaction, loaded: Sequence[Incoming], more: Sequence[NamedLink]) -> None:
    view = transaction.view
    for named in (*more, *(link for each in loaded for link in each.links)):
        first, second = view.claim_keys.get(named.earlier), view.claim_keys.get(named.later)
        if first and second and view.claims[first].order < view.claims[second].order:
            transaction.link([Link(first, second, named.relation, named.reason, named.author)])
    transaction.settle()
    # What ended a belief may be missing from the records, or barred here. It has still ended.
    for given in (stored for each in loaded for stored in each.claims):
        stored = view.claims[view.claim_keys[given.id]]
        if stored.valid_to is None and given.status is Status.SUPERSEDED:
            transaction.update_claims([replace(stored, closed_at=given.valid_to or given.at)])
        elif stored.valid_to is None and given.status is Status.RETRACTED:
            transaction.update_claims([replace(stored, retracted_at=given.valid_to or given.at)])
