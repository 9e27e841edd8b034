"""Which store and scopes a coding agent uses."""

import os
from collections.abc import Sequence

PERSONAL = "personal"


def own_store() -> str:
    import platformdirs

    return platformdirs.user_data_dir("stilltrue")


def folder_in_use(cwd: object) -> str:
    """Where the agent was started, which stays put when it changes directory."""
    return os.environ.get("CLAUDE_PROJECT_DIR") or (cwd if isinstance(cwd, str) else "") or "."


def scopes(scope: str | None, shared: Sequence[str] | None, folder: str) -> tuple[str, list[str]]:
    """The scope to write, and those to read beside it."""
    if scope is not None:
        return scope, [*(shared or ())]
    return project_scope(folder), [*(shared or [PERSONAL])]


def checkout(folder: str) -> str:
    """The top of the worktree that holds the folder, or else the folder."""
    start = here = os.path.realpath(folder)
    # A repository of dotfiles doesn't make one project of everything under it.
    home = os.path.realpath(os.path.expanduser("~"))
    while here not in (home, os.path.dirname(here)):
        if os.path.exists(os.path.join(here, ".git")):
            return here
        here = os.path.dirname(here)
    return start


def project_scope(folder: str) -> str:
    """The path of the repository's main worktree, from any of its worktrees."""
    top = checkout(folder)
    private = os.path.join(top, _first_line(top, ".git").removeprefix("gitdir: "))
    if not (common := _first_line(private, "commondir")):
        return top
    return os.path.realpath(os.path.join(private, common)).removesuffix(f"{os.sep}.git")


def _first_line(folder: str, name: str) -> str:
    if not os.path.isfile(path := os.path.join(folder, name)):
        return ""
    with open(path, "rb") as file:
        return os.fsdecode(file.readline().strip())
