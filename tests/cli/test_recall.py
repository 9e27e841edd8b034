import json
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples" / "conversation.jsonl"


def test_the_example_can_be_imported_and_recalled(run, recall, store):
    assert run("import", EXAMPLE, "--scope", "ana", "--store", store).code == 0
    query = "What am I allergic to?"
    context = json.loads(recall(query, "--budget", 200, "--json").out)
    assert "peanuts" in context["text"]
    assert context["status"] == "ok"
    assert 0 < context["tokens"] <= 200
    assert recall(query, "--budget", 200).out == context["text"] + "\n"
    parts = context["items"][0]["parts"]
    assert max(parts, key=parts.get) in recall(query, "--budget", 200, "--explain").out
    assert "Graz" in recall("When did we move to Graz?").out
    assert "Graz" not in recall("When did we move to Graz?", "--as-of", "2025-02-01").out


def test_stored_text_does_not_drive_the_terminal(import_text, recall):
    import_text("role,text\nuser,My boat is called [/bold] :smile: \x1b[2J \x9b1m Marlin.\n")
    result = recall("What is my boat called?", "--explain")
    assert result.code == 0
    assert result.out.count("[/bold]") >= 2
    assert result.out.count(":smile:") >= 2
    assert not {"\x1b", "\x9b"} & set(result.out)


def test_finding_nothing_is_said_and_is_no_failure(import_text, recall):
    import_text("role,text\nuser,I live in Cork.\n")
    result = recall("Where do I live?", "--budget", 0)
    assert (result.code, result.out) == (0, "")
    assert "nothing relevant" in result.err


def test_reading_creates_no_store(recall, store):
    result = recall("anything")
    assert result.code == 1
    assert "no store" in result.err
    assert not store.exists()


def test_an_unknown_scope_names_the_known_ones(import_text, run, store):
    import_text("role,text\nuser,I live in Cork.\n")
    result = run("recall", "home", "--scope", "Ana", "--store", store)
    assert result.code == 1
    assert "It has 'ana'" in result.err


@pytest.mark.parametrize("option", [("--budget", "-1"), ("--as-of", "01/02/2024")])
def test_bad_options_are_usage_errors(recall, option):
    result = recall("anything", *option)
    assert result.code == 2
    assert "Invalid value" in result.err
