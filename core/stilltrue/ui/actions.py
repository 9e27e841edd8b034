"""What the forms do. Each goes through the public interface, and names the page to show next."""

from collections.abc import Mapping

from stilltrue.errors import InputError
from stilltrue.ui.addresses import link
from stilltrue.ui.page_request import PageRequest

# An address carries only the key, so no link can put words into the inspector's mouth.
NOTICES = {
    "correct": "Corrected. The old belief is kept as an earlier version.",
    "retract": "Retracted. Recall no longer shows it, and you can restore it.",
    "restore": "Restored.",
    "prefer": "Settled. The other side is superseded, and you can restore it.",
    "both": "Settled. Both hold.",
    "pin": "Pinned. It goes first into every context.",
    "unpin": "Unpinned.",
    "set": "The value is set.",
    "forget": "Forgotten. Its words are gone from this scope's memory.",
}


def run(request: PageRequest, form: Mapping[str, str]) -> str:
    """Returns the address to go to."""
    with request.reading():  # a form left open mustn't make an erased scope anew
        scope = request.memory.scope(request.scope)
    action, id = form.get("do", ""), form.get("id") or request.text("id")
    text = form.get("text", "").replace("\r\n", "\n")
    match action:
        case "correct":
            changes = scope.correct(id, text).changes
            new = (change.id for change in changes if change.action in ("added", "reinforced"))
            return link("belief", id=next(new, id), done=action)
        case "retract":
            scope.retract(id)
        case "restore" | "prefer" | "both":
            scope.restore(id, alongside=action == "both")
        case "pin":
            scope.pin(text)
            return link("constants", done=action)
        case "unpin":
            scope.unpin(id)
        case "set":
            scope.set(form.get("label", ""), text)
            return link("values", done=action)
        case "forget":
            if form.get("confirmed") != "yes":
                raise InputError("Tick the box to confirm. Nothing was forgotten.")
            scope.forget(id)
            return link("messages" if form.get("kind") == "message" else "beliefs", done=action)
        case _:
            raise InputError("The form names no known action. Reload the page.")
    return request.here(done=action)
