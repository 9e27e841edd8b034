"""Reaches a store's resident process, and starts it if there is none.

Its socket is in a folder that only the user can enter. Whoever takes the lock there opens the
socket and hands both to the new process, so other hooks can queue while it is still loading.
"""

import fcntl
import json
import os
import socket
import sys
import time
from contextlib import chdir, suppress
from typing import Any

from stilltrue.errors import StoreError

FOLDER, SOCKET, LOCK, LOG = "stilltrue-hook", "socket", "lock", "log"
_QUEUE = 128
_PAUSE_SECONDS = 0.01
_STOP_SECONDS = 60


def private_folder(store: str) -> str:
    os.makedirs(store, 0o700, exist_ok=True)
    os.makedirs(folder := os.path.join(store, FOLDER), 0o700, exist_ok=True)
    found = os.stat(folder)
    if found.st_uid != os.getuid() or found.st_mode & 0o077:
        raise StoreError(f"{folder} must be yours alone. Run chmod 700 on it.")
    return folder


def ask(store: str, request: dict[str, Any], *, seconds: float, idle: float) -> dict[str, Any]:
    """Raises `OSError` if there is no answer in time."""
    deadline, starts = time.monotonic() + seconds, 0
    with chdir(private_folder(store)):  # a socket's whole path may be only about 100 bytes
        while (left := deadline - time.monotonic()) > 0:
            try:
                return _exchange(request, left)
            except (FileNotFoundError, ConnectionError, BlockingIOError):
                if starts == 2:
                    raise
            if _start(store, idle):
                starts += 1
            else:
                time.sleep(_PAUSE_SECONDS)
    raise TimeoutError("timed out")


def stop(store: str) -> bool:
    """Returns once the process has ended, and says whether there was one."""
    if not os.path.isdir(os.path.join(store, FOLDER)):
        return False
    deadline, was_running = time.monotonic() + _STOP_SECONDS, False
    with chdir(private_folder(store)), open(LOCK, "ab") as lock:
        while not _take(lock.fileno()):
            if (left := deadline - time.monotonic()) <= 0:
                raise StoreError(f"it is still busy. {os.path.abspath(LOG)} has its process id.")
            was_running = True
            with suppress(FileNotFoundError, ConnectionError, TimeoutError):  # it is ending
                _exchange({"stop": True}, left)
            time.sleep(_PAUSE_SECONDS)
    return was_running


def receive(connection: socket.socket) -> dict[str, Any]:
    with connection.makefile("rb") as stream:
        line = stream.readline()
    if not line.endswith(b"\n"):
        raise ConnectionResetError("the other process ended early")
    message: dict[str, Any] = json.loads(line)
    return message


def send(connection: socket.socket, message: dict[str, Any]) -> None:
    connection.sendall(json.dumps(message).encode() + b"\n")


def _exchange(request: dict[str, Any], seconds: float) -> dict[str, Any]:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(seconds)
        connection.connect(SOCKET)
        send(connection, request)
        return receive(connection)


def _take(lock: int) -> bool:
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _start(store: str, idle: float) -> bool:
    import subprocess

    with open(LOCK, "ab") as lock, socket.socket(socket.AF_UNIX) as listener:
        if not _take(lock.fileno()):
            return False
        with suppress(FileNotFoundError):
            os.unlink(SOCKET)
        listener.bind(SOCKET)
        listener.listen(_QUEUE)
        module = [sys.executable, "-P", "-m", "stilltrue.hooks.resident"]
        with open(LOG, "wb") as log:
            subprocess.Popen(
                [*module, store, str(listener.fileno()), str(idle)],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[lock.fileno(), listener.fileno()],
                start_new_session=True,
            )
    return True
