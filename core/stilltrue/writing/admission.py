"""Applies the application's `Policy` to a screened message."""

from datetime import datetime

from stilltrue.messages import Message
from stilltrue.records import Episode
from stilltrue.store import Store
from stilltrue.writing.screening import Screened, withholding
from stilltrue.writing.topics import forbidden_spans


def admitted(
    store: Store, message: Message, id: str, screened: Screened, now: datetime
) -> Screened:
    if screened.text and store.policy.never_store:
        spans = forbidden_spans(screened.text, store.policy.never_store, store.encoder)
        screened = withholding(screened, spans, "on a topic that is never stored")
    if screened.text and store.policy.veto:
        verdict = store.policy.veto(
            Episode(
                id=id,
                text=screened.text,
                role=message.role,
                name=message.name,
                thread=message.thread,
                at=message.at or now,
            )
        )
        if verdict:
            return Screened("", (f"vetoed: {verdict}" if isinstance(verdict, str) else "vetoed",))
    return screened
