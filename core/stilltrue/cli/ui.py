"""The command that serves the inspector."""

from importlib.util import find_spec
from typing import Annotated

import typer

from stilltrue.cli import options, output, stores
from stilltrue.errors import StilltrueError

commands = typer.Typer()

_EXTRA = ("jinja2", "python_multipart", "starlette", "uvicorn")


@commands.command()
def ui(
    store: options.Store = None,
    database_url: options.DatabaseUrl = None,
    qdrant: options.QdrantUrl = None,
    port: Annotated[
        int,
        typer.Option(min=0, max=65535, show_default=False, help="Default: any free port."),
    ] = 0,
) -> None:
    """Inspect and edit a store in the browser, on this machine only."""
    place = stores.locate(store, database_url, qdrant)
    if missing := [name for name in _EXTRA if find_spec(name) is None]:
        raise StilltrueError(
            f"the inspector needs the 'ui' extra ({', '.join(missing)} not found). "
            "In the checkout, run: pip install '.[ui]'"
        )
    from stilltrue.ui.server import Inspector

    with stores.open_memory(place) as memory:
        inspector = Inspector(memory, port=port)
        output.say(inspector.url)
        output.complain("note", f"whoever has this link can read and edit {place}. Ctrl+C stops.")
        try:
            inspector.run()
        except KeyboardInterrupt:
            output.complain("note", "the inspector has stopped.")
