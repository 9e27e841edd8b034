"""Each page is a function from a request to what the template of the same name shows."""

from collections.abc import Callable

from stilltrue.ui.page_request import PageRequest
from stilltrue.ui.pages import beliefs, exact, forget, graph, messages, recall, timeline

PAGES: dict[str, Callable[[PageRequest], dict[str, object]]] = {
    "beliefs": beliefs.beliefs,
    "belief": beliefs.belief,
    "disputes": beliefs.disputes,
    "messages": messages.messages,
    "message": messages.message,
    "values": exact.values,
    "constants": exact.constants,
    "timeline": timeline.timeline,
    "graph": graph.graph,
    "recall": recall.recall,
    "forget": forget.forget,
}
