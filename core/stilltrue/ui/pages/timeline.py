"""When each belief held, or the events of one matter."""

from stilltrue._beliefs.status import belief_record
from stilltrue.ui.drawing.timeline import of_beliefs, of_events
from stilltrue.ui.page_request import PageRequest


def timeline(request: PageRequest) -> dict[str, object]:
    if matter := request.text("q").strip():
        events = request.paged(request.memory.scope(request.scope).timeline(matter))
        return {"matter": matter, "page": events, "chart": of_events(events.items)}
    with request.reading() as (view, catalog):
        rows = request.paged(catalog.beliefs.select(), backwards=True)
        page = rows.map(lambda row: belief_record(view, view.evidence(row.id), request.now))
    return {"matter": "", "page": page, "chart": of_beliefs(page.items[::-1], request.now)}
