"""The names that files give to a message's fields, and how a record becomes a draft."""

import re
import unicodedata
from collections.abc import Mapping
from functools import lru_cache

from stilltrue.importers.content import clean, text_of
from stilltrue.importers.drafts import Conversation, Draft, Place, quoted

# Within each group, the earlier name wins.
CONTENT = (
    *("content", "text", "message", "body", "messagetext", "messagecontent", "messagebody"),
    *("msg", "utterance", "parts", "value"),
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

Record = Mapping[str, object]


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
        if value is not None and (text := clean(str(value)).strip()):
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
    )


def _speaker(record: Record, place: Place) -> tuple[str, str | None]:
    flat = dict(record)
    for field in SPEAKER:
        if isinstance(person := record.get(field), dict):
            flat[field] = person.get("name") or person.get("username")
            flat["role"] = flat.get("role") or person.get("role")
    labels = [label for field in SPEAKER if (label := first(flat, (field,), place))]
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
