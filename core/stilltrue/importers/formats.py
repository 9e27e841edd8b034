"""Tell a file's format from its first lines, and hand it to that format's reader."""

import re
from collections.abc import Callable, Iterator

from stilltrue.errors import InputError
from stilltrue.importers import limits, table_format
from stilltrue.importers.drafts import Draft, Place
from stilltrue.importers.encoding import open_text
from stilltrue.importers.json_cursor import JsonCursor
from stilltrue.importers.json_format import JsonReader
from stilltrue.importers.sources import Source

# A title such as "[Chat export]" does not match.
_JSON = re.compile(r"""\s*(\{|\[\s*([\[\]{"']|$))""")


def read_drafts(source: Source, encoding: str, on_read: Callable[[int], None]) -> Iterator[Draft]:
    """Yield the messages of `source`, telling `on_read` how many bytes are behind."""
    with open_text(source, encoding) as stream, open_text(source, encoding) as second:
        layout = _detect(stream.read(1 << 16), source.name)
        stream.seek(0)
        if isinstance(layout, table_format.Header):
            drafts = table_format.drafts(stream, source.name, layout)
        else:
            reader = JsonReader(JsonCursor(stream, source.name), JsonCursor(second, source.name))
            drafts = reader.drafts(skip_lines=layout)
        for count, draft in enumerate(drafts):
            if count % 64 == 0:
                on_read(stream.buffer.tell())
            yield draft
    on_read(source.size)


def _detect(head: str, name: str) -> table_format.Header | int:
    """Return a table's header, or the number of title lines before JSON begins."""
    if not head.strip():
        raise InputError(f"{name} is empty. Export it again.")
    lines = head.split("\n")[: limits.MAX_PREAMBLE_LINES + 1]
    for index, line in enumerate(lines):
        if _JSON.match(line):
            # A damaged first record is no title: the JSON reader gets to report it.
            return next((i for i in range(index) if '":' in lines[i]), index)
        if header := table_format.parse_header(line, index + 1):
            return header
    first = next((index for index, line in enumerate(lines) if line.strip()), 0)
    raise Place(name, first + 1).error(
        "found neither JSON nor a table's header. A table needs a 'content' (or 'text' or "
        "'message') column and a 'role' (or 'speaker') column."
    )
