import json

import pytest
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.language_models import FakeListChatModel, FakeListLLM
from langgraph.graph import START, MessagesState, StateGraph

from langchain_memory import (
    LangChainEmbedder,
    LangChainLLM,
    LongTermMemory,
    MemoryChatHistory,
    MemoryMiddleware,
    remember_node,
)
from stilltrue import Memory
from tests.langchain.scripted import Scripted, calling, saying

SCHEMA = {"type": "object", "properties": {"claims": {"type": "array", "items": {}}}}


def test_a_store_runs_on_langchain_embeddings_and_notices_others(folder):
    for size, status in ((16, "ok"), (32, "degraded")):
        embedder = LangChainEmbedder(DeterministicFakeEmbedding(size=size))
        with Memory(folder, embedder=embedder) as memory:
            if status == "ok":
                memory.scope("ana").observe("My ticket is ERR-4021.")
            context = memory.scope("ana").recall("ERR-4021")
        assert embedder.name == f"DeterministicFakeEmbedding/{size}"
        assert context.status == status and "ERR-4021" in context.text


@pytest.mark.parametrize(
    "model",
    [
        Scripted(replies=[calling("reply", claims=[1])]),
        Scripted(replies=['{"claims": [1]}']),
        FakeListChatModel(responses=['{"claims": [1]}']),
        FakeListLLM(responses=['{"claims": [1]}']),
    ],
)
def test_every_kind_of_model_gives_json_text(model):
    assert json.loads(LangChainLLM(model)("Extract.", SCHEMA)) == {"claims": [1]}


def test_unstructured_calls_spell_out_the_schema_and_errors_pass():
    model = Scripted(replies=["{}", TimeoutError()])
    llm = LangChainLLM(model, structured=False)
    assert llm("Extract.", SCHEMA) == "{}" and json.dumps(SCHEMA) in model.prompt
    with pytest.raises(TimeoutError):
        llm("Extract.", SCHEMA)


async def test_its_calls_stay_out_of_a_graphs_streams():
    llm = LangChainLLM(Scripted(replies=["PRIVATE"] * 2))

    def node(state):
        assert llm("Extract.", SCHEMA) == "PRIVATE"
        return {"messages": Scripted().invoke(state["messages"])}

    graph = StateGraph(MessagesState).add_node(node).add_edge(START, "node").compile()
    streamed = repr(list(graph.stream(saying("Hi"), stream_mode="messages")))
    events = repr([event async for event in graph.astream_events(saying("Hi"))])
    assert "Noted." in streamed and "Noted." in events and "PRIVATE" not in streamed + events


def test_a_store_reads_messages_with_a_langchain_model(folder):
    model = Scripted(replies=[calling("reply", claims=[])])
    with Memory(folder, llm=LangChainLLM(model)) as memory:
        memory.scope("ana").observe("I live in Cork.")
        memory.flush()
    assert "I live in Cork." in model.prompt


@pytest.mark.parametrize(
    "adapter",
    [
        lambda ana, llm: MemoryMiddleware(ana, llm=llm),
        lambda ana, llm: remember_node(ana.memory, llm=llm),
        lambda ana, llm: MemoryChatHistory(ana, llm=llm),
        lambda ana, llm: LongTermMemory(scope=ana, llm=llm),
    ],
)
def test_one_argument_has_the_applications_model_read(memory, ana, adapter):
    cat = {"message": "m1", "quote": "汤圆", "subject": "speaker", "attribute": "pet"}
    reply = calling("reply", claims=[{**cat, "value": "汤圆", "modality": "asserted"}])
    first, second = Scripted(replies=[reply]), Scripted()
    adapter(ana, first)
    adapter(ana, second)
    ana.observe("我的猫叫汤圆。")
    memory.flush(20)
    assert [belief.value for belief in ana.beliefs()] == ["汤圆"] and not second.prompts
    with pytest.raises(ValueError, match="llm"):
        adapter(ana, "gpt")
