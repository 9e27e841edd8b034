"""Keeps each tool call as a message of the assistant's, and adds its result when that comes."""

import hashlib
import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import replace

from stilltrue import _limits
from stilltrue._arguments import flat_metadata
from stilltrue._messages import Message
from stilltrue._messages.shapes import Call, Result
from stilltrue._recall.render import without_injected_memory
from stilltrue._storage.records import Origin, StoredEpisode
from stilltrue._storage.view import View
from stilltrue._text.calls import ID_PREFIX, has_result
from stilltrue._text.forgotten import message_tombstones
from stilltrue._text.words import WITHHELD, word_set
from stilltrue._write.call_lines import call_line, with_result
from stilltrue._write.observe import Writer, new_episode
from stilltrue._write.screening import screen
from stilltrue.records import Receipt

_MEMORY_TOOLS = word_set("recall remember search_memory correct_memory retract_memory")
# The MCP server's other tools have names that any program might use, so their answers tell.
_COMMON_NAMES = word_set("timeline history correct retract")
_LISTED_MEMORY = re.compile(r"\[id \w+\]")
_LOOKBACK = 200  # messages of the thread in which a late result's call is looked for

# The latest calls of memory's own tools. They are never stored, yet their results may come alone.
_unanswered: deque[tuple[str, str]] = deque(maxlen=256)

_Position = tuple[int, int]  # of a message in the batch, and of a call or result in the message


def observe(writer: Writer, scope: str, messages: Sequence[Message]) -> Receipt:
    """The receipt has one decision for each message: on its words, or else on its first call."""
    if not any(message.calls or message.results for message in messages):
        return writer.write(scope, messages, Origin.OBSERVED)
    if writer.admission.policy.veto:
        messages = [_less_vetoed(writer, message) for message in messages]
    with writer.transactions.reading(scope) as view:
        groups = list(_Calls(view, messages).groups())
    receipt = writer.write(scope, [each for group, _ in groups for each in group], Origin.OBSERVED)
    decisions, start = [], 0
    for group, main in groups:
        decisions.append(receipt.decisions[start + main])
        start += len(group)
    return replace(receipt, decisions=tuple(decisions))


def _less_vetoed(writer: Writer, message: Message) -> Message:
    """What the policy refuses as a tool's message must not get in with the call's line."""
    results = []
    for result in message.results:
        told = replace(message, role="tool", text=result.text, name=message.name or result.name)
        text, now = screen(told).text, writer.transactions.now()
        episode = new_episode(told, message.id or "", text, Origin.OBSERVED, now)
        results.append(replace(result, text="") if writer.admission.veto(episode) else result)
    return replace(message, results=tuple(results))


