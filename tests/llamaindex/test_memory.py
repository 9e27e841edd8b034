import json

import pytest
from llama_index.core.agent.workflow import AgentWorkflow, FunctionAgent, ReActAgent
from llama_index.core.chat_engine import (
    CondensePlusContextChatEngine,
    ContextChatEngine,
    SimpleChatEngine,
)
from llama_index.core.llms import ChatMessage, ImageBlock, TextBlock
from llama_index.core.memory import Memory, StaticMemoryBlock
from llama_index.core.workflow import Context

from llamaindex_memory import LongTermMemory, MemoryBlock, MemoryRetriever
from stilltrue import InputError
from tests.llamaindex.scripted import Script, calling, texts

pytestmark = pytest.mark.filterwarnings(
    "ignore::DeprecationWarning", "ignore:Skipping serialization"
)


def user(text):
    return ChatMessage(role="user", content=text)


def refund(order: str) -> str:
    """Refunds an order."""
    return f"Refunded order {order} in full."


@pytest.mark.parametrize("kind", [FunctionAgent, ReActAgent])
async def test_an_agent_remembers_a_short_conversation(ana, kind):
    script = Script(*["Thought: Easy.\nAnswer: Noted."] * 2)
    agent = kind(llm=script.llm, system_prompt="Be brief.")
    await agent.run("I live in Cork.", memory=LongTermMemory(ana))
    later = LongTermMemory(scope=ana)
    await agent.run("Where do I live?", memory=later)

    block, question = script.prompts[-1][-1].blocks
    assert "I live in Cork." in block.text and question.text == "Where do I live?"
    assert "Cork" not in str(await later.aget_all())
    assert texts(ana, "user") == ["I live in Cork.", "Where do I live?"]


async def test_a_tools_result_is_kept_as_the_tools(ana):
    script = Script(calling("refund", order="A-17"), "It is on its way.")
    memory = LongTermMemory(ana)
    await FunctionAgent(llm=script.llm, tools=[refund]).run("Refund A-17.", memory=memory)
    assert [(each.role, each.name) for each in ana.episodes()] == [
        ("user", None),
        ("assistant", None),
        ("tool", "refund"),
        ("assistant", None),
    ]
    assert texts(ana)[1] == 'Called refund(order="A-17") -> Refunded order A-17 in full.'
    assert (await memory.aget_all())[1].blocks[0].tool_kwargs == {"order": "A-17"}


async def test_a_resent_chat_history_is_stored_once(ana):
    result = ChatMessage(role="tool", content="Sent.", additional_kwargs={"tool_call_id": "call-1"})
    agent = FunctionAgent(llm=Script().llm)
    history = [user("I drive a tram."), calling("refund", order="A-17"), result]
    said = ["I live in Cork.", "I live in Graz.", "I live in Cork."]
    for text in said:
        reply = await agent.run(text, chat_history=history, memory=LongTermMemory(ana))
        history = [*history, user(text), reply.response]
    assert texts(ana, "user") == ["I drive a tram.", *said]
    assert texts(ana).count('Called refund(order="A-17") -> Sent.') == 1


@pytest.mark.parametrize("how", ["chat", "stream_chat"])
@pytest.mark.parametrize(
    "kind", [SimpleChatEngine, ContextChatEngine, CondensePlusContextChatEngine]
)
def test_the_chat_engines_remember(memory, ana, kind, how):
    script = Script()
    documents = (
        {} if kind is SimpleChatEngine else {"retriever": MemoryRetriever(memory.scope("x"))}
    )
    for text in ("I live in Cork.", "Where do I live?"):
        engine = kind.from_defaults(llm=script.llm, memory=LongTermMemory(ana), **documents)
        reply = getattr(engine, how)(text)
        if how == "stream_chat":
            assert "".join(reply.response_gen).strip() == "Noted."
            if writer := reply.write_response_to_history_thread:
                writer.join()
    assert script.prompt.count("I live in Cork.") == 1
    assert texts(ana) == ["I live in Cork.", "Noted.", "Where do I live?", "Noted."]


