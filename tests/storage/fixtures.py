"""Servers and models for the backend and fault tests."""

from contextlib import ExitStack
from importlib.util import find_spec

import pytest

from stilltrue import Memory
from tests.storage.embedders import Switchable
from tests.storage.postgres_server import PostgresServer, find_programs

__all__ = ["database_url", "embedder", "open_memory", "place", "postgres"]


@pytest.fixture(scope="session")
def postgres():
    if find_spec("psycopg") is None:
        pytest.skip("the `postgres` extra is not installed")
    if (programs := find_programs()) is None:
        pytest.skip("PostgreSQL is not installed (on Debian: apt-get install postgresql)")
    server = PostgresServer(programs)
    yield server
    server.close()


@pytest.fixture
def database_url(postgres):
    return postgres.emptied_database()


@pytest.fixture(params=["sqlite", "postgres"])
def place(request, folder):
    """The arguments of `Memory` for a new store in each database."""
    if request.param == "sqlite":
        return {"path": folder}
    return {"database_url": request.getfixturevalue("database_url")}


@pytest.fixture
def open_memory(clock):
    """Opens a `Memory`, and closes it after the test."""
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(Memory(**{"clock": clock, **options}))


@pytest.fixture
def embedder():
    return Switchable()
