"""Joins the beliefs that say one thing. Every claim stays, as evidence."""

from stilltrue.beliefs import duplicates
from stilltrue.consolidation.night import Night
from stilltrue.extraction.judge import judge
from stilltrue.stored import Author, Link, Relation, StoredClaim
from stilltrue.view import View

Pair = tuple[StoredClaim, StoredClaim]

_CLAIMS_PER_STEP = 32


def merge(night: Night) -> None:
    with night.reading() as view:
        new = [stored for key in sorted(night.changed) for stored in view.claims_in(key)]
        # A new alias makes what was said under either name comparable.
        names = {n for each in new for pair in each.claim.features.get("aliases", ()) for n in pair}
        new += [stored for name in sorted(names) for stored in view.tagged(f"entity:{name}")]
    seen: set[tuple[int, int]] = set()
    joined: dict[str, str] = {}
    for keys in night.steps(dict.fromkeys(stored.key for stored in new), _CLAIMS_PER_STEP):
        with night.reading() as view:
            pairs = _unseen_pairs(view, keys, seen)
            same = [pair for pair in pairs if duplicates.differ_only_in_name(view, *pair)]
        same += _paraphrases([pair for pair in pairs if pair not in same])
        if same and not night.dry_run:
            same = _link(night, same)
        for earlier, later in same:
            kept, merged = _root(joined, earlier.belief_id), _root(joined, later.belief_id)
            if kept != merged:
                joined[merged] = kept
                night.note(merged, "merged", later.claim.text, f"says the same as {kept}")


def _unseen_pairs(view: View, keys: list[int], seen: set[tuple[int, int]]) -> list[Pair]:
    pairs = []
    for stored in (view.claims[key] for key in keys if key in view.claims):
        for other in duplicates.candidates(view, stored):
            earlier, later = sorted((stored, other), key=lambda each: each.order)
            if (earlier.key, later.key) not in seen:
                seen.add((earlier.key, later.key))
                pairs.append((earlier, later))
    return pairs


def _paraphrases(pairs: list[Pair]) -> list[Pair]:
    texts = [(one.claim.text, other.claim.text) for one, other in pairs]
    verdicts = zip(judge(texts), judge([(two, one) for one, two in texts]), strict=True)
    return [
        pair
        for pair, both in zip(pairs, verdicts, strict=True)
        if duplicates.are_paraphrases(*both)
    ]


def _link(night: Night, pairs: list[Pair]) -> list[Pair]:
    linked = []
    with night.writing() as transaction:
        view = transaction.view
        for pair in pairs:
            one, other = (view.claims.get(each.key) for each in pair)
            if not (one and other and (one.id, other.id) == (pair[0].id, pair[1].id)):
                continue
            if duplicates.may_merge(view, one, other):
                reason, author = "says the same", Author.CONSOLIDATION
                transaction.link([Link(one.key, other.key, Relation.REPEATS, reason, author)])
                transaction.settle()
                linked.append((one, other))
    return linked


def _root(joined: dict[str, str], id: str) -> str:
    while id in joined:
        id = joined[id]
    return id
