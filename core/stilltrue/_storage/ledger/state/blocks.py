"""The memory blocks that models were sent, kept so that they can be sent again unchanged.

They lie among the transcripts, under names that start with NUL, which no thread's does. A block
is a JSON object, filed under the message that it rode with. Its `sources` give, by scope and id,
a digest of each episode that it quotes.
"""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import sqlalchemy as sa

from stilltrue._storage.ledger.state import threads
from stilltrue._storage.ledger.state.schema import transcript_messages as rows
from stilltrue._storage.ledger.state.schema import transcripts
from stilltrue._storage.ledger.statements import in_chunks
from stilltrue._storage.view import View

MOST_BLOCKS = 10_000  # of one scope
_TRIM_EVERY = 100
_BLOCK = "\0block:"
# An empty transcript of a scope, which names a scope whose blocks quote it.
_READER = "\0reader:"


def digest(*parts: object) -> str:
    return hashlib.blake2b(json.dumps(parts).encode(), digest_size=8).hexdigest()


def stands(view: View, sources: Mapping[str, str]) -> bool:
    """Whether these episodes of the view's scope still have the words that were quoted."""
    view.prefetch_ids(sources)
    episodes = ((view.episode(id), words) for id, words in sources.items())
    return all(episode and digest(episode.text) == words for episode, words in episodes)


def find(
    connection: sa.Connection, scope: str, places: Iterable[str]
) -> dict[str, list[dict[str, Any]]]:
    """Each place's blocks, oldest first."""
    found = defaultdict(list)
    for names in in_chunks({_BLOCK + place for place in places}):
        chosen = sa.select(transcripts.c.thread, rows.c.message).select_from(rows.join(transcripts))
        chosen = chosen.where(transcripts.c.scope == scope, transcripts.c.thread.in_(names))
        for name, block in connection.execute(chosen.order_by(rows.c.key)):
            found[name.removeprefix(_BLOCK)].append(json.loads(block))
    return found


def add(connection: sa.Connection, scope: str, place: str, block: Mapping[str, Any]) -> None:
    """Afterwards, check that its sources stand: a `sweep` may have run just before."""
    for source in sorted(block["sources"]):
        _lock(connection, source, source)
        if source != scope:
            _lock(connection, source, scope)
    threads.append_messages(connection, scope, _BLOCK + place, [json.dumps(block)])
    # By the block's digest, so that no count has to be kept.
    if int(digest(block), 16) % _TRIM_EVERY == 0:
        oldest = _of(scope, rows.c.key).order_by(rows.c.key.desc()).offset(MOST_BLOCKS)
        _delete(connection, scope, connection.scalars(oldest).all())


def discard(connection: sa.Connection, scope: str, place: str) -> None:
    threads.replace_messages(connection, scope, _BLOCK + place, [])


def sweep(connection: sa.Connection, view: View) -> None:
    """Deletes every block, whoever's it is, that quotes words which the scope no longer has."""
    _sweep(connection, view.scope.name, view)


def erase(connection: sa.Connection, scope: str) -> None:
    """Deletes the blocks that quote the scope. Call it before deleting the scope's transcripts."""
    _sweep(connection, scope, None)
    connection.execute(sa.delete(transcripts).where(transcripts.c.thread == _READER + scope))


def _sweep(connection: sa.Connection, source: str, view: View | None) -> None:
    _lock(connection, source, source)
    for name in connection.scalars(
        sa.select(transcripts.c.thread).where(_named(source, _READER))
    ).all():
        reader, doomed = name.removeprefix(_READER), []
        for key, block in connection.execute(_of(reader, rows.c.key, rows.c.message)).all():
            quoted = json.loads(block)["sources"].get(source)
            if quoted and not (view and stands(view, quoted)):
                doomed.append(key)
        _delete(connection, reader, doomed)


def _lock(connection: sa.Connection, source: str, reader: str) -> None:
    threads._lock(connection, transcripts, scope=source, thread=_READER + reader)


def _named(scope: str, prefix: str) -> sa.ColumnElement[bool]:
    after = f"{prefix[:-1]};"  # the character after the colon
    return (transcripts.c.scope == scope) & transcripts.c.thread.between(prefix, after)


def _of(scope: str, *columns: sa.Column[Any]) -> Any:
    return sa.select(*columns).select_from(rows.join(transcripts)).where(_named(scope, _BLOCK))


def _delete(connection: sa.Connection, scope: str, keys: Iterable[int]) -> None:
    for chunk in in_chunks(keys):
        connection.execute(sa.delete(rows).where(rows.c.key.in_(chunk)))
        is_empty = ~sa.exists().where(rows.c.transcript_key == transcripts.c.key)
        connection.execute(sa.delete(transcripts).where(_named(scope, _BLOCK), is_empty))
