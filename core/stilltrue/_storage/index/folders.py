"""The folders that the embedded index makes. No other is ever removed.

Each has a name that ends in a checksum, which nobody gives a folder by chance.
"""

import hashlib
import os
import re
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout


class OwnFolder:
    """One process's, until it removes it or dies."""

    def __init__(self, parent: Path, holding: int | str | None = None) -> None:
        parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.path = parent / signed(uuid.uuid4().hex)
        self.shard = self.path / "shard"
        # The system frees the lock when the process dies, which is how others know.
        self._alive = FileLock(self.path.with_suffix(".lock"), thread_local=False)
        self._alive.acquire()
        try:
            self.path.mkdir(mode=0o700)
            if holding is not None:
                self.will_hold(holding)
        except OSError:
            self.remove()
            raise

    @property
    def is_gone(self) -> bool:
        return not self.path.is_dir()

    def will_hold(self, what: int | str) -> None:
        """Call it before reading what is to be held, so that `remove_holders` can't miss it."""
        (self.path / f"holds-{what}").touch()

    def remove(self) -> None:
        _remove_with_lock(self.path, self._alive)


def signed(stem: str) -> str:
    check = hashlib.blake2b(stem.encode(), digest_size=4, person=b"stilltrue")
    return f"{stem}-{check.hexdigest()}"


def stems_in(parent: Path) -> Iterator[str]:
    """Those of the signed folders and lock files there."""
    for name in {path.name.removesuffix(".lock") for path in parent.glob("*")}:
        stem = name.rpartition("-")[0]
        if stem.isascii() and signed(stem) == name and not (parent / name).is_symlink():
            yield stem


def temporary_parent() -> Path:
    """For a store with no folder. The name is fixed, so that dead processes' shards are found."""
    user = os.getuid() if hasattr(os, "getuid") else None
    parent = Path(tempfile.gettempdir(), f"stilltrue-index-{user or 0}")
    parent.mkdir(mode=0o700, exist_ok=True)
    if user is not None and parent.lstat().st_uid != user:
        raise PermissionError(f"{parent} belongs to another user")
    return parent


def remove_abandoned(parent: Path) -> None:
    # Earlier releases didn't sign theirs, and are known by a shard with its lock beside it.
    shards = (path.parent for path in parent.glob("*/edge_config.json"))
    unsigned = [
        each
        for each in shards
        if _is_random(each.name) and each.with_suffix(".lock").is_file() and not each.is_symlink()
    ]
    for path in [*_own_folders(parent), *unsigned]:
        lock = FileLock(path.with_suffix(".lock"), timeout=0)
        with suppress(Timeout):  # its process is alive
            lock.acquire()
            _remove_with_lock(path, lock)


def remove_holders(parent: Path, what: int | str) -> None:
    """Takes their folders even from living processes, which then make others."""
    for path in _own_folders(parent):
        if (path / f"holds-{what}").exists():
            remove(path, parent)


def remove(path: Path, parent: Path) -> None:
    """All at once, by way of a folder in `parent`, so that nobody finds or fills a part of it."""
    doomed = parent / signed(uuid.uuid4().hex)
    with suppress(FileNotFoundError):  # another process got there first
        path.rename(doomed)
        shutil.rmtree(doomed)


def _own_folders(parent: Path) -> list[Path]:
    return [parent / signed(stem) for stem in stems_in(parent) if _is_random(stem)]


def _is_random(name: str) -> bool:
    return bool(re.fullmatch("[0-9a-f]{32}", name))


def _remove_with_lock(folder: Path, lock: FileLock) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    lock.release()
    Path(lock.lock_file).unlink(missing_ok=True)
