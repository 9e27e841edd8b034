"""Shows what forgetting would destroy, and asks first."""

from stilltrue._beliefs.history import beliefs_named
from stilltrue._beliefs.status import belief_record
from stilltrue.ui.page_request import PageRequest
from stilltrue.ui.pages.quotes import quote_of


def forget(request: PageRequest) -> dict[str, object]:
    id = request.text("id")
    with request.reading() as (view, _):
        named = request.paged(beliefs_named(view, id))
        evidence = view.evidence(id)
        return {
            "message": None if evidence else view.episode(id),
            "beliefs": named.map(lambda each: belief_record(view, each, request.now)),
            "quotes": request.paged(evidence, by="quotes").map(lambda each: quote_of(view, each)),
        }
