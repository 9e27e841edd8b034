"""What every format's reader produces: a message whose time and id are still to be settled."""

from dataclasses import dataclass

from stilltrue.errors import InputError


@dataclass(frozen=True, slots=True)
class Place:
    """Where in a file something stands."""

    file: str
    line: int

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.file}, line {self.line}: {cause}")


@dataclass(frozen=True, slots=True, eq=False)
class Conversation:
    """A group of messages. Two are the same only if they are one object."""

    id: str | None = None
    started: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Draft:
    """A message as the file spells it."""

    place: Place
    role: str
    content: str
    name: str | None = None
    id: str | None = None
    time: str | None = None
    utc: bool = False
    thread: str | None = None
    conversation: Conversation | None = None


def quoted(value: object) -> str:
    """Show a value from the file in an error: short, and on one line."""
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")
