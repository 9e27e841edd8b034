from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import HealthCheck, settings

import benchmarks  # noqa: F401  (sets TIKTOKEN_CACHE_DIR, so that real tokens are counted offline)
from stilltrue import Memory

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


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
