"""Files that are deleted, corrupt or someone else's."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from stilltrue import Memory, StoreError
from stilltrue._storage.index.folders import signed


def overwrite(path, start=0):
    with path.open("r+b") as file:
        file.seek(start)
        file.write(b"\xa5" * min(max(path.stat().st_size - start, 0), 1_000_000))


def delete_index(folder):
    shutil.rmtree(folder / "index")


def corrupt_index(folder):
    for path in (folder / "index").rglob("*"):
        if path.is_file():
            overwrite(path)


def run_sql(folder, statement):
    with closing(sqlite3.connect(folder / "ledger.db")) as ledger, ledger:
        return ledger.execute(statement).fetchall()


@pytest.fixture
def closed(folder):
    with Memory(folder) as memory:
        memory.scope("ana").observe("The spare key is under the mat.")
    return folder


@pytest.mark.parametrize("damage", [delete_index, corrupt_index])
def test_an_index_damaged_while_in_use_is_rebuilt(memory, ana, folder, damage):
    ana.observe("The spare key is under the mat.")
    assert ana.recall("spare key").status == "ok"
    damage(folder)
    ana.observe("The gate code is 4471.")
    for question, answer in (("spare key", "mat"), ("gate code", "4471")):
        context = ana.recall(question)
        assert (context.status, answer in context.text) == ("ok", True)
    memory.close()
    assert not list(folder.glob("index/*"))


def test_dead_processes_shards_are_cleared_away_and_nothing_else_is(closed, open_memory):
    index, old, lookalike = closed / "index", "a" * 32, "b" * 32
    dead = [f"{signed('c' * 32)}/segment", f"{signed('c' * 32)}.lock", f"{signed('d' * 32)}/x"]
    dead += [f"{old}/edge_config.json", f"{old}.lock"]
    theirs = ["notes/draft.txt", "notes.lock", "a.txt", "shard/edge_config.json", "shard.lock"]
    theirs += [f"{lookalike}/photo.jpg", f"{lookalike}.lock", f"{'e' * 32}-12345678/x", "é-1/x"]
    theirs += [f"{signed('c' * 32)} copy/segment", "../open.lock", "../elsewhere/x"]
    for name in dead + theirs:
        (index / name).parent.mkdir(parents=True, exist_ok=True)
        (index / name).write_text("mine")
    (index / signed("f" * 32)).symlink_to(closed / "elsewhere")

    memory = open_memory(path=closed)
    ana = memory.scope("ana")
    ana.forget(ana.recall("spare key").items[0].id)
    ana.erase()
    memory.flush()
    memory.close()
    assert [name for name in dead if (index / name).exists()] == []
    assert {(index / name).read_text() for name in theirs} == {"mine"}


def test_an_index_that_cannot_be_made_degrades_recall(closed, open_memory):
    (closed / "index").write_text("in the way")
    ana = open_memory(path=closed).scope("ana")
    ana.pin("Answer in English.")
    context = ana.recall("spare key")
    assert (context.status, "English" in context.text) == ("degraded", True)
    assert str(closed / "index") in context.problems[0]
    (closed / "index").unlink()
    assert "mat" in ana.recall("spare key").text


@pytest.mark.parametrize("start", [0, 4096])
def test_a_corrupt_ledger_is_named_and_left_as_it_is(closed, start):
    overwrite(closed / "ledger.db", start)
    before = (closed / "ledger.db").read_bytes()
    with pytest.raises(StoreError, match=r"ledger\.db is damaged.*backup"):
        Memory(closed)
    assert (closed / "ledger.db").read_bytes() == before


@pytest.mark.parametrize("change", ["passages = '[[0,'", "text = text || CAST(x'ff' AS TEXT)"])
def test_a_corrupt_row_is_named_and_not_quoted(closed, open_memory, caplog, change):
    run_sql(closed, f"UPDATE episodes SET {change}")
    context = open_memory(path=closed).scope("ana").recall("spare key")
    assert (context.status, "damaged" in context.problems[0]) == ("degraded", True)
    assert "under the mat" not in caplog.text + context.problems[0]


@pytest.mark.parametrize("table", ["accounts", "alembic_version"])
def test_another_programs_database_is_left_as_it_is(folder, table):
    folder.mkdir()
    run_sql(folder, f"CREATE TABLE {table} AS SELECT 'abc123' AS version_num")
    before = (folder / "ledger.db").read_bytes()
    with pytest.raises(StoreError, match="belongs to another program"):
        Memory(folder)
    assert (folder / "ledger.db").read_bytes() == before


def test_a_file_in_place_of_the_folder_is_named(folder):
    folder.write_text("notes")
    with pytest.raises(StoreError, match="File exists"):
        Memory(folder)
