"""Stream JSON of any size with ijson, a record at a time, each with its line."""

import io
import json
import re
from collections.abc import Callable, Generator, Iterator, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import ijson

from stilltrue.errors import InputError
from stilltrue.importers import limits
from stilltrue.importers.files import Place, TextFile

_STRING = r'"[^"\\\n]*(?:\\[\s\S][^"\\\n]*)*["\n]'
_WHOLE_TOKENS = re.compile(rf'(?:{_STRING}|[#/`].*\n|[^"#/`\[\]{{}}]+|(?P<bracket>[\[\]{{}}]))*')
# What people's files hold and ijson refuses.
_LOOSE = re.compile(
    rf"(?P<string>{_STRING})|NaN|-?Infinity"
    r"|(?:^|(?<=[\]}]))(?:[^\S\n]|\ufeff)*[#/`].*"  # a comment, or a Markdown code fence
    r"|[^\S \n]|\ufeff"  # odd spaces, and the byte-order marks of files that were joined
    r"|,(?=[\s\ufeff]*[\]}])",  # a trailing comma
    re.MULTILINE,
)
# NaN is how pandas writes an empty cell.
_CONSTANTS = {"NaN": "null", "Infinity": '"Infinity"', "-Infinity": '"-Infinity"'}
# ijson garbles half an emoji, which an export leaves when it cuts a text short. So that escape
# passes through it as a NUL and four hex digits, and so does a real NUL.
_FRAGILE = re.compile(r"(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\u(d[89a-f][0-9a-f]{2}|0000)", re.I)
_SHIELDED = re.compile("\0(....)")
_DEPTH_CHANGE = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}


class Entry(NamedTuple):
    """A value of the file. A list is an iterator of entries, to be used up before the next.

    An object's long lists are empty in `value`, and come with their keys in `long_lists`.
    """

    place: Place
    value: Any
    long_lists: Sequence[tuple[str, Iterator["Entry"]]] = ()


