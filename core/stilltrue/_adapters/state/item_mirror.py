"""Tells a scope what its store items say, as one stated message an item."""

import hashlib
from contextlib import suppress

from stilltrue._messages import Message
from stilltrue._storage.ledger.database import Ledger
from stilltrue._storage.ledger.state import items
from stilltrue._storage.ledger.state.records import StoredItem
from stilltrue._storage.records import Origin
from stilltrue._write.observe import Writer
from stilltrue._write.transaction import Transactions
from stilltrue.errors import NotFoundError


def reflect(ledger: Ledger, transactions: Transactions, writer: Writer, item: StoredItem) -> None:
    """Makes the item's scope agree with whatever now stands under its namespace and key.

    The item and the message are written apart. So this looks again after each write, and of
    several racing writers the last to finish leaves the two alike.
    """
    if item.scope is None:
        return
    told: list[Message | None] = []
    while [message := _message(ledger, item)] != told:
        if message is None:
            withdraw(transactions, item)
        else:
            writer.write(item.scope, [message], Origin.STATED)
        told = [message]


def withdraw(transactions: Transactions, item: StoredItem) -> None:
    """Removes the item's message, and the beliefs that rest on it, from its scope."""
    if item.scope is None:
        return
    id = _message_id(item)
    with transactions.reading(item.scope) as view:
        if view.episode(id) is None:
            return
    # If the scope was erased meanwhile, the message went with it.
    with suppress(NotFoundError), transactions.writing(item.scope, create=False) as transaction:
        if episode := transaction.view.episode(id):
            transaction.remove_episodes([episode.key])


def _message(ledger: Ledger, item: StoredItem) -> Message | None:
    with ledger.read() as connection:
        current = items.get(connection, item.namespace, item.key)
    if current is None or current.scope != item.scope or not current.statement:
        return None
    id = _message_id(item)
    return Message(role=current.role, text=current.statement, id=id, at=current.updated_at)


def _message_id(item: StoredItem) -> str:
    place = (items.joined(item.namespace) + item.key).encode("utf-8", "surrogatepass")
    return f"item-{hashlib.blake2b(place, digest_size=8).hexdigest()}"
