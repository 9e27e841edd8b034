"""Gives each turn of a conversation its memory block, and the same one in every later request.

Providers cache a request by its prefix, and some refuse thinking whose prefix has changed.
"""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any

from stilltrue._adapters.turns import Said
from stilltrue._messages import read_messages
from stilltrue._recall.entry import Documents, document_entries
from stilltrue._recall.recall import Request
from stilltrue._recall.render import PREAMBLE, without_injected_memory
from stilltrue._recall.shown import ALREADY_SHOWN, Quote, Shown
from stilltrue._storage.ledger.state import blocks
from stilltrue._storage.ledger.state.blocks import digest
from stilltrue.errors import StoreError
from stilltrue.records import Context, ContextStatus
from stilltrue.scope import Scope

# Blocks pile up, so a thread's average this share of the budget. Quiet turns save up for others.
_AVERAGE_SHARE = 0.5
_LEAST_SHARE = 0.4
_LEAST_TOKENS = 80
logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Step:
    """A message of a request. A tool's result gives its call's id as `text`."""

    role: str
    text: str = ""
    id: str | None = None
    thinks: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class Block:
    """`id` and `path`, a digest of the user's messages so far, say which message it rode with.

    `prefix` is a digest of that and of the blocks up to this one, and `follows` the last block's.
    With `cut`, thinking was left out up to that many messages on from its own. With `alone`, the
    earlier blocks were. One that stands `apart` was a message of its own.
    """

    text: str
    tokens: int
    thread: str | None
    id: str | None
    path: str
    prefix: str
    follows: str
    cut: int | None = None
    alone: bool = False
    apart: bool = False
    quotes: list[dict[str, Any]] = field(default_factory=list)
    sources: dict[str, dict[str, str]] = field(default_factory=dict)


