"""The list of kept messages, and one message with what it led to."""

from stilltrue._beliefs.history import beliefs_named, unknown
from stilltrue._beliefs.status import belief_record, episode_record
from stilltrue._storage.records import Origin
from stilltrue.ui.page_request import Visit

_TURNS_AROUND = 2


def messages(visit: Visit) -> dict[str, object]:
    facets = {name: visit.text(name) for name in ("role", "thread", "retention")}
    with visit.reading() as (view, catalog):
        rows = catalog.messages.select(visit.text("q"), **facets)
        page = visit.paged(rows, backwards=visit.text("order") != "oldest")
        return {
            "page": page.map(lambda row: episode_record(view, view.episodes[row.key], visit.now)),
            "roles": sorted(catalog.messages.groups("role")),
        }


def message(visit: Visit) -> dict[str, object]:
    with visit.reading() as (view, _):
        if (episode := view.episode(visit.text("id"))) is None:
            raise unknown(visit.text("id"))
        stated = visit.paged(beliefs_named(view, episode.id))
        reach = _TURNS_AROUND if episode.origin is Origin.OBSERVED else 0
        earlier, later = (list(view.beside(episode, step, reach)) for step in (-1, 1))
        return {
            "message": episode_record(view, episode, visit.now),
            "stated": stated.map(lambda evidence: belief_record(view, evidence, visit.now)),
            "turns": [
                episode_record(view, turn, visit.now) for turn in (*earlier[::-1], episode, *later)
            ],
        }
