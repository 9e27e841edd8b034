import pytest

from tests.backends.fixtures import *  # noqa: F403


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
