"""Gives messages without an id one, so that a resent history is recognised."""

import hashlib
import uuid
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from difflib import SequenceMatcher

from stilltrue._messages import Message
from stilltrue._storage.records import StoredEpisode
from stilltrue._storage.view import View
from stilltrue._text.forgotten import digest, sent_tombstone

_SLACK = 100  # stored turns that the client no longer has: regenerated, or of another chat
_TELLING_WORDS = 4
_BEYOND_CHANCE = 4


@dataclass(slots=True)
class Resend:
    """By position in the batch: those that are `stored`, and those that were `forgotten`.

    The old ones that are neither get `times`, so that they don't pass for the latest word.
    """

    stored: dict[int, StoredEpisode] = field(default_factory=dict)
    forgotten: set[int] = field(default_factory=set)
    times: dict[int, datetime] = field(default_factory=dict)


def assign_ids(messages: Sequence[Message], texts: Sequence[str], resend: Resend) -> list[str]:
    """`texts` are the messages' screened texts, empty for those that are dropped."""
    seen: Counter[str] = Counter()
    ids = []
    for position, (message, text) in enumerate(zip(messages, texts, strict=True)):
        if message.id is not None:
            ids.append(message.id)
        elif known := resend.stored.get(position):
            ids.append(known.id)
        elif message.at is None:
            ids.append(f"m{uuid.uuid4().hex[:16]}")
        else:
            seed = repr((message.role, message.name, message.thread, message.at.timestamp(), text))
            seen[seed] += 1
            hashed = hashlib.blake2b(f"{seed}{seen[seed]}".encode(), digest_size=8)
            ids.append(f"m{hashed.hexdigest()}")
    return ids


def recognise(view: View, messages: Sequence[Message], texts: Sequence[str]) -> Resend:
    """Lines the batch up with the end of its thread.

    A lone message is never taken for a resend: people do repeat themselves.
    """
    kept = [i for i, text in enumerate(texts) if text and messages[i].id is None]
    if len(messages) < 2 or not kept or len({message.thread for message in messages}) > 1:
        return Resend()
    secret = view.scope.secret
    tail = view.last_turns(messages[0].thread, 2 * len(kept) + _SLACK)
    digests = {i: digest(secret, messages[i].text) for i in kept}
    # Words may have been cut from a stored message since, and then only its digest is as sent.
    wording = {each.digest: each.text for each in tail}
    sent = [(messages[i].role, messages[i].name, wording.get(digests[i], texts[i])) for i in kept]
    # Two that were sent alike must look alike, even if only one has been cut.
    held = [(e.role, e.name, wording[e.digest] if e.digest else e.text) for e in tail]
    pairs = _aligned(sent, held)
    found = Resend({kept[i]: tail[j] for i, j in pairs})
    last_stored = max(found.stored, default=0)
    for n, i in enumerate(kept if view.buried else ()):
        is_old = not n or i < last_stored
        follows = kept[n - 1] in found.stored or kept[n - 1] in found.forgotten
        is_buried = i not in found.stored and sent_tombstone(secret, digests[i]) in view.buried
        if is_buried and (is_old or follows):
            found.forgotten.add(i)
    old = sorted({*found.stored, *found.forgotten})
    if not old:
        return Resend()

    after = tail[pairs[-1][1] + 1 :] if pairs else []
    opens, goes_on = old[0] == kept[0], old[-1] < kept[-1]
    is_latest = not any(each.role == "user" for each in after)
    if len(old) == 1:
        is_first = bool(pairs) and (not after or pairs[0][1] == 0)
        is_resend = opens and is_latest and (is_first or _is_telling(texts[old[0]]))
    else:
        is_resend = len(old) >= _BEYOND_CHANCE or (opens and (is_latest or goes_on))
    if not is_resend:
        return Resend()
    following = None
    for i in reversed(kept):
        if i in found.stored:
            following = found.stored[i].at
        elif following:
            following = found.times[i] = following - timedelta(microseconds=1)
    # The same words at another given time are another message.
    found.stored = {i: e for i, e in found.stored.items() if messages[i].at is None}
    return found


def _aligned(
    sent: Sequence[tuple[str, str | None, str]], held: Sequence[tuple[str, str | None, str]]
) -> list[tuple[int, int]]:
    """Positions of the same message in both. Of two places that fit alike, the later wins."""
    if set(sent).isdisjoint(held):
        return []
    blocks = SequenceMatcher(None, sent[::-1], held[::-1]).get_matching_blocks()[:-1]
    pairs: list[tuple[int, int]] = []
    for a, b, size in reversed(blocks):
        i, j = len(sent) - a - size, len(held) - b - size
        skipped = held[pairs[-1][1] + 1 : j] if pairs else ()
        # One "yes" among turns that the batch doesn't have is another "yes".
        is_amid = all(any(role == "user" for role, *_ in side) for side in (skipped, held[j + 1 :]))
        if size > 1 or _is_telling(sent[i][2]) or not is_amid:
            pairs += [(i + n, j + n) for n in range(size)]
    return pairs


def _is_telling(text: str) -> bool:
    return len(text.split()) >= _TELLING_WORDS
