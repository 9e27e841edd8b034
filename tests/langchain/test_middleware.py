import asyncio
from dataclasses import dataclass

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import (
    HumanInTheLoopMiddleware,
    PIIMiddleware,
    SummarizationMiddleware,
)
from langchain_core.documents import Document
from langchain_core.messages import HumanMessage
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from langchain_memory import MemoryMiddleware
from stilltrue import InputError, StoreError
from stilltrue._adapters.state import thread_scopes
from stilltrue._storage.ledger.database import Ledger
from tests.langchain.scripted import Scripted, calling, saying, texts, tokens

ANA = {"user_id": "ana"}
THREAD = {"configurable": {"thread_id": "t1"}}


@tool
def refund(order: str) -> str:
    """Refunds an order."""
    return f"Refunded order {order} in full."


@dataclass
class User:
    user_id: object


def build(memory, *replies, before=(), after=(), tools=(), saver=None, **options):
    model = Scripted(replies=list(replies))
    middleware = [*before, MemoryMiddleware(memory, **options), *after]
    agent = create_agent(
        model, tools, system_prompt="Be brief.", middleware=middleware, checkpointer=saver
    )
    return agent, model


async def run(agent, how, text):
    arguments = {"input": saying(text), "context": ANA}
    if how == "invoke":
        return agent.invoke(**arguments)
    if how == "ainvoke":
        return await agent.ainvoke(**arguments)
    if how == "stream":
        return list(agent.stream(**arguments, stream_mode="messages"))
    return [part async for part in agent.astream(**arguments, stream_mode="messages")]


@pytest.mark.parametrize("how", ["invoke", "ainvoke", "stream", "astream"])
async def test_a_later_conversation_gets_the_fact_with_its_question(memory, ana, how):
    agent, model = build(memory, "Cork is lovely.", budget=120)
    await run(agent, how, "I live in Cork.")
    output = await run(agent, how, "Where do I live?")

    system, asked = model.prompts[-1]
    block, question = asked.content.split("\n\n")
    assert (system.content, question) == ("Be brief.", "Where do I live?")
    assert "I live in Cork." in block and tokens(memory, block) <= 120
    assert "<memory>" not in repr(output)
    assert texts(ana)[:3] == ["I live in Cork.", "Cork is lovely.", "Where do I live?"]


def test_a_block_that_is_not_kept_is_in_no_checkpoint_and_no_earlier_message(memory, ana):
    ana.observe("I live in Cork.")
    agent, model = build(memory, saver=InMemorySaver(), keep_blocks=False)
    agent.invoke(saying("Where do I live?"), THREAD, context=ANA)
    agent.invoke(saying("Which city do I live in?"), THREAD, context=ANA)

    assert ["Cork" in message.text for message in model.prompts[-1]] == [False] * 3 + [True]
    assert "Cork" not in repr(list(agent.get_state_history(THREAD)))
    assert thread_scopes(memory, "t1") == ["ana"]


def test_the_block_can_end_the_system_message(memory, ana):
    ana.observe("I live in Cork.")
    agent, model = build(memory, placement="system")
    agent.invoke(saying("Where do I live?"), context=ANA)
    system, asked = model.prompts[-1]
    assert system.text.startswith("Be brief.\n\n<memory>") and asked.text == "Where do I live?"


def test_an_image_reaches_the_model_and_not_memory(memory, ana):
    ana.observe("My cat is called Miso.")
    image = {"type": "image", "base64": "aGVsbG8=", "mime_type": "image/png"}
    agent, model = build(memory)
    agent.invoke(saying([{"type": "text", "text": "Is this my cat?"}, image]), context=ANA)
    block, _, sent = model.prompts[-1][-1].content
    assert "Miso" in block["text"] and sent == image
    assert texts(ana, "user")[-1] == "Is this my cat?"


@pytest.mark.parametrize(
    ("options", "call", "scope"),
    [
        ({}, {"context": User("ana")}, "ana"),
        ({}, {"context": User(0)}, "0"),
        ({}, {"config": {"configurable": ANA}}, "ana"),
        ({"scope": "team"}, {"context": ANA}, "team"),
        (
            {"scope": lambda runtime: f"acme/{runtime.context['user_id']}"},
            {"context": ANA},
            "acme/ana",
        ),
    ],
)
def test_where_the_scope_comes_from(memory, options, call, scope):
    build(memory, **options)[0].invoke(saying("I live in Cork."), **call)
    assert memory.scopes() == [scope]


