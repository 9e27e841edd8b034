"""Observes a framework's conversation, which is often handed over whole, again and again."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from stilltrue import _limits
from stilltrue._arguments import flat_metadata
from stilltrue._messages import Message, read_messages
from stilltrue._storage.view import View
from stilltrue._text.forgotten import digest
from stilltrue.scope import Scope

Said = Mapping[str, Any]
OWN_FIELDS = ("metadata", "expires")
_LOOKBACK = 1_000  # messages of a thread, among which a replayed turn is recognised


def said(role: str, text: str, *, extras: Mapping[str, Any] = {}, **fields: Any) -> Said:
    """A message as `observe` takes it. A tool's huge result is cut, not refused.

    `extras` is where the framework keeps an application's own fields.
    """
    content = text[: _limits.MESSAGE_CHARACTERS] if role == "tool" else text
    own = {key: extras[key] for key in OWN_FIELDS if key in extras}
    return {"role": role, "content": content, **own, **fields}


def labelled(conversation: Sequence[Said], metadata: Mapping[str, Any] | None) -> list[Said]:
    """A message's own metadata outranks that of its adapter."""
    common = flat_metadata(metadata)
    return [
        {**each, "metadata": {**common, **flat_metadata(each.get("metadata"))}}
        for each in conversation
    ]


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
        view.prefetch_ids(message.id for message in messages if message.id)
        messages = [_with_own_id(view, message) for message in messages]
        news = [*_unseen(view, messages[:start]), *_unrepeated(view, messages, start)]
    scope.observe(news, thread=thread)


def observe_new(scope: Scope, conversation: Sequence[Said], thread: str | None) -> None:
    """Observes messages that the framework hands over once."""
    messages = read_messages(conversation, thread=thread)
    with scope._parts.views.reading(scope.name) as view:
        view.prefetch_ids(message.id for message in messages if message.id)
        messages = [_with_own_id(view, message) for message in messages]
    scope.observe(messages, thread=thread)


def has_heard(scope: Scope, text: str) -> bool:
    """Whether the user has said just that."""
    with scope._parts.views.reading(scope.name) as view:
        return view.has_said("user", digest(view.scope.secret, text))


def _with_own_id(view: View, message: Message) -> Message:
    """A framework's id is unique only in its thread, and must not edit another's message."""
    known = view.episode(message.id) if message.id else None
    if not known or known.thread == message.thread or known.digest == _words(view, message)[1]:
        return message
    seed = repr((message.thread, message.id)).encode()
    return replace(message, id=f"m{hashlib.blake2b(seed, digest_size=8).hexdigest()}")


def _unseen(view: View, earlier: Sequence[Message]) -> Iterator[Message]:
    seen = [view.has_said(*_words(view, message)) for message in earlier]
    talk = (at for at, each in enumerate(earlier) if seen[at] and each.role != "tool")
    last = max(talk, default=0)  # the tool calls before it came with the talk around them
    for at, message in enumerate(earlier):
        if message.id in view.episode_keys:
            yield message
        elif at >= last and (message.calls or message.results):
            yield replace(message, text="") if seen[at] else message
        elif not seen[at]:
            yield replace(message, calls=())


def _unrepeated(view: View, messages: Sequence[Message], start: int) -> Iterator[Message]:
    """The latest turn, less the messages without an id that a rerun has already stored."""
    turn = messages[start:]
    if all(message.id for message in turn):
        yield from turn
        return
    thread, size = turn[0].thread, sum(1 + len(message.calls) for message in turn)
    # With no thread to tell conversations apart, only the latest messages can be this one's.
    latest = view.last_turns(thread, max(size + start, _LOOKBACK) if thread else size)
    stored = Counter((episode.role, episode.digest) for episode in latest)
    stored.subtract(_words(view, message) for message in messages[: start if thread else 0])
    for message in turn:
        words = _words(view, message)
        if message.id or stored[words] <= 0:
            yield message
        stored[words] -= 1


def _words(view: View, message: Message) -> tuple[str, bytes]:
    return message.role, digest(view.scope.secret, message.text)
