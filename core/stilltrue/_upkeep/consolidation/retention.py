"""Destroys what is older than the policy allows."""

from datetime import timedelta

from stilltrue._storage.index.opening import Index
from stilltrue._storage.ledger.database import Ledger
from stilltrue._storage.ledger.state import blocks
from stilltrue._storage.records import Origin, StoredEpisode
from stilltrue._storage.view import View
from stilltrue._upkeep.consolidation.scope_pass import ScopePass
from stilltrue._write.removal import remove_episodes


def delete_old(run: ScopePass, retention: timedelta | None, ledger: Ledger, index: Index) -> None:
    if retention is None:
        return

    def is_due(view: View, episode: StoredEpisode | None) -> bool:
        if episode is None or episode.origin is Origin.CONSTANT:
            return False
        if episode.origin is Origin.VALUE:
            ends = [stored.valid_to for stored in view.claims_in(episode.key)]
            return all(end is not None and run.now - end > retention for end in ends)
        return run.now - episode.at > retention

    with run.reading() as view:
        due = {key: each.id for key, each in view.episodes.items() if is_due(view, each)}
    for keys in run.steps(due):
        if not run.dry_run:
            with run.writing() as transaction:
                view = transaction.view
                keys = [key for key in keys if is_due(view, view.episodes.get(key))]
                remove_episodes(transaction, keys)
                blocks.sweep(transaction.connection, view)
        for key in keys:
            run.note(due[key], "deleted", "", "older than the retention limit")
    if due and not run.dry_run:
        ledger.scrub()
        index.apply(view.scope)
