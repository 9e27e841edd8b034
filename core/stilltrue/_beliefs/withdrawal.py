"""Takes a belief out of recall, with any constant that was pinned from it."""

from datetime import datetime

from stilltrue._beliefs.edits import Edits
from stilltrue._beliefs.history import Evidence
from stilltrue._storage.records import Author, Ruling, StoredEpisode, UserDecision, Words
from stilltrue._storage.view import View
from stilltrue._text.rewording import gist
from stilltrue.records import Change


def withdraw(edits: Edits, evidence: Evidence, author: Author, at: datetime) -> None:
    at = max(at, evidence[-1].at)
    for stored in (each for each in evidence if not each.retracted_at):
        edits.decide(UserDecision(stored.words, Ruling.RETRACTED, at, author=author))
    if author is Author.USER:
        suspend_copies(edits, evidence)


def is_suspended(view: View, constant: StoredEpisode) -> bool:
    return bool(view.decisions.get(constant.key))


def suspend_copies(edits: Edits, evidence: Evidence) -> None:
    for copy in _copies(edits.view, evidence):
        if not is_suspended(edits.view, copy):
            whole = Words(copy.key, 0, len(copy.text))
            edits.decide(UserDecision(whole, Ruling.RETRACTED, edits.now))
            edits.changes.append(_change(copy, "suspended"))


def resume_copies(edits: Edits, evidence: Evidence) -> None:
    for copy in _copies(edits.view, evidence):
        resume(edits, copy)


def resume(edits: Edits, constant: StoredEpisode) -> None:
    if is_suspended(edits.view, constant):
        edits.move_decisions(constant.key, lambda _: None)
        edits.changes.append(_change(constant, "restored"))


def _copies(view: View, evidence: Evidence) -> list[StoredEpisode]:
    said = {gist(stored.claim.text) for stored in evidence}
    pinned = (view.episodes[key] for key in sorted(view.constants))
    return [each for each in pinned if gist(each.text.replace("~~", "")) in said]


def _change(constant: StoredEpisode, action: str) -> Change:
    return Change(id=constant.id, action=action, text=constant.text, reason="a pinned copy")
