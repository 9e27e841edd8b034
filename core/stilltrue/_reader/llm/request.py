"""Cuts messages into batches, one a call, and chooses what the model is shown beside each."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from stilltrue._models.vectors import Vectors
from stilltrue._storage.records import StoredClaim, StoredEpisode
from stilltrue._storage.view import View
from stilltrue._text.sentences import Span
from stilltrue.records import Status

CALL_CHARACTERS = 3_000
# A pasted book or a tool's dump must not cost hundreds of calls.
_READ_OF_A_USER = 120_000
_READ_OF_OTHERS = CALL_CHARACTERS


@dataclass(frozen=True, slots=True)
class Turn:
    """A message, or a run of a long one's passages."""

    episode: StoredEpisode
    passages: tuple[Span, ...]

    @property
    def start(self) -> int:
        return self.passages[0][0]

    @property
    def end(self) -> int:
        return self.passages[-1][1]

    @property
    def text(self) -> str:
        return self.episode.text[self.start : self.end]


def batches(episodes: Iterable[StoredEpisode]) -> Iterator[list[Turn]]:
    """In event order, so that each batch is shown what the ones before it established."""
    batch: list[Turn] = []
    for episode in sorted(episodes, key=lambda each: (each.at, each.key)):
        for turn in _turns(episode):
            if batch and sum(len(each.text) for each in [*batch, turn]) > CALL_CHARACTERS:
                yield batch
                batch = []
            batch.append(turn)
    if batch:
        yield batch


def _turns(episode: StoredEpisode) -> Iterator[Turn]:
    limit = _READ_OF_A_USER if episode.role == "user" else _READ_OF_OTHERS
    run: list[Span] = []
    for start, end in (span for span in episode.passages if span[1] <= limit):
        if run and end - run[0][0] > CALL_CHARACTERS:
            yield Turn(episode, tuple(run))
            run = []
        run.append((start, end))
    if run:
        yield Turn(episode, tuple(run))


_MOST_BELIEFS = 24
_BELIEFS_A_STATEMENT = 5
_BELIEF_CHARACTERS = 4_000
_QUESTION_CHARACTERS = 200
_NEAREST = 40
_RELATED_FROM = 0.1
_SHARED_TAG_BOOST = 0.3


@dataclass(frozen=True, slots=True)
class Request:
    """By short id. `questions` has, for a turn that answers one, the question before it."""

    turns: Mapping[str, Turn]
    beliefs: Mapping[str, StoredClaim]
    questions: Mapping[str, str]


def request_for(view: View, turns: Sequence[Turn], encodings: Vectors) -> Request:
    """`encodings` are those of the turns' statements."""
    named = {f"m{number}": turn for number, turn in enumerate(turns, 1)}
    beliefs = sorted(_related(view, turns, encodings), key=lambda stored: stored.order)
    return Request(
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
        for tag in stored.claim.features.tags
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
