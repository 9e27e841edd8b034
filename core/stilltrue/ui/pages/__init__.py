"""Each page is a function from a visit to what the template of the same name shows."""

from collections.abc import Callable

from stilltrue.ui.page_request import Visit
from stilltrue.ui.pages import beliefs, exact, forget, graph, messages, recall, timeline

PAGES: dict[str, Callable[[Visit], dict[str, object]]] = {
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
