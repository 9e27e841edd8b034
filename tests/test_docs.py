"""Runs each page's Python blocks, top to bottom, in one namespace."""

import re
from pathlib import Path

import pytest

from tests.langchain.scripted import Scripted
from tests.llamaindex.scripted import Script

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    """A block with a title needs something that the tests lack, such as a server."""
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    namespace = {"__name__": "__main__", "model": Scripted(), "llm": Script().llm}
    try:
        for block in blocks(page):
            exec(compile(block, page.name, "exec"), namespace)
    finally:
        if "memory" in namespace:
            namespace["memory"].close()
    assert list(tmp_path.rglob("ledger.db")), "the page's examples never opened a store"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
