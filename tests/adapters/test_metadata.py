"""`metadata`, `expires` and `where` pass through every adapter."""

from datetime import timedelta

import pytest
from langchain_core.messages import HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from llama_index.core.llms import ChatMessage

import langchain_memory as lc
import llamaindex_memory as li
from stilltrue import InputError
from tests.langchain.scripted import calling, saying
from tests.langchain.test_middleware import THREAD, build

WORK, ASKED = {"project": "work"}, "Where is the meeting?"


async def test_every_reader_keeps_to_where(ana):
    for project, room in (("work", "Berlin"), ("choir", "Cork")):
        ana.observe(
            {"content": f"The {project} meeting is in {room}.", "metadata": {"project": project}}
        )
    history = lc.MemoryChatHistory(ana, where=WORK)
    history.add_messages([HumanMessage(ASKED)])
    agents = [build(ana, where=WORK, keep_blocks=keep) for keep in (True, False)]
    for agent, _ in agents:
        agent.invoke(saying(ASKED))
    reads = [
        *(model.prompt for _, model in agents),
        history.messages,
        lc.with_recall(ana, where=WORK).invoke(ASKED),
        lc.recall_node(ana, where=WORK).invoke(saying(ASKED)),
        lc.MemoryRetriever(scope=ana).invoke(ASKED, where=WORK),
        lc.memory_tools(ana, where=WORK)[0].invoke(ASKED),
        lc.LongTermMemory(scope=ana, where=WORK).load_memory_variables({"input": ASKED}),
        await li.LongTermMemory(ana, where=WORK).aget(ASKED),
        await li.MemoryBlock(ana, where=WORK).aget([ChatMessage(ASKED)]),
        [node.text for node in li.MemoryRetriever(ana, where=WORK).retrieve(ASKED)],
    ]
    assert [("Berlin" in str(each), "Cork" in str(each)) for each in reads] == [(True, False)] * 11
    with pytest.raises(InputError, match="where"):
        lc.MemoryMiddleware(ana, where="work")


def test_a_turn_takes_its_calls_metadata_and_so_do_the_tools(ana, clock):
    def project(runtime):
        return {"project": runtime.context["project"]}

    replies = (calling("remember", text="The deadline is in March."), "Saved it.")
    options = {"metadata": project, "where": project, "tools": lc.memory_tools(ana.memory)}
    agent, _ = build(ana, *replies, saver=InMemorySaver(), **options)
    soon = clock() + timedelta(hours=1)
    own = {"role": "user", "content": "My desk is 4B.", "metadata": {"via": "sms"}, "expires": soon}
    agent.invoke({"messages": [own]}, THREAD, context=WORK)
    state = agent.invoke(saying("I sing alto."), THREAD, context={"project": "choir"})
    lc.remember_node(ana, metadata={"project": "other"}).invoke(state, THREAD)

    first, *rest = ana.episodes(where=WORK)
    assert (first.metadata, first.expires) == ({**WORK, "via": "sms"}, soon)
    assert [each.text for each in rest] == ["The deadline is in March.", "Saved it."]


async def test_llamaindex_stores_them_and_sends_them_to_no_model(ana, clock):
    own = {"metadata": {"via": "sms"}, "expires": (clock() + timedelta(hours=1)).isoformat()}
    memory = li.LongTermMemory(ana, metadata=WORK)
    await memory.aput(ChatMessage("My desk is 4B.", additional_kwargs=own))
    [episode], [sent] = ana.episodes(), await memory.aget()
    assert episode.metadata == {**WORK, "via": "sms"} and episode.expires
    assert sent.additional_kwargs == {}
