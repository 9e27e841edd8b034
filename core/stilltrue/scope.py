"""One user's, team's or agent's memory."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import Any

from stilltrue import _arguments
from stilltrue._arguments import When
from stilltrue._asynchronous import iterating_twin, twin
from stilltrue._beliefs import values
from stilltrue._beliefs.graph import related
from stilltrue._beliefs.history import history
from stilltrue._messages import Messages, is_one_message, read_messages
from stilltrue._parts import Parts
from stilltrue._recall import listing
from stilltrue._recall.bounds import checked_bounds
from stilltrue._recall.entry import Documents, document_entries
from stilltrue._recall.recall import Request, item_of
from stilltrue._recall.render import in_reading_order
from stilltrue._recall.timeline import timeline
from stilltrue._storage.records import Origin
from stilltrue._upkeep.transfer.export import export
from stilltrue._write import tool_calls
from stilltrue._write.correct import correct
from stilltrue._write.deciding import restore, retract
from stilltrue._write.forget import erase, forget, preview
from stilltrue._write.values import pin, set_value, unpin
from stilltrue.errors import InputError
from stilltrue.records import (
    Belief,
    Connection,
    Context,
    Episode,
    Forgetting,
    History,
    Item,
    Receipt,
    Status,
)


class Scope:
    """Writes to itself, and reads itself and `shared`. Get one from `Memory.scope`."""

    def __init__(self, memory: Any, name: str, shared: Iterable[str] = ()) -> None:
        self.memory = memory  # the `Memory` that made it
        self.name = _arguments.checked_scope(name)
        others = map(_arguments.checked_scope, [shared] if isinstance(shared, str) else shared)
        self.shared = tuple(other for other in dict.fromkeys(others) if other != name)
        self._parts: Parts = memory._parts

    def __repr__(self) -> str:
        return f"Scope({self.name!r}, shared={self.shared!r})"

    def observe(
        self, messages: Messages, *, at: When | None = None, thread: str | None = None
    ) -> Receipt:
        """Takes in a conversation's messages. They are durable when this returns."""
        batch = read_messages(messages, at=at, thread=thread)
        return tool_calls.observe(self._parts.writer, self.name, batch)

    def remember(
        self,
        text: str,
        *,
        role: str = "user",
        name: str | None = None,
        at: When | None = None,
        metadata: Mapping[str, Any] | None = None,
        expires: When | None = None,
    ) -> Receipt:
        """States something outright, so that it becomes a belief however slight it seems."""
        content = _arguments.checked_words(text, "The text")
        message = {"role": role, "content": content, "name": name}
        batch = read_messages({**message, "metadata": metadata, "expires": expires}, at=at)
        return self._parts.writer.write(self.name, batch, Origin.STATED)

    def recall(
        self,
        query: Messages,
        *,
        budget: int = 1000,
        as_of: When | None = None,
        speaker: str | None = None,
        documents: Documents = (),
        outages: Iterable[str] = (),
        where: Mapping[str, Any] | None = None,
        since: When | None = None,
        until: When | None = None,
    ) -> Context:
        """What bears on a question or a conversation, in at most `budget` tokens.

        `speaker` is who asks. `outages` tell the model which of your own sources are down.
        `where`, `since` and `until` keep to the messages with that metadata, or of that time.
        """
        notices = [outages] if isinstance(outages, str) else outages
        request = Request(
            scopes=(self.name, *self.shared),
            conversation=read_messages(query),
            is_conversation=not is_one_message(query),
            budget=_arguments.checked_count(budget, "`budget`"),
            as_of=_arguments.optional_time(as_of, "`as_of`"),
            bounds=checked_bounds(since, until, where),
            speaker=_arguments.optional_name(speaker, "`speaker`"),
            documents=document_entries(documents),
            outages=[_arguments.checked_words(notice, "An outage") for notice in notices],
        )
        context = self._parts.recaller.recall(request)
        self._parts.uses.record(context)
        return context

    def brief(self, *, budget: int = 500) -> Context:
        """Who this is, what always applies, what is open, and where the last conversation ended."""
        request = Request(
            scopes=(self.name, *self.shared),
            conversation=(),
            is_conversation=False,
            is_brief=True,
            budget=_arguments.checked_count(budget, "`budget`"),
        )
        return self._parts.recaller.recall(request)

    def episodes(
        self, *, thread: str | None = None, where: Mapping[str, Any] | None = None
    ) -> Iterator[Episode]:
        """The kept messages, oldest first. `where` keeps to those with that metadata."""
        parts, wanted = self._parts, _arguments.checked_where(where)
        name = _arguments.optional_name(thread, "`thread`")
        return listing.episodes(parts.views, parts.now, self.name, name, wanted)

    def beliefs(
        self, *, status: Status | str | None = None, where: Mapping[str, Any] | None = None
    ) -> Iterator[Belief]:
        """The beliefs and values, oldest first. `where` keeps to those of such messages."""
        if status is not None and status not in tuple(Status):
            raise InputError(f"`status` must be one of {', '.join(Status)}, not {status!r}.")
        parts, wanted = self._parts, _arguments.checked_where(where)
        held = Status(status) if status else None
        return listing.beliefs(parts.views, parts.now, self.name, held, wanted)

    def timeline(self, query: str) -> list[Item]:
        """The events of one matter, such as "Alice's billing complaint", oldest first."""
        matter = _arguments.checked_words(query, "The query")
        parts = self._parts
        of_scope = partial(
            timeline,
            parts.ledger,
            parts.views,
            parts.index,
            parts.embedder,
            parts.models.heads,
            parts.now(),
        )
        found = [of_scope(scope, matter) for scope in (self.name, *self.shared)]
        entries = in_reading_order([entry for entries in found for entry in entries])
        return [item_of(entry) for entry in entries]

    def related(self, entity: str, *, hops: int = 2) -> list[Connection]:
        """The paths of current beliefs from a person, project or organisation, nearest first."""
        name = _arguments.checked_words(entity, "The entity")
        most, found = _arguments.checked_count(hops, "`hops`"), []
        for scope in (self.name, *self.shared):
            with self._parts.views.reading(scope) as view:
                found += related(view, name, most, self._parts.now())
        return sorted(found, key=lambda path: len(path.beliefs))

    def history(self, id: str) -> History:
        """A belief's or value's versions, and the reason for each one's status."""
        with self._parts.views.reading(self.name) as view:
            return history(view, _checked_id(id), self._parts.now())

    def correct(self, id: str, text: str, *, role: str = "user") -> Receipt:
        """Supersedes a belief with `text`. An assistant can't correct what the user stated."""
        wording = _arguments.checked_words(text, "The text")
        parts = self._parts
        return correct(
            parts.transactions,
            parts.admission,
            parts.interpreter,
            parts.models,
            self.name,
            _checked_id(id),
            wording,
            role,
        )

    def retract(self, id: str, *, role: str = "user") -> Receipt:
        """Withdraws a belief from recall. An assistant can't retract what the user stated."""
        return retract(self._parts.transactions, self.name, _checked_id(id), role)

    def restore(self, id: str, *, alongside: bool = False) -> Receipt:
        """Brings back a belief or a faded message, or settles a dispute in the belief's favour.

        What had replaced or disputed it is superseded, unless it is to hold `alongside`.
        """
        return restore(self._parts.transactions, self.name, _checked_id(id), alongside=alongside)

    def forget(self, id: str, *, dry_run: bool = False) -> Forgetting:
        """Destroys a belief, value, constant or message, and the replies' echoes of it."""
        parts, id = self._parts, _checked_id(id)
        common_words = parts.models.heads.common_words
        if dry_run:
            return preview(parts.transactions, parts.views, common_words, self.name, id)
        return forget(parts.transactions, parts.ledger, parts.index, common_words, self.name, id)

    def erase(self) -> None:
        """Destroys the scope: its memories, and the framework state that is linked to it."""
        self._parts.uses.discard(self.name)
        erase(self._parts.transactions, self._parts.ledger, self._parts.index, self.name)

    def export(self) -> list[dict[str, Any]]:
        """The whole scope as versioned JSON records, framework state included."""
        return export(self._parts.ledger, self._parts.views, self.name)

    def load(self, records: Iterable[Mapping[str, Any]] | Mapping[str, Any]) -> Receipt:
        """Adds the records of an export, or mem0's, to this scope: all of them, or none."""
        from stilltrue._upkeep.transfer.load import load
        from stilltrue._upkeep.transfer.parsing import read_batch

        parts, batch = self._parts, read_batch(records)
        if batch.from_mem0:
            return parts.writer.write(self.name, batch.from_mem0, Origin.STATED)
        return load(
            parts.transactions,
            parts.admission,
            parts.interpreter.reader,
            parts.embedder,
            parts.models,
            self.name,
            batch,
            has_llm=parts.writer.has_llm,
        )

    def set(self, label: str, value: Any) -> str:
        """Sets a value, which may be any JSON data, and returns its id for `history`."""
        return set_value(self._parts.transactions, self.name, label, value)

    def get(self, label: str) -> Any:
        """The label's current value here or else in a shared scope, or None."""
        wanted = values.normalised(_arguments.checked_words(label, "A label"))
        for scope in (self.name, *self.shared):
            with self._parts.views.reading(scope) as view:
                if stored := values.look_up(view, wanted):
                    return values.value_of(stored)
        return None

    def pin(self, text: str) -> str:
        """Adds a constant, which goes first into every context, and returns its id."""
        return pin(self._parts.transactions, self.name, text)

    def unpin(self, id: str) -> None:
        """Removes a constant."""
        unpin(self._parts.transactions, self.name, _checked_id(id))

    aobserve = twin(observe)
    aremember = twin(remember)
    arecall = twin(recall)
    abrief = twin(brief)
    aepisodes = iterating_twin(episodes)
    abeliefs = iterating_twin(beliefs)
    atimeline = twin(timeline)
    arelated = twin(related)
    ahistory = twin(history)
    acorrect = twin(correct)
    aretract = twin(retract)
    arestore = twin(restore)
    aforget = twin(forget)
    aerase = twin(erase)
    aexport = twin(export)
    aload = twin(load)
    aset = twin(set)
    aget = twin(get)
    apin = twin(pin)
    aunpin = twin(unpin)


def _checked_id(id: object) -> str:
    return _arguments.checked_text(id, "An id")