def test_without_a_user_it_raises_even_in_a_known_thread(memory):
    agent, model = build(memory, saver=InMemorySaver())
    agent.invoke(saying("I live in Cork."), THREAD, context=ANA)
    with pytest.raises(InputError, match="user_id"):
        agent.invoke(saying("Where do I live?"), THREAD)
    assert len(model.prompts) == 1


async def test_one_middleware_keeps_concurrent_users_apart(memory):
    towns = {"ana": "Cork", "ben": "Graz", "cy": "Lyon"}
    agent, model = build(memory)
    for text in ("I live in {town}.", "Where do I live? I am {user}"):
        await asyncio.gather(
            *(
                agent.ainvoke(saying(text.format(town=town, user=user)), context={"user_id": user})
                for user, town in towns.items()
            )
        )
    for *_, asked in model.prompts[3:]:
        seen = [town for town in towns.values() if town in asked.text]
        assert seen == [towns[asked.text.split()[-1]]]


def test_users_who_share_a_thread_keep_their_own_words(memory, ana):
    agent, _ = build(memory, RuntimeError("down"), saver=InMemorySaver())
    with pytest.raises(RuntimeError):
        agent.invoke(saying("I live in Cork."), THREAD, context=ANA)
    agent.invoke(saying("I live in Graz."), THREAD, context={"user_id": "ben"})
    assert texts(ana, "user") == ["I live in Cork."]
    assert texts(memory.scope("ben"), "user") == ["I live in Graz."]


def test_a_resent_history_is_stored_once_and_a_repeat_is_news(memory, ana):
    agent, _ = build(memory)
    history = [("user", "I drive a tram."), ("assistant", "Which line?")]
    said = ["I live in Cork.", "I live in Graz.", "I live in Cork."]
    for text in said:
        history.append(("user", text))
        history.append(
            ("assistant", agent.invoke({"messages": history}, context=ANA)["messages"][-1].text)
        )
    assert texts(ana, "user") == ["I drive a tram.", *said]


def test_one_id_in_two_threads_is_two_messages(memory, ana):
    agent, _ = build(memory)
    for thread, text in (("a", "I live in Cork."), ("b", "I drive a tram.")):
        config = {"configurable": {"thread_id": thread, **ANA}}
        agent.invoke({"messages": [HumanMessage(text, id="1")]}, config)
    assert texts(ana, "user") == ["I live in Cork.", "I drive a tram."]


def test_a_tool_loop_recalls_once_and_keeps_the_result_as_the_tools(memory, ana):
    ana.observe("My order number is A-17.")
    recalls = []
    replies = (calling("refund", order="A-17"), "It is on its way.")
    agent, model = build(memory, *replies, tools=[refund], on_recall=recalls.append)
    agent.invoke(saying("Please refund my order."), context=ANA)

    assert len(recalls) == 1
    assert model.prompts[0][1].text == model.prompts[1][1].text != "Please refund my order."
    assert texts(ana, "tool") == ["Refunded order A-17 in full."]
    called = 'Called refund(order="A-17") -> Refunded order A-17 in full.'
    assert texts(ana, "assistant") == [called, "It is on its way."]


def test_a_resume_without_context_keeps_its_user_and_recalls_afresh(memory, ana):
    approval = HumanInTheLoopMiddleware(interrupt_on={"refund": True})
    replies = (calling("refund", order="A-17"), "It is on its way.")
    agent, model = build(memory, *replies, after=[approval], tools=[refund], saver=InMemorySaver())
    assert "__interrupt__" in agent.invoke(saying("Please refund my order."), THREAD, context=ANA)
    ana.observe("Send my order's refund to the Visa card.")
    agent.invoke(Command(resume={"decisions": [{"type": "approve"}]}), THREAD)

    assert "Visa card" in model.prompt
    assert texts(ana).count("Please refund my order.") == 1
    assert texts(ana)[-1] == "It is on its way."


