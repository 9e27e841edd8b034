"""Writes a scope out. Vectors are left behind, since any store can make its own."""

import json
from collections import defaultdict
from datetime import UTC, datetime
from typing import Any

from stilltrue._beliefs.strikes import strikers
from stilltrue._storage.ledger import jobs
from stilltrue._storage.ledger.claims import claim_to_json
from stilltrue._storage.ledger.database import Ledger
from stilltrue._storage.ledger.state import export_scope
from stilltrue._storage.records import FullClaim, StoredClaim, StoredEpisode, UserDecision, Words
from stilltrue._storage.view import View
from stilltrue._storage.views import Views
from stilltrue._text.forgotten import portable
from stilltrue._upkeep.transfer import VERSION

Record = dict[str, Any]


def export(ledger: Ledger, views: Views, scope: str) -> list[Record]:
    queued = defaultdict(list)
    with ledger.read() as connection:
        state = list(export_scope(connection, scope))
        for job in jobs.queued(connection):
            queued[job.episode_key].append(job.kind)
    with views.reading(scope) as view:
        records = [_episode(view, view.episodes[key], queued[key]) for key in sorted(view.episodes)]
        if view.buried:
            hashes = portable(view.scope.secret, view.buried)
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
        "metadata": dict(episode.metadata),
        "expires": _time(episode.expires),
        "faded": episode.faded,
        "uses": episode.uses,
        "used_at": _time(episode.used_at),
        "reader": episode.reader,
        "llm_reader": episode.llm_reader,
        "rejected": [list(span) for span in episode.rejected],
        "decisions": [_decision(view, each) for each in view.decisions.get(episode.key, ())],
        "queued": sorted(queued),
        "claims": [_claim(view, stored) for stored in view.claims_in(episode.key)],
    }


def _claim(view: View, stored: StoredClaim) -> Record:
    links = sorted(view.links_of(stored.key), key=lambda link: (link.earlier, link.author))
    return {
        "id": stored.id,
        "belief": stored.belief_id,
        "status": stored.status.value,
        "valid_to": _time(stored.valid_to),
        "retracted_at": _time(stored.retracted_at),
        "closed_at": _time(stored.closed_at),
        "faded": stored.faded,
        "claim": _plain(stored.claim),
        "overruled": stored.overruled and _plain(stored.overruled),
        "struck": [
            [words, _time(by.at)]
            for link, by in strikers(view, stored.belief_id)
            if link.earlier == stored.key
            for words in link.words
        ],
        "links": [
            {
                "earlier": view.claims[link.earlier].id,
                "relation": link.relation.value,
                "reason": link.reason,
                "author": link.author.value,
                "words": list(link.words),
            }
            for link in links
            if link.later == stored.key
        ],
    }


def _decision(view: View, decision: UserDecision) -> Record:
    def place(words: Words) -> Record:
        return {
            "message": view.episodes[words.episode_key].id,
            "start": words.start,
            "end": words.end,
        }

    return {
        "words": place(decision.words),
        "ruling": decision.ruling.value,
        "at": _time(decision.at),
        "earlier": decision.earlier and place(decision.earlier),
        "relation": decision.relation and decision.relation.value,
        "reason": decision.reason,
        "author": decision.author.value,
        "struck": decision.struck,
    }


def _plain(claim: FullClaim) -> Any:
    """Through JSON, so that the caller gets plain data and none of the view's."""
    return json.loads(json.dumps(claim_to_json(claim)))


def _time(moment: datetime | None) -> str | None:
    return None if moment is None else moment.astimezone(UTC).isoformat()
