"""Random use of the public interface by two scopes, against a plain model of what must hold."""

import logging
import tempfile
from datetime import UTC, datetime, timedelta

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from stilltrue import Memory
from stilltrue._models.tokenizer import token_counter

TOWNS = {"ana": ["Cork", "Graz", "Lyon"], "Ana": ["Oslo", "Porto", "Turin"]}
NOW = datetime(2025, 6, 1, tzinfo=UTC)
scopes = st.sampled_from(list(TOWNS))


class TwoScopes(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.memory = Memory(self.folder.name, clock=lambda: NOW)
        self.homes = {name: {} for name in TOWNS}
        self.values = {}

    def teardown(self):
        self.memory.close()
        self.folder.cleanup()

    @rule(name=scopes, town=st.integers(0, 2), day=st.integers(1, 12), moved=st.booleans())
    def tell_or_edit(self, name, town, day, moved):
        self.homes[name][day] = TOWNS[name][town]
        text = f"I {'now ' * moved}live in {TOWNS[name][town]}."
        at = NOW - timedelta(days=400 - 30 * day)
        self.memory.scope(name).observe({"id": str(day), "content": text, "at": at})

    @rule(name=scopes, value=st.integers())
    def set_a_value(self, name, value):
        self.values[name] = value
        self.memory.scope(name).set("lucky number", value)

    @rule(name=scopes, budget=st.integers(0, 300))
    def recall(self, name, budget):
        context = self.memory.scope(name).recall("Where did I live before?", budget=budget)
        assert token_counter(None)(context.text) == context.tokens <= budget
        assert not any(town in context.text for town in TOWNS[name.swapcase()[0] + "na"])

    @rule(name=scopes)
    def erase(self, name):
        self.memory.scope(name).erase()
        self.homes[name].clear()
        self.values.pop(name, None)

    @rule()
    def reopen(self):
        self.memory.close()
        self.memory = Memory(self.folder.name, clock=lambda: NOW)

    @invariant()
    def each_scope_has_its_own_latest_home_and_value(self):
        for name, homes in self.homes.items():
            scope = self.memory.scope(name)
            held = [b.value for b in scope.beliefs(status="current") if b.attribute == "residence"]
            assert held == ([homes[max(homes)]] if homes else [])
            assert scope.get("lucky number") == self.values.get(name)


TestTwoScopes = TwoScopes.TestCase
TestTwoScopes.settings = settings(max_examples=12, stateful_step_count=16)


def test_logs_hold_no_memory_text(folder, caplog):
    class Quoting:
        name = "quoting"

        def embed(self, texts):
            raise ValueError(f"can't embed {texts}")

    caplog.set_level(logging.DEBUG, "stilltrue")
    with Memory(folder, embedder=Quoting()) as memory:
        memory.scope("ana").observe("I live in Ouagadougou.")
        memory.scope("ana").recall("Do I live in Ouagadougou?")
        memory.consolidate()
    assert caplog.records and "Ouagadougou" not in caplog.text
