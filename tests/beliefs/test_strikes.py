import json
import re

import pytest

from stilltrue import Claim, Link, Memory, Reading
from tests.readers import belief_id, nothing, said, statuses

LIST, STRUCK = "I take metformin and magnesium.", "I take metformin and ~~magnesium~~."
STOPPED = "No more magnesium."


class Striker:
    """Believes each line. "No more X." strikes X, and the same line again is a repeat."""

    name, version = "striker", "1"

    def read(self, messages, known):
        claims = [Claim(message=m.id, text=line) for m in messages for line in m.text.splitlines()]
        links = []
        for claim in claims:
            ended = re.fullmatch(r"No more (.*)\.", claim.text)
            for other in known.nearby(claim):
                if ended and ended[1] in other.text:
                    links.append(Link(other, claim, "strikes", "it was stopped", [ended[1]]))
                elif other.text == claim.text:
                    links.append(Link(other, claim, "repeats"))
        return Reading(claims, links)


@pytest.fixture
def memory(folder, clock):
    with Memory(folder, clock=clock, reader=Striker()) as opened:
        yield opened


@pytest.fixture
def receipt(ana, clock):
    ana.observe(said("list", f"My cat is called Zephyrine.\n{LIST}"))
    clock.advance(days=10)
    receipt = ana.observe(said("stop", STOPPED))
    clock.advance(days=10)
    return receipt


def test_the_words_are_struck_and_the_rest_holds(ana, receipt):
    assert (receipt.changes[-1].action, receipt.changes[-1].text) == ("struck", STRUCK)
    [version, *_] = ana.history(belief_id(ana, "metformin"))
    assert (version.belief.text, version.belief.quotes) == (STRUCK, (LIST,))
    assert (version.belief.status, version.reason) == ("current", "it was stopped")
    text = ana.recall("Am I on metformin?").text
    assert STRUCK in text and STOPPED in text and LIST not in text
    assert LIST in ana.recall("Am I on metformin?", as_of="2025-06-05").text


@pytest.mark.parametrize("budget", range(15, 90, 5))
def test_no_budget_shows_them_unstruck(ana, receipt, budget):
    assert "and magnesium" not in ana.recall("What do I take?", budget=budget).text


@pytest.mark.parametrize("forgotten", [None, "No more", "Zephyrine"])
def test_they_stay_struck_until_restored(memory, ana, receipt, forgotten):
    if forgotten:
        ana.forget(belief_id(ana, forgotten))
    ben = memory.scope("ben")
    ben.load(json.loads(json.dumps(ana.export())))
    assert STRUCK in statuses(ana) and STRUCK in statuses(ben)
    assert STRUCK in ben.recall("Am I on metformin?").text
    assert ben.restore(belief_id(ben, "metformin")).changes[0].action == "restored"
    assert LIST in statuses(ben)


def test_they_stay_struck_through_an_edit_and_a_partial_export(memory, ana, receipt):
    ana.observe(said("list", f"My cat is called Zephyr.\n{LIST}"))
    assert STRUCK in statuses(ana)
    (ben := memory.scope("ben")).load([each for each in ana.export() if each["id"] == "list"])
    assert STRUCK in statuses(ben) and STOPPED not in statuses(ben)


def test_words_that_stand_twice_are_disputed_and_not_struck(ana):
    ana.observe([text := "I take 5 mg warfarin with 5 mg melatonin.", "No more 5 mg."])
    assert statuses(ana)[text] == "contested"


def test_saying_them_again_lifts_the_strike(ana, receipt):
    ana.observe(LIST)
    assert LIST in statuses(ana)


def test_striking_all_that_it_says_supersedes_it(ana):
    ana.observe(["A dog.", "No more dog."])
    assert statuses(ana)["A dog."] == "superseded"


def test_a_struck_value_is_not_handed_out(ana):
    ana.observe("My phone number is 555 0141, at the flat.")
    assert ana.get("phone") == "555 0141"
    ana.observe("No more 555 0141.")
    assert ana.get("phone") is None


def test_rereading_lists_a_strike_that_comes_or_goes(memory, ana, receipt, folder, clock):
    with Memory(folder, clock=clock, reader=nothing()) as other:
        other.reread()
    assert ("struck", STRUCK) in [(c.action, c.text) for c in memory.reread().changes["ana"]]


@pytest.mark.parametrize("text", ["I take ~~metformin~~ and ~~~zinc~~~.", "I take ~magnesium~."])
def test_stored_text_cannot_forge_a_strike(ana, text):
    ana.observe([text, STOPPED])
    for shown in (ana.recall("What do I take?").text, next(ana.beliefs()).text):
        assert re.findall("~~(.*?)~~", shown) == ["magnesium"] * ("magnesium" in text)


def test_one_days_figure_takes_nothing_from_anothers(ana, clock):
    diary = [
        "Speaking of money, I just spent $15.01 on lunch, so I'm watching my habits.",
        "I walked 8,579 steps today, which is a lot for me!",
        "I spent $17.16 on lunch today.",
        "I actually walked 14,392 steps today.",
    ]
    for entry in diary:
        ana.observe(entry)
        clock.advance(days=1)
    assert all(each.status == "current" and "~~" not in each.text for each in ana.beliefs())
