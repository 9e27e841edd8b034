"""Makes a belief of what the user keeps saying, though no one mention was enough."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from stilltrue._models.embedder import CheckedEmbedder
from stilltrue._models.local import LocalModels
from stilltrue._models.vectors import Vectors, as_stored
from stilltrue._reader.description import described, telling
from stilltrue._reader.interface import Known
from stilltrue._reader.local.reader import LocalReader
from stilltrue._storage.ledger import episodes
from stilltrue._storage.ledger.database import Ledger
from stilltrue._storage.records import Author, FullClaim, Origin, StoredEpisode, StoredLink, Words
from stilltrue._storage.view import View
from stilltrue._text.statements import statement_spans
from stilltrue._upkeep.consolidation.fading import mentions_speaker
from stilltrue._upkeep.consolidation.scope_pass import ScopePass
from stilltrue._write.linking import record
from stilltrue._write.reading import Interpreter, Understanding
from stilltrue.records import Episode, Reading, Relation

_DAYS = 3
_ALIKE = 0.8
_TELLS_A_LITTLE = 0.2
_MOST_MENTIONS = 12
_CONFIDENCE = 0.4
_SALIENCE = 0.5


class Mention(NamedTuple):
    episode: StoredEpisode
    claim: FullClaim
    encoding: Vectors


@dataclass(frozen=True, slots=True)
class _Mentions:
    """A reader that finds these claims, and links them as the local one would."""

    claims: list[FullClaim]
    models: LocalModels
    name = "consolidation"
    version = "1"

    def read(self, messages: Sequence[Episode], known: Known) -> Reading:
        return LocalReader(self.models).linked(self.claims, known)


def promote(run: ScopePass, ledger: Ledger, embedder: CheckedEmbedder, models: LocalModels) -> None:
    with run.reading() as view:
        keys = [key for key, each in view.episodes.items() if _is_unclaimed(view, each)]
    keys = [key for key in keys if key not in run.busy]
    if run.changed.isdisjoint(keys):
        return
    for group in _recurring(run, ledger, keys):
        mentions = _agreeing([found for each in group if (found := _mention(models, each))])
        if _is_spaced([each.episode for each in mentions]):
            reader = _Mentions([each.claim for each in mentions], models)
            _believe(run, mentions, Interpreter(reader, Author.CONSOLIDATION, embedder, models))


def _is_unclaimed(view: View, episode: StoredEpisode) -> bool:
    is_remark = episode.role == "user" and episode.origin is Origin.OBSERVED
    is_short = len(episode.passages) == 1
    return is_remark and is_short and not episode.faded and episode.key not in view.claims_of


def _is_spaced(group: list[StoredEpisode]) -> bool:
    return len({episode.at.date() for episode in group}) >= _DAYS


def _recurring(run: ScopePass, ledger: Ledger, keys: list[int]) -> Iterator[list[StoredEpisode]]:
    """Groups of one speaker's like messages, found by their stored vectors."""
    found: list[tuple[StoredEpisode, Vectors]] = []
    for step in run.steps(keys):
        with ledger.read() as connection:
            loaded = episodes.load_with_vectors(connection, step)
            found += [(episode, rows[0]) for episode, rows in loaded if rows is not None]
    # A reindex may be under way, with vectors of another size.
    found = [pair for pair in found if len(pair[1]) == len(found[0][1])]
    matrix = np.array([vector for _, vector in found])
    taken: set[int] = set()
    for new in run.steps(pair for pair in found if pair[0].key in run.changed):
        cosines = np.array([vector for _, vector in new]) @ matrix.T
        for (episode, _), row in zip(new, cosines, strict=True):
            alike = (found[position][0] for position in np.flatnonzero(row >= _ALIKE))
            group = [each for each in alike if each.name == episode.name and each.key not in taken]
            if episode.key not in taken and _is_spaced(group):
                taken.update(each.key for each in group)
                yield sorted(group, key=lambda each: (each.at, each.key))[-_MOST_MENTIONS:]


def _mention(models: LocalModels, episode: StoredEpisode) -> Mention | None:
    """The message's most telling statement, as a claim."""
    spans = statement_spans(episode.text, episode.passages)
    texts = [episode.text[start:end] for start, end in spans]
    encodings = models.encoder.embed(texts)
    score, best = max(
        (telling(text, encodings[i], models.heads), i) for i, text in enumerate(texts)
    )
    if score < _TELLS_A_LITTLE or not mentions_speaker(texts[best]):
        return None
    claim = described(episode, spans[best], encodings[best], models.heads, insisted=True)
    claim = replace(claim, confidence=_CONFIDENCE, salience=_SALIENCE, label=None)
    return Mention(episode, claim, as_stored(encodings[best]))


def _agreeing(mentions: list[Mention]) -> list[Mention]:
    """Those that say what the latest says."""
    return [
        each
        for latest in mentions[-1:]
        for each in mentions
        if np.dot(each.encoding, latest.encoding) >= _ALIKE
        and (each.claim.subject, each.claim.negated) == (latest.claim.subject, latest.claim.negated)
    ]


def _believe(run: ScopePass, mentions: list[Mention], interpreter: Interpreter) -> None:
    said = [each.episode for each in mentions]
    found, id = interpreter.read(said, run.reading), said[0].id
    with run.reading() as view:
        if not _is_uncontroversial(view, found):
            return
    if not run.dry_run:
        with run.writing() as transaction:
            view = transaction.view
            is_unchanged = all(
                view.episodes.get(each.key) == each and _is_unclaimed(view, each) for each in said
            )
            if not is_unchanged or not _is_uncontroversial(view, found):
                return
            record(transaction, found, said)
            first, *others = (stored for each in said for stored in view.claims_in(each.key))
            transaction.link(
                StoredLink(
                    first.key, each.key, Relation.REPEATS, "said again", Author.CONSOLIDATION
                )
                for each in others
            )
            id = first.id
    run.note(id, "promoted", mentions[0].claim.text, f"said {len(mentions)} times")


def _is_uncontroversial(view: View, found: Understanding) -> bool:
    """An inference mustn't displace what was stated, nor bring back what has ended."""

    def holds(claim: FullClaim) -> bool:
        episode = view.episode(claim.message)
        stored = episode and view.claim_on(Words(episode.key, *claim.span))
        return claim.message in found.proposals or bool(stored and stored.valid_to is None)

    return all(
        tie.relation in (Relation.REPEATS, Relation.APART)
        and holds(tie.earlier)
        and holds(tie.later)
        for tie in found.ties
    )
