"""Whose fact a claim is, where its own words leave that open."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

from stilltrue._reader.interface import Known
from stilltrue._reader.local.identity import are_namesakes, share_a_number
from stilltrue._reader.local.judging import Judged
from stilltrue._reader.local.matching import Pairing
from stilltrue._storage.records import StoredClaim
from stilltrue._storage.view import View
from stilltrue.records import Relation

_TO_ANOTHER = re.compile(r"\byour?\b", re.IGNORECASE)
_TURNS = 6
_SURE = (Relation.SUPERSEDES, Relation.STRIKES)


def of_one_customer(pairs: Sequence[Pairing], view: View, known: Known) -> list[Pairing]:
    """Without those in which "your refund" was said to one person, and the other is another's."""

    def owner(stored: StoredClaim) -> str | None:
        if not _TO_ANOTHER.search(stored.claim.text):
            return stored.name if stored.role == "user" else None
        episode = known.episodes.get(stored.claim.message) or view.episodes[stored.episode_key]
        # However long before: a desk may take days to answer.
        turns = (
            turn for each in (view, known.pending) for turn in each.beside(episode, -1, _TURNS)
        )
        others = (turn for turn in turns if turn.role == "user" and turn.name != stored.name)
        asker = max(others, key=lambda turn: (turn.at, turn.key), default=None)
        return asker.name if asker else None

    def are_of_two(one: StoredClaim, two: StoredClaim) -> bool:
        if not any(_TO_ANOTHER.search(each.claim.text) for each in (one, two)):
            return False
        owners = {owner(one), owner(two)}
        return len(owners - {None}) == 2 and not share_a_number(one.claim, two.claim)

    return [pair for pair in pairs if not are_of_two(pair.earlier, pair.later)]


def unless_ambiguous(results: Judged) -> Judged:
    """A bare "Alice moved" is of one Alice at most, so it only casts doubt on each of two."""
    ended = [pair for pair, link in results if link and link.relation in _SURE]
    by_later: dict[int, list[Pairing]] = {}
    for pair in ended:
        by_later.setdefault(pair.later.key, []).append(pair)
    unsure = {
        pair.keys
        for pairs in by_later.values()
        for one, two in combinations(pairs, 2)
        if are_namesakes(one.earlier.claim, two.earlier.claim)
        and {*one.later.claim.features.who} & {*one.earlier.claim.features.who}
        for pair in (one, two)
    }
    reason = "the name fits more than one person"
    return [
        (pair, replace(link, relation=Relation.DOUBTS, reason=reason, words=()))
        if link and pair.keys in unsure
        else (pair, link)
        for pair, link in results
    ]
