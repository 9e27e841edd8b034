"""Stores long payloads in pieces, so that a graph's checkpoints share what didn't change.

A payload is cut where its own bytes say, so a change moves no cut that is far from it. Each piece
is kept once, under its digest. The digests are grouped into pieces in turn, until few are left,
and those stand in the payload's row. A stored piece always has all that lies below it.
"""

import hashlib
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from stilltrue._storage.ledger.state.graph import Graph
from stilltrue._storage.ledger.state.schema import PIECES, checkpoint_writes
from stilltrue._storage.ledger.state.schema import checkpoint_values as values
from stilltrue._storage.ledger.statements import in_chunks
from stilltrue.errors import StoreError

# A packed payload is this mark, a byte for its levels, its opening, and the top level's digests.
_MARK = b"\0pieces"
_OPENING = 32  # a list's length is here, and changes with every member
_DIGEST = 16
_WHOLE_UP_TO = 2048
_SHORTEST, _LONGEST = 256, 4096
_GROUP = 12  # digests, on average


def pack(graph: Graph, payload: bytes) -> bytes:
    """Stores the pieces that are new, and returns what stands for the payload."""
    if len(payload) <= _WHOLE_UP_TO:
        return payload
    levels: list[dict[bytes, bytes]] = []
    pieces = list(_cut(payload[_OPENING:]))
    while True:
        salt = bytes([len(levels)])
        digests = [hashlib.sha256(salt + piece).digest()[:_DIGEST] for piece in pieces]
        levels.append(dict(zip(digests, pieces, strict=True)))
        if len(digests) <= _GROUP:
            break
        pieces = list(_grouped(digests))
    wanted = set(digests)
    for level in reversed(levels):
        new = wanted - _find(graph, wanted).keys()
        rows = [{"version": digest.hex(), "payload": level[digest]} for digest in new]
        common = {"channel": PIECES, "log_id": None, "head": 0}
        graph.put(values, [common | row for row in rows], replace=False)
        if level is not levels[0]:
            wanted = {below for digest in new for below in _digests(level[digest])}
    return b"".join([_MARK, bytes([len(levels)]), payload[:_OPENING], *digests])


def unpack(graph: Graph, stored: bytes) -> bytes:
    if not stored.startswith(_MARK):
        return stored
    levels, opening, body = _parts(stored)
    for _ in range(levels):
        digests = _digests(body)
        found = _find(graph, set(digests))
        if len(found) < len(set(digests)):
            raise StoreError("A checkpoint lacks a piece of its state. Restore it from a backup.")
        body = b"".join(found[digest] for digest in digests)
    return opening + body


def sweep(graph: Graph) -> None:
    """Deletes the pieces that no value or write is made of."""
    stored = [
        *graph.rows(graph.select(values.c.payload), values.c.channel != PIECES),
        *graph.rows(graph.select(checkpoint_writes.c.payload)),
    ]
    tops = [_parts(payload) for (payload,) in stored if payload.startswith(_MARK)]
    used: set[str] = set()
    reached: set[bytes] = set()
    for level in range(max((levels for levels, _, _ in tops), default=0), 0, -1):
        reached.update(d for levels, _, top in tops if levels == level for d in _digests(top))
        used.update(digest.hex() for digest in reached)
        groups = _find(graph, reached).values() if level > 1 else ()
        reached = {digest for group in groups for digest in _digests(group)}
    held = graph.rows(graph.select(values.c.version), values.c.channel == PIECES)
    for unused in in_chunks(name for (name,) in held if name not in used):
        graph.delete(values, values.c.channel == PIECES, values.c.version.in_(unused))


def _cut(data: bytes) -> Iterator[bytes]:
    """Cuts at one place in 256, chosen by a hash of the eight bytes there."""
    windows = np.ndarray(len(data) - 7, "<u8", data, strides=(1,))
    places = np.flatnonzero(windows * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(56) == 1).tolist()
    places.append(len(data) + _SHORTEST)
    start = 0
    while start < len(data):
        end = min(places[bisect_left(places, start + _SHORTEST)], start + _LONGEST)
        yield data[start:end]
        start = end


def _grouped(digests: Sequence[bytes]) -> Iterator[bytes]:
    start = 0
    for end, digest in enumerate(digests, 1):
        is_cut = end - start > 1 and digest[0] % _GROUP == 0
        if is_cut or end - start == 4 * _GROUP or end == len(digests):
            yield b"".join(digests[start:end])
            start = end


def _parts(stored: bytes) -> tuple[int, bytes, bytes]:
    rest = stored[len(_MARK) :]
    return rest[0], rest[1 : 1 + _OPENING], rest[1 + _OPENING :]


def _digests(joined: bytes) -> list[bytes]:
    return [joined[start : start + _DIGEST] for start in range(0, len(joined), _DIGEST)]


def _find(graph: Graph, digests: Iterable[bytes]) -> dict[bytes, bytes]:
    chosen = graph.select(values.c.version, values.c.payload).where(values.c.channel == PIECES)
    return {
        bytes.fromhex(name): payload
        for names in in_chunks(digest.hex() for digest in digests)
        for name, payload in graph.rows(chosen, values.c.version.in_(names))
    }
