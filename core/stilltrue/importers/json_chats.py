"""Find the messages in JSON: on their own, in conversations, or in a ChatGPT export's trees."""

from collections.abc import Iterable, Iterator
from typing import Any

from stilltrue.importers import records
from stilltrue.importers.files import Place, quoted
from stilltrue.importers.json_stream import Entry
from stilltrue.importers.records import Conversation, Draft, Record, text_of

_LISTS = ("messages", "chatmessages", "conversations", "conversation", "history", "turns", "data")
_CONVERSATION_ID = (*records.THREAD, "id", "uuid")

Node = dict[str, Any]


def may_hold_messages(key: str) -> bool:
    return records.plain(key) in _LISTS


def drafts(entries: Iterable[Entry], conversation: Conversation | None = None) -> Iterator[Draft]:
    for entry in entries:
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
    record, place = records.with_plain_keys(entry.value), entry.place
    holder = next((name for name in _LISTS if isinstance(record.get(name), list)), None)
    if "mapping" in record:
        yield from _from_chatgpt(record, place, _conversation(record, place))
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


def _from_chatgpt(record: Record, place: Place, conversation: Conversation) -> Iterator[Draft]:
    """Read the branch of the conversation's tree that was last shown."""
    nodes = record["mapping"]
    if not isinstance(nodes, dict) or not all(map(_is_node, nodes.values())):
        raise place.error("this conversation's 'mapping' is malformed. Export it again.")
    for key in _branch(nodes, records.first(record, ("currentnode",), place), place):
        message = nodes[key].get("message")
        if not message or not _was_shown(message):
            continue
        flat = {
            "id": message.get("id") or key,
            "author": message.get("author"),
            "content": _text(message.get("content")),
            "at": message.get("create_time") or None,
        }
        if draft := records.to_draft(flat, place, conversation):
            yield draft


def _is_node(node: object) -> bool:
    return (
        isinstance(node, dict)
        and isinstance(node.get("message"), dict | None)
        and isinstance(node.get("parent"), str | None)
    )


def _branch(nodes: dict[str, Node], key: str | None, place: Place) -> list[str]:
    if key is None:
        parents = {node.get("parent") for node in nodes.values()}
        leaves = [leaf for leaf in nodes if leaf not in parents]
        if nodes and len(leaves) != 1:
            raise place.error(
                "this conversation has no 'current_node' to choose its branch. Export it again."
            )
        key = next(iter(leaves), None)
    branch: dict[str, None] = {}
    while key:
        if key in branch or key not in nodes:
            problem = "is its own ancestor" if key in branch else "is missing"
            raise place.error(
                f"node {quoted(key)} of this conversation {problem}. Export it again."
            )
        branch[key] = None
        key = nodes[key].get("parent")
    return list(reversed(branch))


def _was_shown(message: Node) -> bool:
    metadata = message.get("metadata")
    hidden = isinstance(metadata, dict) and metadata.get("is_visually_hidden_from_conversation")
    # Any other recipient is a tool that the model called.
    return not hidden and message.get("recipient") in (None, "all")


def _text(content: object) -> str:
    if isinstance(content, dict):
        return text_of(content.get("parts") or content.get("text"))
    return text_of(content)
