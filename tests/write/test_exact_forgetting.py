"""`forget` takes the chosen words and their echoes, says so first, and harms nothing else."""

from dataclasses import replace

import pytest

from tests.readers import belief_id, said


def reply(text):
    return {"role": "assistant", "content": text}


def texts(scope):
    return [each.text for each in scope.episodes()]


def forget(scope, id):
    """Forgets, and checks that the preview changed nothing and told the same."""
    before = scope.export()
    preview = scope.forget(id, dry_run=True)
    assert scope.export() == before
    assert replace(preview, dry_run=False) == scope.forget(id)
    return preview


@pytest.mark.parametrize("slight", ["Tuesday.", "Sounds good to me.", "Graz", "Me too!", "42"])
def test_only_that_message_goes(ana, slight):
    others = ["My yoga class is on Tuesday.", "I'm 42 and live in Graz.", f"Well. {slight}", slight]
    ana.observe([*others, reply(f"Is it {slight.rstrip('.!')}?"), said("m", slight)], thread="t")
    kept, beliefs = texts(ana)[:-1], [each.text for each in ana.beliefs()]
    assert {each.id for each in forget(ana, "m").removed if each.kind == "episode"} == {"m"}
    assert texts(ana) == kept and {each.text for each in ana.beliefs()} == set(beliefs)
    assert ana.observe(slight).decisions[0].outcome == "kept"


@pytest.mark.parametrize(
    ("chosen", "other", "fact"),
    [
        ("I am pregnant.", "I am pregnant and allergic to penicillin.", "penicillin"),
        ("I take warfarin.", "I take warfarin and metoprolol.", "metoprolol"),
        ("I live in Cork", "I live in Cork with my son Oisin", "Oisin"),
    ],
)
def test_a_fact_that_shares_the_words_stays_and_is_listed(ana, clock, chosen, other, fact):
    for message in (said("m", chosen), other):
        ana.observe(message)
        clock.advance(days=1)
    value, constant = ana.set("note", chosen), ana.pin(f"Mind this: {chosen}")
    result = forget(ana, "m")
    assert texts(ana) == [other] and ana.get("note") == chosen
    assert any(fact in each.text for each in ana.beliefs(status="current"))
    assert {each.text for each in result.removed} == {chosen}
    assert {value, constant, belief_id(ana, fact)} <= {each.id for each in result.remaining}
    for trace in result.remaining:
        ana.forget(trace.id)
    assert not list(ana.beliefs()) and chosen not in ana.recall(chosen).text


def test_a_longer_statement_that_was_taken_for_a_repeat_stays(ana, clock):
    first = ana.observe("I am vegan.").changes[0].id
    clock.advance(days=1)
    ana.observe(["I am vegan!", "I am vegan and coeliac."])
    forget(ana, first)
    assert texts(ana) == ["I am vegan and coeliac."]


def test_other_versions_stay_and_are_offered(ana):
    cork = ana.observe("I live in Cork.").changes[0].id
    ana.correct(cork, "I live in Graz.")
    result = forget(ana, belief_id(ana, "Graz"))
    assert [(each.id, each.reason) for each in result.remaining] == [(cork, "another version")]


def test_an_echo_goes_only_where_it_came_from_the_forgotten_words(ana):
    ana.observe([reply("Quillhaven has a fine harbour."), "Thanks for the tip"], thread="other")
    ana.observe(
        [
            said("m", "I live in Quillhaven."),
            reply("Quillhaven is lovely. Living by the sea has its costs."),
            "Book me a taxi for nine.",
            reply("I've booked a taxi from Quillhaven station for nine."),
            reply("Your friends in Quillhaven may share it."),
        ],
        thread="t",
    )
    result = forget(ana, "m")
    assert [each.text for each in result.removed if each.reason == "an echo of them"] == [
        "Quillhaven is lovely.",
        "Your friends in Quillhaven may share it.",
    ]
    assert {each.text for each in result.remaining} == {
        "Quillhaven has a fine harbour.",
        "I've booked a taxi from Quillhaven station for nine.",
    }


def test_one_speakers_forgetting_leaves_anothers_same_words(ana):
    ana.observe([said("m", "I am vegan.", name="Ben"), said("n", "I am vegan.", name="Cy")])
    forget(ana, "m")
    ana.observe([said("o", "I am vegan.", name="Dee"), said("p", "I am vegan.", name="Ben")])
    assert [each.name for each in ana.episodes()] == ["Cy", "Dee"]


def test_a_sign_makes_another_word(ana):
    forget(ana, ana.remember("I write code in C").changes[0].id)
    ana.observe(["I write code in C++", "I write code in C"])
    assert texts(ana) == ["I write code in C++"]


def test_the_end_of_a_dispute_is_listed(ana, dispute):
    assert [(c.id, c.action) for c in forget(ana, dispute[1]).changes] == [(dispute[0], "restored")]


def test_a_tools_result_leaves_the_line_of_its_call_too(ana, on_disk):
    call = {"id": "c1", "name": "book", "args": {"to": "Graz"}}
    result = {"role": "tool", "id": "r", "tool_call_id": "c1", "content": "confirmed for Zephyrine"}
    ana.observe([{"role": "assistant", "content": "", "tool_calls": [call]}, result], thread="t")
    forget(ana, "r")
    assert texts(ana) == ['Called book(to="Graz") -> [withheld]'] and not on_disk("Zephyrine")
