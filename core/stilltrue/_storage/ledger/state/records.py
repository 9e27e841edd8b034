"""What checkpoints are made of. Payloads are the adapter's, and never start with NUL."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from stilltrue.errors import StilltrueError


class LogConflictError(StilltrueError):
    """Another run has written that place in the log."""


class Address(NamedTuple):
    """Names a checkpoint. `namespace` names a graph within the thread."""

    thread: str
    namespace: str
    id: str


class Value(NamedTuple):
    """A channel's value. One that points into a log keeps it alive up to `head`."""

    payload: bytes
    log_id: str | None = None
    head: int = 0


class Write(NamedTuple):
    """A task's output. A negative position may be written again, and any other only once."""

    task_path: str
    task_id: str
    position: int
    channel: str
    payload: bytes


class Entry(NamedTuple):
    """One place in a log, counted from 1."""

    position: int
    id: str
    payload: bytes


@dataclass(frozen=True, slots=True, kw_only=True)
class LogWrite:
    """Takes a log from `base` to `head`. `fork` is the log and place that it branches from."""

    log_id: str
    base: int
    head: int
    entries: Sequence[Entry] = ()
    fork: tuple[str, int] | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Checkpoint:
    """To save one, give only the `values` whose versions are new. Loading gives them all."""

    address: Address
    parent_id: str | None
    run_id: str | None
    versions: Mapping[str, str]
    metadata: bytes
    body: bytes
    values: Mapping[str, Value]
    writes: Sequence[Write] = ()


@dataclass(slots=True)
class History:
    """Rebuilds a channel: its last stored value, then each later task's id and payload."""

    seed: Value | None = None
    writes: list[tuple[str, bytes]] = field(default_factory=list)
