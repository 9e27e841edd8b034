"""Shows what forgetting would destroy, and asks first."""

from stilltrue.beliefs.standing import belief_record
from stilltrue.control.finding import beliefs_named
from stilltrue.ui.pages.quotes import quote_of
from stilltrue.ui.visit import Visit


def forget(visit: Visit) -> dict[str, object]:
    id = visit.text("id")
    with visit.reading() as (view, _):
        named = visit.paged(beliefs_named(view, id))
        evidence = view.evidence(id)
        return {
            "message": None if evidence else view.episode(id),
            "beliefs": named.map(lambda each: belief_record(view, each, visit.now)),
            "quotes": visit.paged(evidence, by="quotes").map(lambda each: quote_of(view, each)),
        }
