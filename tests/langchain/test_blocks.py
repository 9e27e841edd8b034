"""What a thread was sent is sent again, and later blocks hold only news and corrections."""

import re
from datetime import timedelta

import pytest
from langchain.agents.middleware import wrap_model_call
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.prompts import ChatPromptTemplate
from langgraph.checkpoint.memory import InMemorySaver

from langchain_memory import memory_tools, with_recall
from stilltrue import Memory, Policy
from stilltrue._storage.ledger.state import blocks
from tests.langchain.scripted import calling, saying
from tests.langchain.test_middleware import ANA, THREAD, build


def sent(model, n=-1):
    return [message.content for message in model.prompts[n]]


def is_append_only(model):
    before, after = ([sent(model, n) for n in range(len(model.prompts))][k:] for k in (0, 1))
    return all(b[: len(a)] == a for a, b in zip(before, after, strict=False))


def asker(memory, *replies, **options):
    """Asks in one thread, and gives the latest message as the model got it."""
    agent, model = build(memory, *replies, saver=InMemorySaver(), **options)

    def ask(text):
        agent.invoke(saying(text), THREAD, context=ANA)
        return sent(model)[-1]

    return ask, model


def test_a_block_outlives_the_process_and_stays_out_of_the_state(folder):
    saver, prompts = InMemorySaver(), []
    for text in ("Where do I live?", "Which city do I live in?"):
        with Memory(folder) as memory:
            if not prompts:
                memory.scope("ana").observe("I live in Cork.")
            agent, model = build(memory, saver=saver)
            agent.invoke(saying(text), THREAD, context=ANA)
            prompts.append(sent(model))
            assert "<memory>" not in str(memory.scope("ana").export())
    assert prompts[1] == [*prompts[0], "Noted.", "Which city do I live in?"]
    assert "Cork" in prompts[0][1] and "Cork" not in repr(list(agent.get_state_history(THREAD)))


def test_clients_that_resend_their_histories_keep_their_own_blocks(memory, ana):
    agent, model = build(memory)

    def ask(history, text):
        history.append(("user", text))
        agent.invoke({"messages": history}, context=ANA)
        history.append(("assistant", "Noted."))
        return sent(model)

    ana.observe("I live in Cork.")
    first, second = [], []
    ask(first, "Where do I live?")
    before = ask(first, "Is it far?")
    ana.observe("I moved to Graz.")
    assert "Graz" in ask(second, "Where do I live?")[1]
    assert ask(first, "Anything new?")[:4] == before


def test_it_says_once_what_is_no_longer_true(memory, ana, clock, id_of):
    ana.observe(["I live in Cork.", "I drive a tram."])
    ana.observe({"id": "m", "content": "My locker is number 12."})
    pinned = ana.pin("Answer in French.")
    ana.set("seat", "aisle")
    ask, model = asker(memory)
    first = ask("Where do I live, what do I drive, and which are my locker and seat?")
    assert all(word in first for word in ("Cork", "tram", "number 12", "French", "aisle"))

    clock.advance(days=1)
    tram = id_of(ana, "tram")
    changes = {
        r"superseded.*Cork.*no longer true(.|\n)*moved to Graz": lambda: ana.observe(
            "I moved to Graz."
        ),
        r"retracted.*tram.*no longer true": lambda: ana.retract(tram),
        r"user: I drive a tram.*holds": lambda: ana.restore(tram),
        r"French.*removed": lambda: ana.unpin(pinned),
        r"aisle.*no longer true(.|\n)*window": lambda: ana.set("seat", "window"),
        r"number 12.*edited": lambda: ana.observe(
            {"id": "m", "content": "My locker is number 40."}
        ),
    }
    for n, (told, change) in enumerate(changes.items()):
        change()
        block = ask(f"What is {n} squared?")
        assert re.search(told, block) and block.count("shown earlier") == 1, block
    assert "shown earlier" not in ask("And where do I live?") and is_append_only(model)


def test_a_tools_write_is_told_with_its_result(memory, ana, id_of):
    ana.remember("The build takes ten minutes.", role="assistant")
    call = calling("correct_memory", id=id_of(ana, "build"), text="The build takes two minutes.")
    ask, model = asker(memory, call, tools=memory_tools(memory))
    assert re.match(r"Corrected.\n\n<memory>(.|\n)*no longer true", ask("How long is the build?"))
    ask("Thanks. What else?")
    assert is_append_only(model)


def test_what_was_trimmed_away_comes_again(memory, ana):
    @wrap_model_call
    def trim(request, handler):
        return handler(request.override(messages=request.messages[-3:]))

    ana.observe("I live in Cork.")
    ask, model = asker(memory, before=[trim])
    shown = ["Cork" in ask(f"Where do I live, take {n}?") for n in range(4)]
    assert shown == [True, False, True, False] and "Cork" in sent(model)[1]


