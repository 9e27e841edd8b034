"""Chooses what the model is shown beside a batch, and gives it all short ids."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from stilltrue.llm.batches import Turn
from stilltrue.records import Status
from stilltrue.stored import StoredClaim, Vectors
from stilltrue.view import View

_MOST_BELIEFS = 24
_BELIEFS_A_STATEMENT = 5
_BELIEF_CHARACTERS = 4_000
_QUESTION_CHARACTERS = 200
_NEAREST = 40
_RELATED_FROM = 0.1
_SHARED_TAG_BOOST = 0.3


@dataclass(frozen=True, slots=True)
class Briefing:
    """By short id. `questions` has, for a turn that answers one, the question before it."""

    turns: Mapping[str, Turn]
    beliefs: Mapping[str, StoredClaim]
    questions: Mapping[str, str]


def brief(view: View, turns: Sequence[Turn], encodings: Vectors) -> Briefing:
    """`encodings` are those of the turns' statements."""
    named = {f"m{number}": turn for number, turn in enumerate(turns, 1)}
    beliefs = sorted(_related(view, turns, encodings), key=lambda stored: stored.order)
    return Briefing(
        turns=named,
        beliefs={f"b{number}": stored for number, stored in enumerate(beliefs, 1)},
        questions={id: asked for id, turn in named.items() if (asked := _question(view, turn))},
    )


def claims_of(view: View, turn: Turn) -> list[StoredClaim]:
    claims = view.claims_in(turn.episode.key)
    return [stored for stored in claims if turn.start <= stored.claim.start < turn.end]


def _related(view: View, turns: Sequence[Turn], encodings: Vectors) -> list[StoredClaim]:
    own = {stored.key: stored for turn in turns for stored in claims_of(view, turn)}
    # What these very turns retired is shown too, so that the model can dispute it.
    linked = [view.claims[other] for key in own for other in view.links.get(key, ())]
    alike = {
        key
        for stored in own.values()
        for tag in stored.claim.features.get("tags", ())
        if tag.startswith(("attribute:", "entity:"))
        for key in sorted(view.tags[tag])[-_NEAREST:]
    }
    nearest = [_nearest(view, encoding, alike, set(own)) for encoding in encodings]
    in_turn = [stored for rank in zip_longest(*nearest) for stored in rank if stored]
    chosen: dict[str, StoredClaim] = {}
    room = _BELIEF_CHARACTERS
    for stored in [*linked, *in_turn]:
        is_new = stored.key not in own and stored.belief_id not in chosen
        if is_new and stored.status is not Status.RETRACTED and len(stored.claim.text) <= room:
            chosen[stored.belief_id] = stored
            room -= len(stored.claim.text)
    return list(chosen.values())[:_MOST_BELIEFS]


def _nearest(view: View, encoding: Vectors, alike: set[int], own: set[int]) -> list[StoredClaim]:
    scores = view.encodings.cosines(encoding)
    scores[[row for key in alike if (row := view.encodings.row(key)) is not None]] += (
        _SHARED_TAG_BOOST
    )
    found: list[StoredClaim] = []
    for row in np.argsort(-scores, kind="stable"):
        if scores[row] < _RELATED_FROM or len(found) == _BELIEFS_A_STATEMENT:
            break
        stored = view.claims[view.encodings.keys[row]]
        if stored.key not in own and stored.status in (Status.CURRENT, Status.CONTESTED):
            found.append(stored)
    return found


def _question(view: View, turn: Turn) -> str | None:
    episode = turn.episode
    before = next(view.beside(episode, -1, 1), None)
    if not before or turn.passages[0] != episode.passages[0]:
        return None
    is_other = (before.role, before.name) != (episode.role, episode.name)
    asks = before.text.rstrip().endswith(("?", "？", "؟"))
    return before.text[-_QUESTION_CHARACTERS:] if is_other and asks else None
