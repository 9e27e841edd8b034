"""The list of kept messages, and one message with what it led to."""

from stilltrue._beliefs.history import beliefs_named, unknown
from stilltrue._beliefs.status import belief_record, episode_record
from stilltrue._storage.records import Origin
from stilltrue.ui.page_request import PageRequest

_TURNS_AROUND = 2


def messages(request: PageRequest) -> dict[str, object]:
    facets = {name: request.text(name) for name in ("role", "thread", "retention")}
    with request.reading() as (view, catalog):
        rows = catalog.messages.select(request.text("q"), **facets)
        page = request.paged(rows, backwards=request.text("order") != "oldest")
        return {
            "page": page.map(lambda row: episode_record(view, view.episodes[row.key], request.now)),
            "roles": sorted(catalog.messages.groups("role")),
        }


def message(request: PageRequest) -> dict[str, object]:
    with request.reading() as (view, _):
        if (episode := view.episode(request.text("id"))) is None:
            raise unknown(request.text("id"))
        stated = request.paged(beliefs_named(view, episode.id))
        reach = _TURNS_AROUND if episode.origin is Origin.OBSERVED else 0
        earlier, later = (list(view.beside(episode, step, reach)) for step in (-1, 1))
        return {
            "message": episode_record(view, episode, request.now),
            "stated": stated.map(lambda evidence: belief_record(view, evidence, request.now)),
            "turns": [
                episode_record(view, turn, request.now)
                for turn in (*earlier[::-1], episode, *later)
            ],
        }
