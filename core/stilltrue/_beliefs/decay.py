"""How strongly a memory is held on to, from 1 when it is said down to 0."""

import math
import re
from collections.abc import Sequence
from datetime import datetime
from enum import IntEnum

from stilltrue._storage.records import Modality, StoredClaim, StoredEpisode
from stilltrue._storage.view import View
from stilltrue._text.words import word_set

FADES_BELOW = 0.125  # three half-lives
# So many days of being recalled are worth one fresh mention. Restoring counts as all of them.
USES_LIKE_A_MENTION = 50

# Half-lives in days. The first two are at full salience, and the others run from the expiry.
_LASTING = 1080
_EPISODIC = 360
_LAPSED_PLAN = 90
_LAPSED_STATE = 10
_DAY = 86_400

_OF_THEIR_TIME = word_set("event expense detail measure schedule status task")
_KEPT_FOR_GOOD = word_set("allergy condition medication diet instruction name pronouns")
_POSSIBLY_VITAL = 0.25
_DANGER = re.compile(
    r"allerg|anaphyla|intoleran|epi-?pen|c(?:o)?eliac|diabet|epilep|asthma|pacemaker|blood type"
    r"|defibrillator|dialysis|\bstents?\b",
    re.IGNORECASE,
)


class MessageKind(IntEnum):
    """What a message is, apart from the beliefs that it states. The value is its half-life."""

    IDLE = 10  # the user's questions, requests and musings
    REPLY = 30  # an assistant's or a tool's
    TELLING = 120  # it says something about someone, short of a belief
    BETWEEN_PEOPLE = 365


def strength(view: View, evidence: Sequence[StoredClaim], now: datetime) -> float:
    """`evidence` is a belief's claims, oldest first."""
    if is_permanent(evidence):
        return 1.0
    last = evidence[-1]
    episodes = [view.episodes[stored.episode_key] for stored in evidence]
    since = max(map(_fresh_at, episodes))
    if (expiry := last.claim.expires_at) is not None:
        since = max(since, expiry.timestamp())
        days: float = _LAPSED_STATE if last.claim.modality is Modality.PASSING else _LAPSED_PLAN
    else:
        salience = max(0.05, *(stored.claim.salience for stored in evidence))
        days = salience * (_EPISODIC if last.claim.attribute in _OF_THEIR_TIME else _LASTING)
    # Saying it five times in one sitting is still one occasion.
    occasions = len({stored.at.date() for stored in evidence})
    days *= (1 + math.log2(occasions)) * _practice(max(episode.uses for episode in episodes))
    return float(0.5 ** max(0.0, (now.timestamp() - since) / (days * _DAY)))


def message_strength(episode: StoredEpisode, kind: MessageKind, now: datetime) -> float:
    half_life = kind * _DAY * _practice(episode.uses)
    return float(0.5 ** max(0.0, (now.timestamp() - _fresh_at(episode)) / half_life))


def is_permanent(evidence: Sequence[StoredClaim]) -> bool:
    """Values, safety facts and standing instructions don't fade while they hold."""
    if evidence[-1].claim.data is not None:
        return True
    return evidence[-1].valid_to is None and any(map(_is_vital, evidence))


def _is_vital(stored: StoredClaim) -> bool:
    claim = stored.claim
    if is_about_safety(claim.text):
        return True
    if claim.expires_at is not None:
        return False
    shares = claim.features.attributes
    likely = shares.get("allergy", 0) + shares.get("condition", 0) + shares.get("medication", 0)
    return bool(claim.label or claim.attribute in _KEPT_FOR_GOOD or likely >= _POSSIBLY_VITAL)


def is_about_safety(text: str) -> bool:
    """A net under the reader, for the words whose loss could do harm."""
    return bool(_DANGER.search(text))


def _fresh_at(episode: StoredEpisode) -> float:
    """Use draws the start of its decay towards the last use, a little each time."""
    said = episode.at.timestamp()
    if episode.used_at is None:
        return said
    share = min(1.0, episode.uses / USES_LIKE_A_MENTION)
    return said + share * max(0.0, episode.used_at.timestamp() - said)


def _practice(uses: int) -> float:
    return 1 + 0.1 * math.log2(1 + uses)
