"""Runs the models on episodes that are already stored: after an outage, or for a new embedder."""

from contextlib import suppress

from stilltrue._parts import Store
from stilltrue._storage.ledger import episodes, scopes, settings
from stilltrue._storage.ledger.statements import in_chunks
from stilltrue._storage.records import Origin
from stilltrue._text.statements import statement_spans
from stilltrue._write.embedding import embed_spans, pooled
from stilltrue._write.linking import prepare, write_claims
from stilltrue.errors import ModelError, NotFoundError

_EPISODES_PER_STEP = 256


def complete(store: Store, scope: str, episode_keys: list[int]) -> None:
    """Does what `observe` had to queue because a model was down."""
    with store.reading(scope) as view:
        waiting = [view.episodes[key] for key in episode_keys if key in view.episodes]
        unread = [episode for episode in waiting if episode.key not in view.claims_of]
    analyses, plan = prepare(store, scope, unread)
    # The scope may have been erased meanwhile, and then there is nothing left to do.
    with suppress(NotFoundError), store.writing(scope, create=False) as transaction:
        view = transaction.view
        unchanged = [
            each if view.episodes.get(each.key) == each and each.key not in view.claims_of else None
            for each in unread
        ]
        for episode, found in zip(unchanged, analyses, strict=True):
            if episode and found.vectors is not None:
                store.accept_vectors(transaction.connection, found.vectors.shape[1])
                transaction.set_vectors(episode.key, found.vectors)
        write_claims(transaction, plan, unchanged)
    if problem := next((found.problem for found in analyses if found.problem), None):
        raise ModelError(problem)
    embed_again(store, scope, [episode.key for episode in waiting if episode not in unchanged])


def reindex(store: Store) -> int:
    """Embeds everything again with this store's embedder, and returns how many messages.

    The old vectors are dropped first, in one transaction, so two embedders' never mix. If it is
    cut short, keyword search still works, and calling it again finishes the job.
    """
    size = len(store.embedder.embed_query("Is the embedder up?"))
    with store.ledger.exclusive() as connection:
        settings.write(connection, "embedder", f"{size} {store.embedder.name}")
        names = [scope.name for scope in scopes.every(connection)]
        for name in names:
            if scope := scopes.lock(connection, name, create=False):
                scopes.log_changes(connection, scope, episodes.drop_vectors(connection, scope))
    total = 0
    for name in names:
        with store.reading(name) as view:
            searchable = (Origin.OBSERVED, Origin.STATED)
            keys = [key for key, each in view.episodes.items() if each.origin in searchable]
        for step in in_chunks(keys, _EPISODES_PER_STEP):
            total += embed_again(store, name, step)
    return total


def embed_again(store: Store, scope: str, keys: list[int]) -> int:
    """Renews the vectors of these episodes and their claims, and returns how many there were."""
    with store.reading(scope) as view:
        found = [view.episodes[key] for key in keys if key in view.episodes]
        claims = [stored for episode in found for stored in view.claims_in(episode.key)]
    if not found:
        return 0
    spans = [statement_spans(episode.text, episode.passages) for episode in found]
    vectors = embed_spans(store.embedder, found, spans)
    claim_vectors = store.embedder.embed([each.claim.text for each in claims]) if claims else ()
    with suppress(NotFoundError), store.writing(scope, create=False) as transaction:
        view = transaction.view
        store.accept_vectors(transaction.connection, vectors[0].shape[1])
        for episode, own, rows in zip(found, spans, vectors, strict=True):
            if (stored := view.episodes.get(episode.key)) and stored.text == episode.text:
                transaction.set_vectors(episode.key, pooled(episode, own, rows))
        for claim, vector in zip(claims, claim_vectors, strict=True):
            if claim.key in view.claims and view.claims[claim.key].id == claim.id:
                transaction.set_claim_vector(claim.key, vector)
    return len(found)
