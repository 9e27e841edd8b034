"""Intake: checks the messages that callers pass, whatever their shape."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import islice
from typing import Any, ClassVar, Protocol, TypeAlias

from stilltrue import _limits
from stilltrue._arguments import (
    Metadata,
    checked_text,
    flat_metadata,
    optional_name,
    optional_time,
    storable,
)
from stilltrue._messages.shapes import ROLES, Call, Result, fields_of, read_shape
from stilltrue.errors import InputError


class _Model(Protocol):
    def model_dump(self) -> dict[str, Any]: ...


class _Dataclass(Protocol):
    __dataclass_fields__: ClassVar[dict[str, Any]]


_One: TypeAlias = str | Mapping[str, Any] | _Model | _Dataclass
Messages: TypeAlias = _One | Iterable[_One]

# OpenAI's Agents SDK gives this id to every message of a model that has no ids.
_NO_ID = "__fake_id__"


@dataclass(frozen=True, slots=True, kw_only=True)
class Message:
    role: str
    text: str
    name: str | None = None
    id: str | None = None
    at: datetime | None = None
    thread: str | None = None
    metadata: Metadata = field(default_factory=dict, hash=False)
    expires: datetime | None = None
    calls: tuple[Call, ...] = field(default=(), hash=False)
    results: tuple[Result, ...] = ()


def read_messages(messages: Messages, *, at: object = None, thread: object = None) -> list[Message]:
    """One for each. The whole batch is checked, so that a bad one stops it before any write."""
    given: object = [messages] if is_one_message(messages) else messages
    if isinstance(given, bytes | bytearray) or not isinstance(given, Iterable):
        raise InputError(f"Pass a string, a dict or a list of them, not {type(given).__name__}.")
    batch = list(islice(given, _limits.BATCH_MESSAGES + 1))
    if len(batch) > _limits.BATCH_MESSAGES:
        raise InputError(f"Pass at most {_limits.BATCH_MESSAGES:,} messages in one call.")
    when, where = optional_time(at, "`at`"), optional_name(thread, "`thread`")
    return [_message(raw, f"Message {n}", when, where) for n, raw in enumerate(batch, 1)]


def is_one_message(messages: object) -> bool:
    return isinstance(messages, str) or fields_of(messages) is not None


def checked_role(role: object, what: str) -> str:
    if not isinstance(role, str) or role.lower() not in ROLES:
        raise InputError(
            f"{what} has the role {role!r}. Use user, assistant, tool or system, "
            "and put a person's name in `name`."
        )
    return ROLES[role.lower()]


def _message(raw: object, what: str, at: datetime | None, thread: str | None) -> Message:
    if isinstance(raw, Message):
        return replace(raw, at=raw.at or at, thread=raw.thread or thread)
    shape = read_shape(raw, what)
    own, id = shape.fields, optional_name(shape.fields.get("id"), f"{what}'s `id`")
    return Message(
        role=checked_role(shape.role, what),
        text=storable(checked_text(shape.text, what)),
        name=optional_name(shape.name, f"{what}'s `name`"),
        id=None if id == _NO_ID else id,
        at=optional_time(own.get("at"), f"{what}'s `at`")
        or at
        or optional_time(shape.stamp, f"{what}'s `timestamp`"),
        thread=optional_name(own.get("thread"), f"{what}'s `thread`") or thread,
        metadata=flat_metadata(own.get("metadata")),
        expires=optional_time(own.get("expires"), f"{what}'s `expires`"),
        calls=shape.calls,
        results=shape.results,
    )