@pytest.mark.parametrize("place", ["before", "after"])
def test_a_summary_is_not_stored_and_loses_nothing(memory, ana, place):
    summariser = SummarizationMiddleware(
        Scripted(replies=["They adore steak."] * 9), trigger=("messages", 3), keep=("messages", 1)
    )
    options = {place: [summariser], "tools": [refund], "saver": InMemorySaver()}
    agent, model = build(memory, "Good.", "Fine.", calling("refund", order="A-17"), **options)
    said = ["My order number is A-17.", "I drive a tram.", "Please refund my order."]
    for text in said:
        agent.invoke(saying(text), THREAD, context=ANA)

    assert "They adore steak." in model.prompt and "My order number is A-17." in model.prompt
    assert texts(ana, "user") == said


def test_what_another_middleware_redacts_does_not_stay(memory, ana):
    agent, _ = build(memory, after=[PIIMiddleware("email")])
    agent.invoke(saying("Write to me at ana@example.com about trams."), context=ANA)
    assert texts(ana, "user") == ["Write to me at [REDACTED_EMAIL] about trams."]


def test_two_of_them_serve_a_user_and_a_team(memory, ana):
    ana.observe("My desk is on the third floor.")
    memory.scope("team").observe("The desk booking tool is Roomly.")
    agent, model = build(memory, after=[MemoryMiddleware(memory, scope="team", name="Team")])
    agent.invoke(saying("How do I book my desk?"), context=ANA)
    assert "third floor" in model.prompt and "Roomly" in model.prompt


@pytest.mark.parametrize("how", ["stream", "astream"])
async def test_knowledge_shares_the_budget_and_stays_out_of_the_stream(memory, ana, how):
    ana.observe("I bought the blue kettle.")
    pages = [
        Document(f"Kettle rule {n}: return it in {n} days.", metadata={"source": "faq"})
        for n in range(60)
    ]
    knowledge = Scripted(replies=["REWRITTEN"]) | RunnableLambda(lambda _: pages)
    recalls = []
    agent, model = build(memory, knowledge=knowledge, budget=150, on_recall=recalls.append)
    streamed = await run(agent, how, "Can I return my kettle?")

    assert "# Documents\n- faq: Kettle rule 0" in model.prompt and "blue kettle" in model.prompt
    assert recalls[0].tokens <= 150
    assert [message.text for message, _ in streamed] == ["Noted."]
    assert "rule" not in " ".join(texts(ana))


@pytest.mark.parametrize("how", ["invoke", "ainvoke"])
async def test_failing_knowledge_degrades_the_context(memory, ana, how, caplog):
    def knowledge(query):
        raise ConnectionError("password=hunter2")

    ana.observe("I bought the blue kettle.")
    recalls = []
    agent, model = build(memory, knowledge=knowledge, on_recall=recalls.append)
    await run(agent, how, "Can I return my kettle?")

    assert recalls[0].status == "degraded" and "ConnectionError" in caplog.text
    assert "knowledge base can't be reached" in model.prompt and "blue kettle" in model.prompt
    assert "hunter2" not in model.prompt


def test_an_outage_is_told_to_the_model_and_made_up_for(memory, ana, monkeypatch, caplog):
    def down(self):
        raise StoreError("The disk is gone.")

    agent, model = build(memory, saver=InMemorySaver())
    with monkeypatch.context() as patch:
        patch.setattr(Ledger, "read", down)
        patch.setattr(Ledger, "write", down)
        agent.invoke(saying("I live in Cork."), THREAD, context=ANA)
    assert "Memory is unavailable" in model.prompt and "not saved" in caplog.text

    agent.invoke(saying("I drive a tram."), THREAD, context=ANA)
    assert texts(ana, "user") == ["I live in Cork.", "I drive a tram."]


@pytest.mark.parametrize(
    "options", [{"budget": -1}, {"placement": "tool"}, {"knowledge": "faq"}, {"scope": ""}]
)
def test_bad_options_are_refused_at_construction(memory, options):
    with pytest.raises(InputError):
        MemoryMiddleware(memory, **options)


def test_a_thread_that_outlives_an_erasure_does_not_bring_it_back(memory, ana):
    agent, _ = build(memory, saver=InMemorySaver())
    agent.invoke(saying("I live in Cork."), THREAD, context=ANA)
    ana.erase()
    agent.invoke(saying("I drive a tram."), THREAD, context=ANA)
    assert texts(ana, "user") == ["I drive a tram."]
