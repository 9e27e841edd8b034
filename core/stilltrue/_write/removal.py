"""Takes words and claims out of a scope, and leaves the rest standing as it stood."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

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
from stilltrue._text.sentences import Span, joined_spans, overlap, passage_spans
from stilltrue._text.words import WITHHELD, words
from stilltrue._write.transaction import ANALYSE, Transaction
from stilltrue.records import Relation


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


def remove_claims(transaction: Transaction, keys: Collection[int]) -> None:
    """What they ended stays ended, and what they held together stays one belief."""
    view, doomed = transaction.view, set(keys)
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
                    transaction.decide(UserDecision(last.words, ruling, at))
        for link, by in list(strikers(view, id)):
            for struck in link.words if by.key in doomed and link.earlier not in doomed else ():
                on = view.claims[link.earlier].words
                transaction.decide(UserDecision(on, Ruling.STRUCK, by.at, struck=struck))
        if id in thinned:
            transaction.link(
                StoredLink(
                    one.key, two.key, Relation.REPEATS, "says the same", Author.CONSOLIDATION
                )
                for one, two in pairwise(left)
                if two.key not in view.links.get(one.key, ())
            )
    # Links that bridge the gap inherit these reasons, in which a reader may have quoted the words.
    transaction.link(
        [
            replace(link, reason="an earlier or later word on the matter")
            for key in doomed
            for link in view.links.get(key, {}).values()
            if link.author in (Author.LOCAL, Author.LLM)
        ]
    )
    transaction.remove_claims(sorted(doomed))


def withhold(transaction: Transaction, episode: StoredEpisode, spans: Iterable[Span]) -> None:
    """Cuts spans that no claim quotes any more. A message with no words left goes whole."""
    if (left := cut(episode, transaction.view.claims_in(episode.key), spans)) is None:
        remove_episodes(transaction, [episode.key])
        return
    transaction.update_episodes([left[0]])
    transaction.update_claims(left[1])
    transaction.set_vectors(episode.key, None)  # they were made from the words that went
    transaction.enqueue(ANALYSE, [episode.key])
