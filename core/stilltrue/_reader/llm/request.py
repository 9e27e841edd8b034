"""Cuts messages into batches, one a call, and chooses what the model is shown beside each."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from stilltrue._beliefs.rivalry import OUTDATING, neighbours
from stilltrue._beliefs.status import status_at
from stilltrue._beliefs.strikes import struck_spans, with_strikes
from stilltrue._models.vectors import Vectors
from stilltrue._storage.ledger.statements import in_chunks
from stilltrue._storage.records import Author, StoredClaim, StoredEpisode, episode_key_of
from stilltrue._storage.view import View
from stilltrue._text.sentences import Span
from stilltrue.records import Status

CALL_CHARACTERS = 3_000
# A pasted book or a tool's dump must not cost hundreds of calls.
_READ_OF_A_USER = 120_000
_READ_OF_OTHERS = CALL_CHARACTERS
_MOST_BELIEFS = 48
_MOST_CONSIDERED = 2_000
_BELIEF_CHARACTERS = 5_000
_AROUND = 120
_LIVE = (Status.CURRENT, Status.CONTESTED)
_QUESTION_CHARACTERS = 200
_TURNS_BEFORE = 2
_TURN_CHARACTERS = 300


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


@dataclass(frozen=True, slots=True)
class Request:
    """By short id. `noted` are the first reader's claims in the turns. `shown` is the input."""

    turns: Mapping[str, Turn]
    beliefs: Mapping[str, StoredClaim]
    noted: Mapping[str, StoredClaim]
    shown: Mapping[str, object]


def request_for(view: View, turns: Sequence[Turn], encodings: Vectors) -> Request:
    """`encodings` are those of the turns' statements."""
    named = {f"m{number}": turn for number, turn in enumerate(turns, 1)}
    own = {
        stored.key: (id, stored) for id, turn in named.items() for stored in _claims_of(view, turn)
    }
    related = sorted(_related(view, turns, own, encodings), key=lambda stored: stored.order)
    beliefs = {f"b{number}": stored for number, stored in enumerate(related, 1)}
    first_readers = (s for _, s in own.values() if (s.overruled or s.claim).author is Author.LOCAL)
    noted = {f"n{number}": stored for number, stored in enumerate(first_readers, 1)}

    def marks(stored: StoredClaim) -> dict[str, str]:
        """What the first reader made of these turns, for the model to confirm or overrule."""
        for link, other in neighbours(view, view.evidence(stored.belief_id)):
            if link.relation in OUTDATING and link.later == other.key and other.key in own:
                return {"suspected_outdated_by": own[other.key][0]}
        return {}

    def belief(id: str, stored: StoredClaim) -> dict[str, object]:
        episode = view.episodes[stored.episode_key]
        start, end = stored.claim.span
        around = episode.text[max(0, start - _AROUND) : end + _AROUND]
        text = with_strikes(stored.claim.text, struck_spans(view, stored, turns[0].episode.at))
        return {
            **_said(view, episode, text, id=id),
            **({"in": around} if len(around) > end - start + 1 else {}),
            **marks(stored),
        }

    def message(id: str, turn: Turn) -> dict[str, object]:
        found = [
            {"id": n, "text": s.claim.text, **marks(s)}
            for n, s in noted.items()
            if own[s.key][0] == id
        ]
        return {
            **_said(view, turn.episode, turn.text, id=id),
            **({"noted": found} if found else {}),
        }

    # Only those that it has read: one that it refuses must not hold up the next.
    earlier = [e for e in view.beside(turns[0].episode, -1, _TURNS_BEFORE) if e.llm_reader][::-1]
    shown = {
        "beliefs": [belief(id, stored) for id, stored in beliefs.items()],
        "earlier": [_said(view, each, each.text[-_TURN_CHARACTERS:]) for each in earlier],
        "messages": [message(id, turn) for id, turn in named.items()],
    }
    return Request(named, beliefs, noted, shown)


def _claims_of(view: View, turn: Turn) -> list[StoredClaim]:
    claims = view.claims_in(turn.episode.key)
    return [stored for stored in claims if turn.start <= stored.claim.start < turn.end]


def _said(view: View, episode: StoredEpisode, text: str, **id: str) -> dict[str, str]:
    said = {**id, "speaker": episode.role, "name": (episode.name or "")[:80]}
    said |= {"date": episode.at.date().isoformat(), "text": text}
    before = next(view.beside(episode, -1, 1), None)
    is_others = before and (before.role, before.name) != (episode.role, episode.name)
    if id and before and is_others and before.text.rstrip().endswith(("?", "？", "؟")):
        said["answers"] = before.text[-_QUESTION_CHARACTERS:]
    return {name: value for name, value in said.items() if value}


def _related(
    view: View, turns: Sequence[Turn], own: Collection[int], encodings: Vectors
) -> list[StoredClaim]:
    """What the turns retired, and then as many standing beliefs as fit, the closest first.

    A consequence can be far in meaning from its cause, so none is left out for being unlike.
    """
    linked = [view.claims[other] for key in own for other in view.links.get(key, ())]
    closest = np.max([view.encodings.cosines(each) for each in encodings], axis=0)
    rows = np.argsort(-closest, kind="stable")[:_MOST_CONSIDERED]
    nearest = _fetched(view, [view.encodings.keys[row] for row in rows])
    last = turns[-1].episode
    standing = (each for each in nearest if status_at(view, each, last.at, past=True) in _LIVE)
    chosen: dict[str, StoredClaim] = {}
    room = _BELIEF_CHARACTERS
    for stored in chain(linked, standing):
        if len(chosen) == _MOST_BELIEFS:
            break
        # A later message that is still to be read will be shown these in its turn.
        is_ahead = (stored.at, stored.episode_key) > (last.at, last.key)
        is_due = stored.key in own or (
            is_ahead and not view.episodes[stored.episode_key].llm_reader
        )
        is_new = not is_due and stored.belief_id not in chosen
        if is_new and stored.status is not Status.RETRACTED and len(stored.claim.text) <= room:
            chosen[stored.belief_id] = stored
            room -= len(stored.claim.text)
    return list(chosen.values())


def _fetched(view: View, keys: Sequence[int]) -> Iterator[StoredClaim]:
    for some in in_chunks(keys, 2 * _MOST_BELIEFS):
        view.prefetch(map(episode_key_of, some))
        yield from (view.claims[key] for key in some)
