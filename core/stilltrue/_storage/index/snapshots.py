"""A scope's shard as it is kept between runs: written whole, and never changed or opened in place.

Edge writes to any shard that it opens, so each user works on a copy. The dense vectors, which are
most of it, are only ever read, and are linked and not copied.
"""

import errno
import io
import json
import logging
import os
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from filelock import FileLock

from stilltrue._storage.index import folders
from stilltrue._storage.ledger import scopes
from stilltrue._storage.ledger.columns import Halves
from stilltrue._storage.ledger.database import Connection
from stilltrue._storage.records import StoredScope

_LAYOUT = 1  # raise it when points or shards are made otherwise, and snapshots are made again
_MANIFEST, _ENCODINGS = "manifest.json", "encodings.npz"
_NEVER_WRITTEN = "matrix.dat"
_CHUNK_BYTES = 2**20
logger = logging.getLogger(__name__)


class DamagedError(Exception):
    """A snapshot's files are not as they were written."""


@dataclass(frozen=True, slots=True)
class Stamp:
    """Which state of which scope was indexed. `buried` counts its tombstones."""

    version: int
    nonce: int
    buried: int
    dimensions: int
    layout: int = _LAYOUT

    @classmethod
    def of(cls, connection: Connection, scope: StoredScope, dimensions: int) -> "Stamp":
        nonce = scopes.nonce(connection, scope, scope.version)
        return cls(scope.version, nonce, scopes.count_buried(connection, scope), dimensions)

    def is_in_the_past_of(self, connection: Connection, scope: StoredScope) -> bool:
        return (
            self.layout == _LAYOUT
            and self.version <= scope.version
            and self.nonce == scopes.nonce(connection, scope, self.version)
        )


class Snapshot:
    """The place of one scope's. Reading takes no lock, and fails if it is replaced meanwhile."""

    def __init__(self, parent: Path, scope_key: int) -> None:
        self._parent = parent
        self._path = _kept(parent) / folders.signed(str(scope_key))

    @property
    def exists(self) -> bool:
        return self._path.is_dir()

    @property
    def has_been_locked(self) -> bool:
        """If not, whoever makes it will read the ledger later than this."""
        return self.exists or self._path.with_suffix(".lock").exists()

    @contextmanager
    def locked(self, seconds: float) -> Iterator[None]:
        """Hold it from before reading the ledger until the snapshot is replaced."""
        for folder in (self._parent, self._path.parent):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(self._path.with_suffix(".lock"), timeout=seconds):
            yield

    def stamp(self) -> Stamp | None:
        try:
            return self._manifest()[0]
        except DamagedError:
            return None  # copying it says why

    def copy_to(self, target: Path) -> Stamp:
        stamp, files = self._manifest()
        try:
            for name, (size, checksum) in files.items():
                source, copy = self._path / name, target / name
                copy.parent.mkdir(parents=True, exist_ok=True)
                if source.name == _NEVER_WRITTEN:
                    with suppress(OSError):  # not every file system has links
                        copy.hardlink_to(source)
                if not copy.exists():
                    shutil.copyfile(source, copy)
                if _checksum(copy) != checksum:
                    raise DamagedError(f"{source.name} has changed")
                if copy.stat().st_size < size:
                    os.truncate(copy, size)
        except FileNotFoundError as error:
            raise DamagedError("a file is missing") from error
        return stamp

    def encodings(self) -> tuple[Stamp, list[int], Halves] | None:
        try:
            with np.load(io.BytesIO((self._path / _ENCODINGS).read_bytes())) as kept:
                return Stamp(*kept["stamp"].tolist()), kept["keys"].tolist(), kept["matrix"]
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (OSError, ValueError, KeyError, EOFError, BadZipFile) as error:
            logger.warning("The claims' kept vectors are read from the ledger again: %s", error)
            return None

    def replace(self, shard: Path, stamp: Stamp, keys: list[int], encodings: Halves) -> None:
        """Moves a closed shard here."""
        files = {}
        for path in (each for each in shard.rglob("*") if each.is_file()):
            size = path.stat().st_size
            if path.name != _NEVER_WRITTEN:
                _trim(path, size)
            files[path.relative_to(shard).as_posix()] = size, _checksum(path)
        stamped = np.array(list(asdict(stamp).values()), np.int64)
        np.savez(shard / _ENCODINGS, stamp=stamped, keys=np.array(keys, np.int64), matrix=encodings)
        listing = json.dumps([asdict(stamp), files]).encode()
        (shard / _MANIFEST).write_bytes(b"[%10d,%s]" % (zlib.crc32(listing), listing))
        self.discard()
        shard.rename(self._path)

    def discard(self) -> None:
        folders.remove(self._path, self._parent)

    def erase(self) -> None:
        self.discard()
        self._path.with_suffix(".lock").unlink(missing_ok=True)

    def _manifest(self) -> tuple[Stamp, dict[str, tuple[int, int]]]:
        try:
            text = (self._path / _MANIFEST).read_bytes()
            checksum, (stamp, files) = json.loads(text)
            if checksum == zlib.crc32(text.partition(b",")[2][:-1]):
                return Stamp(**stamp), files
        except (OSError, ValueError, TypeError) as error:
            raise DamagedError("its manifest can't be read") from error
        raise DamagedError("its manifest has changed")


def kept_scopes(parent: Path) -> set[int]:
    return {int(stem) for stem in folders.stems_in(_kept(parent)) if stem.isdigit()}


def _kept(parent: Path) -> Path:
    return parent / folders.signed("kept")


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb", buffering=0) as file:
        while chunk := file.read(_CHUNK_BYTES):
            checksum = zlib.crc32(chunk, checksum)
    return checksum


def _trim(path: Path, size: int) -> None:
    """Edge sets aside 32 MB at a time, which a copy or a backup would write out as zeros."""
    if size < _CHUNK_BYTES or not hasattr(os, "SEEK_HOLE"):
        return
    with path.open("r+b", buffering=0) as file:
        end = 0
        while (start := _next_data(file.fileno(), end)) is not None:
            end = os.lseek(file.fileno(), start, os.SEEK_HOLE)
        file.truncate(end)


def _next_data(descriptor: int, offset: int) -> int | None:
    try:
        return os.lseek(descriptor, offset, os.SEEK_DATA)
    except OSError as error:
        if error.errno != errno.ENXIO:
            raise
        return None
