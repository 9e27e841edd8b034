"""Serves the inspector on loopback."""

import secrets
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn

from stilltrue.errors import InputError
from stilltrue.memory import Memory
from stilltrue.ui.app import make_app

_LOOPBACK = "127.0.0.1"


class Inspector:
    """Listens from the moment that it is made, so `url` can be printed before `run`."""

    def __init__(self, memory: Memory, *, port: int = 0) -> None:
        token = secrets.token_urlsafe(24)
        # An access log would hold the token, and whatever was searched for.
        config = uvicorn.Config(
            make_app(memory, token),
            access_log=False,
            log_config=None,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
        )
        self._server = uvicorn.Server(config)
        try:
            self._socket = socket.create_server((_LOOPBACK, port))
        except OSError as error:
            raise InputError(
                f"Port {port} can't be used ({error.strerror}). Choose another, or leave it out."
            ) from error
        # Or each small reply on a kept connection waits 40 ms for an acknowledgement.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        host, port = self._socket.getsockname()
        self.url = f"http://{host}:{port}/?token={token}"

    def run(self) -> None:
        """Serves until it is interrupted."""
        with self._socket:
            self._server.run([self._socket])

    @contextmanager
    def in_background(self) -> Iterator[str]:
        """Serves on a thread for the length of the block, and yields `url`."""
        thread = threading.Thread(target=self.run, name="stilltrue-ui")
        thread.start()
        try:
            yield self.url
        finally:
            self._server.should_exit = True
            thread.join()
