import pytest

from stilltrue import Memory
from tests.reader.llm.scripted import Model, Server


@pytest.fixture
def model():
    return Model()


@pytest.fixture
def memory(folder, clock, model):
    with Memory(folder, clock=clock, llm=model) as opened:
        yield opened


@pytest.fixture
def say(ana, clock):
    """Observes a message a day after the last, and waits until the model has read it."""

    def say(text, role="user", **fields):
        clock.advance(days=1)
        ana.observe({"role": role, "content": text, **fields})
        ana.memory.flush(20)

    return say


@pytest.fixture
def server():
    started = Server()
    yield started
    started.stop()
