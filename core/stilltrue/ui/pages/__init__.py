"""Each page is a function from a request to what the template of the same name shows."""

from collections.abc import Callable

from stilltrue.ui.page_request import PageRequest
from stilltrue.ui.pages import forget, graph, memories, recall, review
from stilltrue.ui.searching import folded

PAGES: dict[str, Callable[[PageRequest], dict[str, object]]] = {
    "beliefs": memories.beliefs,
    "belief": memories.belief,
    "disputes": review.disputes,
    "review": review.review,
    "messages": memories.messages,
    "message": memories.message,
    "values": memories.values,
    "constants": memories.constants,
    "timeline": memories.timeline,
    "graph": graph.graph,
    "recall": recall.recall,
    "forget": forget.forget,
}


def front_page(request: PageRequest) -> dict[str, object]:
    """The scopes, by name only, because counting would load every one."""
    names, search = request.memory.scopes(), folded(request.text("q").strip())
    found = sorted((name for name in names if search in folded(name)), key=str.casefold)
    return {"page": request.paged(found), "is_empty": not names}