def test_documents_come_once_and_later_blocks_are_smaller(memory, ana):
    things = ["parcel", "ticket", "invoice", "lesson"]
    ana.observe([f"The {t} {n} was sent on day {n + 3}." for t in things for n in range(16)])
    recalls, page = [], "Everything goes by post. " * 12
    ask, _ = asker(memory, budget=300, on_recall=recalls.append, knowledge=lambda _: [page])
    asked = [ask(f"When was each {thing} sent?") for thing in things]
    assert ["by post" in each for each in asked] == [True, False, False, False]
    assert all(f"The {thing}" in each for thing, each in zip(things, asked, strict=True))
    assert recalls[0].tokens > 250 and max(each.tokens for each in recalls[1:]) <= 120


def test_users_who_share_a_thread_do_not_see_each_others_blocks(memory, ana):
    ana.observe("I live in Cork.")
    agent, model = build(memory, saver=InMemorySaver())
    for user in ("ana", "ben"):
        agent.invoke(saying("Where do I live?"), THREAD, context={"user_id": user})
    assert "Cork" in str(sent(model, 0)) and "Cork" not in model.prompt


@pytest.mark.parametrize("how", ["forget", "erase", "retention"])
def test_destroyed_words_leave_the_blocks_and_the_disk(folder, clock, on_disk, id_of, how):

    with Memory(folder, clock=clock, policy=Policy(retention=timedelta(days=30))) as memory:
        (ana := memory.scope("ana")).observe("I live in Ballincollig.")
        ask, model = asker(memory)
        assert "Ballincollig" in ask("Where do I live?")
        clock.advance(days=31)
        if how == "forget":
            ana.forget(id_of(ana, "live"))
        else:
            ana.erase() if how == "erase" else memory.consolidate()
        assert on_disk("Ballincollig") == []
        ask("Are you sure?")
        assert "Ballincollig" not in model.prompt


def test_words_that_are_forgotten_during_a_recall_are_not_kept(
    memory, ana, on_disk, id_of, monkeypatch
):
    ana.observe("I live in Ballincollig.")
    digest, id = blocks.digest, [id_of(ana, "live")]

    def forgetting(*parts):
        if id and parts == ("I live in Ballincollig.",):
            ana.forget(id.pop())
        return digest(*parts)

    monkeypatch.setattr("stilltrue._adapters.blocks.digest", forgetting)
    with_recall(ana).invoke("Where do I live?")
    assert not id and on_disk("Ballincollig") == []


def test_only_so_many_blocks_are_kept(ana, monkeypatch):
    monkeypatch.setattr(blocks, "MOST_BLOCKS", 2)
    monkeypatch.setattr(blocks, "_TRIM_EVERY", 1)
    ana.observe("I live in Cork.")
    questions = [HumanMessage(f"Where do I live, take {n}?", id=str(n)) for n in range(3)]
    for question in questions:
        with_recall(ana).invoke([question])
    after = [AIMessage("Noted."), HumanMessage("Why?")]
    kept = ["Cork" in with_recall(ana).invoke([each, *after])[0].text for each in questions[::-2]]
    assert kept == [True, False]


async def test_with_recall_takes_a_prompt_or_a_state_and_puts_tool_results_first(memory, ana):
    ana.observe("I live in Cork.")
    prompt = ChatPromptTemplate([("system", "Be brief."), ("user", "{question}")])
    chain = prompt | with_recall(memory)
    system, asked = await chain.ainvoke({"question": "Where do I live?"}, {"configurable": ANA})
    assert system.text == "Be brief." and "Cork" in asked.text

    result = {"type": "tool_result", "tool_use_id": "1", "content": "Sunny."}
    [asked] = with_recall(ana).invoke(
        saying([result, {"type": "text", "text": "Where do I live?"}])
    )
    assert asked.content[0] == result and "Cork" in asked.content[1]["text"]


def test_forgetting_a_person_reaches_the_block_that_named_them_behind_a_pronoun(ana, on_disk):
    talk = ["Why is my aunt Zephyrine always late?", *["It is raining hard on the roof. " * 2] * 2]
    talk += ["She keeps goats."]
    first, *_ = ana.observe(talk, thread="t").decisions
    sent = with_recall(ana, budget=60).invoke("Who keeps goats?")[0].text
    assert "(she: my aunt Zephyrine)" in sent and "late" not in sent
    ana.forget(first.id)
    assert on_disk("Zephyrine") == []
