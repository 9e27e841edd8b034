from datetime import timedelta

from stilltrue import Memory, Policy
from stilltrue._upkeep.health import examine


def test_a_memorys_whole_life(database_url, clock, id_of):
    policy = Policy(retention=timedelta(days=100))
    with Memory(database_url=database_url, clock=clock, policy=policy) as memory:
        ana, ben = memory.scope("ana"), memory.scope("ben")
        ana.observe(["I live in Cork. I love jazz.", "Why is the sky blue?"])
        ana.correct(id_of(ana, "Cork"), "I live in Graz.")
        ana.forget(id_of(ana, "jazz"))
        memory.flush()
        ben.load(ana.export())
        assert ben.export() == ana.export()
        clock.advance(days=40)
        assert memory.consolidate().faded == 2
        parts = memory._parts
        tools = parts.embedder, parts.models, parts.count_tokens, parts.interpreter.signature
        assert all(check.ok for check in examine(parts.ledger, parts.index, *tools))
        ana.erase()
        clock.advance(days=100)
        assert memory.consolidate().deleted == 3
        assert (memory.scopes(), memory.stats().episodes) == (["ben"], 0)
