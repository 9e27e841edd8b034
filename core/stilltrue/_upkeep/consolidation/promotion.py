"""Makes a belief of what the user keeps saying, though no one mention was enough."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from stilltrue._models.heads import shipped_heads
from stilltrue._models.vectors import Vectors, as_stored
from stilltrue._reader.local.extraction import extract
from stilltrue._storage.ledger import episodes
from stilltrue._storage.records import Author, Link, Origin, Relation, StoredEpisode
from stilltrue._storage.view import View
from stilltrue._text.statements import statement_spans
from stilltrue._upkeep.consolidation.message_kinds import mentions_speaker, telling
from stilltrue._upkeep.consolidation.scope_pass import Night
from stilltrue._write.embedding import Proposal
from stilltrue._write.linking import Plan, plan_links, write_claims

_DAYS = 3
_ALIKE = 0.8
_TELLS_A_LITTLE = 0.2
_MOST_MENTIONS = 12
_CONFIDENCE = 0.4
_SALIENCE = 0.5

Mention = tuple[StoredEpisode, Proposal]


def promote(night: Night) -> None:
    with night.reading() as view:
        keys = [key for key, each in view.episodes.items() if _is_unclaimed(view, each)]
    keys = [key for key in keys if key not in night.busy]
    if night.changed.isdisjoint(keys):
        return
    for group in _recurring(night, keys):
        mentions = _agreeing([found for each in group if (found := _mention(night, each))])
        if _is_spaced([episode for episode, _ in mentions]):
            _believe(night, mentions)


def _is_unclaimed(view: View, episode: StoredEpisode) -> bool:
    is_remark = episode.role == "user" and episode.origin is Origin.OBSERVED
    is_short = len(episode.passages) == 1
    return is_remark and is_short and not episode.faded and episode.key not in view.claims_of


def _is_spaced(group: list[StoredEpisode]) -> bool:
    return len({episode.at.date() for episode in group}) >= _DAYS


def _recurring(night: Night, keys: list[int]) -> Iterator[list[StoredEpisode]]:
    """Groups of one speaker's like messages, found by their stored vectors."""
    found: list[tuple[StoredEpisode, Vectors]] = []
    for step in night.steps(keys):
        with night.store.ledger.read() as connection:
            loaded = episodes.load_with_vectors(connection, step)
            found += [(episode, rows[0]) for episode, rows in loaded if rows is not None]
    # A reindex may be under way, with vectors of another size.
    found = [pair for pair in found if len(pair[1]) == len(found[0][1])]
    matrix = np.array([vector for _, vector in found])
    taken: set[int] = set()
    for new in night.steps(pair for pair in found if pair[0].key in night.changed):
        cosines = np.array([vector for _, vector in new]) @ matrix.T
        for (episode, _), row in zip(new, cosines, strict=True):
            alike = (found[position][0] for position in np.flatnonzero(row >= _ALIKE))
            group = [each for each in alike if each.name == episode.name and each.key not in taken]
            if episode.key not in taken and _is_spaced(group):
                taken.update(each.key for each in group)
                yield sorted(group, key=lambda each: (each.at, each.key))[-_MOST_MENTIONS:]


def _mention(night: Night, episode: StoredEpisode) -> Mention | None:
    """The message's most telling statement, as a claim."""
    store, heads = night.store, shipped_heads()
    spans = statement_spans(episode.text, episode.passages)
    texts = [episode.text[start:end] for start, end in spans]
    encodings = store.encoder.embed(texts)
    score, best = max((telling(text, encodings[i], heads), i) for i, text in enumerate(texts))
    if score < _TELLS_A_LITTLE or not mentions_speaker(texts[best]):
        return None
    stated = replace(episode, origin=Origin.STATED)
    claim = extract(stated, [spans[best]], encodings[best : best + 1], heads)[0]
    claim = replace(
        claim, confidence=_CONFIDENCE, salience=_SALIENCE, label=None, author=Author.CONSOLIDATION
    )
    vector = store.embedder.embed([claim.text])[0]
    return episode, Proposal(claim, as_stored(encodings[best]), vector)


def _agreeing(mentions: list[Mention]) -> list[Mention]:
    """Those that say what the latest says."""
    return [
        (episode, each)
        for _, latest in mentions[-1:]
        for episode, each in mentions
        if np.dot(each.encoding, latest.encoding) >= _ALIKE
        and (each.claim.subject, each.claim.negated) == (latest.claim.subject, latest.claim.negated)
    ]


def _believe(night: Night, mentions: list[Mention]) -> None:
    plan = plan_links(night.store, night.scope, [(episode, [each]) for episode, each in mentions])
    keys = [planned.key for [(planned, _)] in plan.claims]
    id, text = mentions[0][0].id, mentions[0][1].claim.text
    with night.reading() as view:
        if not _is_uncontroversial(view, plan, keys):
            return
    if not night.dry_run:
        with night.writing() as transaction:
            view, said = transaction.view, [episode for episode, _ in mentions]
            is_unchanged = all(
                view.episodes.get(each.key) == each and _is_unclaimed(view, each) for each in said
            )
            if not is_unchanged or not _is_uncontroversial(view, plan, keys):
                return
            for vector in (each.vector for _, each in mentions[:1] if each.vector is not None):
                night.store.accept_vectors(transaction.connection, len(vector))
            first, *others = write_claims(transaction, plan, said).values()
            transaction.link(
                Link(first.key, each.key, Relation.REPEATS, "said again", Author.CONSOLIDATION)
                for each in others
            )
            id = first.id
    night.note(id, "promoted", text, f"said {len(mentions)} times")


def _is_uncontroversial(view: View, plan: Plan, own: list[int]) -> bool:
    """An inference mustn't displace what was stated, nor bring back what has ended."""
    return all(
        link.relation in (Relation.REPEATS, Relation.APART)
        and all(
            key in own or (key in view.claims and view.claims[key].valid_to is None)
            for key in (link.earlier, link.later)
        )
        for link in plan.links
    )
