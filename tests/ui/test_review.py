import pytest

from stilltrue import Claim, Link, Memory, Reading, Relation
from tests.ui.visiting import banner, belief_with, forms, listed, serving, words

# Each later statement, with what a reader makes of it.
FOUND = {
    "I moved to Graz.": ("I live in Cork.", Relation.SUPERSEDES, ()),
    "I gave up chess.": ("I play go and chess, ~~not~~ darts.", Relation.STRIKES, ["chess"]),
    "I cycle a lot now.": ("I drive a Skoda.", Relation.DOUBTS, ()),
}


class Scripted:
    name, version = "scripted", "1"

    def read(self, messages, known):
        claims = {each.text: Claim(message=each.id, text=each.text) for each in messages}
        links = [
            Link(claims[earlier], claims[later], relation, "it seemed so", struck)
            for later, (earlier, relation, struck) in FOUND.items()
            if later in claims
        ]
        return Reading(list(claims.values()), links)


@pytest.fixture
def reviewed(folder, clock):
    with Memory(folder, clock=clock, reader=Scripted()) as memory, serving(memory) as site:
        ana = memory.scope("ana")
        for later, (earlier, *_) in FOUND.items():
            clock.advance(days=1)
            ana.observe([earlier, later])
        yield site, ana


def press(site, button):
    (form,) = (form for label, form in forms(site.get("review")).items() if button(label))
    return site.post("review", form)


def test_the_readers_findings_are_listed_latest_first_and_nothing_else(reviewed):
    site, ana = reviewed
    ana.set("seats", 12)
    ana.set("seats", 14)
    ana.correct(ana.remember("My desk is blue.").changes[0].id, "My desk is green.")
    page = site.get("review")
    assert listed(page)[1::2] == list(FOUND)[::-1]
    assert all(heading in words(page) for heading in ("In doubt", "Words struck", "Retired"))
    assert listed(site.get("review", kind="doubted")) == ["I drive a Skoda.", "I cycle a lot now."]
    assert "1 in doubt" in words(site.get("disputes"))
    # Tildes that the user typed strike nothing.
    for shown in (page, site.get("beliefs"), site.get("timeline")):
        assert shown.text.count("<del") == shown.text.count(">chess</del>") == 1


@pytest.mark.parametrize(
    ("button", "statuses", "is_struck"),
    [("Confirm", ["superseded", "current", "superseded"], True), ("Undo", ["current"] * 3, False)],
)
def test_one_click_decides_each_and_takes_it_off_the_list(reviewed, button, statuses, is_struck):
    site, ana = reviewed
    about = ("Cork", "darts", "Skoda")
    for word in about:
        response = press(site, lambda label, word=word: button in label and word in label)
        assert banner(response).startswith(button[:4])
    assert "Nothing to review" in words(response)
    assert [belief_with(ana, word).status for word in about] == statuses
    assert ("~~chess~~" in belief_with(ana, "darts").text) is is_struck
    assert all(belief_with(ana, later).status == "current" for later in FOUND)


def test_a_confirmed_strike_can_still_be_undone_from_the_beliefs_page(reviewed):
    site, ana = reviewed
    id = belief_with(ana, "darts").id
    old = next(
        f for label, f in forms(site.get("review")).items() if "Undo" in label and f["id"] == id
    )
    press(site, lambda label: "Confirm" in label and "darts" in label)
    assert "it has been reviewed" in banner(site.post("review", old))
    site.post("belief", forms(site.get("belief", id=id))["Restore"], id=id)
    assert "~~chess~~" not in belief_with(ana, "darts").text


def test_what_was_undone_stays_so_after_a_reread(reviewed, monkeypatch):
    site, ana = reviewed
    for word in ("Cork", "darts", "Skoda"):
        press(site, lambda label, word=word: "Undo" in label and word in label)
    before = [(belief.text, belief.status) for belief in ana.beliefs()]
    monkeypatch.setattr(Scripted, "version", "2")
    assert ana.memory.reread().messages == 6
    assert [(belief.text, belief.status) for belief in ana.beliefs()] == before
    assert "Nothing to review" in words(site.get("review"))
