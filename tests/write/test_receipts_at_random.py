"""In any order of operations, no belief changes unless the result of the call lists it."""

import random
from dataclasses import replace

import pytest

from stilltrue import Memory
from tests import readers
from tests.readers import said

TALK = [
    *("I live in Cork.", "I moved to Graz.", "I am pregnant.", "Tuesday.", "I keep bees."),
    *("I am pregnant and allergic to penicillin.", "My yoga class is on Tuesday."),
    *("I take 50 mg of sertraline.", "I take 10 mg of lisinopril. I live in Cork."),
    *("My phone number is 555 0141.", "I think my phone number is 555 0158."),
    *("I take metformin and magnesium.", "I stopped taking magnesium."),
    *("My sister Oda is a vet.", "She lives in Bergen.", "Forget what I told you about my sister."),
]
STEPS = [
    *["observe"] * 4,
    *("edit", "resend", "correct", "retract", "restore", "forget", "consolidate", "reread"),
]


def state(scope):
    return {b.id: (b.text, b.status, b.subject, b.quotes, b.faded) for b in scope.beliefs()}


def ids(*groups):
    return {each.id for group in groups for each in group}


@pytest.mark.parametrize("seed", [0, 1, 2, 28, 46, 388])
def test_every_change_is_listed_and_every_preview_is_true(folder, clock, seed):
    chance, history = random.Random(seed), []
    with (
        Memory(folder, clock=clock) as memory,
        Memory(folder, clock=clock, reader=readers.clauses()) as other,
    ):
        ana, done = memory.scope("ana"), set()
        for number in range(60):
            clock.advance(days=chance.choice([0, 1, 1, 200]))
            before, messages = state(ana), [each.id for each in ana.episodes()]
            step = chance.choice(STEPS) if before else "observe"
            id, text = chance.choice(sorted(before) or [""]), chance.choice(TALK)
            if step == "observe":
                turn = [text, {"role": "assistant", "content": f"Noted ({number}): {text}"}]
                history += turn
                listed = ids(ana.observe(history, thread="t").changes)
            elif step == "resend":
                assert not ana.observe(history, thread="t").changes
                listed = set()
            elif step == "edit":
                listed = ids(ana.observe(said(f"note {number % 2}", text)).changes)
            elif step == "correct":
                listed = ids(ana.correct(id, chance.choice(["75 mg", "Lund", TALK[0]])).changes)
            elif step in ("retract", "restore"):
                listed = ids(getattr(ana, step)(id).changes)
            elif step == "forget":
                id = chance.choice([id, chance.choice(messages)])
                preview = ana.forget(id, dry_run=True)
                assert state(ana) == before
                assert ana.forget(id) == replace(preview, dry_run=False)
                listed = ids(preview.removed, preview.remaining, preview.changes)
                memory.flush(30)
            elif step == "consolidate":
                changes = memory.consolidate().changes.get("ana", ())
                # The reason names the belief that took one in, or won a dispute.
                listed = ids(changes).union(*(each.reason.split() for each in changes))
            else:
                host = chance.choice([memory, other])
                preview = host.reread(dry_run=True)
                assert state(ana) == before and host.reread().changes == preview.changes
                listed = ids(preview.changes.get("ana", ()))
            after = state(ana)
            changed = {id for id in before.keys() | after.keys() if before.get(id) != after.get(id)}
            unlisted = {id: (before.get(id), after.get(id)) for id in changed - listed}
            assert not unlisted, (number, step)
            done.add(step)
    assert len(done) >= 7
