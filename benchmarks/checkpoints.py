"""A checkpointed chat at two lengths: python -m benchmarks.checkpoints [TURNS]"""

import random
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph

from benchmarks import datasets
from langchain_memory import MemoryCheckpointer
from stilltrue import Memory


def chat(saver, turns: int) -> float:
    """The seconds that it takes."""
    chance, lines = random.Random(0), datasets.chatter()

    def reply(state):
        return {"messages": [("ai", " ".join(chance.sample(lines, 5)))]}

    builder = StateGraph(MessagesState).add_node(reply).add_edge(START, "reply")
    graph, started = builder.compile(checkpointer=saver), time.perf_counter()
    for _ in range(turns):
        said = {"messages": [("user", chance.choice(lines))]}
        graph.invoke(said, {"configurable": {"thread_id": "chat"}})
    return time.perf_counter() - started


def main(usual: int = 200) -> None:
    print("| turns | MB on disk | seconds | over InMemorySaver's |\n|---|---|---|---|")
    for turns in (usual, 10 * usual):
        with TemporaryDirectory() as folder:
            with Memory(folder) as memory:
                seconds = chat(MemoryCheckpointer(memory), turns)
            size = sum(path.stat().st_size for path in Path(folder).glob("ledger*"))
        ratio = seconds / chat(InMemorySaver(), turns)
        print(f"| {turns} | {size / 1e6:.1f} | {seconds:.1f} | {ratio:.2f} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
