"""Runs the local models on the findings, so that the transaction has only rules left to apply."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from stilltrue._models.heads import shipped_heads
from stilltrue._models.judge import Verdict, judge
from stilltrue._models.vectors import as_stored
from stilltrue._parts import Store
from stilltrue._reader.llm.drafting import BELIEVED, Draft, draft
from stilltrue._reader.llm.findings import Finding, span_of
from stilltrue._reader.llm.reply import Bearing
from stilltrue._reader.llm.request import Briefing, claims_of
from stilltrue._storage.records import Claim, StoredEpisode
from stilltrue._storage.view import View
from stilltrue._text.sentences import overlap
from stilltrue._write.embedding import Proposal
from stilltrue._write.linking import Plan, plan_links


@dataclass(frozen=True, slots=True)
class Place:
    """Names a claim by its words, since it may not be written yet, or may be gone by then."""

    episode: StoredEpisode
    claim: Claim

    @property
    def order(self) -> tuple[datetime, int, int]:
        return self.episode.at, self.episode.key, self.claim.start


@dataclass(frozen=True, slots=True)
class Tie:
    earlier: Place
    later: Place
    bearing: Bearing
    verdict: Verdict


@dataclass(frozen=True, slots=True)
class Refinement:
    """`local` has the local reconciler's links for `missed`, the drafts that no claim covers."""

    drafts: Sequence[Draft]
    missed: Sequence[Draft]
    local: Plan
    ties: Sequence[Tie]


def plan(store: Store, scope: str, briefing: Briefing, findings: Sequence[Finding]) -> Refinement:
    texts = [finding.text for finding in findings]
    encodings = store.encoder.embed(texts)
    vectors = encodings if store.embedder is store.encoder else store.embedder.embed(texts)
    drafts = [
        draft(
            finding,
            as_stored(encoding),
            vector,
            shipped_heads(),
            is_answer=finding.proposed.message in briefing.questions,
        )
        for finding, encoding, vector in zip(findings, encodings, vectors, strict=True)
    ]
    with store.reading(scope) as view:
        missed = [
            each
            for each in drafts
            if each.finding.proposed.modality in BELIEVED and not _is_covered(view, each.finding)
        ]
        pairs = list(_pairs(view, briefing, drafts))
    proposed = [
        (
            each.finding.episode,
            [Proposal(each.claim, each.encoding, each.vector)] * (not each.doubt),
        )
        for each in missed
    ]
    verdicts = judge([(earlier.claim.text, later.claim.text) for earlier, later, _ in pairs])
    ties = [Tie(*pair, verdict) for pair, verdict in zip(pairs, verdicts, strict=True)]
    return Refinement(drafts, missed, plan_links(store, scope, proposed), ties)


def _is_covered(view: View, finding: Finding) -> bool:
    return any(overlap(span_of(each), finding.span) for each in view.claims_in(finding.episode.key))


def _pairs(
    view: View, briefing: Briefing, drafts: Sequence[Draft]
) -> Iterator[tuple[Place, Place, Bearing]]:
    for each in drafts:
        proposed, here = each.finding.proposed, Place(each.finding.episode, each.claim)
        for id, bearing in dict(proposed.relations).items():
            # What is supposed, asked, quoted or past changes nothing current.
            counts = proposed.modality in BELIEVED or bearing is Bearing.COEXISTS
            if counts and (there := _target(view, briefing, drafts, id, each)):
                earlier, later = sorted((here, there), key=lambda place: place.order)
                yield earlier, later, bearing


def _target(
    view: View, briefing: Briefing, drafts: Sequence[Draft], id: str, source: Draft
) -> Place | None:
    if stored := briefing.beliefs.get(id):
        episode = view.episodes.get(stored.episode_key)
        return Place(episode, stored.claim) if episode else None
    if id == source.finding.proposed.message:
        return None
    # A message may state several things: the one meant is the one most like this claim.
    turn = briefing.turns[id]
    stated = [(each.claim, each.encoding) for each in drafts if each.finding.proposed.message == id]
    stated += [
        (each.claim, view.encodings[each.key])
        for each in claims_of(view, turn)
        if each.key in view.encodings
    ]
    ranked = [
        ((claim.attribute == source.claim.attribute, float(encoding @ source.encoding)), claim)
        for claim, encoding in stated
    ]
    return Place(turn.episode, max(ranked, key=lambda each: each[0])[1]) if ranked else None
