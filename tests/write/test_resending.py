"""A client that has no ids sends its whole history again, and only what is new is stored."""

import pytest

from tests.readers import belief_id


def reply(text):
    return {"role": "assistant", "content": text}


HISTORY = [
    *("I live in Cork.", reply("Cork is lovely.")),
    *("I have a cat called Zephyrine.", reply("What a name for a cat! How old is she?")),
    *("Nine.", reply("A good age.")),
    *("I moved to Graz.", reply("Enjoy Austria.")),
]


@pytest.fixture(params=[None, "t"])
def send(request, ana, clock):
    def send(messages):
        clock.advance(days=1)
        decisions = ana.observe(messages, thread=request.param).decisions
        return [m for m, each in zip(messages, decisions, strict=True) if each.outcome == "kept"]

    return send


@pytest.mark.parametrize("position", range(len(HISTORY)))
def test_after_forgetting_any_message(ana, send, position):
    send(HISTORY)
    ana.forget(list(ana.episodes())[position].id)
    before = ana.export()
    assert send(HISTORY) == [] and ana.export() == before
    assert send([*HISTORY, "Any tips?"]) == ["Any tips?"]


def test_with_regenerated_replies_and_an_edited_question(ana, send):
    send(HISTORY[:2])
    assert send([HISTORY[0], reply("Ah, Cork.")]) == [reply("Ah, Cork.")]
    assert send(HISTORY) == HISTORY[2:]
    for new in ([reply("Graz is sunny.")], [reply("Servus!"), "And the food?", reply("Hearty.")]):
        assert send([*HISTORY[:-1], *new]) == new
    assert send([*HISTORY, "And the wine?"]) == ["And the wine?"]
    assert send([*HISTORY[4:], "And the wine?", reply("Dry.")]) == [reply("Dry.")]
    assert ana.history(belief_id(ana, "Cork")).versions[-1].belief.text == "I moved to Graz."
    assert "I live in Cork." not in [each.text for each in ana.beliefs(status="current")]


def test_older_turns_that_were_never_stored_dont_pass_for_the_latest(ana, send):
    send(HISTORY[4:])
    assert send(HISTORY) == HISTORY[:4]
    assert [each.text for each in ana.episodes()] == [
        each if isinstance(each, str) else each["content"] for each in HISTORY
    ]


def test_a_turn_that_is_really_said_again_is_kept(ana, send):
    turns = [
        ["I live in Cork.", reply("Noted.")],
        ["I moved to Graz.", reply("Noted.")],
        ["I live in Cork.", reply("Noted.")],
        ["yes", reply("Shall I book it?")],
        ["yes", reply("Booked.")],
    ]
    assert [send(turn) for turn in turns] == turns
