"""The process that keeps a store and its models open for the hook, until it is idle or stopped.

An event is on disk before it is answered, and is read into the store afterwards.
"""

import logging
import os
import socket
import sys
import threading
from collections import defaultdict, deque
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from socketserver import ThreadingUnixStreamServer
from typing import Any

import stilltrue  # `Memory` loads when first used, so events are kept sooner
from stilltrue.errors import InputError, StilltrueError, StoreError
from stilltrue.hooks import channel, waiting
from stilltrue.hooks.command import MOST_SECONDS, PROMPT, START
from stilltrue.importers.claude_code import Fixes
from stilltrue.records import Context, ContextStatus

# It starts in its private folder. By path, it could meet the events of a store made anew there.
_HERE = "."
_CONTEXT_CHARACTERS = 10_000  # Claude Code takes no more
_TURNS_IN_VIEW = 200
_CATCH_UP_SECONDS = 3
_RETRY_SECONDS = 10
logger = logging.getLogger(__name__)


@dataclass
class _Conversation:
    """What the model still has before it, and so needn't be told."""

    turns: deque[waiting.Message] = field(default_factory=lambda: deque(maxlen=_TURNS_IN_VIEW))
    shown: set[str] = field(default_factory=set)


class Intake(threading.Thread):
    """Opens the store, and moves the waiting events into it."""

    def __init__(self, store: str) -> None:
        super().__init__(name="stilltrue-intake")
        self._store = store
        self._memory: stilltrue.Memory | None = None
        self._opening = threading.Lock()
        self._changed = threading.Condition()
        self._asked, self._done, self._ending = 1, 0, False
        self._failed: set[Path] = set()  # left on disk, for the next process to try

    def memory(self) -> "stilltrue.Memory":
        with self._opening:
            self._memory = self._memory or stilltrue.Memory(self._store)
            return self._memory

    def wake(self, *, wait: float = 0) -> None:
        with self._changed:
            self._asked = asked = self._asked + 1
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._done >= asked, wait)

    def finish(self) -> None:
        with self._changed:
            self._ending = True
        self.wake()
        self.join()
        if self._memory:
            self._memory.close()

    def run(self) -> None:
        ending = False
        while not ending:
            with self._changed:
                self._changed.wait_for(lambda: self._asked > self._done, _RETRY_SECONDS)
                asked, ending = self._asked, self._ending
            self._take_in()
            with self._changed:
                self._done = asked
                self._changed.notify_all()

    def warm_up(self) -> None:
        """Loads the embedder while the user types their first prompt."""
        try:
            self.memory()._parts.embedder.embed_query("ready")
        except StilltrueError as error:
            logger.warning("%s", error)

    def _take_in(self) -> None:
        for path in (each for each in waiting.files(_HERE) if each not in self._failed):
            try:
                scope, messages = waiting.read(path)
                self.memory().scope(scope).observe(messages)
                path.unlink()
            except StoreError as error:
                logger.warning("Events are waiting: %s", error)
                return
            except Exception:
                logger.exception("%s can't be stored.", path.name)
                self._failed.add(path)


class Resident(ThreadingUnixStreamServer):
    """Answers each request on a thread of its own."""

    def __init__(self, store: str, listener: socket.socket, idle: float) -> None:
        super().__init__(channel.SOCKET, self._handle, bind_and_activate=False)  # type: ignore[arg-type]
        self.socket.close()
        self.socket, self.timeout = listener, idle
        self._intake = Intake(store)
        self._conversations: dict[tuple[str, str], _Conversation] = defaultdict(_Conversation)
        self._fixes, self._keeping = Fixes(), threading.Lock()
        self._ending = False

    def run(self) -> None:
        self._intake.start()
        threading.Thread(target=self._intake.warm_up, name="stilltrue-warm-up").start()
        try:
            with self:
                while not self._ending:
                    self.handle_request()
                Path(channel.SOCKET).unlink(missing_ok=True)
        finally:
            self._intake.finish()

    def handle_timeout(self) -> None:
        self._ending = True

    def _handle(self, connection: socket.socket, *_: object) -> None:
        connection.settimeout(MOST_SECONDS)
        # A hook that has given up keeps its event itself, and `stop` asks until it is refused.
        with suppress(ConnectionError, TimeoutError):
            request = channel.receive(connection)
            self._ending |= "stop" in request
            channel.send(connection, {} if "stop" in request else self._reply(request))
        self._intake.wake()

    def _reply(self, request: dict[str, Any]) -> dict[str, Any]:
        kept = False
        try:
            with self._keeping:
                messages, kept = waiting.keep(_HERE, request, self._fixes), True
            return {"context": self._context(request, messages)}
        except InputError as error:
            return {"refusal": str(error)}
        except (StilltrueError, OSError) as error:
            return {"fault": str(error), "kept": kept}
        except Exception as error:
            logger.exception("An event failed.")
            return {"fault": f"{type(error).__name__} (see {Path(channel.LOG).absolute()})"}

    def _context(self, request: dict[str, Any], messages: list[waiting.Message]) -> str:
        event, budget = request["event"], request["budget"]
        name, key = event["hook_event_name"], (request["scope"], str(event.get("session_id")))
        if name == START:
            self._conversations.pop(key, None)
            self._intake.wake(wait=_CATCH_UP_SECONDS)
        conversation = self._conversations[key]
        conversation.turns.extend(messages)
        if not (name == START or (name == PROMPT and messages)):
            return ""
        scope = self._intake.memory().scope(request["scope"], request["shared"])
        context = _fitting(scope, None if name == START else list(conversation.turns), budget)
        if context.status is ContextStatus.UNAVAILABLE:
            raise StoreError(" ".join(context.problems))
        lines = {item.text for item in context.items}
        is_news = context.problems or not lines <= conversation.shown
        conversation.shown |= lines
        return context.text if is_news else ""


def _fitting(scope: "stilltrue.Scope", turns: list[waiting.Message] | None, budget: int) -> Context:
    context = scope.recall(turns, budget=budget) if turns else scope.brief(budget=budget)
    fits = len(context.text) <= _CONTEXT_CHARACTERS
    return context if fits else _fitting(scope, turns, context.tokens * 3 // 4)


def main(store: str, listener: str, idle: str) -> None:
    logging.basicConfig(format="%(asctime)s %(message)s")
    logger.warning("Process %d serves %s.", os.getpid(), store)
    Resident(store, socket.socket(fileno=int(listener)), float(idle)).run()


if __name__ == "__main__":
    main(*sys.argv[1:])
