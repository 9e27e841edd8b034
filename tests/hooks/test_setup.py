import json
import shlex
import subprocess

import pytest

from stilltrue.cli import main
from stilltrue.hooks.project import project_scope

OWN, TEAM, MCP = ".claude/settings.local.json", ".claude/settings.json", ".mcp.json"
THEIRS = {
    OWN: {
        "permissions": {"allow": ["Bash(make:*)"]},
        "hooks": {
            "Stop": [{"hooks": [{"type": "command", "command": "say “done”"}]}],
            "PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "prompt", "prompt": "Safe?"}]}],
        },
    },
    MCP: {"mcpServers": {"docs": {"command": "docs-server"}}},
}


@pytest.fixture
def setup(project, capsys):
    def setup(*options, code=0):
        with pytest.raises(SystemExit) as ended:
            main(["setup", "claude-code", "--project", str(project / "src"), *options])
        said = capsys.readouterr()
        assert ended.value.code == code, said
        return said.out + said.err

    return setup


def files(folder):
    found = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in found}


def commands(path):
    events = json.loads(path.read_bytes())["hooks"]
    return {event: groups[-1]["hooks"][0].get("command") for event, groups in events.items()}


@pytest.mark.parametrize(
    ("indent", "encoding", "newline"), [(2, "utf-8", "\n"), ("\t", "utf-8-sig", "\r\n")]
)
def test_it_keeps_the_rest_runs_twice_and_can_be_undone(project, setup, indent, encoding, newline):
    (project / ".claude").mkdir()
    for name, settings in THEIRS.items():
        text = json.dumps(settings, indent=indent, ensure_ascii=False) + "\n"
        (project / name).write_text(text, encoding, newline=newline)
    (project / MCP).chmod(0o600)
    before = files(project)
    assert '"UserPromptSubmit"' in setup("--dry-run")
    assert files(project) == before

    setup("--store", "~/old")
    setup("--store", "~/my memory")
    once = files(project)
    assert "Nothing to change" in setup("--store", "~/my memory")
    assert files(project) == once and b"/old" not in b"".join(once.values())
    assert shlex.split(commands(project / OWN)["Stop"])[-1] == str(project.parent / "my memory")
    assert list(json.loads(once[MCP])["mcpServers"]) == ["docs", "stilltrue"]
    assert (project / MCP).stat().st_mode & 0o777 == 0o600

    setup("--remove")
    assert files(project) == before


def test_portable_settings_replace_the_local_ones_and_name_no_path(project, setup):
    setup()
    setup("--portable")
    assert files(project).keys() == {TEAM, MCP}
    assert set(commands(project / TEAM).values()) == {"stilltrue hook"}
    assert json.loads(files(project)[MCP])["mcpServers"]["stilltrue"]["args"] == ["mcp"]
    setup("--remove")
    assert files(project) == {}


@pytest.mark.parametrize("text", [b'{"mcpServers": {},}', b"[1]", b'{"mcpServers": [1]}', b"\xff"])
def test_a_file_that_cannot_be_read_changes_nothing(project, setup, text):
    (project / MCP).write_bytes(text)
    assert MCP in setup(code=1)
    assert files(project) == {MCP: text}


def test_worktrees_and_subfolders_share_a_scope(project):
    def git(*arguments):
        names = ["-c", "user.name=a", "-c", "user.email=a@example.com"]
        subprocess.run(["git", *names, *arguments], cwd=project, check=True, capture_output=True)

    home = project.parent
    git("init")
    git("commit", "--allow-empty", "-m", "First")
    git("worktree", "add", "../fix")
    for name in ("fix/deep", "notes", ".git"):
        (home / name).mkdir()
    (home / "link").symlink_to(project)
    for folder in (project, project / "src", home / "fix", home / "fix/deep", home / "link/src"):
        assert project_scope(str(folder)) == str(project)
    assert project_scope(str(home / "notes")) == str(home / "notes")
