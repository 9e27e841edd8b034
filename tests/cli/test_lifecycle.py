import json
import sqlite3
from contextlib import closing

import pytest

from stilltrue import Memory


@pytest.fixture
def ana(run, store):
    return lambda *args: run(*args, "--scope", "ana", "--store", store)


@pytest.fixture
def cork(ana):
    return json.loads(ana("remember", "I live in Cork.", "--json").out)["changes"][0]["id"]


def test_a_belief_from_its_correction_to_its_end(ana, cork):
    assert f"superseded {cork}" in ana("correct", cork, "I live in Graz.").out
    assert ana("list", "--status", "current").out.endswith("\tcurrent\tI live in Graz.\n")
    assert json.loads(ana("history", cork, "--json").out)["versions"][0]["rival"]
    assert "superseded" in ana("history", cork).out
    assert "restored" in ana("restore", cork).out
    assert "retracted" in ana("retract", cork).out
    assert json.loads(ana("show", cork, "--json").out)["quotes"] == ["I live in Cork."]
    assert ana("forget", cork).code == 0
    assert "Cork" not in ana("list", "--episodes").out
    assert (ana("show", cork).code, ana("show", cork).err.count("\n")) == (1, 1)


def test_the_timeline_and_the_graph(ana):
    ana("remember", "Oda works at Brightmoor.")
    assert "Brightmoor" in ana("related", "Oda").out
    assert "Brightmoor" in json.loads(ana("timeline", "Oda's work", "--json").out)[0]["text"]


def test_stored_text_stays_text(ana):
    added = json.loads(ana("remember", "I like [red]tea\x1b[2J\tnow.", "--json").out)
    id = added["changes"][0]["id"]
    for args in (["list"], ["show", id], ["history", id], ["export"], ["retract", id]):
        out = ana(*args).out
        assert "\x1b" not in out and "[red]" in out


def test_erasing_needs_consent(run, ana, store, cork):
    assert ana("erase").code == 2 and run("list", "--store", store).out == "ana\n"
    assert ana("erase", "--yes").code == 0
    assert json.loads(run("list", "--store", store, "--json").out) == []
    assert "had no memories" in ana("erase", "--yes").err


@pytest.mark.parametrize("form", [[], ["--json"]])
def test_an_export_loads_elsewhere(run, ana, cork, tmp_path, form):
    file, there = tmp_path / "ana.jsonl", ("--scope", "ben", "--store", tmp_path / "other")
    assert ana("export", "-o", file, *form).code == 0
    assert json.loads(run("load", file, *there, "--json").out)["kept"] == 1
    assert run("export", *there).out == ana("export").out


@pytest.mark.parametrize("text", ["", '{"id": "a", "memory": 5}', '[{"id": "a", "memory": "Hi"'])
def test_a_bad_file_makes_no_store(ana, store, tmp_path, text):
    (file := tmp_path / "bad.json").write_text(text)
    result = ana("load", file)
    assert (result.code, result.err.count("\n"), store.exists()) == (1, 1, False)


def test_upkeep(run, store):
    with Memory(store) as memory:
        memory.scope("ana").observe("Why is the sky blue?", at="2020-01-01")
    assert "1 faded" in run("consolidate", "--store", store, "--dry-run", "-v").out
    assert json.loads(run("consolidate", "--store", store, "--json").out)["faded"] == 1
    assert json.loads(run("stats", "--store", store, "--json").out)["faded_episodes"] == 1
    assert run("reindex", "--store", store).out == "Reindexed 1 message.\n"
    assert "1 deleted" in run("consolidate", "--store", store, "--retention-days", 30).out


def test_the_doctor_finds_lost_vectors_and_failed_jobs(run, store, cork):
    def unwell():
        result = run("doctor", "--store", store, "--json")
        names = [check["name"] for check in json.loads(result.out)["checks"] if not check["ok"]]
        assert result.code == bool(names)
        return names

    assert unwell() == []
    with closing(sqlite3.connect(next(store.glob("*.db")))) as database, database:
        database.execute("UPDATE episodes SET vectors = NULL")
        database.commit()
        assert unwell() == ["index"]
        database.execute("INSERT INTO jobs VALUES (1, 'refine', 5, NULL, NULL, 'It timed out.')")
    assert unwell() == ["jobs"]
