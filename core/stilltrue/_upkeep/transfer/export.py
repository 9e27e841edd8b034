"""Writes a scope out. Vectors are left behind, since any store can make its own."""

import json
from collections import defaultdict
from datetime import UTC, datetime
from typing import Any

from stilltrue._parts import Store
from stilltrue._storage.ledger import jobs
from stilltrue._storage.ledger.claims import claim_to_json
from stilltrue._storage.ledger.state import export_scope
from stilltrue._storage.records import StoredClaim, StoredEpisode
from stilltrue._storage.view import View
from stilltrue._upkeep.transfer import VERSION
from stilltrue._write import forgotten_words

Record = dict[str, Any]


def export(store: Store, scope: str) -> list[Record]:
    queued = defaultdict(list)
    with store.ledger.read() as connection:
        state = list(export_scope(connection, scope))
        for job in jobs.queued(connection):
            queued[job.episode_key].append(job.kind)
    with store.reading(scope) as view:
        records = [_episode(view, view.episodes[key], queued[key]) for key in sorted(view.episodes)]
        if view.buried:
            hashes = forgotten_words.portable(view.scope.secret, view.buried)
            records.append({"type": "forgotten", "hashes": [each.hex() for each in hashes]})
    return [{"version": VERSION, **record} for record in (*records, *state)]


def _episode(view: View, episode: StoredEpisode, queued: list[str]) -> Record:
    return {
        "type": "episode",
        "id": episode.id,
        "origin": episode.origin.value,
        "role": episode.role,
        "name": episode.name,
        "thread": episode.thread,
        "at": episode.at.isoformat(),
        "learnt_at": _time(episode.learnt_at),
        "text": episode.text,
        "faded": episode.faded,
        "uses": episode.uses,
        "used_at": _time(episode.used_at),
        "queued": sorted(queued),
        "claims": [_claim(view, stored) for stored in view.claims_in(episode.key)],
    }


def _claim(view: View, stored: StoredClaim) -> Record:
    links = view.links.get(stored.key, {})
    return {
        "id": stored.id,
        "belief": stored.belief_id,
        "status": stored.status.value,
        "valid_to": _time(stored.valid_to),
        "retracted_at": _time(stored.retracted_at),
        "closed_at": _time(stored.closed_at),
        "faded": stored.faded,
        # Through JSON, so that the caller gets plain data and none of the view's.
        "claim": json.loads(json.dumps(claim_to_json(stored.claim))),
        "links": [
            {
                "earlier": view.claims[key].id,
                "relation": links[key].relation.value,
                "reason": links[key].reason,
                "author": links[key].author.value,
            }
            for key in sorted(links)
            if links[key].later == stored.key
        ],
    }


def _time(moment: datetime | None) -> str | None:
    return None if moment is None else moment.astimezone(UTC).isoformat()
