import json

import pytest
from llama_index.core import Document, MockEmbedding, VectorStoreIndex
from llama_index.core.query_engine import RetrieverQueryEngine
from llama_index.core.retrievers import QueryFusionRetriever
from llama_index.core.workflow import StartEvent, StopEvent, Workflow, step

from llamaindex_memory import LlamaIndexEmbedder, LlamaIndexLLM, MemoryRetriever
from stilltrue import Memory
from tests.llamaindex.scripted import Script


async def test_a_query_engine_sees_dated_text_and_no_bookkeeping(ana):
    ana.observe({"content": "I live in Cork.", "id": "message-77"})
    script = Script()
    engine = RetrieverQueryEngine.from_args(MemoryRetriever(ana), llm=script.llm)
    for response in (engine.query("Where do I live?"), await engine.aquery("Where do I live?")):
        [node] = response.source_nodes
        assert (node.metadata["status"], node.metadata["date"][:10]) == ("current", "2025-06-02")
        assert node.metadata["sources"] == ["message-77"] and 0 < node.score < 1
    assert "(2 June 2025) user: I live in Cork." in script.prompt
    assert "message-77" not in script.prompt


def test_a_new_user_gets_an_answer_from_the_model(ana):
    engine = RetrieverQueryEngine.from_args(MemoryRetriever(ana), llm=Script("No idea.").llm)
    assert str(engine.query("Where do I live?")) == "No idea."
    assert MemoryRetriever(ana, placeholder=False).retrieve("Where do I live?") == []


@pytest.mark.parametrize("mode", ["simple", "reciprocal_rerank", "relative_score"])
async def test_fusion_with_a_document_index(ana, mode):
    ana.observe("I bought the blue kettle.")
    pages = [Document(text="Kettles have a two-year warranty.")]
    index = VectorStoreIndex.from_documents(pages, embed_model=MockEmbedding(8))
    retrievers = [index.as_retriever(), MemoryRetriever(ana)]
    fusion = QueryFusionRetriever(retrievers, llm=Script().llm, num_queries=1, mode=mode)
    found = " ".join(node.text for node in await fusion.aretrieve("Is my kettle covered?"))
    assert "blue kettle" in found and "warranty" in found


async def test_a_workflow_with_a_scope_per_call(memory, ana):
    ana.observe("I live in Cork.")
    users = ["ben", "ana"]
    retriever = MemoryRetriever(lambda: memory.scope(users.pop()))

    class Lookup(Workflow):
        @step
        async def look(self, event: StartEvent) -> StopEvent:
            return StopEvent((await retriever.aretrieve(event.query))[0].text)

    assert "Cork" in await Lookup().run(query="Where do I live?")
    assert "nothing" in await Lookup().run(query="Where do I live?")


def test_a_store_runs_on_a_llamaindex_embedding(folder):
    embedder = LlamaIndexEmbedder(MockEmbedding(8, model_name="tiny"))
    with Memory(folder, embedder=embedder) as memory:
        memory.scope("ana").observe("My ticket is ERR-4021.")
        context = memory.scope("ana").recall("ERR-4021")
    assert embedder.name == "MockEmbedding/tiny/8"
    assert context.status == "ok" and "ERR-4021" in context.text


def test_the_llm_is_shown_the_schema():
    script, schema = Script('{"claims": []}'), {"type": "object"}
    assert LlamaIndexLLM(script.llm)("Extract.", schema) == '{"claims": []}'
    assert "Extract." in script.prompt and json.dumps(schema) in script.prompt
