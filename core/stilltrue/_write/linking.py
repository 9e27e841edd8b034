"""Puts a reading in the place of its reader's last one, and leaves all other authors' alone."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product

from stilltrue._beliefs import values
from stilltrue._beliefs.edits import Edits
from stilltrue._beliefs.rivalry import OUTDATING
from stilltrue._storage.records import (
    Author,
    FullClaim,
    Ruling,
    StoredClaim,
    StoredEpisode,
    StoredLink,
    episode_key_of,
)
from stilltrue._storage.view import View
from stilltrue._text.quoting import locate
from stilltrue._text.sentences import Span, overlap
from stilltrue._text.words import content_stems, fingerprint
from stilltrue._write.reading import Proposal, Tie, Understanding
from stilltrue.errors import ModelError
from stilltrue.records import Relation

_BACKFILLED = {
    Relation.YIELDS: Relation.SUPERSEDES,
    Relation.STRIKES: Relation.APART,
    Relation.DOUBTS: Relation.APART,
}
logger = logging.getLogger(__name__)


def record(
    edits: Edits,
    found: Understanding,
    episodes: Sequence[StoredEpisode],
    ids: Mapping[tuple[str, str], str] | None = None,
) -> list[StoredEpisode]:
    """Returns the messages that must be read again, because they changed in the meantime.

    `ids` has, by message and fingerprint, the claims' ids from before an edit.
    """
    view = edits.view
    read: list[StoredEpisode] = []
    left: list[StoredEpisode] = []
    try:
        ties = [*found.ties, *found.again(view)]
    except ModelError as error:
        logger.warning("%d messages will be read again: %s", len(episodes), error)
        return list(episodes)
    for episode in (each for each in episodes if each.key in view.episodes):
        is_fitted = (
            found.author is not Author.LOCAL
            or view.decided_spans(episode.key) <= found.decided[episode.id]
        )
        (read if is_fitted and view.is_unchanged(episode) else left).append(episode)
    for episode in (view.episodes[each.key] for each in read):
        _replace_claims(edits, found, episode, ids or {})
        if found.author is Author.LOCAL and episode.reader != found.reader:
            edits.update_episodes([replace(episode, reader=found.reader)])
        elif found.author is Author.LLM:
            rejected = (*episode.rejected, *_reject(edits, episode, found.rejected))
            edits.update_episodes([replace(episode, llm_reader=found.reader, rejected=rejected)])
    for episode in read:
        edits.honour_decisions(episode.key)
    unread = found.proposals.keys() - {each.id for each in read}
    ties = [tie for tie in ties if unread.isdisjoint([tie.earlier.message, tie.later.message])]
    ties += [tie for each in read for tie in _against_set_values(view, each)]
    link(edits, ties, found.author, found.pieces)
    return left


def link(
    edits: Edits, ties: Iterable[Tie], author: Author, pieces: Mapping[tuple[str, Span], list[Span]]
) -> None:
    """Where a claim was cut into pieces, its link goes to the one most like the other claim."""
    view = edits.view

    def standing(claim: FullClaim) -> list[StoredClaim]:
        episode, spans = view.episode(claim.message), pieces.get((claim.message, claim.span))
        return [
            each
            for each in (view.claims_in(episode.key) if episode else ())
            if (
                each.claim.span in spans
                if spans
                else (each.claim.start, each.claim.text) == (claim.start, claim.text)
            )
        ]

    for tie in ties:
        pairs = [
            (a, b) for a, b in product(standing(tie.earlier), standing(tie.later)) if a.key != b.key
        ]
        pairs = [
            (a, b)
            for a, b in pairs
            if not tie.words or any(locate(w, a.claim.text) for w in tie.words)
        ]
        if not pairs:
            continue
        earlier, later = max(
            pairs, key=lambda pair: view.encodings.likeness(pair[0].key, pair[1].key)
        )
        relation = tie.relation
        if later.order < earlier.order:
            # An older message outdates nothing of a newer one, which may outdate it instead.
            earlier, later = later, earlier
            relation = _BACKFILLED.get(relation, relation)
        if earlier.role == "user" and later.role != "user":
            continue  # an assistant or a tool neither overrides the user nor adds to their word
        if relation in OUTDATING and _was_restored_after(view, earlier, later):
            relation = Relation.APART
        if relation in OUTDATING and later.claim.author.decides and later.claim.data is None:
            relation = Relation.APART  # a correction changes the belief that it was made to
        words = tie.words if relation is Relation.STRIKES else ()
        if words and _leaves_nothing(earlier.claim.text, words):
            relation, words = Relation.SUPERSEDES, ()
        elif any(_stands_twice(each, earlier.claim.text) for each in words):
            relation, words = Relation.DOUBTS, ()  # striking the wrong "5 mg" would hide a fact
        reason = tie.reason or relation.value
        edits.link([StoredLink(earlier.key, later.key, relation, reason, author, words)])


def _against_set_values(view: View, episode: StoredEpisode) -> Iterator[Tie]:
    """A reader meets only its own label, and the application may have chosen another."""
    for said in (stored.claim for stored in view.claims_in(episode.key)):
        for kept in values.namesakes(view, said.label, spoken=False) if said.label else ():
            if fingerprint(kept.claim.value) != fingerprint(said.value):
                relation = Relation.CONTESTS if said.features.hedged else Relation.SUPERSEDES
                yield Tie(kept.claim, said, relation, f"a new {said.label}")


def _leaves_nothing(text: str, struck: Sequence[str]) -> bool:
    spans = [span for words in struck if (span := locate(words, text))]
    return not content_stems(
        "".join(c for i, c in enumerate(text) if not any(a <= i < b for a, b in spans))
    )


def _stands_twice(words: str, text: str) -> bool:
    return bool((first := locate(words, text)) and locate(words, text[first[1] :]))


def _reject(edits: Edits, episode: StoredEpisode, claims: Sequence[FullClaim]) -> list[Span]:
    """Takes the first reader's false claims out, and so revives what they had retired."""
    view, spans = edits.view, {each.span for each in claims if each.message == episode.id}
    spans -= view.decided_spans(episode.key)
    false = [
        s
        for s in view.claims_in(episode.key)
        if s.claim.span in spans and s.claim.author is Author.LOCAL
    ]
    for stored in false:
        edits.unlink(view.links_of(stored.key))
        edits.remove_claims([stored.key])
    return [stored.claim.span for stored in false]


