"""How a belief stands at a given moment, and the public records that say so."""

import math
from collections.abc import Sequence
from datetime import datetime

from stilltrue._beliefs.decay import strength
from stilltrue._beliefs.strikes import struck_spans, with_strikes
from stilltrue._storage.records import StoredClaim, StoredEpisode, worst
from stilltrue._storage.view import View
from stilltrue.records import Belief, Episode, Status

_CONTESTED_CONFIDENCE = 0.6


def status_at(view: View, stored: StoredClaim, moment: datetime, *, past: bool = False) -> Status:
    """With `past`, a belief that ended after `moment` counts as still held."""
    status = stored.status
    if past and status is Status.SUPERSEDED and stored.valid_to and stored.valid_to > moment:
        status = Status.CURRENT
    expiry = stored.claim.expires_at
    if expiry is not None and expiry <= moment and status in (Status.CURRENT, Status.CONTESTED):
        latest = expires_at(view.evidence(stored.belief_id))
        return Status.EXPIRED if latest is not None and latest <= moment else status
    return status


def expires_at(evidence: Sequence[StoredClaim]) -> datetime | None:
    """The last word decides, so that saying a thing again renews it."""
    return evidence[-1].claim.expires_at


def has_expired(episode: StoredEpisode, moment: datetime) -> bool:
    return episode.expires is not None and episode.expires <= moment


def confidence(evidence: Sequence[StoredClaim]) -> float:
    is_contested = evidence[0].status is Status.CONTESTED
    return support(evidence) * (_CONTESTED_CONFIDENCE if is_contested else 1)


def support(evidence: Sequence[StoredClaim]) -> float:
    """Grows with each message that states the belief, and with nothing else."""
    best: dict[int, float] = {}
    for stored in evidence:
        best[stored.episode_key] = max(stored.claim.confidence, best.get(stored.episode_key, 0))
    return 1 - math.prod(1 - value for value in best.values())


def leading(evidence: Sequence[StoredClaim]) -> StoredClaim:
    """The claim that words the belief: the first from the best author."""
    return max(evidence, key=lambda stored: stored.claim.author.authority)


def sources(view: View, evidence: Sequence[StoredClaim]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(view.episodes[stored.episode_key].id for stored in evidence))


def belief_record(view: View, evidence: Sequence[StoredClaim], now: datetime) -> Belief:
    first, lead = evidence[0], leading(evidence)
    status = status_at(view, first, now)
    quotes = {stored.episode_key: view.quote(stored) for stored in evidence}
    return Belief(
        id=first.belief_id,
        text=with_strikes(lead.claim.text, struck_spans(view, lead, now)),
        status=status,
        subject=lead.claim.subject,
        attribute=lead.claim.attribute,
        value=lead.claim.value,
        confidence=round(confidence(evidence), 4),
        strength=round(strength(view, evidence, now), 4),
        valid_from=first.claim.valid_from or first.at,
        valid_to=expires_at(evidence) if status is Status.EXPIRED else first.valid_to,
        learnt_at=min(view.episodes[stored.episode_key].learnt_at for stored in evidence),
        sources=sources(view, evidence),
        quotes=tuple(quotes.values()),
        role=lead.role,
        name=lead.name,
        faded=all(stored.faded for stored in evidence),
    )


def episode_record(view: View, episode: StoredEpisode, now: datetime) -> Episode:
    statuses = [status_at(view, each, now) for each in view.claims_in(episode.key)]
    return episode.public(worst(statuses or [Status.EXPIRED] * has_expired(episode, now)))
