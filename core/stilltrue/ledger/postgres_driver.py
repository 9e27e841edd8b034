"""psycopg, with a deadline on every answer and no password in any message."""

import re
import time
from collections.abc import Generator
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from stilltrue.errors import InputError

CONNECT_SECONDS = 4
# An "@" anywhere else means that libpq would take part of the password for a host or a name.
_URL = re.compile(r"postgres(?:ql)?(?:\+psycopg)?://((?:[^/@]*@)?[^@]*)")
_DEFAULTS = {
    "connect_timeout": CONNECT_SECONDS,
    "keepalives_idle": 30,
    "fallback_application_name": "stilltrue",
}


class Connection(psycopg.Connection[Any]):
    """Gives up on a silent server. A frozen one enforces no timeout of its own."""

    patience: float | None = CONNECT_SECONDS

    def wait(self, gen: Any, *args: Any, **kwargs: Any) -> Any:
        return super().wait(self._bounded(gen), *args, **kwargs)

    def _bounded(self, steps: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        heard, ready = time.monotonic(), None
        while True:
            try:
                wanted = steps.send(ready)
            except StopIteration as finished:
                return finished.value
            if ready := (yield wanted):
                heard = time.monotonic()
            elif self.patience is not None and time.monotonic() - heard > self.patience:
                self.close()
                raise psycopg.OperationalError(f"no answer in {self.patience:g} seconds")


def parameters(url: str) -> dict[str, Any]:
    """libpq's reading of the URL, so that sockets, TLS and several hosts all work."""
    try:
        found = conninfo_to_dict(f"postgresql://{m[1]}") if (m := _URL.fullmatch(url)) else None
    except (psycopg.ProgrammingError, UnicodeError):
        found = None  # its message quotes the URL
    if found is None or not re.fullmatch(r"[\d,]*", str(found.get("port", ""))):
        raise InputError(
            "`database_url` must look like postgresql://user:password@host:5432/database, "
            "with any @, / or % in the password percent-encoded."
        )
    return {**_DEFAULTS, **found, "client_encoding": "utf8"}


def cause(error: BaseException) -> str:
    """The first line alone, because the details can quote a row."""
    primary = error.diag.message_primary if isinstance(error, psycopg.Error) else None
    return " ".join((primary or str(error)).partition("\n")[0].split()).rstrip(".")
