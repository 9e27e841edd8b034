"""Destroys what is older than the policy allows."""

from stilltrue._storage.records import Origin, StoredEpisode
from stilltrue._storage.view import View
from stilltrue._upkeep.consolidation.scope_pass import Night
from stilltrue._write.removal import remove_episodes


def delete_old(night: Night) -> None:
    if (retention := night.store.policy.retention) is None:
        return

    def is_due(view: View, episode: StoredEpisode | None) -> bool:
        if episode is None or episode.origin is Origin.CONSTANT:
            return False
        if episode.origin is Origin.VALUE:
            ends = [stored.valid_to for stored in view.claims_in(episode.key)]
            return all(end is not None and night.now - end > retention for end in ends)
        return night.now - episode.at > retention

    with night.reading() as view:
        due = {key: each.id for key, each in view.episodes.items() if is_due(view, each)}
    for keys in night.steps(due):
        if not night.dry_run:
            with night.writing() as transaction:
                view = transaction.view
                keys = [key for key in keys if is_due(view, view.episodes.get(key))]
                remove_episodes(transaction, keys)
        for key in keys:
            night.note(due[key], "deleted", "", "older than the retention limit")
    if due and not night.dry_run:
        night.store.ledger.scrub()
        night.store.index.apply(view.scope)
