"""The commands that give memory to other programs: mcp, serve, setup and stop."""

import os
import secrets
import shlex
import sys
from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from stilltrue.cli import output
from stilltrue.cli.options import DatabaseUrl, QdrantUrl, Store, locate
from stilltrue.errors import StilltrueError
from stilltrue.hooks import project
from stilltrue.hooks.command import UNSUPPORTED

_NO_EXTRA = "needs the 'mcp' extra. In the checkout, run: pip install '.[mcp]'"

OwnFolder = Annotated[
    Path | None,
    typer.Option("--store", metavar="DIR", help="The store's folder. Default: your own store."),
]
ProjectScope = Annotated[
    str | None, typer.Option(metavar="NAME", help="Default: the project's folder.")
]
Shared = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME", help="A scope to read beside it. May be repeated."),
]
Budget = Annotated[int, typer.Option(min=100, help="The most tokens in an MCP tool's result.")]


class Agent(StrEnum):
    CLAUDE_CODE = "claude-code"


def mcp(
    store: OwnFolder = None,
    database_url: DatabaseUrl = None,
    qdrant: QdrantUrl = None,
    scope: ProjectScope = None,
    shared: Shared = None,
    budget: Budget = 1000,
) -> None:
    """Serve one scope's memory to an MCP client, over stdin and stdout."""
    if not find_spec("mcp"):
        raise StilltrueError(f"this command {_NO_EXTRA}")
    from stilltrue.server.tools import mcp_server

    if not (store or database_url or os.environ.get("STILLTRUE_DATABASE_URL")):
        store = Path(project.own_store())
    names = project.scopes(scope, shared, project.folder_in_use(None))
    with locate(store, database_url, qdrant).open(create=True) as memory:
        opened = memory.scope(*names)
        mcp_server(lambda call: opened, budget).run()


def serve(
    store: Store,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 for any free port.")] = 8765,
    scope: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Limit the token to this scope. May be repeated."),
    ] = None,
    shared: Shared = None,
    tokens: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Tokens and their scopes, in place of $STILLTRUE_TOKEN."),
    ] = None,
    allow_host: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Another name that clients use. May be repeated."),
    ] = None,
    budget: Budget = 1000,
) -> None:
    """Serve MCP and a JSON API over HTTP."""
    if not find_spec("mcp"):
        raise StilltrueError(f"this command {_NO_EXTRA}")
    if tokens and (scope or shared):
        raise typer.BadParameter("with --tokens, each token's scopes are in the file")
    from stilltrue.server.http import LOOPBACK, Server
    from stilltrue.server.tokens import one_token, read_tokens

    given = os.environ.get("STILLTRUE_TOKEN")
    secret = given or secrets.token_urlsafe(24)
    admitted = read_tokens(tokens) if tokens else [one_token(secret, scope or (), shared or ())]
    with store.open(create=True) as memory:
        others = allow_host or ()
        server = Server(memory, admitted, host=host, port=port, other_hosts=others, budget=budget)
        output.say(server.url)
        if not (tokens or given):
            output.say(f"token: {secret}")
        if host not in LOOPBACK:
            output.complain("warning", "this is plain HTTP. Put a proxy with TLS in front of it.")
        try:
            server.run()
        except KeyboardInterrupt:
            output.complain("note", "the server has stopped.")


def setup(
    agent: Annotated[Agent, typer.Argument(help="The coding agent.")],
    store: OwnFolder = None,
    scope: ProjectScope = None,
    shared: Shared = None,
    folder: Annotated[
        Path,
        typer.Option("--project", exists=True, file_okay=False, help="A folder of the project."),
    ] = Path(),
    portable: Annotated[
        bool, typer.Option("--portable", help="Write settings to commit: `stilltrue` from PATH.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the changes only.")] = False,
    remove: Annotated[bool, typer.Option("--remove", help="Take the settings out.")] = False,
) -> None:
    """Give a coding agent memory in this project."""
    place = _hook_store(store)
    from stilltrue.hooks import settings

    if scope == "" or "" in (shared or ()):
        raise typer.BadParameter("a scope's name is empty")
    root = Path(project.checkout(str(folder)))
    options = ["--store", place] if store or not portable else []
    options += ["--scope", scope] if scope else []
    options += [part for name in shared or () for part in ("--shared", name)]
    # With -P, no file of the project is taken for a module.
    program = ["stilltrue"] if portable else [sys.executable, "-P", "-m", "stilltrue.cli"]
    has_mcp = bool(find_spec("mcp"))
    wanted = None if remove else settings.Wanted(program, options, portable, has_mcp)
    edits = settings.edits(root, wanted)
    for edit in edits:
        if dry_run:
            output.say(edit.diff())
        else:
            edit.apply()
            output.say(f"{'Wrote' if edit.after else 'Removed'} {edit.path}")
    if not edits:
        output.say("Nothing to change.")
    if remove or dry_run:
        return
    where = shlex.join(["--store", place, "--scope", project.scopes(scope, shared, str(root))[0]])
    output.say(f"Start Claude Code in {root}. To see what it learns: stilltrue list {where}")
    if not portable:
        output.complain("note", "these settings hold this machine's paths, so don't commit them.")
    if not has_mcp:
        output.complain("note", f"only the hooks are set up. The MCP server {_NO_EXTRA}")


def stop(store: OwnFolder = None) -> None:
    """End the process that serves the hook, once it has stored what it was given."""
    place = _hook_store(store)
    from stilltrue.hooks import channel, waiting

    output.say("Stopped." if channel.stop(place) else f"Nothing is running for {place}.")
    if left := len(waiting.files(str(Path(place, channel.FOLDER)))):
        output.complain("note", f"{output.counted(left, 'event')} will be stored by the next hook.")


def _hook_store(store: Path | None) -> str:
    if os.name != "posix":
        raise StilltrueError(UNSUPPORTED)
    return str(Path(locate(store).ledger).absolute()) if store else project.own_store()
