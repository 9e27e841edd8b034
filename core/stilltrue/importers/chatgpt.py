"""Read the conversation trees of a ChatGPT export."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from stilltrue._text.notes import in_own_voice
from stilltrue.importers import records
from stilltrue.importers.files import Place, quoted
from stilltrue.importers.records import Conversation, Draft, Record, text_of

Node = dict[str, Any]

# Private-use characters open a mark, part its fields and close it. Older ones are 【3†source】.
_MARK = re.compile(
    "(?P<space> ?)(?:\ue200(?P<fields>[^\ue200\ue201]*+)\ue201|【[\\d:]+†[^【】]*+】)"
    "|\ue200[\\w\ue202]*+|[\ue201-\ue206]",
    re.ASCII,
)
_SAVED = re.compile(r"(?:^|\n)\d+\.\s(?:\[(\d{4}-\d\d-\d\d)\]\.?\s?)?")
_NO_MEMORY = re.compile(r"\W*(?:forget|remove|delete)\b|\{", re.IGNORECASE)
_BOILERPLATE = re.compile(
    r"^(?:Follow the instructions below naturally|All the following instructions should).*", re.M
)


def drafts(record: Record, place: Place, conversation: Conversation) -> Iterator[Draft]:
    """Read the branch of the conversation's tree that was last shown."""
    nodes = record["mapping"]
    if not isinstance(nodes, dict) or not all(map(_is_node, nodes.values())):
        raise place.error("this conversation's 'mapping' is malformed. Export it again.")
    latest = None
    for key in _branch(nodes, records.first(record, ("currentnode",), place), place):
        message = nodes[key].get("message") or {}
        at = message.get("create_time") or latest or record.get("createtime") or None
        if isinstance(at, int | float) and isinstance(latest, int | float):
            at = max(at, latest)  # a reply is often stamped before its question
        for day, note in _notes(message):
            if note := note.strip():
                time = day or (str(at) if at else None)
                yield Draft(place=place, role="user", content=note, time=time, is_note=True)
        if not message or not _was_shown(message):
            continue
        flat = {
            "id": message.get("id") or key,
            "author": message.get("author"),
            "content": _MARK.sub(_shown_words, _text(message.get("content"))),
            "at": at if message.get("create_time") else None,
        }
        if draft := records.to_draft(flat, place, conversation):
            latest = at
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
    return (
        not _part(message, "metadata").get("is_visually_hidden_from_conversation")
        and message.get("recipient") in (None, "all")  # any other is a tool that the model called
        and _part(message, "author").get("role") != "tool"
        and message.get("channel") != "analysis"
    )


def _notes(message: Node) -> Iterator[tuple[str | None, str]]:
    """Custom instructions and saved memories, with the day on which one was saved."""
    content = _part(message, "content")
    typed = _part(_part(message, "metadata"), "user_context_message_data")
    for own, wrapped in (
        ("about_user_message", "user_profile"),
        ("about_model_message", "user_instructions"),
    ):
        text = text_of(typed.get(own))
        if not text and "```" in (text := text_of(content.get(wrapped))):
            text = text.partition("```")[2].rstrip().removesuffix("```")
        yield None, _BOILERPLATE.sub("", text)
    first, *saved = _SAVED.split(text_of(content.get("model_set_context")))
    for day, note in zip([None, *saved[::2]], [first, *saved[1::2]], strict=True):
        yield day, in_own_voice(note)
    if message.get("recipient") == "bio" and not _NO_MEMORY.match(note := _text(content)):
        yield None, in_own_voice(note)


def _shown_words(mark: re.Match[str]) -> str:
    """A mark for a name or a link stands for words of the sentence. The others add nothing."""
    kind, first, *_ = f"{mark['fields'] or ''}\ue202".split("\ue202")
    if kind in ("entity", "product_entity"):
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            return f"{mark['space']}{json.loads(first)[1]}"
    return f"{mark['space']}{first}" if kind in ("url", "link_title", "video") else ""


def _text(content: object) -> str:
    if isinstance(content, dict):
        return text_of(content.get("parts") or content.get("text"))
    return text_of(content)


def _part(node: Node, key: str) -> Node:
    value = node.get(key)
    return value if isinstance(value, dict) else {}
