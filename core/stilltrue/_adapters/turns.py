"""Observes a framework's conversation, which is often handed over whole, again and again."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from stilltrue import _limits
from stilltrue._messages import Message, read_messages
from stilltrue._storage.view import View
from stilltrue._text.forgotten import digest
from stilltrue.scope import Scope

Said = Mapping[str, Any]


def said(role: str, text: str, *, name: str | None = None, id: str | None = None) -> Said:
    """A message as `observe` takes it. A tool's huge result is cut, not refused."""
    content = text[: _limits.MESSAGE_CHARACTERS] if role == "tool" else text
    return {"role": role, "content": content, "name": name, "id": id}


def turn_start(conversation: Sequence[Said]) -> int:
    """Where the user's latest message stands, or the end if there is none."""
    asked = [i for i, message in enumerate(conversation) if message["role"] == "user"]
    return asked[-1] if asked else len(conversation)


def catch_up(
    scope: Scope, conversation: Sequence[Said], thread: str | None, *, live: bool = True
) -> None:
    """Observes what the scope hasn't seen of the conversation.

    Clients resend their history under fresh ids, so an earlier message counts as seen if its
    words are stored. The latest turn of a `live` conversation is news even if it repeats them.
    """
    messages = read_messages(conversation, thread=thread)
    start = turn_start(conversation) if live else len(messages)
    with scope._parts.views.reading(scope.name) as view:
        messages = [_with_own_id(view, message) for message in messages]
        news = [*_unseen(view, messages[:start]), *_unrepeated(view, messages, start)]
    _observe(scope, news, thread)


def observe_new(scope: Scope, conversation: Sequence[Said], thread: str | None) -> None:
    """Observes messages that the framework hands over once."""
    messages = read_messages(conversation, thread=thread)
    with scope._parts.views.reading(scope.name) as view:
        messages = [_with_own_id(view, message) for message in messages]
    _observe(scope, messages, thread)


def _observe(scope: Scope, messages: Sequence[Message], thread: str | None) -> None:
    batch = [said(each.role, each.text, name=each.name, id=each.id) for each in messages]
    scope.observe(batch, thread=thread)


def _with_own_id(view: View, message: Message) -> Message:
    """A framework's id is unique only in its thread, and must not edit another's message."""
    known = view.episode(message.id) if message.id else None
    if not known or known.thread == message.thread or known.digest == _words(view, message)[1]:
        return message
    seed = repr((message.thread, message.id)).encode()
    return replace(message, id=f"m{hashlib.blake2b(seed, digest_size=8).hexdigest()}")


def _unseen(view: View, earlier: Sequence[Message]) -> Iterator[Message]:
    stored = {(each.role, each.digest) for each in view.episodes.values()} if earlier else set()
    for message in earlier:
        if message.id in view.episode_keys or _words(view, message) not in stored:
            yield message


def _unrepeated(view: View, messages: Sequence[Message], start: int) -> Iterator[Message]:
    """The latest turn, less the messages without an id that a rerun has already stored."""
    turn = messages[start:]
    if all(message.id for message in turn):
        yield from turn
        return
    thread = turn[0].thread
    # With no thread to tell conversations apart, only the latest messages can be this one's.
    keys = view.threads.get(thread, [])[0 if thread else -len(turn) :]
    stored = Counter((view.episodes[key].role, view.episodes[key].digest) for _, key in keys)
    stored.subtract(_words(view, message) for message in messages[: start if thread else 0])
    for message in turn:
        words = _words(view, message)
        if message.id or stored[words] <= 0:
            yield message
        stored[words] -= 1


def _words(view: View, message: Message) -> tuple[str, bytes]:
    return message.role, digest(view.scope.secret, message.text)
