"""Reads and checks every record before anything is written."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from stilltrue import limits
from stilltrue.errors import InputError
from stilltrue.ledger.state import RECORD_TYPES
from stilltrue.messages import Message
from stilltrue.portability import VERSION
from stilltrue.portability.fields import Fields
from stilltrue.portability.mem0 import read_memory
from stilltrue.portability.parsing import Incoming, read_episode
from stilltrue.writing.tombstones import KEY_BYTES, TOMBSTONE_BYTES

Records = Iterable[Mapping[str, Any]] | Mapping[str, Any]

MOST_RECORDS = 1_000_000


@dataclass(slots=True)
class Batch:
    episodes: dict[str, Incoming] = field(default_factory=dict)
    buried: set[bytes] = field(default_factory=set)
    state: list[Mapping[str, Any]] = field(default_factory=list)
    from_mem0: list[Message] = field(default_factory=list)


def read_batch(records: Records) -> Batch:
    batch = Batch()
    for number, record in enumerate(listed(records), 1):
        try:
            _add(batch, record)
        except InputError as error:
            raise InputError(f"Record {number:,} can't be loaded. {error}") from error
    if batch.from_mem0 and (batch.episodes or batch.buried or batch.state):
        raise InputError("These records mix mem0's with stilltrue's. Load each kind on its own.")
    if len(batch.from_mem0) > limits.BATCH_MESSAGES:
        raise InputError(f"Load at most {limits.BATCH_MESSAGES:,} of mem0's records at a time.")
    ids = [stored.id for each in batch.episodes.values() for stored in each.claims]
    if len(set(ids)) < len(ids):
        raise InputError("Two claims have the same id. Load the records as export() gave them.")
    return batch


def listed(records: object) -> list[Any]:
    """Takes a list, one record, or what mem0's `get_all` returns."""
    if isinstance(records, Mapping):
        lists = (records.get(name) for name in ("results", "memories"))
        records = next((each for each in lists if isinstance(each, list)), [records])
    if isinstance(records, str | bytes) or not isinstance(records, Iterable):
        raise InputError(f"Pass a list of records, not {type(records).__name__}.")
    found = list(islice(records, MOST_RECORDS + 1))
    if len(found) > MOST_RECORDS:
        raise InputError(f"Load at most {MOST_RECORDS:,} records at a time.")
    return found


def _add(batch: Batch, raw: Mapping[str, Any]) -> None:
    record = Fields(raw)
    if "memory" in raw:
        batch.from_mem0.append(read_memory(record))
        return
    if "version" not in record:
        raise InputError(
            "It has neither an export's `version` nor mem0's `memory`. "
            "For a chat history, use observe() or 'stilltrue import'."
        )
    if (version := record.get("version", int)) != VERSION:
        raise InputError(f"It is in format {version}, not {VERSION}. Upgrade stilltrue.")
    if (kind := record.get("type", str)) == "episode":
        incoming = read_episode(record)
        if batch.episodes.setdefault(incoming.episode.id, incoming) != incoming:
            raise InputError("An earlier record has the same id and other content.")
    elif kind == "forgotten":
        batch.buried.update(map(_hash, record.each("hashes", str)))
    elif kind in RECORD_TYPES:
        batch.state.append(raw)
    else:
        raise InputError(f"`type` must be episode, forgotten, {', '.join(RECORD_TYPES)}.")


def _hash(written: str) -> bytes:
    try:
        found = bytes.fromhex(written)
    except ValueError as error:
        raise InputError("`hashes` must be hexadecimal.") from error
    if len(found) not in (KEY_BYTES, TOMBSTONE_BYTES):
        raise InputError("One of `hashes` has the wrong length.")
    return found