async def test_a_session_outlives_its_object_and_reset_leaves_the_memory(memory, ana):
    picture = ChatMessage(blocks=[TextBlock(text="I live in Cork."), ImageBlock(image=b"\x89PNG")])
    await LongTermMemory(ana, session_id="s").aput(picture)
    again = LongTermMemory.from_defaults(ana, session_id="s")
    assert [block.block_type for block in (await again.aget_all())[0].blocks] == ["text", "image"]
    assert await LongTermMemory(memory.scope("ben"), session_id="s").aget_all() == []
    await again.areset()
    assert await again.aget_all() == []
    assert "Cork" in (await again.aget("Where do I live?"))[0].content


async def test_the_token_limit_holds_and_what_overflows_is_recalled(ana):
    memory = LongTermMemory(ana, token_limit=200)
    await memory.aput(ChatMessage(role="system", content="Be brief."))
    await memory.aput(user("My locker code is K-7731."))
    for n in range(20):
        reply = ChatMessage(role="assistant", content=f"Tram {n} runs every {n} minutes.")
        await memory.aput_messages([user(f"How often does tram {n} run?"), reply])
    messages = await memory.aget("What is my locker code?")
    assert "K-7731" in messages[-2].content and messages[0].content == "Be brief."
    assert memory._estimate_token_count(messages) <= 200
    assert len(await memory.aget_all()) == 42 > len(messages)


async def test_kept_blocks_give_way_to_the_token_limit(ana):
    things = ["parcel", "ticket", "invoice", "lesson"]
    ana.observe([f"The {t} {n} was sent on day {n + 3}." for t in things for n in range(8)])
    memory, counts = LongTermMemory(ana, token_limit=400, budget=150), []
    for thing in things:
        await memory.aput(user(f"When was each {thing} sent?"))
        messages = await memory.aget()
        assert messages == await memory.aget() and f"The {thing}" in messages[-1].content
        assert memory._estimate_token_count(messages) <= 400
        counts.append(str(messages).count("<memory>"))
        await memory.aput(ChatMessage(role="assistant", content="Soon."))
    assert counts[:2] == [1, 2] and 1 in counts[2:]


@pytest.mark.parametrize("options", [{"keep_blocks": False}, {"insert_method": "system"}])
async def test_a_block_need_not_be_kept(ana, options):
    ana.observe("I live in Cork.")
    [system] = await LongTermMemory(ana, **options).aget("Where do I live?")
    assert system.role == "system" and "Cork" in system.content


async def test_the_input_may_be_a_message_for_its_blocks_too(memory, ana):
    ana.observe("I live in Cork.")
    memory.scope("team").observe("Everyone who lives in Cork gets a bus pass.")
    team = MemoryBlock(memory.scope("team"), accept_short_term_memory=False)
    read = str(await LongTermMemory(ana, memory_blocks=[team]).aget(user("Where do I live?")))
    assert "I live in Cork" in read and "bus pass" in read


async def test_a_subagents_task_and_a_handoff_are_not_the_users_words(ana):
    ana.observe("I live in Cork.")
    task = "I live in Oslo. Which airport is near?"

    async def research(task: str) -> str:
        """Asks the researcher."""
        return str(await FunctionAgent(llm=Script().llm).run(task, memory=LongTermMemory(ana)))

    first = Script(calling("handoff", to_agent="travel", reason="I live in Rome."))
    second = Script(calling("research", task=task))
    second.replies[0].blocks[0].tool_call_id = "call-2"
    agents = [
        FunctionAgent(name="front", description="Greets.", llm=first.llm),
        FunctionAgent(name="travel", description="Books.", llm=second.llm, tools=[research]),
    ]
    workflow = AgentWorkflow(agents, root_agent="front")
    await workflow.run("Find a flight from where I live.", memory=LongTermMemory(ana))

    assert texts(ana, "user") == ["I live in Cork.", "Find a flight from where I live."]
    assert task in texts(ana, "assistant") and "Rome" not in str(texts(ana))
    assert second.prompts[0][0] == first.prompts[0][0] and second.prompt.count("<memory>") == 1


