"""Each page is a function from a request to what the template of the same name shows."""

from collections.abc import Callable

from stilltrue.ui.page_request import PageRequest
from stilltrue.ui.pages import graph, memories, recall

PAGES: dict[str, Callable[[PageRequest], dict[str, object]]] = {
    "beliefs": memories.beliefs,
    "belief": memories.belief,
    "disputes": memories.disputes,
    "messages": memories.messages,
    "message": memories.message,
    "values": memories.values,
    "constants": memories.constants,
    "timeline": memories.timeline,
    "graph": graph.graph,
    "recall": recall.recall,
    "forget": memories.forget,
}


def front_page(request: PageRequest) -> dict[str, object]:
    """The scopes, by name only, because counting would load every one."""
    names, search = request.memory.scopes(), request.text("q").strip().casefold()
    found = sorted((name for name in names if search in name.casefold()), key=str.casefold)
    return {"page": request.paged(found), "is_empty": not names}
