"""Turn a record, whatever the file calls its fields, into the draft of a message."""

import json
import re
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache

from stilltrue._arguments import Metadata, flat_metadata
from stilltrue.importers.files import Place, quoted

# Within each group, the earlier name wins.
CONTENT = (
    *("content", "text", "message", "body", "messagetext", "messagecontent", "messagebody"),
    *("msg", "utterance", "parts", "value", "blocks"),
)
ROLE = ("role", "authorrole", "senderrole", "speakerrole", "messagerole")
SPEAKER = (
    *("speaker", "sender", "author", "from", "name", "speakername", "sendername", "authorname"),
    *("username", "who"),
)
# Beside a role, this is the account that the chat belongs to, and not who spoke.
ACCOUNT = ("user",)
TIME = (
    *("at", "timestamp", "createdat", "createtime", "created", "datetime", "sentat", "sent"),
    *("dateandtime", "datesent", "messagedate", "messagetime", "ts", "when", "date", "time"),
)
THREAD = (
    *("thread", "threadid", "conversationid", "conversation", "sessionid", "session", "chatid"),
    *("chat", "channel"),
)
ID = ("id", "uuid", "messageid")
EXPIRY = ("expires", "expiresat")

_ROLES = {
    **dict.fromkeys(("user", "human", "me", "customer", "useragent"), "user"),
    **dict.fromkeys(("assistant", "ai", "bot", "chatbot", "model", "agent"), "assistant"),
    **dict.fromkeys(("gpt", "chatgpt", "aiagent", "aiassistant"), "assistant"),
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("tool", "function"), "tool"),
}
_CALLS = ("toolcalls", "functioncall", "refusal", "audio")
_TEXTLESS_ITEMS = ("function_call", "function_call_output", "reasoning")
_CLOCK = re.compile(r"\d{1,2}:\d\d")
_TEXT_BLOCKS = (None, "text", "input_text", "output_text", "audio_transcription")
_INLINE_DATA = re.compile(r"data:[\w.+-]{1,40}/[\w.+;=-]{1,120};base64,[A-Za-z0-9+/=_-]+")
# Half an emoji, left by an export that cut a text short, can't be encoded for storage.
_SURROGATE = re.compile("[\ud800-\udfff]")

Record = Mapping[str, object]


@dataclass(frozen=True, slots=True, eq=False)
class Conversation:
    """A group of messages. Two are the same only if they are one object."""

    id: str | None = None
    started: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Draft:
    """A message as the file spells it, with its time and id still to be settled.

    A note, such as a custom instruction, comes with many conversations and belongs to none.
    """

    place: Place
    role: str
    content: str
    name: str | None = None
    id: str | None = None
    time: str | None = None
    utc: bool = False
    thread: str | None = None
    conversation: Conversation | None = None
    metadata: Metadata = field(default_factory=dict)
    expires: str | None = None
    is_note: bool = False


@lru_cache(maxsize=1024)
def plain(label: str) -> str:
    """Reduce a header or role to its letters, so that `Created At` is `created_at`."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", label).casefold())


def with_plain_keys(record: Record) -> Record:
    return {plain(key): value for key, value in record.items()}


def first(record: Record, names: tuple[str, ...], place: Place) -> str | None:
    """Return the first of these fields that is filled in, as text."""
    for name in names:
        value = record.get(name)
        if isinstance(value, dict | list):
            raise place.error(f"{name!r} holds a list or an object. Give it text or a number.")
        if value is not None and (text := _clean(str(value)).strip()):
            return text
    return None


def time_of(record: Record, place: Place) -> str | None:
    """Return the record's time, joining a date and a time of day that stand apart."""
    time, clock = first(record, TIME, place), first(record, ("time",), place)
    if time and clock and ":" not in time and _CLOCK.match(clock):
        return f"{time} {clock}"
    return time


def to_draft(record: Record, place: Place, conversation: Conversation | None) -> Draft | None:
    """Read a record with plain keys. A message that holds no text gives None."""
    if record.get("type") in _TEXTLESS_ITEMS:
        return None
    if not any(name in record for name in CONTENT + _CALLS):
        raise place.error("this record has no 'content' or 'messages'. Add one, or remove it.")
    texts = (text_of(record[name]) for name in CONTENT if name in record)
    content = next((text for text in texts if text.strip()), None)
    if content is None:
        return None
    role, name = _speaker(record, place)
    return Draft(
        place=place,
        role=role,
        name=name,
        content=content,
        id=first(record, ID, place),
        time=time_of(record, place),
        thread=first(record, THREAD, place),
        conversation=conversation,
        metadata=_metadata(record.get("metadata")),
        expires=first(record, EXPIRY, place),
    )


def _metadata(value: object) -> Metadata:
    if isinstance(value, str):  # a table's cell
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    return flat_metadata(value or None)


def _speaker(record: Record, place: Place) -> tuple[str, str | None]:
    flat = dict(record)
    for key in SPEAKER:
        if isinstance(person := record.get(key), dict):
            flat[key] = person.get("name") or person.get("username")
            flat["role"] = flat.get("role") or person.get("role")
    labels = [label for key in SPEAKER if (label := first(flat, (key,), place))]
    if role := first(flat, ROLE, place):
        # A misspelt "assistant" must not gain the trust that a person's words have.
        if plain(role) not in _ROLES:
            raise place.error(
                f"{quoted(role)} is not a role. Use user, assistant, system or tool; "
                "people's names go under 'speaker'."
            )
        role = _ROLES[plain(role)]
        return role, next((label for label in labels if _ROLES.get(plain(label)) != role), None)
    if not labels and (account := first(flat, ACCOUNT, place)):
        labels = [account]
    if not labels:
        raise place.error("this message has no role or speaker. Say who wrote it.")
    if role := _ROLES.get(plain(labels[0])):
        return role, next(iter(labels[1:]), None)
    return "user", labels[0]


def text_of(content: object) -> str:
    """Return the text of a string, a block or a list of blocks, without images and other data."""
    if content is None:
        return ""
    if isinstance(content, list):
        return "\n".join(text for block in content if (text := text_of(block)))
    if isinstance(content, dict):
        kind = content.get("type") or content.get("content_type") or content.get("block_type")
        if "parts" in content:
            return text_of(content["parts"])
        if kind not in _TEXT_BLOCKS or content.get("thought"):
            return ""
        return text_of(content.get("text", content.get("value")))
    return _INLINE_DATA.sub("[data]", _clean(str(content)))


def _clean(text: str) -> str:
    """Undo what saving does to text: padding with NULs, and accents split from their letters."""
    return unicodedata.normalize("NFC", _SURROGATE.sub("\ufffd", text).replace("\0", ""))