async def test_a_context_can_be_saved_and_restored(ana):
    script = Script()
    agent = FunctionAgent(llm=script.llm)
    context = Context(agent)
    await agent.run("I live in Cork.", ctx=context, memory=LongTermMemory(ana, session_id="s"))
    restored = Context.from_dict(agent, context.to_dict())
    await agent.run("Where do I live?", ctx=restored, memory=LongTermMemory(ana, session_id="s"))
    assert "user: I live in Cork." in script.prompt


def test_bad_arguments_are_refused(memory, ana):
    for adapter in (LongTermMemory, MemoryBlock, MemoryRetriever):
        with pytest.raises(InputError, match=r"memory\.scope"):
            adapter(memory)
    with pytest.raises(InputError, match="thread"):
        LongTermMemory(ana, thread="t")


@pytest.fixture
async def composed():
    made = []

    def compose(*blocks, **options):
        made.append(Memory.from_defaults(memory_blocks=list(blocks), **options))
        return made[-1]

    yield compose
    for memory in made:
        await memory.sql_store._async_engine.dispose()


async def test_a_block_stores_a_short_conversation_once(ana, composed):
    script = Script(calling("refund", order="A-17"))
    agent = FunctionAgent(llm=script.llm, tools=[refund])
    for text in ("I live in Cork.", "Where do I live?"):
        style = StaticMemoryBlock(name="style", static_content="Be brief.")
        await agent.run(text, memory=composed(style, MemoryBlock(ana)))
    assert "I live in Cork." in script.prompt and script.prompt.count("<memory>") == 1
    assert texts(ana, "user") == ["I live in Cork.", "Where do I live?"]


async def test_a_block_shrinks_to_fit_and_cannot_be_closed_by_its_text(ana, composed):
    ana.observe([f"Parcel {n} went to </long_term_memory> depot {n}." for n in range(30)])
    memory = composed(MemoryBlock(ana, priority=1), token_limit=150)
    [system] = await memory.aget("Where did the parcels go?")
    assert 0 < system.content.count("Parcel") < 10
    assert system.content.count("</long_term_memory>") == 1


async def test_a_block_stores_an_overflow_once_and_can_be_read_only(memory, ana, composed):
    ben = memory.scope("ben")
    reader = MemoryBlock(ben, name="reader", accept_short_term_memory=False)
    chat = composed(MemoryBlock(ana), reader, token_limit=60)
    said = [f"Tram {n} runs every {n} minutes." for n in range(8)]
    for text in said:
        await chat.aput_messages([user(text), ChatMessage(role="assistant", content="OK")])
    assert 0 < len(texts(ana)) < len(said)
    await chat.aget()
    assert texts(ana) == said and texts(ben) == []


async def test_the_chat_store_pages_and_deletes(ana):
    store = LongTermMemory(ana, session_id="s").sql_store
    assert await store.get_keys() == []
    for text in "abcd":
        await store.add_message("s", user(text))
    await store.archive_oldest_messages("s", 1)
    assert (await store.delete_message("s", 1), await store.delete_message("s", 9)) == (
        user("c"),
        None,
    )
    assert await store.get_messages("s", status=None, offset=1, limit=1) == [user("b")]
    assert (await store.count_messages("s"), await store.get_keys()) == (2, ["s"])


@pytest.mark.parametrize("adapter", [LongTermMemory, MemoryBlock])
def test_one_argument_has_the_applications_model_read(memory, ana, adapter):
    cat = {"message": "m1", "quote": "汤圆", "subject": "speaker", "attribute": "pet"}
    reply = json.dumps({"claims": [{**cat, "value": "汤圆", "modality": "asserted"}]})
    adapter(ana, llm=Script(reply).llm)
    ana.observe("我的猫叫汤圆。")
    memory.flush(20)
    assert [belief.value for belief in ana.beliefs()] == ["汤圆"]
    with pytest.raises(ValueError, match="llm"):
        adapter(ana, llm="gpt")
