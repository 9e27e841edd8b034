"""Tells the user's messages from those that one agent writes, as a user, to another."""

import threading
from collections import OrderedDict
from collections.abc import Sequence

from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.runnables import RunnableConfig

from langchain_memory.messages import HANDOFF, role_of
from langchain_memory.scoping import declares, runtime_of

_RUNS_IN_FLIGHT = 1024
_TOOLS_NODE = "tools"
_PEOPLE = ("user", "human")

# For each run, the graph that memory first met in it, and the user's messages there.
_openings: OrderedDict[object, tuple[list[str], set[int]]] = OrderedDict()
_lock = threading.Lock()


def tasks_in(
    messages: Sequence[BaseMessage], config: RunnableConfig, delegated: bool | None = None
) -> set[int]:
    """The positions of the user messages that agents wrote. `delegated` says all, or none."""
    asked = {at: message for at, message in enumerate(messages) if role_of(message) == "user"}
    namespace = config.get("configurable", {}).get("checkpoint_ns", "")
    graph = [part.split(":")[0] for part in namespace.split("|")[:-1]]
    if delegated or (delegated is None and _TOOLS_NODE in graph):
        return set(asked)
    # The user speaks when a run begins. What a subgraph is told besides, its parent made up.
    first, heard = _opening(config, graph, list(asked.values()))
    is_later = bool(graph) and graph != first
    if delegated is False:
        return set()
    agents = {each.name for each in messages if isinstance(each, AIMessage)}
    agents |= {found[1] for each in messages if (found := HANDOFF.fullmatch(each.name or ""))}
    return {
        at
        for at, message in asked.items()
        if (is_later and heard.isdisjoint(_marks(message)))
        or _is_an_argument(messages, at)
        or (
            message.name not in (None, *_PEOPLE)
            and (message.name in agents or declares(config, f"branch:to:{message.name}"))
        )
    }


def _opening(
    config: RunnableConfig, graph: list[str], asked: Sequence[BaseMessage]
) -> tuple[list[str], set[int]]:
    # A run has a `control` of its own, which its subgraphs share.
    if (run := runtime_of(config).control) is None:
        return graph, set()
    with _lock:
        first, heard = _openings.setdefault(run, (graph, set()))
        if graph in (first, []):
            heard.update(mark for message in asked for mark in _marks(message))
        if len(_openings) > _RUNS_IN_FLIGHT:
            _openings.popitem(last=False)
        return first, set(heard)


def _marks(message: BaseMessage) -> list[int]:
    """A subgraph may be handed it under another id, or redacted."""
    return [hash(each) for each in (message.id, str(message.text)) if each]


def _is_an_argument(messages: Sequence[BaseMessage], at: int) -> bool:
    """Whether the call just before it passed its text, as a handoff does."""
    earlier = (messages[i] for i in reversed(range(at)))
    caller = next((each for each in earlier if isinstance(each, AIMessage)), None)
    calls = caller.tool_calls if caller else []
    return any(str(messages[at].text) in call["args"].values() for call in calls)
