"""A hand-built graph whose checkpoints, store and memories share one folder."""

from tempfile import TemporaryDirectory

from langchain_model import chat_model
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.runtime import Runtime

from langchain_memory import MemoryCheckpointer, MemoryStore, remember_node, with_recall
from stilltrue import Memory


def build(memory):
    model = with_recall(memory) | chat_model()

    def reply(state: MessagesState, runtime: Runtime):
        tone = runtime.store.get(("settings", runtime.context["user_id"]), "reply").value["tone"]
        return {"messages": model.invoke([("system", f"Keep a {tone} tone."), *state["messages"]])}

    graph = StateGraph(MessagesState)
    graph.add_sequence([("reply", reply), ("remember", remember_node(memory))])
    graph.add_edge(START, "reply")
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
