"""Words what happened to beliefs, for receipts."""

from collections.abc import Iterator, Mapping

from stilltrue._beliefs.rivalry import DISPUTES
from stilltrue._storage.records import StoredClaim
from stilltrue._storage.view import View
from stilltrue.records import Change, Relation, Status


def described(view: View, added: list[int], restated: list[StoredClaim]) -> list[Change]:
    changes: dict[tuple[str, str], Change] = {}

    def note(stored: StoredClaim, action: str, reason: str) -> None:
        change = Change(id=stored.belief_id, action=action, text=stored.claim.text, reason=reason)
        changes.setdefault((stored.belief_id, action), change)

    for stored in (view.claims[key] for key in added):
        if stored.id == stored.belief_id:
            note(stored, "added", f"states {stored.claim.attribute}")
        else:
            note(stored, "reinforced", "repeats a belief")
    for stored in restated:
        causes = DISPUTES if stored.status is Status.CONTESTED else (Relation.SUPERSEDES,)
        links = (
            link
            for key in view.beliefs[stored.belief_id]
            for link in view.links.get(key, {}).values()
        )
        reason = next((link.reason for link in links if link.relation in causes), "")
        action = "restored" if stored.status is Status.CURRENT else stored.status.value
        note(stored, action, reason or f"now {stored.status.value}")
    return list(changes.values())


def regrouped(view: View, former: Mapping[int, StoredClaim | None]) -> Iterator[Change]:
    """The beliefs that lost a claim, and those that took one over. `former` has the old claims."""
    for key in sorted(former):
        if (old := former[key]) is None:
            continue
        # An edit gives the words that stay a new key, and leaves them their id.
        new = view.claims.get(view.claim_keys.get(old.id, 0))
        if new and new.belief_id == old.belief_id:
            continue
        id, text = old.belief_id, old.claim.text
        if id in view.beliefs:
            yield Change(
                id=id, action="weakened", text=text, reason="these words no longer back it"
            )
        elif new:
            yield Change(id=id, action="merged", text=text, reason=f"is now {new.belief_id}")
        else:
            yield Change(id=id, action="removed", text=text, reason="its words are gone")
        if new:
            action = "added" if new.id == new.belief_id else "reinforced"
            yield Change(id=new.belief_id, action=action, text=text, reason=f"was of {id}")
