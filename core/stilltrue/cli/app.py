"""Assemble the commands, and turn expected failures into one line.

Command modules import the library inside their functions, which keeps `--help` fast.
"""

import io
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from stilltrue.cli import (
    browsing,
    editing,
    migrate,
    output,
    portability,
    reading,
    transfer,
    ui,
    upkeep,
)
from stilltrue.errors import StilltrueError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.add_typer(transfer.commands)
app.add_typer(reading.commands)
app.add_typer(browsing.commands)
app.add_typer(editing.commands)
app.add_typer(portability.commands)
app.add_typer(upkeep.commands)
app.add_typer(migrate.commands)
app.add_typer(ui.commands)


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
