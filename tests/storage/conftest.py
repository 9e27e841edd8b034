from tests.backends.fixtures import *  # noqa: F403