class Replay:
    """One request's blocks, by their messages' positions. `name` tells apart a scope's adapters.

    The thinking of the first `unthink` messages must be left out, as its prefix is lost.
    With `afresh`, a block is due even in the middle of a turn, or in place of the last message's.
    """

    def __init__(
        self, scope: Scope, steps: Sequence[Step], thread: str | None, *, name: str, afresh: bool
    ) -> None:
        self._scope, self._steps, self._thread = scope, steps, thread
        self._places = _places(steps, name)
        self._carrier = max(self._places, default=None)
        self._in_doubt: set[int] = set()
        self.blocks: dict[int, Block] = {}
        with suppress(StoreError):  # the recall that follows reports it
            self._match()
        self._replaced = self.blocks.pop(len(steps) - 1, None) if afresh else None
        start = max((at for at, block in self.blocks.items() if block.alone), default=0)
        self.blocks = {at: self.blocks[at] for at in sorted(self.blocks) if at >= start}
        cuts = (at + block.cut for at, block in self.blocks.items() if block.cut is not None)
        self.unthink = self._cut_before = max(cuts, default=0)
        is_settled = self._check() and not afresh
        # Whether to `add` a block: the turn has none yet, or has lost some of what it was shown.
        self.is_due = not (is_settled or self._carrier is None or self._carrier in self.blocks)

    def add(
        self,
        conversation: Sequence[Said],
        *,
        budget: int,
        documents: Documents = (),
        outages: Sequence[str] = (),
        room: int | None = None,
        apart: bool = False,
    ) -> Context:
        """Recalls for the last message that can carry a block, and keeps the block.

        The earlier blocks give way if they and the budget come to more than `room`.
        """
        assert self._carrier is not None
        parts, at = self._scope._parts, self._carrier
        used = sum(block.tokens for block in self.blocks.values())
        if alone := bool(room is not None and used and used + budget > room):
            self.blocks, self.unthink, used = {}, len(self._steps), 0
        earlier = list(self.blocks.values())
        messages = read_messages(conversation)
        shown = Shown([Quote(**quote) for each in earlier for quote in each.quotes], parts.now())
        with suppress(StoreError):  # the recall reports it
            for name in (self._scope.name, *self._scope.shared):
                with parts.views.reading(name, searching=True) as view:
                    shown.compare(view, {message.text.strip() for message in messages})
        saved = int(_AVERAGE_SHARE * budget * (len(earlier) + 1)) - used
        allowance = max(saved, int(_LEAST_SHARE * budget), _LEAST_TOKENS) if used else budget
        preamble = not any(PREAMBLE in block.text for block in earlier)
        context = parts.recaller.recall(
            Request(
                scopes=(self._scope.name, *self._scope.shared),
                conversation=messages,
                is_conversation=True,
                budget=budget,
                documents=document_entries(documents),
                outages=outages,
                pack=partial(shown.pack, allowance=allowance, preamble=preamble),
            )
        )
        parts.uses.record(context)
        path = self._places[at][1]
        self.blocks[at] = Block(
            text=context.text,
            tokens=context.tokens,
            thread=self._thread,
            id=self._steps[at].id,
            path=path,
            prefix=digest(path, *(block.text for block in earlier), context.text),
            follows=earlier[-1].prefix if earlier else "",
            cut=self.unthink - at if self.unthink > self._cut_before else None,
            alone=alone,
            apart=apart,
        )
        try:
            self._keep(at, shown)
        except StoreError as error:
            logger.warning("A memory block was not kept, so the next request lacks it: %s", error)
        is_known = any(each.reason == ALREADY_SHOWN for each in context.omitted)
        if is_known and context.status is ContextStatus.EMPTY:
            return replace(context, status=ContextStatus.OK)
        return context

    def _match(self) -> None:
        """From the end, since each block says which one it follows."""
        with self._scope._parts.ledger.read() as connection:
            places = (place for place, _ in self._places.values())
            found = blocks.find(connection, self._scope.name, places)
        wanted = None
        for at, (place, path) in reversed(self._places.items()):
            id, kept = self._steps[at].id, [Block(**each) for each in found.get(place, ())]
            own = [each for each in kept if each.thread == self._thread]
            # A client that resends its history gives it fresh ids; a copied thread keeps them.
            candidates = [each for each in own if id and each.id == id]
            if not candidates and at < len(self._steps) - 1:
                candidates = [each for each in own if each.path == path]
                candidates = candidates or [each for each in kept if id and each.id == id]
            candidates = [each for each in candidates if each.prefix == wanted] or candidates
            if candidates:
                self.blocks[at], wanted = candidates[-1], candidates[-1].follows
                if len({each.prefix for each in candidates}) > 1:
                    self._in_doubt.add(at)

    def _check(self) -> bool:
        """Whether the request begins as it did when its latest block was sent."""
        is_sound = is_sure = False
        texts: list[str] = []
        for at, step in enumerate(self._steps):
            if block := self.blocks.get(at):
                texts.append(block.text)
                is_sound = block.prefix == digest(self._places[at][1], *texts)
                is_sure = is_sound and at not in self._in_doubt
            elif step.role == "user":
                is_sound = is_sure = False
            elif step.thinks and not is_sure and at >= self._cut_before:
                self.unthink = len(self._steps)
        return is_sound and self.unthink == self._cut_before

    def _keep(self, at: int, shown: Shown) -> None:
        parts, block = self._scope._parts, self.blocks[at]
        fresh: dict[str, dict[str, str]] = {}
        for name in dict.fromkeys(entry.scope for entry in shown.entries):
            entries = [entry for entry in shown.entries if entry.scope == name]
            if name is None:
                quoted = [shown.quote(entry, None) for entry in entries]
            else:
                with parts.views.reading(name) as view:
                    quoted = [shown.quote(entry, view) for entry in entries]
            for each in quoted:
                if each is None:
                    return  # it was forgotten just now
                quote, episodes = each
                block.quotes.append(asdict(quote))
                if name is not None and quote.episode:
                    words = {episode.id: digest(episode.text) for episode in episodes}
                    fresh.setdefault(name, {}).update(words)
                    # No words match the empty digest, so the next sweep takes what is gone.
                    sources = block.sources.setdefault(name, {})
                    sources.update(words | sources if words else {quote.episode: ""})
        if block == self._replaced:
            return
        with parts.ledger.write() as connection:
            blocks.add(connection, self._scope.name, self._places[at][0], asdict(block))
        for name, sources in fresh.items():
            with parts.views.reading(name) as view:
                if blocks.stands(view, sources):
                    continue
            with parts.ledger.write() as connection:
                blocks.discard(connection, self._scope.name, self._places[at][0])
            parts.ledger.scrub()


def _places(steps: Sequence[Step], name: str) -> dict[int, tuple[str, str]]:
    """For each message that could carry a block, a digest of it, and one of the way to it."""
    places, path, results = {}, "", 0
    for at, step in enumerate(steps):
        if step.role == "user":
            place = digest(name, without_injected_memory(step.text).strip())
            path, results = digest(path, place), 0
            places[at] = place, path
        elif step.role == "tool":
            results += 1
            places[at] = digest(name, step.text), digest(path, results)
    return places
