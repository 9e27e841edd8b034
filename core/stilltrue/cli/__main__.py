"""Run the command as `python -m stilltrue.cli`."""

from stilltrue.cli import main

main()
