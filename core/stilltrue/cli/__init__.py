"""The `stilltrue` command."""

from stilltrue.cli.app import main

__all__ = ["main"]
