"""Adds the hook and the MCP server to a project's Claude Code settings, or takes them out."""

import difflib
import json
import os
import re
import shlex
import shutil
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stilltrue.errors import InputError
from stilltrue.hooks.command import EVENTS, MOST_SECONDS, TOOL_EVENTS
from stilltrue.importers.claude_code import TOOLS

_SERVER = "stilltrue"
_OURS = re.compile(r"\bstilltrue(?:\.cli)?['\"]? hook\b")
_INDENT = re.compile(r"^[ \t]+", re.MULTILINE)
_BOM = "\ufeff"

Settings = dict[str, Any]


@dataclass(frozen=True)
class Wanted:
    """`portable` settings go in the file that a team commits."""

    program: list[str]
    options: list[str]
    portable: bool
    has_mcp: bool


@dataclass(frozen=True)
class Edit:
    """A file's text, which is empty if there is no file."""

    path: Path
    before: str
    after: str

    def diff(self) -> str:
        sides, name = (self.before.splitlines(), self.after.splitlines()), str(self.path)
        return "\n".join(difflib.unified_diff(*sides, name, name, lineterm=""))

    def apply(self) -> None:
        if not self.after:
            self.path.unlink()
            return
        target = self.path.resolve()  # a link stays a link
        target.parent.mkdir(exist_ok=True)
        draft = target.with_name(f"{target.name}.{os.getpid()}.tmp")
        try:
            draft.touch()
            if target.exists():
                shutil.copymode(target, draft)
            draft.write_bytes(self.after.encode(errors="backslashreplace"))
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def edits(root: Path, wanted: Wanted | None) -> list[Edit]:
    """All are worked out before any is made, so a file that can't be read changes nothing."""
    team, own = (wanted, None) if wanted and wanted.portable else (None, wanted)
    found = [
        _edit(root / ".claude/settings.json", "hooks", lambda old: _hooks(old, team)),
        _edit(root / ".claude/settings.local.json", "hooks", lambda old: _hooks(old, own)),
        _edit(root / ".mcp.json", "mcpServers", lambda old: _servers(old, wanted)),
    ]
    return [edit for edit in found if edit.after != edit.before]


def _edit(path: Path, key: str, change: Callable[[Settings], None]) -> Edit:
    try:
        before = path.read_bytes().decode() if path.exists() else ""
        settings = json.loads(before.removeprefix(_BOM).strip() or "{}")
    except ValueError as error:
        raise InputError(f"{path} is not JSON ({error}). Nothing was changed.") from error
    try:
        change(section := deepcopy(old := settings.get(key) or {}))
    except (AttributeError, TypeError) as error:
        raise InputError(
            f"`{key}` in {path} is not as Claude Code documents it. Nothing was changed."
        ) from error
    if section == old:
        return Edit(path, before, before)
    settings[key] = section
    if not section:
        del settings[key]
    if not (settings or path.is_symlink()):
        return Edit(path, before, "")
    indent = _INDENT.search(before)
    after = json.dumps(settings, indent=indent[0] if indent else 2, ensure_ascii=False) + "\n"
    after = after.replace("\n", "\r\n") if "\r\n" in before else after
    return Edit(path, before, _BOM * before.startswith(_BOM) + after)


def _hooks(events: Settings, wanted: Wanted | None) -> None:
    missing = {event: _group(event, wanted) for event in EVENTS} if wanted else {}
    for event, groups in list(events.items()):
        for group in list(groups):
            hooks = group.get("hooks", [])
            others = [each for each in hooks if not _OURS.search(each.get("command", ""))]
            if group == missing.get(event):
                del missing[event]
            elif others:
                group["hooks"] = others
            elif hooks:
                groups.remove(group)
                if not groups:
                    del events[event]
    for event, group in missing.items():
        events.setdefault(event, []).append(group)


def _group(event: str, wanted: Wanted) -> Settings:
    command = shlex.join([*wanted.program, "hook", *wanted.options])
    hook = {"type": "command", "command": command, "timeout": MOST_SECONDS + 3}
    return {**({"matcher": TOOLS} if event in TOOL_EVENTS else {}), "hooks": [hook]}


def _servers(servers: Settings, wanted: Wanted | None) -> None:
    if wanted and wanted.has_mcp:
        command, args = wanted.program[0], [*wanted.program[1:], "mcp", *wanted.options]
        servers.setdefault(_SERVER, {}).update(type="stdio", command=command, args=args)
    elif not wanted:
        servers.pop(_SERVER, None)
