"""Give each message its id, thread, name and time, the same on every import.

The store takes a known id with new content as an edit, so an id never comes from a position in
the file or from the file's own counters: another file would reuse it and overwrite a message.
"""

import hashlib
import json
import re
import unicodedata
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from typing import Any

from stilltrue._limits import MESSAGE_CHARACTERS, NAME_CHARACTERS
from stilltrue.importers.records import Conversation, Draft
from stilltrue.importers.times import TimeReader

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.I)
# Zeros in a row betray a counter dressed as a UUID.
_COUNTER = re.compile(r"0{7}")


@dataclass(slots=True)
class _Strand:
    """What a message takes over from the one before it in its thread."""

    thread: str | None
    digest: bytes
    at: datetime | None


class _Tally:
    """Counts digests in an open-addressed table. A dict would take several times the memory."""

    def __init__(self) -> None:
        self._keys = array("Q", [0]) * 1024
        self._counts = array("I", [0]) * 1024
        self._used = 0

    def add(self, digest: bytes) -> int:
        """Count `digest`, and return how often it had been seen before."""
        if self._used * 4 > len(self._keys) * 3:
            self._grow()
        slot = self._claim(int.from_bytes(digest[:8]))
        seen = self._counts[slot]
        self._counts[slot] += 1
        self._used += not seen
        return seen

    def _claim(self, key: int) -> int:
        slot = key % len(self._keys)
        while self._counts[slot] and self._keys[slot] != key:
            slot = (slot + 1) % len(self._keys)
        self._keys[slot] = key
        return slot

    def _grow(self) -> None:
        keys, counts = self._keys, self._counts
        self._keys = array("Q", [0]) * (2 * len(keys))
        self._counts = array("I", [0]) * (2 * len(keys))
        for key, count in zip(keys, counts, strict=True):
            if count:
                self._counts[self._claim(key)] = count


class _OwnIds:
    """Decides which of a file's own ids name one message, here and in any other file."""

    def __init__(self) -> None:
        self._seen = _Tally()
        self._shared: set[str | None] = set()

    def check(self, draft: Draft) -> None:
        if not self.trusts(draft):
            return
        known_id = self._seen.add(_digest(draft.id))
        known_message = self._seen.add(_digest(draft.id, draft.time, draft.content))
        # A column named "id" may well hold the conversation's.
        if known_id and not known_message:
            self._shared.add(draft.id)

    def trusts(self, draft: Draft) -> bool:
        own = draft.id or ""
        return bool(_UUID.fullmatch(own)) and not _COUNTER.search(own) and own not in self._shared


class Identifier:
    """Turns a file's drafts into the dicts that `Scope.observe` takes, after checking them all."""

    def __init__(self, times: TimeReader, zone: tzinfo) -> None:
        self._own_ids = _OwnIds()
        self._spellings: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._times = times
        self._zone = zone
        self._seen = _Tally()
        self._conversation: Conversation | None = None
        self._strands: dict[str | None, _Strand] = {}
        self._notes: dict[bytes, datetime | None] = {}  # when each was first met

    def check(self, drafts: Iterable[Draft]) -> int:
        """Learn what only the whole file shows, and return the number of messages."""
        count, conversation = 0, None
        for draft in drafts:
            if draft.conversation and draft.conversation is not conversation:
                conversation = draft.conversation
                self._times.check(conversation.started, draft.place)
            self._times.check(draft.time, draft.place)
            self._times.check(draft.expires, draft.place)
            _check_lengths(draft)
            if draft.is_note:
                key = _note_key(draft)
                times = (self._notes.get(key), self._time(draft, draft.time))
                self._notes[key] = min(filter(None, times), default=None)
            self._own_ids.check(draft)
            if draft.name:
                self._spellings[_name_key(draft.name)][draft.name] += 1
            count += 1
        self._times.settle()
        return count

    def messages(self, drafts: Iterable[Draft]) -> Iterator[dict[str, Any]]:
        for draft in drafts:
            if not draft.is_note:
                message = self._message(draft)
            elif (key := _note_key(draft)) in self._notes:
                at = self._notes.pop(key)
                message = {"role": draft.role, "content": draft.content, "id": key.hex(), "at": at}
            else:
                continue
            yield {name: value for name, value in message.items() if value is not None}

    def _message(self, draft: Draft) -> dict[str, Any]:
        strand = self._strand(draft)
        written = self._times.read(draft.time)
        # Without a time, only what came before tells this "ok" from another file's.
        context = _stamp(written) or strand.digest.hex()
        words = " ".join(draft.content.split())
        strand.digest = _digest(
            _stated_thread(draft), context, draft.role, _name_key(draft.name), words
        )
        if written:
            strand.at = _aware(written, UTC if draft.utc else self._zone)
        return {
            "role": draft.role,
            "content": draft.content,
            "name": self._usual_name(draft.name),
            "id": draft.id if self._own_ids.trusts(draft) else self._unique(strand.digest),
            "at": strand.at,
            "thread": strand.thread,
            "metadata": draft.metadata or None,
            "expires": self._time(draft, draft.expires),
        }

    def _time(self, draft: Draft, text: str | None) -> datetime | None:
        written = self._times.read(text)
        return written and _aware(written, UTC if draft.utc else self._zone)

    def _usual_name(self, name: str | None) -> str | None:
        """Return the name's commonest spelling in the file, so that "ANA" and "Ana." are Ana."""
        spellings = self._spellings.get(_name_key(name))
        return spellings.most_common(1)[0][0] if name and spellings else name

    def _strand(self, draft: Draft) -> _Strand:
        if draft.conversation is not self._conversation:
            self._conversation, self._strands = draft.conversation, {}
        if draft.thread not in self._strands:
            started = self._times.read(draft.conversation.started if draft.conversation else None)
            thread = _stated_thread(draft)
            if thread is None and draft.conversation:
                opening = _stamp(started or self._times.read(draft.time))
                thread = self._unique(_digest("thread", opening, draft.content.strip()))
            self._strands[draft.thread] = _Strand(
                thread, _digest(_stamp(started)), started and _aware(started, self._zone)
            )
        return self._strands[draft.thread]

    def _unique(self, digest: bytes) -> str:
        repeats = self._seen.add(digest)
        return f"{digest.hex()}-{repeats + 1}" if repeats else digest.hex()


def _check_lengths(draft: Draft) -> None:
    """Refuse now what the store would refuse halfway through the import."""
    for what, text, limit in (
        ("message", draft.content, MESSAGE_CHARACTERS),
        ("speaker's name", draft.name, NAME_CHARACTERS),
        ("thread's name", _stated_thread(draft), NAME_CHARACTERS),
    ):
        if text and len(text) > limit:
            raise draft.place.error(f"the {what} is over {limit:,} characters. Shorten it.")


def _note_key(draft: Draft) -> bytes:
    return _digest("note", " ".join(draft.content.split()).rstrip("."))


def _name_key(name: str | None) -> str:
    return " ".join(unicodedata.normalize("NFKC", name or "").casefold().split()).rstrip(".:")


def _stated_thread(draft: Draft) -> str | None:
    return draft.thread or (draft.conversation.id if draft.conversation else None)


def _aware(time: datetime, zone: tzinfo) -> datetime:
    return time if time.tzinfo else time.replace(tzinfo=zone)


def _stamp(time: datetime | None) -> str | None:
    # Ignoring the importer's time zone means that a run with another one adds no copies.
    return _aware(time, UTC).astimezone(UTC).isoformat(timespec="seconds") if time else None


def _digest(*parts: str | None) -> bytes:
    return hashlib.blake2b(json.dumps(parts).encode(), digest_size=12).digest()
