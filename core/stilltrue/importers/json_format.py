"""Read JSON and JSON Lines: messages, conversations, and lists of either."""

from collections.abc import Iterator

from stilltrue.importers import chatgpt, fields, limits
from stilltrue.importers.drafts import Conversation, Draft, Place
from stilltrue.importers.json_cursor import TOO_LONG, JsonCursor

_LISTS = ("messages", "chatmessages", "conversations", "conversation", "history", "turns", "data")
_CONVERSATION_ID = (*fields.THREAD, "id", "uuid")
# An object longer than this is walked rather than loaded.
_SMALL = 1 << 18


class JsonReader:
    """Walks a file with one cursor, while a second scouts large objects.

    A conversation's id and date may stand after its messages, yet apply to all of them.
    """

    def __init__(self, cursor: JsonCursor, scout: JsonCursor) -> None:
        self._cursor = cursor
        self._scout = scout

    def drafts(self, *, skip_lines: int) -> Iterator[Draft]:
        for _ in range(skip_lines):
            self._cursor.skip_line()
        while mark := self._cursor.peek():
            if mark in "#/`":  # a comment, or the fence of a Markdown code block
                self._cursor.skip_line()
            elif mark == "[":
                # Each list of a JSON Lines file is a conversation of its own.
                yield from self._list(Conversation(), depth=1)
            else:
                yield from self._value(None, depth=0)

    def _value(self, conversation: Conversation | None, depth: int) -> Iterator[Draft]:
        if depth >= limits.MAX_NESTING:
            raise self._cursor.too_deep()
        mark = self._cursor.peek()
        if mark == "[":
            yield from self._list(Conversation(), depth + 1)
        elif mark == "{":
            yield from self._object(conversation, depth + 1)
        else:
            raise self._cursor.unexpected("a message or a conversation")

    def _list(self, conversation: Conversation, depth: int) -> Iterator[Draft]:
        for _ in self._cursor.elements():
            yield from self._value(conversation, depth)

    def _object(self, conversation: Conversation | None, depth: int) -> Iterator[Draft]:
        place, start = self._cursor.place, self._cursor.offset
        value, length = self._cursor.preview(_SMALL)
        if value is TOO_LONG:
            value, length = self._outline(start)
        assert isinstance(value, dict)
        record = fields.with_plain_keys(value)
        holder = next((name for name in _LISTS if isinstance(record.get(name), list)), None)
        if "mapping" in record:
            yield from chatgpt.drafts(record, place, _conversation(record, place))
        elif holder and not _is_message(record):
            inner = _conversation(record, place)
            for key in self._cursor.members():
                if fields.plain(key) == holder and self._cursor.peek() == "[":
                    yield from self._list(inner, depth + 1)
                else:
                    _skim(self._cursor, key)
        elif draft := fields.to_draft(record, place, conversation):
            yield draft
        self._cursor.skip_to(start + length)

    def _outline(self, start: int) -> tuple[object, int]:
        """Read the object at `start` without its lists of messages."""
        scout = self._scout
        if scout.offset > start:
            # The scout has passed over it inside an outer object, so it is within the limit.
            return self._cursor.preview(limits.MAX_RECORD_CHARS)
        scout.skip_to(start)
        outline: dict[str, object] = {}
        kept = 0
        for key in scout.members():
            before = scout.offset
            outline[key] = _skim(scout, key)
            kept += len(key) + (0 if outline[key] == [] else scout.offset - before)
            if kept > limits.MAX_RECORD_CHARS:
                raise self._cursor.too_long()
        return outline, scout.offset - start


def _skim(cursor: JsonCursor, key: str) -> object:
    """Read a value, or pass over it in bounded memory if it is a list of messages."""
    if fields.plain(key) not in _LISTS or cursor.peek() != "[":
        return cursor.read()
    for _ in cursor.elements():
        cursor.read()
    return []


def _is_message(record: fields.Record) -> bool:
    return "role" in record and any(name in record for name in fields.CONTENT)


def _conversation(record: fields.Record, place: Place) -> Conversation:
    scalars = {key: value for key, value in record.items() if not isinstance(value, list | dict)}
    started = fields.time_of(scalars, place)
    return Conversation(fields.first(scalars, _CONVERSATION_ID, place), started)
