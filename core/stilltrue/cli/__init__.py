"""The `stilltrue` command."""

import sys
from collections.abc import Sequence

__all__ = ["main"]


def main(args: Sequence[str] | None = None) -> None:
    """Run the command line and exit."""
    given = list(sys.argv[1:] if args is None else args)
    if given[:1] == ["hook"]:  # it runs with every prompt, and can't wait for Typer to load
        from stilltrue.hooks.command import run

        run(given[1:])
        raise SystemExit(0)
    from stilltrue.cli import app

    app.main(args)
