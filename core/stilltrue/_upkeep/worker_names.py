"""Names a worker so that others on its host can tell when it has died."""

import os
import socket
import uuid
from pathlib import Path

_PID_NAMESPACE = Path("/proc/self/ns/pid")


def new_name() -> str:
    return f"{_host()} {os.getpid()} {uuid.uuid4().hex[:8]}"


def has_died(worker: str) -> bool:
    """On its own host, a dead worker's jobs needn't wait for its hold to lapse."""
    host, pid, _ = worker.rsplit(" ", 2)
    if os.name != "posix" or host != _host():
        return False
    try:
        os.kill(int(pid), 0)
    except ProcessLookupError:
        return True
    except PermissionError:
        return False  # alive, under another user
    return False


def _host() -> str:
    # Containers can share a host name, and still not see each other's processes.
    namespace = _PID_NAMESPACE.stat().st_ino if _PID_NAMESPACE.exists() else 0
    return f"{socket.gethostname()}/{namespace}"
