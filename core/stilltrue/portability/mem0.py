"""Reads mem0's records as statements."""

from stilltrue.messages import Message, checked_role
from stilltrue.portability.fields import Fields


def read_memory(record: Fields) -> Message:
    """`user_id` and `metadata` are ignored: the caller's scope is the owner."""
    created_at, updated_at = record.time("created_at"), record.time("updated_at")
    return Message(
        role=checked_role(record.get("role", str, "user"), "It"),
        text=record.text("memory"),
        name=record.name("actor_id"),
        id=record.id(),
        # mem0 rewrites a memory in place, so its words date from the last update.
        at=updated_at or created_at,
    )
