"""When each belief held, or the events of one matter."""

from stilltrue._beliefs.status import belief_record
from stilltrue.ui.drawing.timeline import of_beliefs, of_events
from stilltrue.ui.page_request import Visit


def timeline(visit: Visit) -> dict[str, object]:
    if matter := visit.text("q").strip():
        events = visit.paged(visit.memory.scope(visit.scope).timeline(matter))
        return {"matter": matter, "page": events, "chart": of_events(events.items)}
    with visit.reading() as (view, catalog):
        rows = visit.paged(catalog.beliefs.select(), backwards=True)
        page = rows.map(lambda row: belief_record(view, view.evidence(row.id), visit.now))
    return {"matter": "", "page": page, "chart": of_beliefs(page.items[::-1], visit.now)}
