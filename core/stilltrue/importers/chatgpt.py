"""Read one conversation of a ChatGPT export: the branch of its tree that was last shown."""

from collections.abc import Iterator
from typing import Any

from stilltrue.importers import fields
from stilltrue.importers.content import text_of
from stilltrue.importers.drafts import Conversation, Draft, Place, quoted

Node = dict[str, Any]


def drafts(record: fields.Record, place: Place, conversation: Conversation) -> Iterator[Draft]:
    nodes = record["mapping"]
    if not isinstance(nodes, dict) or not all(map(_is_node, nodes.values())):
        raise place.error("this conversation's 'mapping' is malformed. Export it again.")
    for key in _branch(nodes, fields.first(record, ("currentnode",), place), place):
        message = nodes[key].get("message")
        if not message or not _was_shown(message):
            continue
        flat = {
            "id": message.get("id") or key,
            "author": message.get("author"),
            "content": _text(message.get("content")),
            "at": message.get("create_time") or None,
        }
        if draft := fields.to_draft(flat, place, conversation):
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
