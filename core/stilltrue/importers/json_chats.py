"""Find the messages in JSON: on their own, in conversations, or as a framework saved them."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from stilltrue.importers import chatgpt, records
from stilltrue.importers.files import Place, quoted
from stilltrue.importers.json_stream import Entry
from stilltrue.importers.records import Conversation, Draft, Record

_LISTS = ("messages", "chatmessages", "conversations", "conversation", "history", "turns", "data")
_CONVERSATION_ID = (*records.THREAD, "id", "uuid")
_LANGCHAIN_TYPES = ("human", "ai", "system", "tool", "function", "chat", "remove")


def may_hold_messages(key: str) -> bool:
    return records.plain(key) in _LISTS


def drafts(entries: Iterable[Entry], conversation: Conversation | None = None) -> Iterator[Draft]:
    for entry in map(_decoded, entries):
        if isinstance(entry.value, dict):
            yield from _from_object(entry, conversation)
        elif isinstance(entry.value, Iterator):
            # Each list of a JSON Lines file is a conversation of its own.
            yield from drafts(entry.value, Conversation())
        else:
            raise entry.place.error(
                f"expected a message or a conversation, found {quoted(entry.value)}. "
                "Correct the JSON."
            )


def _from_object(entry: Entry, conversation: Conversation | None) -> Iterator[Draft]:
    record, place = _unwrapped(records.with_plain_keys(entry.value)), entry.place
    owner = record.get("chatstore", record)  # a `ChatMemoryBuffer` saves its store with it
    store = owner.get("store") if isinstance(owner, dict) else None
    holder = next((name for name in _LISTS if isinstance(record.get(name), list)), None)
    if {"parentuuid", "sessionid"} <= record.keys() and isinstance(record.get("message"), dict):
        raise place.error(
            "this is a transcript of Claude Code that was zipped or reformatted. "
            "Import its .jsonl file, with one record on each line."
        )
    if "mapping" in record:
        yield from chatgpt.drafts(record, place, _conversation(record, place))
    elif isinstance(store, dict) and not any(name in record for name in records.CONTENT + _LISTS):
        yield from _from_chat_store(store, place)
    elif holder and not _is_message(record):
        inner = _conversation(record, place)
        for key, entries in entry.long_lists:
            if records.plain(key) == holder:
                yield from drafts(entries, inner)
    elif draft := records.to_draft(record, place, conversation):
        yield draft


def _is_message(record: Record) -> bool:
    return "role" in record and any(name in record for name in records.CONTENT)


def _conversation(record: Record, place: Place) -> Conversation:
    scalars = {key: value for key, value in record.items() if not isinstance(value, list | dict)}
    started = records.time_of(scalars, place)
    return Conversation(records.first(scalars, _CONVERSATION_ID, place), started)


def _from_chat_store(store: Record, place: Place) -> Iterator[Draft]:
    """Each key of LlamaIndex's `SimpleChatStore` is a thread."""
    for key, messages in store.items():
        if not isinstance(messages, list):
            raise place.error(f"the chat {quoted(key)} is not a list of messages. Save it again.")
        yield from drafts((Entry(place, each) for each in messages), Conversation(key))


def _unwrapped(record: Record) -> Record:
    """The fields of a message from LangChain's `messages_to_dict`, `dumpd` or `model_dump`."""
    kind, path = record.get("type"), record.get("id")
    if kind == "constructor" and isinstance(path, list) and path:
        kind, inner = path[-1], record.get("kwargs")
    else:
        inner = record.get("data", record if "additionalkwargs" in record else None)
    kind = re.sub("(message)?(chunk)?$", "", str(kind).lower())
    if not isinstance(inner, dict) or kind not in _LANGCHAIN_TYPES:
        return record
    return {"role": kind, "content": "", **records.with_plain_keys(inner)}


def _decoded(entry: Entry) -> Entry:
    """Older versions of LlamaIndex wrote the store as a string of JSON."""
    if isinstance(entry.value, str) and entry.value.startswith('{"store"'):
        with suppress(ValueError, RecursionError):
            return Entry(entry.place, json.loads(entry.value))
    return entry
