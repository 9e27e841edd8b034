import pytest
from langchain_classic.chains import ConversationChain
from langchain_core.messages import (
    AIMessage,
    HumanMessage,
    SystemMessage,
    ToolMessage,
    get_buffer_string,
)
from langchain_core.prompts import ChatPromptTemplate, MessagesPlaceholder
from langchain_core.runnables.history import RunnableWithMessageHistory

from langchain_memory import LongTermMemory, MemoryChatHistory
from stilltrue import InputError
from tests.langchain.scripted import Scripted, calling, texts, tokens

pytestmark = pytest.mark.filterwarnings(
    "ignore::DeprecationWarning", "ignore::PendingDeprecationWarning"
)
PROMPT = ChatPromptTemplate([MessagesPlaceholder("history"), ("human", "{input}")])


async def test_a_new_chain_recalls_what_an_old_one_was_told(ana):
    model = Scripted()
    ConversationChain(llm=model, memory=LongTermMemory(scope=ana)).invoke("I live in Cork.")
    chain = ConversationChain(llm=model, memory=LongTermMemory(scope=ana))
    await chain.ainvoke("I drive a tram.")
    chain.invoke("Where do I live?")

    assert "user: I live in Cork." in model.prompt
    assert "Human: I drive a tram.\nAI: Noted." in model.prompt
    assert model.prompt.count("I drive a tram.") == 1
    assert texts(ana, "user") == ["I live in Cork.", "I drive a tram.", "Where do I live?"]


def test_the_buffer_memorys_options(ana):
    ana.observe("I live in Cork.")
    options = {"memory_key": "past", "input_key": "q", "output_key": "a", "return_messages": True}
    memory = LongTermMemory(scope=ana, **options)
    memory.save_context({"q": "Hello", "tone": "dry"}, {"a": "Hi", "sources": []})
    block, *recent = memory.load_memory_variables({"q": "Where do I live?", "tone": "dry"})["past"]
    assert isinstance(block, SystemMessage) and "Cork" in block.text
    assert recent == [HumanMessage("Hello"), AIMessage("Hi")]
    with pytest.raises(InputError, match="input_key"):
        LongTermMemory(scope=ana).save_context({"q": "Hello", "tone": "dry"}, {"a": "Hi"})


def test_clear_takes_the_thread_and_leaves_the_memory(ana):
    memory = LongTermMemory(scope=ana, thread="t")
    memory.save_context({"input": "I live in Cork."}, {"response": "Noted."})
    assert (
        "Human: I live"
        in LongTermMemory(scope=ana, thread="t").load_memory_variables({})["history"]
    )
    memory.clear()
    history = memory.load_memory_variables({"input": "Where do I live?"})["history"]
    assert "Human:" not in history and "Cork" in history

    MemoryChatHistory(ana, "t").add_user_message("I drive a tram.")
    MemoryChatHistory(ana, "t").clear()
    assert MemoryChatHistory(ana, "t").messages == [] and "I drive a tram." in texts(ana)


def test_one_chain_serves_a_user_per_call(memory):
    model = Scripted()
    chain = ConversationChain(llm=model, memory=LongTermMemory(memory=memory))
    chain.invoke({"input": "I live in Cork.", "user_id": "ana"})
    chain.invoke({"input": "Where do I live?", "user_id": "ben"})
    assert "Cork" not in model.prompt
    with pytest.raises(InputError, match="user_id"):
        chain.invoke("Where do I live?")
    chain.memory.clear()
    assert "Human:" not in chain.memory.load_memory_variables({"user_id": "ana"})["history"]


@pytest.mark.parametrize("asynchronous", [False, True])
@pytest.mark.parametrize("templated", [False, True])
async def test_a_new_session_recalls_for_its_first_question(ana, templated, asynchronous):
    model = Scripted()
    keys = {"input_messages_key": "input", "history_messages_key": "history"} if templated else {}
    chain = RunnableWithMessageHistory(
        PROMPT | model if templated else model,
        lambda session_id: MemoryChatHistory(ana, session_id),
        **keys,
    )
    said = [("a", "I live in Cork."), ("b", "Where do I live?"), ("b", "I drive a tram.")]
    for session, text in said:
        call = ({"input": text} if templated else text, {"configurable": {"session_id": session}})
        await chain.ainvoke(*call) if asynchronous else chain.invoke(*call)

    assert "user: I live in Cork." in model.prompts[1][0].text
    assert [m.text for m in model.prompts[2][-3:]] == ["Where do I live?", "Noted.", said[2][1]]
    assert texts(ana, "user") == [text for _, text in said]


def test_any_budget_holds_and_no_call_is_parted_from_its_result(memory, ana):
    ana.observe([f"Parcel {n} went to the depot in Cork." for n in range(20)])
    for n in range(6):
        call = calling("track", parcel=n)
        result = ToolMessage("in transit " * 8 * n, tool_call_id=call.tool_calls[0]["id"])
        interjection = [HumanMessage("Any news?")] * (n % 2 == 0)
        turn = [
            HumanMessage(f"Where is parcel {n}?"),
            call,
            *interjection,
            result,
            AIMessage("On a van."),
        ]
        MemoryChatHistory(ana, "t").add_messages(turn)

    seen = set()
    for budget in range(0, 900, 29):
        messages = MemoryChatHistory(ana, "t", budget=budget).messages
        calls = [call["id"] for m in messages if m.type == "ai" for call in m.tool_calls]
        assert calls == [m.tool_call_id for m in messages if m.type == "tool"]
        assert tokens(memory, get_buffer_string(messages)) <= budget
        text = LongTermMemory(scope=ana, thread="t", budget=budget).load_memory_variables(
            {"input": "Which parcel went to Cork?"}
        )["history"]
        assert tokens(memory, text) <= budget
        seen.add((bool(calls), "<memory>" in text))
    assert {(True, True), (False, True), (False, False)} <= seen


def test_a_message_with_an_odd_artifact_is_kept(ana):
    history = MemoryChatHistory(scope=ana)
    history.add_messages([ToolMessage("A chart.", tool_call_id="1", artifact=object())])
    assert history.messages[-1].text == "A chart."


def test_erasing_the_scope_takes_its_threads(ana):
    history = MemoryChatHistory(ana, "t")
    history.add_user_message("I live in Cork.")
    ana.erase()
    assert history.messages == []
