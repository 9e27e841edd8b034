"""Writes values and constants, which are kept exactly as given and never searched for."""

import json
import uuid
from contextlib import suppress
from datetime import datetime
from typing import Any

from stilltrue import _limits
from stilltrue._arguments import checked_words, storable
from stilltrue._beliefs import values
from stilltrue._beliefs.withdrawal import resume
from stilltrue._messages import Message
from stilltrue._storage.records import (
    Author,
    FullClaim,
    Origin,
    StoredClaim,
    StoredEpisode,
    StoredLink,
)
from stilltrue._write.observe import new_episode
from stilltrue._write.secrets import redact
from stilltrue._write.transaction import Transaction, Transactions
from stilltrue.errors import InputError, NotFoundError
from stilltrue.records import Relation


def set_value(transactions: Transactions, scope: str, label: str, value: Any) -> str:
    claim = checked_claim(label, value)
    with transactions.writing(scope) as transaction:
        view, key = transaction.view, values.normalised(label)
        known = values.current(view, key)
        if known and known.claim.data == claim.data:
            return known.belief_id
        earlier = view.held(key) + values.namesakes(view, key, spoken=True)
        stored = add_value(transaction, claim, max([transaction.now, *(s.at for s in earlier)]))
        transaction.link(
            StoredLink(each.key, stored.key, Relation.SUPERSEDES, "set to a new value", Author.USER)
            for each in earlier
        )
    return stored.belief_id


def corrected(old: FullClaim, text: str) -> FullClaim:
    """Takes "45" or "seats: 45". A value that wasn't text stays JSON data if it can."""
    value: Any = text.strip().removeprefix(f"{old.attribute}:").strip()
    if not (old.data or "").startswith('"'):
        with suppress(json.JSONDecodeError, RecursionError):
            value = json.loads(value)
    return checked_claim(old.attribute, value)


def checked_claim(label: str, value: Any) -> FullClaim:
    label = checked_words(label, "A label", _limits.NAME_CHARACTERS)
    try:
        json.dumps(value, allow_nan=False)
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"A value must be text or other JSON data: {error}.") from error
    claim = values.value_claim(label, value)
    if len(claim.value) > _limits.VALUE_CHARACTERS or storable(claim.text) != claim.text:
        raise InputError(
            f"A value holds at most {_limits.VALUE_CHARACTERS:,} characters, "
            "and no NUL or lone surrogate."
        )
    _refuse_secret(claim.text)
    return claim


def add_value(transaction: Transaction, claim: FullClaim, at: datetime) -> StoredClaim:
    message = Message(role="user", text=claim.text, at=at)
    return transaction.add_claim(_add(transaction, message, Origin.VALUE), claim)


def pin(transactions: Transactions, scope: str, text: str) -> str:
    text = checked_words(text, "A constant", _limits.CONSTANT_CHARACTERS).strip()
    _refuse_secret(text)
    with transactions.writing(scope) as transaction:
        pinned = [transaction.view.episodes[key] for key in transaction.view.constants]
        if known := next((episode for episode in pinned if episode.text == text), None):
            resume(transaction, known)
            return known.id
        if len(pinned) < _limits.CONSTANTS:
            return _add(transaction, Message(role="user", text=text), Origin.CONSTANT).id
    raise InputError(
        f"A scope holds at most {_limits.CONSTANTS} constants, because each goes into every "
        "context. Unpin one, or use remember()."
    )


def unpin(transactions: Transactions, scope: str, id: str) -> None:
    with transactions.writing(scope, create=False) as transaction:
        episode = transaction.view.episode(id)
        if episode and episode.origin is Origin.CONSTANT:
            transaction.remove_episodes([episode.key])
            return
    raise NotFoundError(f"No constant in this scope has the id {id!r}.")


def _add(transaction: Transaction, message: Message, origin: Origin) -> StoredEpisode:
    id = f"{origin.value[0]}{uuid.uuid4().hex[:16]}"
    episode = new_episode(message, id, message.text, origin, transaction.now)
    return transaction.add_episodes([(episode, None)])[0]


def _refuse_secret(text: str) -> None:
    if redact(text) != text:
        raise InputError(
            "That looks like a password, key or card number, and memory goes into prompts. "
            "Keep it in a secret store."
        )
