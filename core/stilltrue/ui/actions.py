"""What the forms do. Each names the page to show next, and says what it really did."""

import secrets
from collections import Counter, OrderedDict
from typing import NamedTuple

from starlette.datastructures import ImmutableMultiDict

from stilltrue._beliefs.withdrawal import is_suspended
from stilltrue._write.deciding import confirm
from stilltrue.errors import InputError
from stilltrue.records import Receipt, Status
from stilltrue.scope import Scope
from stilltrue.ui import standing
from stilltrue.ui.addresses import link
from stilltrue.ui.page_request import PageRequest
from stilltrue.ui.pages import forget

Form = ImmutableMultiDict[str, str]

_ON_A_BELIEF = {
    "correct": "Corrected. The old belief is kept as an earlier version.",
    "retract": "Retracted. Recall no longer shows it, and you can restore it.",
    "restore": "Restored.",
    "prefer": "Settled.",
    "both": "Settled. They hold side by side.",
    "confirm": "Confirmed. It is now your decision, which no reader will change.",
    "undo": "Undone. It holds as it was said, beside the later statement.",
}
_MOST_NOTICES = 100


class Notice(NamedTuple):
    """`is_done` is false if nothing changed. `text` never quotes what is stored."""

    text: str
    is_done: bool = True


class Notices:
    """An address carries only a key, so no link can put words into the inspector's mouth."""

    def __init__(self) -> None:
        self._waiting: OrderedDict[str, Notice] = OrderedDict()

    def attach(self, address: str, notice: Notice) -> str:
        self._waiting[key := secrets.token_hex(6)] = notice
        if len(self._waiting) > _MOST_NOTICES:
            self._waiting.popitem(last=False)
        return f"{address}{'&' if '?' in address else '?'}done={key}"

    def take(self, key: str) -> Notice | None:
        """Once, since it may no longer be true when the page is loaded again."""
        return self._waiting.pop(key, None)


def run(request: PageRequest, form: Form) -> tuple[str, Notice]:
    """Returns the address to go to."""
    action, id = form.get("do", ""), form.get("id") or request.text("id")
    text = form.get("text", "").replace("\r\n", "\n")
    with request.reading() as (view, _):  # a form left open mustn't make an erased scope anew
        scope = request.memory.scope(request.scope)
        is_gone = not (view.evidence(id) or view.episode(id))
        pinned = {
            view.episodes[key].id
            for key in view.constants
            if not is_suspended(view, view.episodes[key])
        }
    if is_gone and action == "unpin":
        return request.here(), _not_done("It had already been unpinned.")
    if is_gone and (action in (*_ON_A_BELIEF, "forget") or "seen" in form):
        away = "beliefs" if request.text("id") == id else request.here()
        return away, _not_done("It has been forgotten or edited away since the page was loaded.")
    if action == "forget":
        return _forget(request, scope, id, form)
    if "seen" in form and (change := _change_since(request, id, form["seen"])):
        return request.here(), _not_done(
            f"Since the page was loaded, {change}. This is how it stands now."
        )
    match action:
        case "pin":
            if scope.pin(text) in pinned:
                return "constants", _not_done("It was already pinned.")
            return "constants", Notice("Pinned. It goes first into every context.")
        case "unpin":
            scope.unpin(id)
            return request.here(), Notice("Unpinned.")
        case "set":
            return "values", _set(scope, form.get("label", ""), text)
        case _ if action in _ON_A_BELIEF:
            receipt = _decide(request, scope, action, id, text)
        case _:
            raise InputError("The form names no known action. Reload the page.")
    if not receipt.changes:
        return request.here(), _not_done("It already stood that way.")
    new = (change.id for change in receipt.changes if change.action in ("added", "reinforced"))
    address = link("belief", id=next(new, id)) if action == "correct" else request.here()
    return address, Notice(_ON_A_BELIEF[action] + _effects(receipt, action, id))


def _not_done(why: str) -> Notice:
    return Notice(f"Nothing was done. {why}", is_done=False)


def _decide(request: PageRequest, scope: Scope, action: str, id: str, text: str) -> Receipt:
    match action:
        case "correct":
            return scope.correct(id, text)
        case "retract":
            return scope.retract(id)
        case "confirm":
            return confirm(request.memory._parts.transactions, scope.name, id)
        case "both":
            # Two of a dispute's sides may contest each other, and not this one.
            with request.reading() as (view, _):
                sides = standing.sides(view, id, request.now) or [id]
            changes = [c for side in sides for c in scope.restore(side, alongside=True).changes]
            return Receipt(decisions=(), changes=tuple(changes))
    return scope.restore(id, alongside=action == "undo")


def _effects(receipt: Receipt, action: str, id: str) -> str:
    """What became of the belief that a confirmation was about, or else of any others."""
    changes = (each for each in receipt.changes if (each.id == id) == (action == "confirm"))
    counts = Counter(each.action for each in changes)
    if action == "confirm":
        return " It is superseded." if counts["superseded"] else ""
    copies = " Its pinned copy is suspended." * bool(counts["suspended"])
    return copies + "".join(
        f" {counts[each]:,} other belief{' is' if counts[each] == 1 else 's are'} now {each}."
        for each in ("superseded", "contested", "struck", "retracted")
        if counts[each]
    )


def _change_since(request: PageRequest, id: str, drawn: str) -> str | None:
    """What is no longer as the form's page showed it."""
    if drawn.count(".") != len(standing.Seen._fields) - 1:
        raise InputError("The form is incomplete. Reload the page.")
    then = standing.Seen(*drawn.split("."))
    with request.reading() as (view, _):
        if not (evidence := view.evidence(id)):
            return None
        now = standing.seen(view, evidence, request.now)
    if now.status != then.status:
        was = next((f"from {each} " for each in Status if then.status == each), "")
        return f"the belief has changed {was}to {now.status}"
    changes = (
        (now.words != then.words, "its words, or which of them are struck, have changed"),
        (now.sides != then.sides, "the sides of the dispute have changed"),
        (now.findings != then.findings, "it has been reviewed, or something new was said on it"),
    )
    return next((what for has_changed, what in changes if has_changed), None)


def _set(scope: Scope, label: str, text: str) -> Notice:
    if (old := scope.get(label)) == text:
        return _not_done("The label already had that value.")
    scope.set(label, text)
    return Notice(
        "The value is set." + " The one before is kept in its history." * (old is not None)
    )


def _forget(request: PageRequest, scope: Scope, id: str, form: Form) -> tuple[str, Notice]:
    if form.get("confirmed") != "yes":
        raise InputError("Tick the box to confirm. Nothing was forgotten.")
    also = form.getlist("also")
    found = forget.preview(scope, id, also)
    again, shown = link("forget", id=id, also=also), form.get("seen", found.seen)
    if shown.partition(".")[0] != found.seen.partition(".")[0]:
        return again, _not_done("What would go has changed since the page was loaded.")
    if found.besides and shown != found.seen:
        return again, _not_done("What you ticked takes more with it, which is now listed too.")
    done = forget.carry_out(scope, id, found.ticked)
    return "messages" if form.get("kind") == "message" else "beliefs", Notice(done)
