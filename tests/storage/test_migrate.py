import json
from contextlib import closing

import pytest
import sqlalchemy as sa

from stilltrue import Memory, StoreError
from stilltrue._adapters.state import Transcript, link_thread
from stilltrue._storage.ledger.copying import copy_store, metadata
from stilltrue._storage.ledger.database import Ledger
from stilltrue.cli import main
from tests.storage.postgres_server import PASSWORD


@pytest.fixture
def run(capsys):
    def run(*args):
        with pytest.raises(SystemExit) as ended:
            main([str(arg) for arg in args])
        return ended.value.code, "".join(capsys.readouterr())

    return run


@pytest.fixture
def filled(folder, clock):
    with Memory(folder, clock=clock) as memory:
        ana = memory.scope("ana")
        ana.observe(["I live in Cork.", "We moved to Graz last week."], thread="t")
        ana.set("seat", "12A")
        ana.set("seat", "14C")
        Transcript(ana, "t").append([{"content": "nul \0"}])
        link_thread(ana, "t")
        ana.unpin(ana.pin("Answer in English."))
    return folder


def rows(place):
    with closing(Ledger(place)) as ledger, ledger.read() as connection:
        return {
            table.name: connection.execute(sa.select(table).order_by(*table.primary_key)).all()
            for table in metadata.sorted_tables
        }


def test_every_row_arrives_and_writing_goes_on(filled, database_url, run, open_memory):
    code, output = run("migrate", "--store", filled, "--database-url", database_url, "--json")
    before = rows(filled)
    assert (code, json.loads(output)["rows"]) == (0, {name: len(before[name]) for name in before})
    assert rows(database_url) == before
    memory = open_memory(database_url=database_url)
    ana = memory.scope("ana")
    assert ana.recall("Where do I live?") == (
        open_memory(path=filled).scope("ana").recall("Where do I live?")
    )
    ana.observe("The gate code is 4471.")
    Transcript(ana, "t").append([{"content": "next"}])
    memory.scope("bo").set("seat", "1A")
    assert [each["content"] for each in Transcript(ana, "t").read()] == ["nul \0", "next"]
    # The unpinned constant had the highest key, which is not given out again.
    used = max(change.episode_key for change in before["changes"])
    assert rows(database_url)["episodes"][-2].key == used + 1


def test_queued_jobs_move_too(folder, database_url, embedder, open_memory):
    embedder.down = True
    with Memory(folder, embedder=embedder) as memory:
        memory.scope("ana").observe("The cat sleeps on the radiator.")
    assert copy_store(folder, database_url, lambda *_: None)["jobs"] == 1
    embedder.down = False
    moved = open_memory(database_url=database_url, embedder=embedder, clock=None)
    moved.flush(30)
    assert "radiator" in moved.scope("ana").recall("Where does the kitten nap?").text


def test_a_target_in_use_is_refused(filled, database_url, run, open_memory):
    Transcript(open_memory(database_url=database_url).scope("bo"), "t").append([{"n": 1}])
    before = rows(database_url)
    code, output = run("migrate", "--store", filled, "--database-url", database_url)
    assert (code, "is in use" in output, PASSWORD in output) == (1, True, False)
    assert rows(database_url) == before


def test_a_write_during_the_copy_cancels_it(filled, database_url, open_memory):
    ana = open_memory(path=filled).scope("ana")
    with pytest.raises(StoreError, match="written to during the copy"):
        copy_store(filled, database_url, lambda _, done, __: ana.set("late", done))
    assert not any(rows(database_url).values())


def test_a_table_that_would_be_left_behind_cancels_it(filled, database_url):
    with closing(Ledger(filled)) as ledger, ledger.write() as connection:
        connection.exec_driver_sql("CREATE TABLE notes (text)")
    with pytest.raises(StoreError, match="can't copy: notes"):
        copy_store(filled, database_url, lambda *_: None)


def test_a_slip_in_a_name_makes_no_store(folder, postgres, database_url, run):
    assert run("migrate", "--store", folder, "--database-url", database_url)[0] == 1
    code, output = run("recall", "x", "--scope", "ana", "--database-url", database_url)
    assert (code, "there is no store" in output, folder.exists()) == (1, True, False)
    with postgres.connect(database_url) as connection:
        assert not connection.execute("SELECT to_regnamespace('stilltrue')").fetchone()[0]


def test_commands_read_the_environment_unless_an_option_says_otherwise(
    filled, database_url, run, monkeypatch, open_memory
):
    open_memory(database_url=database_url).scope("ana").observe("I live in Oslo.")
    question = ("recall", "Where do I live?", "--scope", "ana")
    assert run(*question)[0] == 2
    monkeypatch.setenv("STILLTRUE_DATABASE_URL", database_url)
    assert "Oslo" in run(*question)[1]
    assert "Graz" in run(*question, "--store", filled)[1]
    assert run(*question, "--store", filled, "--database-url", database_url)[0] == 2