class _Calls:
    def __init__(self, view: View, messages: Sequence[Message]) -> None:
        self._view, self._scope, self._messages = view, view.scope.name, messages
        self._results: dict[_Position, Result] = {}  # by the position of their call
        self._calls: dict[_Position, Call] = {}  # by the position of their result
        self._repeats: Counter[str] = Counter()
        self._taken: set[str] = set()
        self._tails: dict[str | None, list[StoredEpisode]] = {}
        self._pair()

    def groups(self) -> Iterator[tuple[list[Message], int]]:
        """What to store for each message, and which of that stands for it."""
        for m, message in enumerate(self._messages):
            bare = replace(message, calls=(), results=())
            lines, before, outputs = [], [], []
            for c, call in enumerate(message.calls):
                if not _is_memory(call, result := self._results.get((m, c))):
                    lines += self._line(bare, call, result)
                elif call.id and not result:
                    _unanswered.append((self._scope, _key(message, call)))
            for r, result in enumerate(message.results):
                if _is_memory(paired := self._calls.get((m, r)), result):
                    continue
                before += (late := [] if paired else self._finished(bare, result))
                if paired or late or (self._scope, _key(bare, result)) not in _unanswered:
                    outputs.append(result.text)
            output = "\n".join(filter(None, outputs))
            if message.role == "tool" and len(outputs) < len(message.results):
                bare = replace(bare, text=output)
            elif message.role == "user" and 0 < len(output) <= _limits.MESSAGE_CHARACTERS:
                id = bare.id and f"m{_hash(bare.id, 'results')}"
                before.append(replace(bare, role="tool", name=None, text=output, id=id))
            yield [*before, *([bare] if bare.text or not lines else []), *lines], len(before)

    def _pair(self) -> None:
        waiting: defaultdict[str, deque[tuple[_Position, Call]]] = defaultdict(deque)
        for m, message in enumerate(self._messages):
            keys = [_key(message, call) for call in message.calls]
            for key, call in zip(keys, message.calls, strict=True):
                # Some servers number each reply's calls afresh, so an older one is over.
                if call.id or self._messages[m - 1].role != "assistant":
                    waiting.pop(key, None)
            for c, (key, call) in enumerate(zip(keys, message.calls, strict=True)):
                waiting[key].append(((m, c), call))
            for r, result in enumerate(message.results):
                if queue := waiting[_key(message, result)]:
                    position, self._calls[m, r] = queue.popleft()
                    self._results[position] = result

    def _line(self, message: Message, call: Call, result: Result | None) -> list[Message]:
        """Its id covers the arguments and counts repeats, so that it overwrites no other call."""
        line = call_line(call.name, call.arguments)
        stem = f"{_key(message, call)}{_hash(line)}"
        while True:
            self._repeats[stem] += 1
            id = f"{stem}-{self._repeats[stem]}".removesuffix("-1")
            known, text = self._view.episode(id), line
            if (
                not known
                and message_tombstones(self._view.scope.secret, id, ()) & self._view.buried
            ):
                return []  # forgotten, with or without its result
            if known and (WITHHELD in known.text or (call.id and not result)):
                text = known.text
            if result and not has_result(text):
                text = with_result(text, result.text, failed=result.failed)
            if not known or known.text == text or not has_result(known.text):
                self._taken.add(id)
                at = None if known else message.at
                name = message.name if message.role == "assistant" else None
                return [replace(message, role="assistant", name=name, text=text, id=id, at=at)]

    def _finished(self, message: Message, result: Result) -> list[Message]:
        """The line of a call that an earlier batch stored, now with its result."""
        key, found = _key(message, result), None
        for episode in self._latest(message.thread) if result.id or result.name else ():
            if episode.id.startswith(key):
                is_open = not has_result(episode.text) and episode.id not in self._taken
                found = episode if is_open else found
                if result.id:
                    break
            elif episode.role == "user" and not result.id:
                break
        if found is None:
            return []
        self._taken.add(found.id)
        text = with_result(found.text, result.text, failed=result.failed)
        line = replace(message, role="assistant", name=found.name, text=text, id=found.id, at=None)
        metadata = flat_metadata({**message.metadata, **found.metadata})
        return [replace(line, metadata=metadata, expires=found.expires or message.expires)]

    def _latest(self, thread: str | None) -> Iterator[StoredEpisode]:
        if thread not in self._tails:
            self._tails[thread] = self._view.last_turns(thread, _LOOKBACK)
        return reversed(self._tails[thread])


def _is_memory(call: Call | None, result: Result | None) -> bool:
    """Memory's own tools aren't recorded back, under whatever name a program offers them."""
    name = call.name if call else result.name if result else ""
    if name in _MEMORY_TOOLS or "stilltrue" in name.lower():
        return True
    text = result.text.strip() if result else ""
    is_listing = name in _COMMON_NAMES and _LISTED_MEMORY.search(text)
    return bool(is_listing or (text and not without_injected_memory(text)))


def _key(message: Message, use: Call | Result) -> str:
    """What a call shares with its result, and what the id of its line begins with."""
    return f"{ID_PREFIX}{_hash(message.thread, use.id or use.name)}"


def _hash(*parts: str | None) -> str:
    return hashlib.blake2b(repr(parts).encode(), digest_size=6).hexdigest()
