from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import HealthCheck, settings

import benchmarks  # noqa: F401  (sets TIKTOKEN_CACHE_DIR, so that real tokens are counted offline)
from stilltrue import Memory
from stilltrue._models import deberta, minilm

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_sessionstart():
    """First use gives up on a silent hub within seconds, and a cold mirror can take longer."""
    for model in (minilm.MODEL, deberta.MODEL):
        model.fetched(patient=True)


class Clock:
    def __init__(self):
        self.now = datetime(2025, 6, 2, 9, 0, tzinfo=UTC)

    def __call__(self):
        return self.now

    def advance(self, **delta):
        self.now += timedelta(**delta)


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def memory(folder, clock):
    with Memory(folder, clock=clock) as opened:
        yield opened


@pytest.fixture
def ana(memory):
    return memory.scope("ana")


@pytest.fixture
def on_disk(folder):
    """The names of the store's files that hold a word, in any case."""

    def on_disk(word):
        files = (path for path in folder.rglob("*") if path.is_file())
        return [path.name for path in files if word.lower().encode() in path.read_bytes().lower()]

    return on_disk


@pytest.fixture
def id_of():
    return lambda scope, word: next(each.id for each in scope.beliefs() if word in each.text)


@pytest.fixture
def statuses():
    return lambda scope: [belief.status for belief in scope.beliefs()]


@pytest.fixture
def dispute(ana, clock, id_of, statuses):
    """The ids of a plain statement, and of a hedged later one that contests it."""
    ana.observe("My phone number is 555 0141.")
    clock.advance(days=1)
    ana.observe("I think my phone number is 555 0158.")
    assert statuses(ana) == ["contested", "contested"]
    return id_of(ana, "41"), id_of(ana, "58")
