"""Reads the application's own retrieval results, which are packed and never stored."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from stilltrue.arguments import storable
from stilltrue.errors import InputError
from stilltrue.reading.entry import Entry
from stilltrue.records import Kind

Documents: TypeAlias = Iterable[str | Mapping[str, Any]]


def document_entries(documents: Documents) -> list[Entry]:
    """Each is a string, or a dict with `text` and optionally `id` and `source`, best first."""
    if isinstance(documents, str | Mapping):
        documents = [documents]
    if not isinstance(documents, Iterable):
        raise InputError(f"`documents` must be a list, not {type(documents).__name__}.")
    entries = []
    for rank, document in enumerate(documents, 1):
        fields = document if isinstance(document, Mapping) else {"text": document}
        text, source = fields.get("text", fields.get("content")), fields.get("source")
        if not isinstance(text, str):
            raise InputError(f"Document {rank} must be a string, or a dict with a `text` string.")
        if text.strip():
            entries.append(
                Entry(
                    id=str(fields.get("id") or f"document-{rank}"),
                    kind=Kind.DOCUMENT,
                    text=storable(text.strip()),
                    name=storable(str(source)) if source else None,
                    parts={"rank": 1 / rank},
                )
            )
    return entries
