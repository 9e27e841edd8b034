"""Turns one scope's search hits into the entries that may go into a context."""

import heapq
from datetime import datetime

from stilltrue.beliefs import values
from stilltrue.reading.cues import Cues
from stilltrue.reading.entry import Entry
from stilltrue.reading.matches import Matches
from stilltrue.reading.ranking import rank_passages
from stilltrue.records import Kind, Status
from stilltrue.stored import Origin, episode_key_of, is_claim, number_of
from stilltrue.view import View


def select(
    view: View, cues: Cues, matches: Matches, *, moment: datetime, past: bool
) -> list[Entry]:
    hits = {
        key: parts
        for key, parts in matches.related(len(view.episodes)).items()
        if not is_claim(key)
        and (episode := view.episodes.get(episode_key_of(key)))
        and episode.text.strip() not in cues.in_conversation
    }
    ranked = rank_passages(view, cues, hits, moment=moment, past=past)
    entries = []
    for key in heapq.nlargest(matches.limit, ranked, key=lambda key: sum(ranked[key].values())):
        episode = view.episodes[episode_key_of(key)]
        if episode.text.strip() in cues.in_conversation:
            continue
        start, end = episode.passages[number_of(key)]
        entries.append(
            Entry(
                id=episode.id,
                kind=Kind.EPISODE,
                text=episode.text[start:end],
                parts=ranked[key],
                scope=view.scope.name,
                role=episode.role,
                name=episode.name,
                at=episode.at,
                sources=(episode.id,),
                episode_key=episode.key,
                start=start,
            )
        )
    return entries


def exact_entries(view: View, cues: Cues, *, moment: datetime, past: bool) -> list[Entry]:
    """The constants, and the values whose labels the query names."""
    name = view.scope.name
    pinned = (view.episodes[key] for key in sorted(view.constants))
    entries = [
        Entry(id=each.id, kind=Kind.CONSTANT, text=each.text, scope=name, at=each.at)
        for each in pinned
    ]
    for label in values.named_in(view, cues.query):
        stored = values.current(view, label, as_of=moment if past else None)
        if stored and (episode := view.episodes[stored.episode_key]).origin is Origin.VALUE:
            entries.append(
                Entry(
                    id=stored.belief_id,
                    kind=Kind.VALUE,
                    text=episode.text,
                    status=stored.status if stored.valid_to is None else Status.CURRENT,
                    scope=name,
                    at=stored.at,
                    sources=(episode.id,),
                )
            )
    return entries
