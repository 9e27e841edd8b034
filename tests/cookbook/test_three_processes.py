"""One store serves the three frameworks, each in a process of its own."""

import json
import subprocess
import sys
from pathlib import Path

OPEN = """
import sys
from stilltrue import Memory
memory = Memory(sys.argv[1])
"""
TELL_LANGCHAIN = """
from langchain.agents import create_agent
from langchain_memory import MemoryMiddleware
from tests.langchain.scripted import Scripted, saying

agent = create_agent(Scripted(), middleware=[MemoryMiddleware(memory, budget=200)])
agent.invoke(saying("I live in Cork."), context={"user_id": "ana"})
"""
CHANGE_IN_LANGGRAPH = """
from langgraph.graph import START, MessagesState, StateGraph
from langchain_memory import remember_node
from tests.langchain.scripted import saying

graph = StateGraph(MessagesState).add_node(remember_node(memory)).add_edge(START, "remember")
graph.compile().invoke(saying("We moved to Graz last week."), context={"user_id": "ana"})
"""
ASK_LLAMAINDEX = """
import json
from llama_index.core.query_engine import RetrieverQueryEngine
from llamaindex_memory import MemoryRetriever
from tests.llamaindex.scripted import Script

script = Script()
engine = RetrieverQueryEngine.from_args(MemoryRetriever(memory.scope("ana")), llm=script.llm)
nodes = engine.query("Where do I live?").source_nodes
print(json.dumps([script.prompt, [(node.text, node.metadata["status"]) for node in nodes]]))
"""


def test_a_fact_changed_in_one_framework_is_current_in_another(folder):
    for step in (TELL_LANGCHAIN, CHANGE_IN_LANGGRAPH, ASK_LLAMAINDEX):
        command = [sys.executable, "-c", f"{OPEN}{step}memory.close()", str(folder)]
        output = subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True)
    prompt, nodes = json.loads(output)

    assert "Graz" in nodes[0][0] and nodes[0][1] == "current" and "Graz" in prompt
    assert all(status == "superseded" for text, status in nodes if "Cork" in text)
    assert all("[superseded" in line for line in prompt.splitlines() if "Cork" in line)
