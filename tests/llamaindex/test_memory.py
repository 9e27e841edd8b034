import json

import pytest
from llama_index.core.agent.workflow import FunctionAgent, ReActAgent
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
        ("tool", "refund"),
        ("assistant", None),
    ]
    assert (await memory.aget_all())[1].blocks[0].tool_kwargs == {"order": "A-17"}


async def test_a_resent_chat_history_is_stored_once(ana):
    agent, history = FunctionAgent(llm=Script().llm), [user("I drive a tram.")]
    said = ["I live in Cork.", "I live in Graz.", "I live in Cork."]
    for text in said:
        reply = await agent.run(text, chat_history=history, memory=LongTermMemory(ana))
        history = [*history, user(text), reply.response]
    assert texts(ana, "user") == ["I drive a tram.", *said]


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
    await memory.aput(user("My locker code is K-7731."))
    for n in range(20):
        reply = ChatMessage(role="assistant", content=f"Tram {n} runs every {n} minutes.")
        await memory.aput_messages([user(f"How often does tram {n} run?"), reply])
    messages = await memory.aget("What is my locker code?")
    assert "K-7731" in messages[0].content and messages[0].role == "system"
    assert memory._estimate_token_count(messages) <= 200
    assert len(await memory.aget_all()) == 41 > len(messages)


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
