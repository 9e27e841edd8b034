"""A doubt marks the older belief alone, until somebody settles it."""

import pytest

from stilltrue import Link, Memory, Reading, Relation
from tests.readers import Splitter, belief_id, statuses

OLD, NEW = "I work at Ferrum.", "I work long days at the harbour."


class Doubter(Splitter):
    """Doubts the old statement for the new one, and knows a repeat and a plain change."""

    def read(self, messages, known):
        claims = super().read(messages, known).claims
        relations = {
            (OLD, NEW): Relation.DOUBTS,
            (OLD, OLD): Relation.REPEATS,
            (NEW, "I retired."): Relation.SUPERSEDES,
        }
        return Reading(
            claims,
            [
                Link(other, claim, relation, "it may be over")
                for claim in claims
                for other in known.nearby(claim)
                if (relation := relations.get((other.text, claim.text)))
            ],
        )


@pytest.fixture
def memory(folder, clock):
    with Memory(folder, clock=clock, reader=Doubter()) as opened:
        for text in (OLD, NEW):
            opened.scope("ana").observe(text)
            clock.advance(days=1)
        yield opened


def test_the_older_is_marked_and_comes_with_the_later(ana):
    assert statuses(ana) == {OLD: "contested", NEW: "current"}
    text = ana.recall("Ferrum").text
    assert f"[contested]: {OLD}" in text and f"user: {NEW}" in text
    old = ana.history(belief_id(ana, "Ferrum")).versions[0]
    assert (old.reason, old.rival) == ("it may be over", belief_id(ana, "harbour"))


def test_time_alone_settles_nothing(memory, ana, clock):
    ana.observe(NEW)
    clock.advance(days=60)
    memory.consolidate()
    assert statuses(ana)[OLD] == "contested"


@pytest.mark.parametrize(
    "lift",
    [
        lambda ana: ana.observe(OLD),
        lambda ana: ana.restore(belief_id(ana, "Ferrum"), alongside=True),
        lambda ana: ana.retract(belief_id(ana, "harbour")),
        lambda ana: ana.forget(belief_id(ana, "harbour")),
    ],
    ids=["said again", "restored", "the later retracted", "the later forgotten"],
)
def test_what_lifts_it(ana, lift):
    lift(ana)
    assert statuses(ana)[OLD] == "current"


def test_it_outlasts_the_statement_that_raised_it(ana):
    ana.observe("I retired.")
    assert statuses(ana) == {OLD: "contested", NEW: "superseded", "I retired.": "current"}
    assert "I retired." in ana.recall("Ferrum").text


def test_it_survives_an_export(memory, ana):
    memory.scope("copy").load(ana.export())
    assert statuses(memory.scope("copy")) == statuses(ana)
