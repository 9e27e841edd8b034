"""A hand-built graph whose checkpoints, store and memories share one folder."""

from tempfile import TemporaryDirectory

from langchain_model import chat_model
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.runtime import Runtime

from langchain_memory import MemoryCheckpointer, MemoryStore, recall_node, remember_node
from stilltrue import Memory


class State(MessagesState):
    memory: str


def reply(state: State, runtime: Runtime):
    tone = runtime.store.get(("settings", runtime.context["user_id"]), "reply").value["tone"]
    system = ("system", f"Keep a {tone} tone.\n{state['memory']}")
    return {"messages": chat_model().invoke([system, *state["messages"]])}


def build(memory):
    graph = StateGraph(State)
    graph.add_sequence(
        [("recall", recall_node(memory)), ("reply", reply), ("remember", remember_node(memory))]
    )
    graph.add_edge(START, "recall")
    return graph.compile(checkpointer=MemoryCheckpointer(memory), store=MemoryStore(memory))


def say(graph, thread, text):
    config = {"configurable": {"thread_id": thread}}
    state = graph.invoke({"messages": [("user", text)]}, config, context={"user_id": "ana"})
    print(state["messages"][-1].text)


with TemporaryDirectory() as folder:
    with Memory(folder) as memory:
        graph = build(memory)
        graph.store.put(("settings", "ana"), "reply", {"tone": "dry"})
        say(graph, "monday", "My dog is called Biscuit.")
        say(graph, "tuesday", "I need a name tag engraved.")

    with Memory(folder) as memory:  # as after a restart
        say(build(memory), "tuesday", "What is my dog called?")
