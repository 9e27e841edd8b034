"""Step through JSON of any size, a value at a time, always knowing the line."""

import json
import re
from collections.abc import Iterator
from typing import TextIO

from stilltrue.errors import InputError
from stilltrue.importers import limits
from stilltrue.importers.drafts import Place, quoted

TOO_LONG = object()

_CHUNK = 1 << 16
# A number or escape that the buffer cuts short fails, or ends, within this much of the cut.
_MARGIN = 16
# Files that were joined together have byte-order marks between their records.
_SPACE = re.compile(r"[\s\ufeff]*")
# NaN is how pandas writes an empty cell.
_DECODER = json.JSONDecoder(parse_constant=lambda name: None if name == "NaN" else name)


class JsonCursor:
    """A position in a JSON text that only moves forward."""

    def __init__(self, stream: TextIO, name: str) -> None:
        self._stream = stream
        self._name = name
        self._buffer = ""
        self._index = 0
        self._ended = False
        self._line = 1
        self.offset = 0

    @property
    def place(self) -> Place:
        return Place(self._name, self._line)

    def peek(self) -> str:
        """Move to the next character that is not a space and return it, or "" at the end."""
        while True:
            if spaces := _SPACE.match(self._buffer, self._index):
                self._move(spaces.end() - self._index)
            if self._index < len(self._buffer) or not self._fill():
                return self._buffer[self._index : self._index + 1]

    def skip_to(self, offset: int) -> None:
        while self.offset < offset and (self._index < len(self._buffer) or self._fill()):
            self._move(min(offset - self.offset, len(self._buffer) - self._index))

    def skip_line(self) -> None:
        while (end := self._buffer.find("\n", self._index)) < 0:
            self._move(len(self._buffer) - self._index)
            if not self._fill():
                return
        self._move(end + 1 - self._index)

    def preview(self, limit: int) -> tuple[object, int]:
        """Return the next value and its length without moving; `TOO_LONG` if over `limit`."""
        self.peek()
        while True:
            safe = len(self._buffer) - _MARGIN
            try:
                value, end = _DECODER.raw_decode(self._buffer, self._index)
            except json.JSONDecodeError as error:
                cut = error.pos >= safe or error.msg.startswith("Unterminated")
                if self._ended or not cut:
                    raise self._invalid(error) from error
            except RecursionError as error:
                raise self.too_deep() from error
            except ValueError as error:
                raise self.place.error("a number has too many digits. Quote it.") from error
            else:
                if self._ended or end < safe:
                    self._check_nesting(value)
                    return (value if end - self._index <= limit else TOO_LONG), end - self._index
            if safe - self._index > limit:
                return TOO_LONG, 0
            self._fill(at_most=limit + _CHUNK)

    def read(self) -> object:
        """Return the next value and move past it."""
        value, length = self.preview(limits.MAX_RECORD_CHARS)
        if value is TOO_LONG:
            raise self.too_long()
        self._move(length)
        return value

    def elements(self) -> Iterator[None]:
        """Stop at each element of the list that begins here. The caller moves past it."""
        return self._entries("[", "]")

    def members(self) -> Iterator[str]:
        """Stop at each value of the object that begins here. The caller moves past it."""
        for _ in self._entries("{", "}"):
            if self.peek() != '"':
                raise self.unexpected("a name in double quotes")
            key = str(self.read())
            self._expect(":")
            self.peek()
            yield key

    def unexpected(self, wanted: str) -> InputError:
        if not self.peek():
            return self.place.error("the file ends in the middle of the JSON. Export it again.")
        found = self._buffer[self._index : self._index + 30].partition("\n")[0]
        return self.place.error(f"expected {wanted}, found {quoted(found)}. Correct the JSON.")

    def too_deep(self) -> InputError:
        return self.place.error(f"the JSON is nested over {limits.MAX_NESTING} deep. Flatten it.")

    def too_long(self) -> InputError:
        return self.place.error(
            f"this record is over the limit of {limits.MAX_RECORD_CHARS:,} characters. Split it."
        )

    def _entries(self, opening: str, closing: str) -> Iterator[None]:
        self._expect(opening)
        while self.peek() != closing:
            yield
            if self.peek() != closing:
                self._expect(",")
        self._move(1)

    def _expect(self, mark: str) -> None:
        if self.peek() != mark:
            raise self.unexpected(repr(mark))
        self._move(1)

    def _move(self, count: int) -> None:
        self._line += self._buffer.count("\n", self._index, self._index + count)
        self._index += count
        self.offset += count

    def _fill(self, at_most: int = 2 * _CHUNK) -> bool:
        rest = self._buffer[self._index :]
        # Doubling keeps the repeated attempts to decode a long value linear in all.
        more = self._stream.read(max(_CHUNK, min(len(rest), at_most - len(rest))))
        self._buffer, self._index, self._ended = rest + more, 0, not more
        return bool(more)

    def _check_nesting(self, value: object) -> None:
        level = [value]
        for _ in range(limits.MAX_NESTING + 1):
            groups = [item for item in level if isinstance(item, dict | list)]
            if not groups:
                return
            level = [item for g in groups for item in (g.values() if isinstance(g, dict) else g)]
        raise self.too_deep()

    def _invalid(self, error: json.JSONDecodeError) -> InputError:
        line = self._line + self._buffer.count("\n", self._index, error.pos)
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        if self._buffer[error.pos : error.pos + 1] == "\n":
            cause = "the line ends inside a string"
        start = f" in the record that begins on line {self._line}" if line != self._line else ""
        return Place(self._name, line).error(
            f"invalid JSON{start} ({cause}). Correct it, or export the file again."
        )
