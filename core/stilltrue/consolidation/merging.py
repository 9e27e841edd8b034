"""Joins the beliefs that say one thing. Every claim stays, as evidence."""

from stilltrue.beliefs.duplicates import are_one, duplicates
from stilltrue.beliefs.rivalry import relinked
from stilltrue.consolidation.night import Night
from stilltrue.stored import Author, Link, Relation, StoredClaim

Pair = tuple[StoredClaim, StoredClaim]

_CLAIMS_PER_STEP = 32
_REASON = "says the same"


def merge(night: Night) -> None:
    with night.reading() as view:
        new = [stored for key in sorted(night.changed) for stored in view.claims_in(key)]
        # A new alias makes what was said under either name comparable.
        names = {n for each in new for pair in each.claim.features.get("aliases", ()) for n in pair}
        new += [stored for name in sorted(names) for stored in view.tagged(f"entity:{name}")]
    joined: dict[str, str] = {}
    for keys in night.steps(dict.fromkeys(stored.key for stored in new), _CLAIMS_PER_STEP):
        with night.reading() as view:
            found = (view.claims[key] for key in keys if key in view.claims)
            same = [(stored, other) for stored in found for other in duplicates(view, stored)]
        if same and not night.dry_run:
            same = _link(night, same)
        for pair in same:
            first, second = sorted(pair, key=lambda stored: stored.key)
            kept, merged = _root(joined, first.belief_id), _root(joined, second.belief_id)
            if kept != merged:
                joined[merged] = kept
                night.note(merged, "merged", second.claim.text, f"{_REASON} as {kept}")


def _link(night: Night, pairs: list[Pair]) -> list[Pair]:
    linked = []
    with night.writing() as transaction:
        view, author = transaction.view, Author.CONSOLIDATION
        for pair in pairs:
            one, other = (view.claims.get(each.key) for each in pair)
            if not (one and other and are_one(view, one, other)):
                continue
            one, other = sorted((one, other), key=lambda stored: stored.order)
            evidence = view.evidence(one.belief_id)
            mistaken = relinked(view, evidence, other.belief_id, Relation.REPEATS, _REASON, author)
            repeat = Link(one.key, other.key, Relation.REPEATS, _REASON, author)
            transaction.link([*mistaken, repeat])
            transaction.settle()
            linked.append((one, other))
    return linked


def _root(joined: dict[str, str], id: str) -> str:
    while id in joined:
        id = joined[id]
    return id
