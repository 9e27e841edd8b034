import pytest

from stilltrue import Memory
from tests.storage.fixtures import *  # noqa: F403
from tests.ui.sample import NOW, fill
from tests.ui.visiting import serving


@pytest.fixture
def site(memory):
    with serving(memory) as served:
        yield served


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    """Ana's scope in the fictional store, for tests that change nothing."""
    with Memory(tmp_path_factory.mktemp("sample"), clock=lambda: NOW) as memory:
        yield fill(memory)


@pytest.fixture(scope="module")
def shown(sample):
    with serving(sample.memory) as served:
        yield served
