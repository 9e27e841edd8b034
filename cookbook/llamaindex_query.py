"""A query pipeline that answers from a document index and from memory, side by side."""

import asyncio
from tempfile import TemporaryDirectory

from llama_index.core import Document, SimpleKeywordTableIndex, get_response_synthesizer
from llama_index.core.schema import NodeWithScore
from llama_index.core.workflow import Event, StartEvent, StopEvent, Workflow, step
from llamaindex_model import chat_model

from llamaindex_memory import MemoryRetriever
from stilltrue import Memory

llm = chat_model()
handbook = SimpleKeywordTableIndex.from_documents(
    [
        Document(text="Staff in the Graz office get 25 days of holiday."),
        Document(text="Staff in the Cork office get 22 days of holiday."),
    ],
    llm=llm,
).as_retriever(retriever_mode="simple", llm=llm)


class Retrieved(Event):
    query: str
    nodes: list[NodeWithScore]


class Pipeline(Workflow):
    def __init__(self, *retrievers):
        super().__init__()
        self.retrievers = retrievers

    @step
    async def retrieve(self, event: StartEvent) -> Retrieved:
        found = await asyncio.gather(*(each.aretrieve(event.query) for each in self.retrievers))
        return Retrieved(query=event.query, nodes=[node for nodes in found for node in nodes])

    @step
    async def answer(self, event: Retrieved) -> StopEvent:
        synthesizer = get_response_synthesizer(llm=llm)
        return StopEvent(await synthesizer.asynthesize(event.query, event.nodes))


async def main(folder):
    async with Memory(folder) as memory:
        ana = memory.scope("ana")
        await ana.aobserve("I work in the Graz office.")
        pipeline = Pipeline(handbook, MemoryRetriever(ana, k=3))
        print(await pipeline.run(query="How much holiday do I get at my office?"))


with TemporaryDirectory() as folder:
    asyncio.run(main(folder))
