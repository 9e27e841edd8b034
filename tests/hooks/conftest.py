import os

import pytest

from stilltrue._models.hub import cache_folder


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A repository in a temporary home."""
    monkeypatch.setenv("STILLTRUE_CACHE", str(cache_folder()))
    monkeypatch.setenv("HOME", str(home := tmp_path.resolve() / "home"))
    for name in [*os.environ]:
        if name.startswith(("CLAUDE_", "XDG_", "GIT_")):
            monkeypatch.delenv(name)
    for name in (".git", "src"):
        (home / "shop" / name).mkdir(parents=True)
    return home / "shop"
