import subprocess
import sys
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from stilltrue import InputError, Memory, StilltrueError, StoreError
from stilltrue._storage.ledger import scopes
from tests.storage.postgres_server import PASSWORD


@pytest.mark.parametrize("scheme", ["postgres", "postgresql", "postgresql+psycopg2"])
def test_the_usual_urls_need_no_folder(database_url, open_memory, scheme):
    ana = open_memory(database_url=database_url.replace("postgresql", scheme, 1)).scope("ana")
    ana.observe("My bicycle is green.")
    assert "green" in ana.recall("What colour is my bicycle?").text


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda url: url.replace(PASSWORD, f"{PASSWORD}-wrong"), "authentication failed"),
        (lambda url: f"{url}_missing", "does not exist"),
        (lambda url: url.replace(PASSWORD, f"x@{PASSWORD}"), "percent-encoded"),
        (lambda url: url.replace(PASSWORD, f"{PASSWORD}/x"), "percent-encoded"),
        (lambda url: url.replace(PASSWORD, f"{PASSWORD}%zz"), "percent-encoded"),
        (lambda url: url.replace("@127.0.0.1", ""), "must look like"),
        (lambda url: url.replace("postgresql", "mysql"), "must look like"),
        (lambda url: f"{url}_missing?password={PASSWORD}", "does not exist"),
    ],
)
def test_an_error_names_the_cause_and_never_the_password(postgres, caplog, change, cause):
    with pytest.raises(StilltrueError, match=cause) as caught:
        Memory(database_url=change(postgres.url("postgres")))
    assert PASSWORD not in "".join(traceback.format_exception(caught.value)) + caplog.text


@pytest.mark.parametrize(
    "options", [{}, {"database_url": 5}, {"path": "postgresql://127.0.0.1/memory"}]
)
def test_a_missing_or_mistaken_place_is_refused(options):
    with pytest.raises(InputError, match="database_url"):
        Memory(**options)


@pytest.mark.parametrize(
    ("module", "arguments", "extra"),
    [
        ("psycopg", "database_url='postgresql://127.0.0.1:1/x'", "`postgres` extra"),
        ("qdrant_client", "'store', qdrant='http://127.0.0.1:1'", "`qdrant` extra"),
    ],
)
def test_a_missing_extra_is_named(tmp_path, module, arguments, extra):
    code = f"import sys, stilltrue; sys.modules[{module!r}] = None; stilltrue.Memory({arguments})"
    ended = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True)
    assert extra in ended.stderr.decode().splitlines()[-1]


def test_hosts_that_start_together_migrate_once(database_url):
    code = (
        "import sys, alembic.command, psycopg;"
        "from stilltrue._storage.ledger.database import Ledger;"
        "print(flush=True); input(); Ledger(sys.argv[1]).close()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    hosts = [subprocess.Popen([sys.executable, "-c", code, database_url], **pipes) for _ in "abc"]
    for host in hosts:
        host.stdout.readline()
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda host: host.communicate(b"\n"), hosts))
    assert [host.returncode for host in hosts] == [0, 0, 0]


def test_it_shares_a_database_with_an_application(postgres, database_url, open_memory):
    with postgres.connect(database_url) as application:
        application.execute("CREATE TABLE alembic_version AS SELECT 'abc123' AS version_num")
        application.execute("CREATE TABLE settings AS SELECT 'theirs' AS owner")
        assert open_memory(database_url=database_url).scope("ana").set("seat", "12A")
        assert application.execute("TABLE settings").fetchall() == [("theirs",)]


def test_a_schema_made_in_advance_needs_no_other_right(postgres, database_url, open_memory):
    with postgres.connect(database_url) as admin:
        admin.execute(f"CREATE USER plain PASSWORD '{PASSWORD}'")
        url = database_url.replace("tester", "plain")
        with pytest.raises(StoreError, match="permission denied"):
            Memory(database_url=url)
        admin.execute("CREATE SCHEMA stilltrue AUTHORIZATION plain")
    assert open_memory(database_url=url).scope("ana").set("seat", "12A")


def test_the_log_skips_nothing_when_commits_land_out_of_order(database_url, open_memory):
    slow, quick, reader = (open_memory(database_url=database_url) for _ in range(3))
    for name in ("ana", "bo"):
        quick.scope(name).observe("The office opens at nine.")
    written, may_commit = threading.Event(), threading.Event()

    @sa.event.listens_for(slow._parts.ledger._engine, "commit")
    def stall(_):
        written.set()
        may_commit.wait(30)

    with ThreadPoolExecutor() as pool:
        first = pool.submit(slow.scope("ana").observe, "The falcon nests on the tower.")
        assert written.wait(30)
        quick.scope("bo").observe("The otter swims by the weir.")
        behind = pool.submit(quick.scope("ana").observe, "The heron stands in the pond.")
        both = reader.scope("ana", shared=["bo"])
        seen = both.recall("falcon otter heron").text
        may_commit.set()
        assert first.result().decisions and behind.result().decisions
    assert ("falcon" in seen, "otter" in seen, "heron" in seen) == (False, True, False)
    with reader._parts.ledger.read() as connection:
        falcon, _heron = scopes.changed_since(connection, scopes.find(connection, "ana"), 0)[1:]
        (otter,) = scopes.changed_since(connection, scopes.find(connection, "bo"), 0)[1:]
    assert falcon < otter  # the earlier key was the later commit
    seen = both.recall("falcon otter heron").text
    assert all(word in seen for word in ("falcon", "otter", "heron"))
