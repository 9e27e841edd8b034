import json
import threading
from datetime import timedelta

import pytest

from stilltrue import Claim, InputError, Link, Memory, ModelError, Reading
from tests.readers import Splitter, belief_id, nothing, said, statuses


@pytest.fixture
def reader():
    return Splitter()


@pytest.fixture
def memory(folder, clock, reader):
    with Memory(folder, clock=clock, reader=reader) as opened:
        yield opened


def test_its_claims_and_links_become_beliefs(ana, clock):
    ana.observe("Parcel 7 is in Lyon.")
    clock.advance(days=1)
    receipt = ana.observe("Parcel 7 is now in Turin.")
    assert [(each.action, each.reason) for each in receipt.changes][1] == (
        "superseded",
        "it says now",
    )
    current = [i.text for i in ana.recall("Where is parcel 7?").items if i.status == "current"]
    assert current == ["user: Parcel 7 is now in Turin."]
    assert {c["claim"]["reader"] for r in ana.export() for c in r["claims"]} == {"splitter@1"}


@pytest.mark.parametrize("order", ["one batch", "backfilled"])
def test_time_decides_which_is_the_earlier(ana, order):
    old = said("old", "Parcel 7 is in Lyon.", at="2025-01-01")
    new = said("new", "Parcel 7 is now in Turin.", at="2025-02-01")
    for batch in [[old, new]] if order == "one batch" else [new, old]:
        ana.observe(batch)
    assert statuses(ana) == {old["content"]: "superseded", new["content"]: "current"}


def test_it_cannot_let_an_assistant_override_the_user(ana):
    ana.observe(["Parcel 7 is in Lyon.", said("a", "Parcel 7 is now in Turin.", role="assistant")])
    assert set(statuses(ana).values()) == {"current"}


def test_it_has_the_last_word_on_what_a_claim_says(ana, reader, clock):
    lapses = clock.now + timedelta(days=2)
    fields = {"subject": "van", "attribute": "bay", "value": "B4", "expires_at": lapses}
    reader.read = lambda messages, known: Reading(
        [Claim(message=messages[0].id, text="in B4", **fields)]
    )
    ana.observe("The van is parked in B4, I think.")
    [belief] = ana.beliefs()
    assert (belief.subject, belief.attribute, belief.value) == ("van", "bay", "B4")
    clock.advance(days=3)
    assert statuses(ana) == {"in B4": "expired"}


def test_it_is_shown_the_turns_before_and_only_this_scope(memory, ana, reader):
    memory.scope("ben").observe("The blue one is mine.", thread="t")
    ana.observe(["It rained on Monday.", said("q", "Which one?", role="assistant")], thread="t")
    ana.observe("This is another thread.", thread="u")
    seen = []

    def read(messages, known):
        last = messages[-1]
        seen.append([each.text for each in known.before(last, 2)])
        nearby = known.nearby(Claim(message=last.id, text=last.text), 9)
        seen.append({known.message(each.message).role for each in nearby})
        seen.append([each.text for each in nearby if "mine" in each.text])
        return Reading()

    reader.read = read
    ana.observe(["Let me think about it.", "The blue one."], thread="t")
    assert seen == [["Which one?", "Let me think about it."], {"user", "assistant"}, []]


@pytest.mark.parametrize("reader", [nothing()])
def test_what_is_stated_outright_is_believed_whatever_it_finds(ana):
    ana.observe("I live in Cork.")
    ana.remember("I keep bees.")
    ana.correct(belief_id(ana, "bees"), "I keep hens.")
    assert statuses(ana) == {"I keep bees.": "superseded", "I keep hens.": "current"}


def own(message, /, **fields):
    return Claim(**{"message": message.id, "text": message.text, **fields})


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (lambda message: {}[message.text], r"KeyError at test_own_reader.py:\d+"),
        (lambda message: None, "must return a Reading"),
        (lambda message: Reading([own(message, text="Paris")]), "words of its message"),
        (lambda message: Reading([own(message, text=" ")]), "words of its message"),
        (lambda message: Reading([own(message, message="other")]), "not the id"),
        (lambda message: Reading([own(message, confidence=float("nan"))]), "from 0 to 1"),
        (lambda message: Reading([own(message, expires_at="soon")]), "expires_at"),
        (lambda message: Reading([], [Link(own(message), own(message), "strikes")]), "`words`"),
        (lambda message: Reading([], [Link(own(message), own(message), "hates")]), "ValueError"),
    ],
)
def test_a_fault_loses_no_message_and_names_its_cause(
    memory, ana, reader, monkeypatch, fault, cause
):
    monkeypatch.setattr("stilltrue._upkeep.worker._FLUSH_PAUSES", (0.0, 0.0, 0.0))
    reader.read = lambda messages, known: fault(messages[0])
    [decision] = ana.observe("I live in Cork.").decisions
    assert decision.outcome == "kept" and decision.queued and "Cork" not in decision.reason
    assert "Cork" in ana.recall("Where do I live?").text
    with pytest.raises(ModelError, match=cause):
        memory.flush(20)
    del reader.read
    memory.flush(20)
    assert statuses(ana) == {"I live in Cork.": "current"}


@pytest.mark.parametrize("wrong", [print, Splitter, Splitter(version=2), Splitter(version="")])
def test_what_is_no_reader_is_refused(tmp_path, wrong):
    with pytest.raises(InputError, match="reader"):
        Memory(tmp_path / "unmade", reader=wrong)
    assert not (tmp_path / "unmade").exists()


def test_a_write_that_gets_in_while_it_reads_is_linked_too(ana, reader):
    def read(messages, known):
        del reader.read
        reading = reader.read(messages, known)
        rival = threading.Thread(
            target=ana.observe, args=[said("new", "Parcel 7 is now in Turin.")]
        )
        rival.start()
        rival.join()
        return reading

    reader.read = read
    ana.observe("Parcel 7 is in Lyon.", at="2025-01-01")
    assert statuses(ana)["Parcel 7 is in Lyon."] == "superseded"


def test_it_decides_how_loaded_beliefs_bear_on_those_there(memory, ana):
    ben = memory.scope("ben")
    ana.observe("Parcel 7 is in Lyon.", at="2025-01-01")
    ben.observe("Parcel 7 is now in Turin.")
    ben.load(json.loads(json.dumps(ana.export())))
    memory.flush(20)
    assert statuses(ben)["Parcel 7 is in Lyon."] == "superseded"
