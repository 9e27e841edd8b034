"""Applies the application's `Policy` to a message that comes in by another way than `observe`."""

from stilltrue.records import Episode
from stilltrue.store import Store
from stilltrue.stored import StoredEpisode
from stilltrue.writing.policy import Policy
from stilltrue.writing.screening import Screened, withholding
from stilltrue.writing.topics import forbidden_spans


def without_forbidden_topics(store: Store, screened: Screened) -> Screened:
    if not (screened.text and store.policy.never_store):
        return screened
    spans = forbidden_spans(screened.text, store.policy.never_store, store.encoder)
    return withholding(screened, spans, "on a topic that is never stored")


def veto(policy: Policy, episode: StoredEpisode) -> str | None:
    """The reason, if the policy refuses the message."""
    shown = Episode(
        id=episode.id,
        text=episode.text,
        role=episode.role,
        name=episode.name,
        thread=episode.thread,
        at=episode.at,
    )
    if not (verdict := policy.veto and policy.veto(shown)):
        return None
    return f"vetoed: {verdict}" if isinstance(verdict, str) else "vetoed"
