"""How strongly a belief is held on to, from 1 when it is stated down to 0."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from stilltrue.stored import StoredClaim
from stilltrue.view import View

_HALF_LIFE = timedelta(days=720)


def strength(view: View, evidence: Sequence[StoredClaim], now: datetime) -> float:
    half_life = _HALF_LIFE * max(0.05, *(stored.claim.salience for stored in evidence))
    return float(0.5 ** max(0.0, (now - evidence[-1].at) / half_life))
