"""Finds what an id names."""

from stilltrue.errors import InputError, NotFoundError
from stilltrue.stored import StoredClaim
from stilltrue.view import View

Evidence = list[StoredClaim]


def unknown(id: str) -> NotFoundError:
    return NotFoundError(f"No memory in this scope has the id {id!r}. Check the id and the scope.")


def beliefs_named(view: View, id: str) -> list[Evidence]:
    """The belief with that id, or those that the message with that id states."""
    if evidence := view.evidence(id):
        return [evidence]
    if (episode := view.episode(id)) is None:
        raise unknown(id)
    ids = dict.fromkeys(stored.belief_id for stored in view.claims_in(episode.key))
    return [view.evidence(each) for each in ids]


def editable(view: View, id: str, role: str) -> list[Evidence]:
    """The beliefs named, if `role` may override them."""
    if role not in ("user", "assistant"):
        raise InputError(f'`role` must be "user" or "assistant", not {role!r}.')
    if not (found := beliefs_named(view, id)):
        raise InputError(f"{id!r} is not a belief, and states none. To remove it, use forget().")
    if role != "user" and any(stored.role == "user" for each in found for stored in each):
        raise InputError(
            "The user stated that, and an assistant can't override it. Ask the user to say "
            "what is true now."
        )
    return found
