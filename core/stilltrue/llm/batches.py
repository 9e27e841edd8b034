"""Cuts episodes into batches of turns, each small enough for one call."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from stilltrue.stored import Span, StoredEpisode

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
