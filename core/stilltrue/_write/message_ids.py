"""Gives messages without an id one, so that a resent history is recognised."""

import hashlib
import uuid
from collections import Counter
from collections.abc import Sequence

from stilltrue._messages import Message
from stilltrue._storage.view import View


def assign_ids(view: View, messages: Sequence[Message], texts: Sequence[str]) -> list[str]:
    """`texts` are the messages' screened texts, empty for those that are dropped."""
    resent = _resent(view, messages, texts)
    seen: Counter[str] = Counter()
    ids = []
    for position, (message, text) in enumerate(zip(messages, texts, strict=True)):
        if message.id is not None:
            ids.append(message.id)
        elif message.at is None:
            ids.append(resent.get(position) or f"m{uuid.uuid4().hex[:16]}")
        else:
            seed = repr((message.role, message.name, message.thread, message.at.timestamp(), text))
            seen[seed] += 1
            hashed = hashlib.blake2b(f"{seed}{seen[seed]}".encode(), digest_size=8)
            ids.append(f"m{hashed.hexdigest()}")
    return ids


def _resent(view: View, messages: Sequence[Message], texts: Sequence[str]) -> dict[int, str]:
    """The ids of the batch's opening messages, if they are the thread's last ones over again.

    A lone message is never taken for a resend: people do repeat themselves.
    """
    if len(messages) < 2 or len({message.thread for message in messages}) > 1:
        return {}
    kept = [position for position, text in enumerate(texts) if text]
    sent = [(messages[i].role, messages[i].name, texts[i]) for i in kept]
    turns = view.threads.get(messages[0].thread, [])[-len(sent) :] if sent else []
    tail = [view.episodes[key] for _, key in turns]
    stored = [(episode.role, episode.name, episode.text) for episode in tail]
    for start, first in enumerate(stored):
        if first == sent[0] and stored[start:] == sent[: len(stored) - start]:
            return dict(zip(kept, (episode.id for episode in tail[start:]), strict=False))
    return {}
