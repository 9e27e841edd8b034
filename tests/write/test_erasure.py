import threading

import pytest

from stilltrue import Memory, NotFoundError

CHAT = [
    {"role": "user", "content": "I live in Quillhaven. I'm allergic to walnuts."},
    {"role": "assistant", "content": "Quillhaven is lovely! I'll leave out walnuts."},
    {"role": "user", "content": "What should I cook tonight?"},
    {"role": "assistant", "content": "Since you live in Quillhaven, try fish. It is quick."},
]


def test_forgetting_takes_the_echoes_and_leaves_the_rest(memory, ana, id_of, on_disk):
    ana.observe(CHAT, thread="t")
    assert "Quillhaven" in ana.recall("Where do I live?").text and on_disk("Quillhaven")
    ana.forget(id_of(ana, "Quillhaven"))
    assert not on_disk("Quillhaven")
    [allergy] = ana.beliefs()
    assert allergy.quotes == ("I'm allergic to walnuts.",)
    assert [each.text for each in ana.episodes()][-1] == "[withheld] It is quick."
    memory.flush()
    assert "walnuts" in ana.recall("What must I not eat?").text


@pytest.mark.parametrize(
    ("said", "reply", "word"),
    [
        ("I have lupus.", "I'm sorry. Living with lupus is hard.", "lupus"),
        ("I'm pregnant.", "Congratulations on the pregnancy!", "pregnan"),
    ],
)
def test_a_reply_doesnt_give_it_away(ana, on_disk, said, reply, word):
    receipt = ana.observe([said, {"role": "assistant", "content": reply}])
    ana.forget(receipt.decisions[0].id)
    assert not on_disk(word)


def test_a_resent_history_brings_nothing_back(memory, ana, id_of, on_disk):
    ana.observe(CHAT, thread="t")
    backup = ana.export()
    ana.forget(id_of(ana, "Quillhaven"))
    ana.observe(CHAT, thread="t")
    ana.observe(CHAT, thread="another")
    ana.load(backup)
    memory.flush()
    assert not on_disk("Quillhaven")


def test_another_belief_with_the_same_words_survives(ana, id_of):
    ana.observe(["I live in Cork.", "My sister lives in Cork."])
    ana.forget(id_of(ana, "I live"))
    assert [belief.text for belief in ana.beliefs()] == ["My sister lives in Cork."]


def test_forgetting_a_successor_doesnt_revive_the_old_belief(ana, id_of, statuses):
    ana.observe("I live in Cork.")
    ana.correct(id_of(ana, "Cork"), "I live in Graz.")
    ana.forget(id_of(ana, "Graz"))
    assert statuses(ana) == ["superseded"]


def test_forgetting_a_rival_ends_the_dispute(ana, dispute, statuses):
    ana.forget(dispute[1])
    assert statuses(ana) == ["current"]


@pytest.mark.parametrize(
    "write",
    [
        lambda scope: scope.set("boat", "Zephyrine"),
        lambda scope: scope.pin("Call me Zephyrine."),
        lambda scope: scope.observe("Who was Zephyrine?").decisions[0].id,
        lambda scope: scope.remember("我的猫叫Zephyrine").changes[0].id,
    ],
    ids=["value", "constant", "episode", "unspaced"],
)
def test_every_kind_can_be_forgotten(ana, on_disk, write):
    id = write(ana)
    assert on_disk("Zephyrine")
    ana.forget(id)
    assert not on_disk("Zephyrine")
    with pytest.raises(NotFoundError):
        ana.forget(id)


def test_forgetting_a_slight_message_bans_nothing(ana):
    first, _ = ana.observe(["Yes.", "Yes."]).decisions
    ana.forget(first.id)
    assert ana.observe("Yes.").decisions[0].outcome == "kept"
    assert len(list(ana.episodes())) == 2


def test_another_process_stops_seeing_it(folder, ana, id_of):
    ana.observe(CHAT)
    with Memory(folder) as other:
        assert "Quillhaven" in other.scope("ana").recall("Where do I live?").text
        ana.forget(id_of(ana, "Quillhaven"))
        assert "Quillhaven" not in other.scope("ana").recall("Where do I live?").text
        ana.erase()
        assert other.scope("ana").recall("What must I not eat?").status == "empty"


def test_erasing_drops_the_hashes_and_the_framework_state(memory, ana, id_of, on_disk):
    ana.observe("I live in Cork.")
    ana.forget(id_of(ana, "Cork"))
    said = {"role": "user", "content": "Zephyrine"}
    ana.load([{"version": 1, "type": "transcript", "thread": "t", "messages": [said]}])
    assert on_disk("Zephyrine")
    ana.erase()
    ana.erase()
    assert not on_disk("Zephyrine") and ana.export() == memory.scopes() == []
    assert ana.observe("I live in Cork.").changes


def test_erase_doesnt_stop_early(folder, memory, ana, clock, id_of, on_disk):
    memory.scope("ben").observe("I live in Lund.")
    ana.observe([f"What is Zephyrine {number}?" for number in range(1000)])
    for number in range(45):
        ana.set(f"boat {number % 9}", f"Zephyrine {number}")
    ana.observe(["I live in Zephyrine.", "I have a cat called Zephyrine."])
    ana.retract(id_of(ana, "cat"))
    ana.pin("Call me Zephyrine.")
    clock.advance(days=400)
    assert memory.consolidate().faded >= 1000
    started, finish = threading.Event(), threading.Event()

    def slow_llm(prompt, schema):
        started.set()
        finish.wait(10)
        return '{"claims": []}'

    with Memory(folder, clock=clock, llm=slow_llm) as other:
        other.scope("ana").observe(["My boss is Zephyrine.", "I work at Zephyrine."])
        assert started.wait(10)
        ana.erase()
        finish.set()
        other.flush()
    assert not on_disk("Zephyrine") and memory.scopes() == ["ben"]
    assert "Lund" in memory.scope("ben").recall("Where do I live?").text
