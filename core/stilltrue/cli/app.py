"""Assemble the commands, and turn expected failures into one line.

Command modules import the library inside their functions, which keeps `--help` fast.
"""

import io
import sys
from collections.abc import Callable, Sequence
from typing import Annotated

import typer

from stilltrue.cli import agents, browsing, editing, output, transfer, upkeep
from stilltrue.cli.options import with_store_options
from stilltrue.errors import StilltrueError
from stilltrue.hooks import command as hook

# In the order that --help lists them.
_COMMANDS: dict[str, Callable[..., None]] = {
    "import": transfer.import_file,
    "recall": browsing.recall,
    "brief": browsing.brief,
    "list": browsing.list_memories,
    "show": browsing.show,
    "history": browsing.history,
    "timeline": browsing.timeline,
    "related": browsing.related,
    "remember": editing.remember,
    "correct": editing.correct,
    "retract": editing.retract,
    "restore": editing.restore,
    "forget": editing.forget,
    "erase": editing.erase,
    "export": transfer.export,
    "load": transfer.load,
    "consolidate": upkeep.consolidate,
    "reread": upkeep.reread,
    "reindex": upkeep.reindex,
    "stats": upkeep.stats,
    "doctor": upkeep.doctor,
    "fetch": upkeep.fetch,
    "migrate": transfer.migrate,
    "ui": upkeep.ui,
    "mcp": agents.mcp,
    "serve": agents.serve,
    "setup": agents.setup,
    "stop": agents.stop,
}

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for name, command in _COMMANDS.items():
    app.command(name)(with_store_options(command))
# Listed here, and run by `stilltrue.cli.main` with no Typer.
app.command("hook", help=hook.ABOUT)(lambda: None)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        output.say(f"stilltrue {version('stilltrue')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Long-term memory for LLM agents that knows what is still true."""


def main(args: Sequence[str] | None = None) -> None:
    """Run the command line and exit."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A console that can't show a character is no reason to fail.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(args, prog_name="stilltrue")
    except (StilltrueError, OSError) as error:
        output.complain("error", str(error))
        raise SystemExit(1) from error
