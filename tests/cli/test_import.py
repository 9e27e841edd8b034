import json
from datetime import UTC, datetime

from stilltrue import Memory

CHAT = "time,role,text\n01/02/2024 10:00,user,I live in Cork.\n"


def test_a_longer_export_adds_only_what_is_new(import_text, store):
    def history(count):
        return "role,text\n" + "".join(
            f"user,I bought {n} apples at the market today.\n" for n in range(count)
        )

    first = import_text(history(2))
    assert (first.code, first.out) == (0, "Read 2 messages into 'ana': 2 kept.\n")
    second = import_text(history(300), "--json")
    assert "reading: 100%" in second.err
    summary = json.loads(second.out)
    assert (summary["messages"], summary["kept"], summary["unchanged"]) == (300, 298, 2)
    with Memory(store) as memory:
        assert len(list(memory.scope("ana").episodes())) == 300


def test_the_original_time_is_kept(import_text, store):
    assert import_text(CHAT, "--date-order", "dmy", "--timezone", "Europe/Vienna").code == 0
    with Memory(store) as memory:
        (episode,) = memory.scope("ana").episodes()
    assert episode.at == datetime(2024, 2, 1, 9, tzinfo=UTC)


def test_skipped_messages_are_counted_with_their_reason(import_text):
    summary = json.loads(import_text("role,text\nsystem,You are helpful.\n", "--json").out)
    assert summary["skipped"] == sum(summary["skipped_because"].values()) == 1


def test_a_bad_file_gives_one_line_and_no_store(import_text, store):
    result = import_text(CHAT)
    assert (result.code, result.out) == (1, "")
    (line,) = result.err.splitlines()
    assert "line 2" in line
    assert "--date-order" in line
    assert not store.exists()


def test_a_store_that_cannot_be_made_is_named(import_text, store):
    store.write_text("a file, not a folder")
    result = import_text(CHAT, "--date-order", "dmy")
    assert result.code == 1
    assert result.err.splitlines()[-1].startswith("error: ")
    assert str(store) in result.err


def test_load_takes_one_of_mem0s_users_when_told_which(run, store, tmp_path):
    path = tmp_path / "mem0.json"
    owners = {"Keeps bees": "ana", "Keeps hens": "ben", "Answers briefly": None}
    path.write_text(json.dumps([{"id": m, "memory": m, "user_id": u} for m, u in owners.items()]))
    load = ("load", path, "--scope", "ana", "--store", store)
    for options in ((), ("--user-id", "cy")):
        refused = run(*load, *options)
        assert refused.code == 1 and "'ana', 'ben'" in refused.err and not store.exists()
    assert "left out 1 record with no user_id" in run(*load, "--user-id", "ana").err
    with Memory(store) as memory:
        assert [each.text for each in memory.scope("ana").episodes()] == ["Keeps bees"]


def test_transcripts_go_to_their_projects_in_the_hooks_store(run, store, tmp_path, monkeypatch):
    monkeypatch.setattr("stilltrue.hooks.project.own_store", lambda: str(store))
    monkeypatch.delenv("STILLTRUE_DATABASE_URL", raising=False)
    (tmp_path / "shop" / ".git").mkdir(parents=True)
    (projects := tmp_path / "projects").mkdir()
    assert "give --scope" in run("import", projects).err and not store.exists()
    for number, folder in enumerate(["shop", "shop/src", "blog"]):
        record = {"type": "user", "sessionId": str(number), "cwd": str(tmp_path / folder)}
        record["message"] = {"role": "user", "content": f"We use Python 3.1{number} here."}
        (projects / f"{number}.jsonl").write_text(json.dumps(record))
    run("import", projects)
    again = json.loads(run("import", projects, "--json").out)
    assert {each["scope"]: each["unchanged"] for each in again} == {
        str(tmp_path.resolve() / "shop"): 2,
        str(tmp_path.resolve() / "blog"): 1,
    }
    assert "3 kept" in run("import", projects, "--scope", "all", "--store", store).out
