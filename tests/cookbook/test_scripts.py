import runpy
from pathlib import Path

import pytest

COOKBOOK = Path(__file__).parents[2] / "cookbook"
# What each script's last prompt must hold, in this order.
EXPECTED = {
    "langchain_agent.py": ["We moved to Graz last week.", "Where do I live?"],
    "legacy_chain.py": ["I'm allergic to walnuts.", "Human: Am I allergic"],
    "langgraph_agent.py": ["dry tone", "Biscuit", "I need a name tag engraved.", "my dog called?"],
    "llamaindex_query.py": ["25 days of holiday", "I work in the Graz office."],
    "llamaindex_agent.py": ["vegetarian", "What should I eat tonight?"],
    "openai_agents.py": ['book_table(restaurant="Aiola", seats=2) -> confirmed', "Which table"],
    "pydantic_agent.py": ['book_table(restaurant="Aiola", seats=2) -> ', "X71", "Which table"],
    "support_agent.py": ["2025-03-03", "2025-03-05", "2025-03-10", "# Documents", "free month"],
    "team_agents.py": ["I'm on holiday", "shared by team", "The launch is on 14 October."],
}


def run(script, monkeypatch):
    monkeypatch.syspath_prepend(COOKBOOK)
    runpy.run_path(str(COOKBOOK / script), run_name="__main__")


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("script", EXPECTED)
def test_a_script_prints_the_prompt(script, monkeypatch, capsys):
    monkeypatch.delenv("STILLTRUE_MODEL", raising=False)
    run(script, monkeypatch)
    rest = capsys.readouterr().out.split("The model would get:")[-1]
    for words in EXPECTED[script]:
        assert words in rest
        rest = rest[rest.index(words) :]


def test_every_script_is_run_and_listed():
    scripts = {path.name for path in COOKBOOK.glob("*.py")}
    assert scripts - EXPECTED.keys() == {"langchain_model.py", "llamaindex_model.py"}
    readme = (COOKBOOK / "README.md").read_text()
    assert [script for script in scripts if f"({script})" not in readme] == []


def test_an_unknown_provider_is_named(monkeypatch):
    monkeypatch.setenv("STILLTRUE_MODEL", "gpt")
    with pytest.raises(SystemExit, match="provider:model"):
        run("llamaindex_agent.py", monkeypatch)
