"""Links new claims to what is known. The judge runs before the transaction, holding no lock."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from stilltrue._models.heads import shipped_heads
from stilltrue._models.judge import judge
from stilltrue._parts import Store
from stilltrue._reader.local.matching import Pairing, pairings
from stilltrue._reader.local.verdicts import by_verdict
from stilltrue._storage.records import Link, StoredClaim, StoredEpisode, claim_key
from stilltrue._storage.view import View
from stilltrue._write.embedding import Analysis, Proposal, analyse
from stilltrue._write.transaction import Transaction
from stilltrue.errors import ModelError

# Until they are written, new episodes go by keys above any that the ledger will reach.
_UNWRITTEN = 1 << 42
_CLAIMS_PER_LOCK = 64
_MOST_REMATCHED = 20
logger = logging.getLogger(__name__)

Proposed = Sequence[tuple[StoredEpisode, Sequence[Proposal]]]


@dataclass(slots=True)
class Plan:
    """The links for a batch's claims, as of the claim `newest_known`."""

    claims: list[list[tuple[StoredClaim, Proposal]]] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    known_ids: dict[int, str] = field(default_factory=dict)
    newest_known: int = -1


def prepare(
    store: Store, scope: str, episodes: Sequence[StoredEpisode]
) -> tuple[list[Analysis], Plan]:
    """All the models' work on these episodes. What fails is left in each `problem`."""
    analyses = analyse(episodes, store.embedder, store.encoder)
    try:
        proposed = [(each, found.proposals) for each, found in zip(episodes, analyses, strict=True)]
        plan = plan_links(store, scope, proposed)
    except ModelError as error:
        # A claim that wasn't reconciled could leave two beliefs current.
        analyses = [Analysis(found.vectors, problem=str(error)) for found in analyses]
        plan = Plan([[] for _ in episodes])
    if any(found.problem for found in analyses):
        logger.warning("A model is down. %d messages are kept, to be indexed later.", len(episodes))
    return analyses, plan


def plan_links(store: Store, scope: str, proposed: Proposed) -> Plan:
    """May raise `ModelError`."""
    plan, found = Plan(), []
    for position, (episode, proposals) in enumerate(proposed):
        plan.claims.append([])
        for number, proposal in enumerate(proposals):
            unwritten = StoredClaim(
                key=claim_key(_UNWRITTEN + position, number),
                id="",
                claim=proposal.claim,
                at=episode.at,
                role=episode.role,
                name=episode.name,
                belief_id="",
            )
            plan.claims[-1].append((unwritten, proposal))
    waiting = [(new, proposal.encoding) for own in plan.claims for new, proposal in own]
    batch = None
    for start in range(0, len(waiting), _CLAIMS_PER_LOCK):
        with store.reading(scope) as view:
            if batch is None:
                batch, plan.newest_known = View(view.scope), view.newest_claim
            for new, encoding in waiting[start : start + _CLAIMS_PER_LOCK]:
                batch.put_claim(new, encoding)
                found += pairings([view, batch], new, encoding, shipped_heads())
                found += _joined_by_alias([view, batch], new)
    plan.known_ids = {each.key: each.id for pair in found for each in (pair.earlier, pair.later)}
    plan.links = judged(found)
    return plan


def write_claims(
    transaction: Transaction, plan: Plan, episodes: Sequence[StoredEpisode | None]
) -> dict[int, StoredClaim]:
    """Takes the plan's episodes as they were written, with None for any that was not.

    Returns the written claims by the keys that they had in the plan.
    """
    view = transaction.view
    new = [
        (episode, planned, proposal)
        for episode, own in zip(episodes, plan.claims, strict=True)
        for planned, proposal in own
        if episode is not None
    ]
    late: list[Pairing] = []
    # If another writer got in since the plan, only its few claims are left to judge.
    for _, planned, proposal in new if view.newest_claim > plan.newest_known else ():
        late += pairings(
            [view], planned, proposal.encoding, shipped_heads(), beyond=plan.newest_known
        )
    written = {
        planned.key: transaction.add_claim(episode, each.claim, each.encoding, each.vector)
        for episode, planned, each in new
    }

    def resolved(key: int) -> StoredClaim | None:
        known = view.claims.get(key)
        return (
            known if known and plan.known_ids.get(key, known.id) == known.id else written.get(key)
        )

    for link in [*plan.links, *judged(late)]:
        earlier, later = resolved(link.earlier), resolved(link.later)
        if earlier and later and earlier.order < later.order:
            transaction.link([replace(link, earlier=earlier.key, later=later.key)])
    return written


def judged(found: Iterable[Pairing]) -> list[Link]:
    distinct = {(pair.earlier.key, pair.later.key): pair for pair in found}.values()
    texts = list(dict.fromkeys(pair.texts for pair in distinct if pair.settled is None))
    verdicts = dict(zip(texts, judge(texts), strict=True))
    links = (
        pair.settled
        or by_verdict(pair.earlier, pair.later, verdicts[pair.texts], aliased=pair.aliased)
        for pair in distinct
    )
    return [link for link in links if link]


def _joined_by_alias(views: Sequence[View], new: StoredClaim) -> list[Pairing]:
    """Learning that Oda is the sister makes what was said of each comparable."""
    found = []
    for name in {pair[1] for pair in new.claim.features["aliases"]}:
        for view in views:
            for known in view.tagged(f"entity:{name}")[-_MOST_REMATCHED:]:
                if name in known.claim.features["who"] and known.key in view.encodings:
                    again = pairings(views, known, view.encodings[known.key], shipped_heads())
                    found += [pair for pair in again if pair.aliased]
    return found