class JsonStream:
    """Reads the values of a file in order.

    A conversation's id and date may stand after its messages, yet apply to all of them. So a list
    under a key that `is_long` is passed over, and read by a second stream that follows this one.
    """

    def __init__(self, file: TextFile, title_lines: int, is_long: Callable[[str], bool]) -> None:
        self._file, self._title_lines, self._is_long = file, title_lines, is_long
        self._text = file.open()
        self._events = self._parse()
        self._follower: JsonStream | None = None
        self._line = title_lines + 1
        self._event_number = 0
        self._record: Place | None = None
        self._record_size = 0

    def close(self) -> None:
        self._events.close()
        self._text.close()
        if self._follower:
            self._follower.close()

    def bytes_read(self) -> int:
        return self._follower.bytes_read() if self._follower else self._text.buffer.tell()

    def entries(self, depth: int = 0) -> Iterator[Entry]:
        """Yield the values up to the end of the file, or of the list that the stream is in."""
        for event, value in self._events:
            if event == "end_array":
                return
            if depth >= limits.MAX_NESTING:
                raise self._too_deep()
            if event == "start_map":
                yield self._read_record(depth)
            else:
                yield Entry(
                    self._here(), self.entries(depth + 1) if event == "start_array" else value
                )

    def _read_record(self, depth: int) -> Entry:
        self._record, self._record_size = self._here(), 0
        members: dict[str, object] = {}
        long_lists = []
        while (key := next(self._events)[1]) is not None:
            event, value = next(self._events)
            if event == "start_array" and self._is_long(key):
                members[key] = []
                long_lists.append((key, self._follow(self._event_number, depth + 2)))
                self._skip_list()
            else:
                members[key] = self._build(event, value)
        place, self._record = self._record, None
        return Entry(place, members, long_lists)

    def _build(self, event: str, value: object) -> object:
        builder, depth = ijson.ObjectBuilder(), 0
        while True:
            builder.event(event, value)
            depth += _DEPTH_CHANGE.get(event, 0)
            self._record_size += len(value) if isinstance(value, str) and value else 1
            if self._record_size > limits.MAX_RECORD_CHARS:
                raise self._too_long()
            if depth > limits.MAX_NESTING:
                raise self._too_deep()
            if depth == 0:
                return builder.value
            event, value = next(self._events)

    def _skip_list(self) -> None:
        depth = 1
        while depth:
            depth += _DEPTH_CHANGE.get(next(self._events)[0], 0)

    def _follow(self, start: int, depth: int) -> Iterator[Entry]:
        self._follower = self._follower or JsonStream(self._file, self._title_lines, self._is_long)
        while self._follower._event_number < start:
            next(self._follower._events)
        yield from self._follower.entries(depth)

    def _parse(self) -> Generator[tuple[str, Any], None, None]:
        """Yield ijson's events. It counts no lines, so it is fed one at a time."""
        events = ijson.sendable_list()
        parser = ijson.basic_parse_coro(events, multiple_values=True)
        for _ in range(self._title_lines):
            self._text.readline()
        blank = True
        for piece in self._strict_pieces():
            blank = blank and not piece.strip()
            for line in io.BytesIO(piece.encode()):
                try:
                    parser.send(line)
                except (ijson.JSONError, json.JSONDecodeError) as error:
                    raise self._invalid(error) from error
                except (SystemError, ValueError, ArithmeticError) as error:  # from int or Decimal
                    raise self._here().error("a number has too many digits. Quote it.") from error
                for event, value in events:
                    self._event_number += 1
                    yield event, _restore(value)
                events.clear()
                self._line += line.endswith(b"\n")
        if blank:
            return
        try:
            parser.send(b"\n")  # without it, a last string that is cut short goes unnoticed
            parser.close()
        except ijson.JSONError as error:
            raise self._here().error(
                "the file ends in the middle of the JSON. Export it again."
            ) from error
        yield from events

    def _strict_pieces(self) -> Iterator[str]:
        """Yield the text as standard JSON with the same lines, cut only after brackets."""
        rest = ""
        # Doubling keeps the repeated scans of a long string linear in all.
        while chunk := self._text.read(max(1 << 14, len(rest))):
            text = rest + chunk
            whole = _WHOLE_TOKENS.match(text)
            cut = max(whole.end("bracket"), 0) if whole else 0
            yield _LOOSE.sub(_make_strict, text[:cut])
            rest = text[cut:]
            if not cut and len(rest) > limits.MAX_RECORD_CHARS:
                raise self._too_long()
        yield _LOOSE.sub(_make_strict, rest)

    def _here(self) -> Place:
        return Place(self._file.name, self._line)

    def _invalid(self, error: Exception) -> InputError:
        report = error.args[0]  # bytes, if its excerpt cuts a character in two
        report = report.decode(errors="ignore") if isinstance(report, bytes) else report
        cause, _, excerpt = report.partition("\n")
        cause = cause.rpartition("error: ")[2].rstrip(".")
        if excerpt := excerpt.partition("(right here)")[0].strip():
            cause += f", near {excerpt!r}"
        began = (self._record or self._here()).line
        start = f" in the record that begins on line {began}" if began != self._line else ""
        return self._here().error(
            f"invalid JSON{start} ({cause}). Correct it, or export the file again."
        )

    def _too_deep(self) -> InputError:
        return self._here().error(f"the JSON is nested over {limits.MAX_NESTING} deep. Flatten it.")

    def _too_long(self) -> InputError:
        return (self._record or self._here()).error(
            f"this record is over the limit of {limits.MAX_RECORD_CHARS:,} characters. Split it."
        )


def _make_strict(token: re.Match[str]) -> str:
    if token["string"]:
        return _FRAGILE.sub(lambda escape: escape[1] or rf"\u0000{escape[2]}", token[0])
    return _CONSTANTS.get(token[0], " ")


def _restore(value: object) -> object:
    if isinstance(value, str) and "\0" in value:
        return _SHIELDED.sub(lambda code: chr(int(code[1], 16)), value)
    return float(value) if isinstance(value, Decimal) else value
