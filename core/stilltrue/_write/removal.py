"""Takes words and claims out of a scope, and leaves the rest standing as it stood."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from stilltrue._beliefs.edits import Edits
from stilltrue._beliefs.strikes import strikers
from stilltrue._storage.records import (
    Author,
    FullClaim,
    Ruling,
    StoredClaim,
    StoredEpisode,
    StoredLink,
    UserDecision,
)
from stilltrue._text.lexicon import ROLES
from stilltrue._text.sentences import Span, joined_spans, overlap, passage_spans
from stilltrue._text.words import WITHHELD, content_stems, words
from stilltrue._write.transaction import ANALYSE, Transaction
from stilltrue.records import Change, Relation


def cut(
    episode: StoredEpisode, claims: Iterable[StoredClaim], spans: Iterable[Span]
) -> tuple[StoredEpisode, list[StoredClaim]] | None:
    """The message and the claims that are left, or None if it has no words left."""
    cuts = joined_spans(spans)
    text = episode.text
    for start, end in reversed(cuts):
        text = text[:start] + WITHHELD + text[end:]
    if not words(text.replace(WITHHELD, "")):
        return None

    def shifted(position: int) -> int:
        return position + sum(len(WITHHELD) - (b - a) for a, b in cuts if b <= position)

    def moved(claim: FullClaim) -> FullClaim:
        return replace(claim, start=shifted(claim.start))

    kept = [
        replace(each, claim=moved(each.claim), overruled=each.overruled and moved(each.overruled))
        for each in claims
        if not any(overlap(each.claim.span, span) for span in cuts)
    ]
    rejected = tuple(
        (shifted(start), shifted(end))
        for start, end in episode.rejected
        if not any(overlap((start, end), span) for span in cuts)
    )
    return replace(episode, text=text, passages=passage_spans(text), rejected=rejected), kept


def remove_episodes(transaction: Transaction, keys: Sequence[int]) -> None:
    claims = [claim for key in keys for claim in transaction.view.claims_of.get(key, ())]
    remove_claims(transaction, claims)
    transaction.remove_episodes(keys)


def remove_claims(edits: Edits, keys: Collection[int]) -> None:
    """What they ended stays ended, and what they held together stays one belief."""
    view, doomed = edits.view, set(keys)
    linked = {other for key in doomed for other in view.links.get(key, ())}
    thinned = {view.claims[key].belief_id for key in doomed}
    for id in thinned | {view.claims[key].belief_id for key in linked}:
        evidence = view.evidence(id)
        if not (left := [stored for stored in evidence if stored.key not in doomed]):
            continue
        last = left[-1]
        retracted_at = next((each.retracted_at for each in evidence if each.retracted_at), None)
        if last.valid_to is not None:
            closed_at = last.closed_at if last.valid_to == retracted_at else last.valid_to
            for ruling, at in ((Ruling.ENDED, closed_at), (Ruling.RETRACTED, retracted_at)):
                if at is not None:
                    edits.decide(UserDecision(last.words, ruling, at))
        for link, by in list(strikers(view, id)):
            for struck in link.words if by.key in doomed and link.earlier not in doomed else ():
                on = view.claims[link.earlier].words
                edits.decide(UserDecision(on, Ruling.STRUCK, by.at, struck=struck))
        if id in thinned:
            edits.link(
                StoredLink(
                    one.key, two.key, Relation.REPEATS, "says the same", Author.CONSOLIDATION
                )
                for one, two in pairwise(left)
                if two.key not in view.links.get(one.key, ())
            )
    # Links that bridge the gap inherit these reasons, in which a reader may have quoted the words.
    edits.link(
        [
            replace(link, reason="an earlier or later word on the matter")
            for key in doomed
            for link in view.links.get(key, {}).values()
            if link.author in (Author.LOCAL, Author.LLM)
        ]
    )
    edits.remove_claims(sorted(doomed))


def withhold(transaction: Transaction, episode: StoredEpisode, spans: Iterable[Span]) -> None:
    """Cuts spans that no claim quotes any more. A message with no words left goes whole."""
    if (left := cut(episode, transaction.view.claims_in(episode.key), spans)) is None:
        remove_episodes(transaction, [episode.key])
        return
    transaction.update_episodes([left[0]])
    transaction.update_claims(left[1])
    transaction.set_vectors(episode.key, None)  # they were made from the words that went
    transaction.enqueue(ANALYSE, [episode.key])


def unname(edits: Edits, forgotten: set[str], cuts: Mapping[int, Iterable[Span]]) -> list[Change]:
    """A reader may have taken a subject from words that are gone: "He" was the one named there.

    `forgotten` are those words' stems, and `cuts` their places, by episode.
    """
    view = edits.view
    subjects = {
        stored.key: content_stems(stored.claim.subject) - content_stems(stored.name or stored.role)
        for stored in view.claims.values()
    }
    gone = (set().union(*subjects.values()) & forgotten) - content_stems(" ".join(ROLES.values()))
    for episode in view.episodes.values():
        if gone and (left := cut(episode, (), cuts.get(episode.key, ()))):
            gone -= content_stems(left[0].text)

    def unnamed(claim: FullClaim) -> FullClaim:
        def kept(names: Iterable[str]) -> tuple[str, ...]:
            return tuple(n for n in names if gone.isdisjoint(content_stems(n.split(":", 1)[-1])))

        old = claim.features
        features = replace(old, who=kept(old.who), nodes=kept(old.nodes), tags=kept(old.tags))
        return replace(
            claim, subject="".join(kept([claim.subject])) or "someone", features=features
        )

    named = [view.claims[key] for key in sorted(subjects) if subjects[key] & gone]
    edits.update_claims(
        [
            replace(s, claim=unnamed(s.claim), overruled=s.overruled and unnamed(s.overruled))
            for s in named
        ]
    )
    reason = "only the forgotten words named its subject"
    texts = {stored.belief_id: stored.claim.text for stored in named}
    return [Change(id=id, action="unnamed", text=text, reason=reason) for id, text in texts.items()]
