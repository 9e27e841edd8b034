"""Edits, forgetting and changes of reader, in any order, leave every decision standing."""

import json
import random
from contextlib import ExitStack

import pytest

from stilltrue import Memory
from tests import readers
from tests.readers import said

FACTS = [
    *("I live in Cork", "I live in Graz now", "I keep bees", "I keep hens now", "I drive a tram"),
    *("I speak Welsh", "I work at Acme", "I work at Initech now", "My sister is a vet"),
]
AROUND = ["{}.", "Guess what? {}.", "For the record, {}.", "{}. Why is the sky blue?"]


@pytest.mark.parametrize("seed", range(6))
def test_decisions_stand(folder, tmp_path, clock, seed):
    chance, unsaid, told, decided = random.Random(seed), list(FACTS), {}, {}
    chance.shuffle(unsaid)
    others = [readers.whole_messages(), readers.clauses(), readers.Splitter(), readers.nothing()]
    with ExitStack() as stack:
        hosts = [
            stack.enter_context(Memory(folder, clock=clock, reader=r)) for r in (None, *others)
        ]
        for step in range(40):
            clock.advance(days=chance.choice([0, 1]))
            memory = chance.choice([hosts[0], *hosts])
            ana = memory.scope("ana")
            facts = [b for b in ana.beliefs() if b.text.rstrip(".") in told.values()]
            action = chance.choice(["say", "say", "edit", "retract", "correct", "forget", "reread"])
            if action == "say" and unsaid:
                told[f"m{step}"] = unsaid.pop()
                ana.observe(said(f"m{step}", f"{told[f'm{step}']}."))
            elif action == "edit" and told:
                id = chance.choice(sorted(told))
                ana.observe(said(id, chance.choice(AROUND).format(told[id])))
            elif action == "reread":
                dry = memory.reread(dry_run=True)
                assert memory.reread().changes == dry.changes
            elif undecided := [each for each in facts if each.id not in decided]:
                belief = chance.choice(undecided)
                if action == "retract":
                    ana.retract(belief.id)
                    decided[belief.id] = "retracted"
                elif action == "correct":
                    ana.correct(belief.id, f"Locker {step} is mine.")
                    decided[belief.id] = "superseded"
                elif action == "forget":
                    ana.forget(belief.id)
                    memory.flush(20)
                    told = {id: fact for id, fact in told.items() if id not in belief.sources}
            found = {belief.id: belief.status for belief in ana.beliefs()}
            assert {id: found.get(id) for id in decided} == decided
            assert ana.export() == hosts[step % len(hosts)].scope("ana").export()
        copy = stack.enter_context(Memory(tmp_path / "copy", clock=clock)).scope("ana")
        copy.load(json.loads(json.dumps(ana.export())))
        assert {belief.id: belief.status for belief in copy.beliefs()} == found
    assert decided