def _was_restored_after(view: View, earlier: StoredClaim, later: StoredClaim) -> bool:
    """Whoever restored it could see the later message, whatever a reader makes of that now."""
    learnt_at = view.episodes[later.episode_key].learnt_at
    return any(
        each.ruling is Ruling.RESTORED and each.words == earlier.words and learnt_at < each.at
        for each in view.decisions.get(earlier.episode_key, ())
    )


def _replace_claims(
    edits: Edits, found: Understanding, episode: StoredEpisode, ids: Mapping[tuple[str, str], str]
) -> None:
    view, author = edits.view, found.author
    before, decided = view.claims_in(episode.key), view.decided_spans(episode.key)
    matches = _matched(before, found.proposals[episode.id], author, decided)
    heirs = {stored.key: proposal for proposal, stored in matches if stored}
    if author is Author.LOCAL or (author is Author.LLM and episode.llm_reader):
        for stored in before:
            heir = heirs.get(stored.key)
            if heir or stored.claim.author is author or stored.overruled or author is Author.LLM:
                is_reworded = bool(heir and heir.claim.span != stored.claim.span)
                edits.unlink(_withdrawn_links(view, stored, found, is_reworded=is_reworded))
    for proposal, old in matches:
        claim = proposal.claim
        if old:
            _put_on(edits, old, proposal)
        elif author is Author.LOCAL or not any(overlap(s.claim.span, claim.span) for s in before):
            id = ids.get((episode.id, fingerprint(claim.text)))
            new = edits.add_claim(episode, claim, proposal.encoding, proposal.vector, id=id)
            edits.update_claims([replace(new, faded=True)] if episode.faded else [])
    for stored in (each for each in before if each.key not in heirs):
        if stored.overruled and author in (Author.LOCAL, stored.claim.author):
            claim = stored.claim if author is Author.LOCAL else stored.overruled
            edits.update_claims([replace(stored, claim=claim, overruled=None)])
        elif stored.claim.author is author and stored.claim.span not in decided:
            edits.remove_claims([stored.key])


def _matched(
    before: list[StoredClaim], proposals: list[Proposal], author: Author, decided: set[Span]
) -> list[tuple[Proposal, StoredClaim | None]]:
    """Each new claim with the old one whose id it takes: the one that shares most of its words."""
    by_span = {stored.claim.span: stored for stored in before}
    heirs = {n: by_span.pop(each.claim.span, None) for n, each in enumerate(proposals)}
    shares = [
        (min(new.claim.end, span[1]) - max(new.claim.start, span[0]), n, span)
        for n, new in enumerate(proposals)
        for span, old in (by_span.items() if heirs[n] is None else ())
        if old.claim.author is author and not old.overruled and span not in decided
    ]
    for shared, n, span in sorted(shares, key=lambda each: -each[0]):
        if shared > 0 and heirs[n] is None:
            heirs[n] = by_span.pop(span, None)
    return [(proposals[n], stored) for n, stored in heirs.items()]


def _withdrawn_links(
    view: View, stored: StoredClaim, found: Understanding, *, is_reworded: bool
) -> list[StoredLink]:
    """A link belongs to the reading of whichever of its two messages arrived last.

    If that one has been read by this reader already, it was shown other words.
    """
    return [
        link
        for link in view.links_of(stored.key)
        for owner in [episode_key_of(max(link.earlier, link.later))]
        if link.author is found.author
        and (
            owner == stored.episode_key
            or (is_reworded and view.episodes[owner].reader == found.reader)
        )
    ]


def _put_on(edits: Edits, stored: StoredClaim, proposal: Proposal) -> None:
    """The first reader's claim is kept under a stronger author's, for when that one goes."""
    old, new = stored.claim, proposal.claim
    if old.author is new.author:
        changed = replace(stored, claim=new)
    elif old.author is Author.LOCAL:
        changed = replace(stored, claim=new, overruled=old)
    else:
        changed = replace(stored, overruled=new) if new.author is Author.LOCAL else stored
    edits.update_claims([changed])
    if proposal.vector is not None or old.text != new.text:
        edits.set_claim_vectors(stored.key, proposal.encoding, proposal.vector)
