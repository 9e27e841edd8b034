"""Runs a recall from end to end. An outage becomes a notice to the model, not an exception."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from stilltrue._messages import Message
from stilltrue._models.embedder import CheckedEmbedder
from stilltrue._models.local import LocalModels
from stilltrue._models.tokenizer import CountTokens
from stilltrue._recall.asking import Overview
from stilltrue._recall.bounds import Bounds
from stilltrue._recall.cues import Cues, read_cues, with_meaning
from stilltrue._recall.cutoff import cut
from stilltrue._recall.entry import Entry
from stilltrue._recall.pack import Packed, pack
from stilltrue._recall.render import entry_text
from stilltrue._recall.search import Probe, query_vector, search
from stilltrue._recall.select import exact_entries, select
from stilltrue._storage.index.opening import Index
from stilltrue._storage.ledger import settings
from stilltrue._storage.ledger.database import Ledger
from stilltrue._storage.records import Voice
from stilltrue._storage.views import Views
from stilltrue.errors import ModelError, StoreError
from stilltrue.records import Context, ContextStatus, Item, Omission

_REASON_CHARACTERS = 160
_SHARED_COST = 1.0
logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True, kw_only=True)
class Request:
    """`scopes` starts with the caller's own. `outages` are the caller's, such as a retriever.

    One that `is_brief` has no conversation.
    """

    scopes: Sequence[str]
    conversation: Sequence[Message]
    is_conversation: bool
    budget: int
    as_of: datetime | None = None
    bounds: Bounds = field(default_factory=Bounds)
    is_brief: bool = False
    speaker: str | None = None
    documents: Sequence[Entry] = ()
    outages: Sequence[str] = ()
    pack: Callable[..., Packed] = pack  # a thread packs only what it hasn't been shown


@dataclass(slots=True)
class Found:
    entries: list[Entry]
    problems: list[str]
    cues: Cues | None = None
    size: int = 0


@dataclass(frozen=True)
class Recaller:
    ledger: Ledger
    views: Views
    index: Index
    embedder: CheckedEmbedder
    models: LocalModels
    count_tokens: CountTokens
    now: Callable[[], datetime]

    def recall(self, request: Request) -> Context:
        self.ledger.require_open()
        try:
            found, status = self.find(request), ContextStatus.DEGRADED
            notice = "Part of memory search is down, so something may be missing"
        except StoreError as error:
            logger.warning("Memory is unavailable: %s", error)
            found, status = Found([], [str(error)]), ContextStatus.UNAVAILABLE
            notice = (
                "Memory is unavailable and can't be reached. Don't assume that nothing is known"
            )
        if found.cues and not found.problems:  # the chances assume the whole of search
            cut(found.entries, found.cues, found.size, self.models.relevance)
        entries = [*found.entries, *request.documents]
        # The cause may name a host, so it is for the application alone.
        for notices in ([f"{notice}."], ["Memory is down."]) if found.problems else ([],):
            packed = request.pack(
                entries,
                budget=request.budget,
                count=self.count_tokens,
                query=found.cues.query if found.cues else "",
                notices=[*notices, *map(_shortened, request.outages)],
            )
            if packed.text or not notices:
                break
        problems = (*found.problems, *request.outages)
        if not problems:
            status = ContextStatus.OK if packed.entries else ContextStatus.EMPTY
        return _context(packed, status, problems)

    def find(self, request: Request) -> Found:
        """Every entry that bears on the query, unpacked."""
        moment, past = request.as_of or self.now(), request.as_of is not None
        voices: set[Voice] = set()
        size, heads = 0, self.models.heads
        for scope in request.scopes:
            with self.views.reading(scope, searching=True) as view:
                voices.update(view.voices)
                size += len(view.episodes)
        names = {name for role, name in voices if name and role != "tool"}
        cues = read_cues(
            request.conversation,
            heads,
            is_conversation=request.is_conversation,
            names=names,
            speaker=request.speaker,
            now=moment,
            bounds=request.bounds,
        )
        cues = replace(
            cues,
            overview=Overview.BRIEF if request.is_brief else cues.overview,
            between_people=len(names) > 1
            and (bool(cues.speakers) or all(role != "assistant" for role, _ in voices)),
        )
        found = Found([], [], cues, size)
        if not size:
            return found
        cues, probe = self._embedded(cues, found.problems)
        found.cues = cues

        labels: set[str | None] = set()
        for scope in request.scopes:
            with self.views.reading(scope, searching=True, again=True) as view:
                exact = exact_entries(view, cues, moment=moment, past=past)
                entries = [each for each in exact if each.label not in labels]
                labels.update(each.label for each in exact if each.label)
                try:
                    matches = search(
                        self.index,
                        heads,
                        view,
                        cues,
                        probe,
                        budget=request.budget,
                        as_of=request.as_of,
                    )
                except StoreError as error:
                    logger.warning("The index is down: %s", error)
                    found.problems.append(str(error))
                else:
                    entries += select(
                        view, cues, matches, budget=request.budget, moment=moment, past=past
                    )
            if scope != request.scopes[0]:
                for entry in {each for own in entries for each in (own, *own.companions)}:
                    entry.shared, entry.parts = True, {**entry.parts, "shared": -_SHARED_COST}
            found.entries += entries
        return found

    def _embedded(self, cues: Cues, problems: list[str]) -> tuple[Cues, Probe]:
        """Runs the models on the query. One that fails adds to `problems`."""
        with self.ledger.read() as connection:
            made_by, dimensions = settings.embedder(connection)
        probe, vector = Probe(dimensions or 1), None
        if not cues.query:
            return replace(cues, relevance=self.models.relevance), probe
        try:
            self.embedder.require(made_by)
            vector, probe.baseline = query_vector(self.embedder, cues), self.embedder.baseline
            self.embedder.require(made_by, dimensions, len(vector))
            probe.vector = vector if dimensions else None
        except ModelError as error:
            logger.warning("Recall is searching by keyword alone.")
            problems.append(str(error))
        if self.models.encoder is not self.embedder:
            try:
                vector = query_vector(self.models.encoder, cues)
            except ModelError as error:
                problems.append(str(error))
                vector = None
        cues = cues if vector is None else with_meaning(cues, vector, self.models)
        if (
            self.models.encoder is self.embedder
            and probe.vector is not None
            and not cues.is_of_another
        ):
            probe.sought = cues.sought
        return cues, probe


def item_of(entry: Entry) -> Item:
    return Item(
        id=entry.id,
        kind=entry.kind,
        text=entry_text(entry),
        status=entry.status,
        scope=entry.scope,
        role=entry.role,
        name=entry.name,
        at=entry.at,
        sources=entry.sources,
        score=entry.score,
        parts={name: part for name, part in entry.parts.items() if part},
    )


def _context(packed: Packed, status: ContextStatus, problems: tuple[str, ...]) -> Context:
    return Context(
        text=packed.text,
        tokens=packed.tokens,
        items=tuple(map(item_of, packed.entries)),
        status=status,
        problems=problems,
        omitted=tuple(
            Omission(id=each.id, kind=each.kind, scope=each.scope, score=each.score, reason=reason)
            for each, reason in packed.omitted
        ),
    )


def _shortened(problem: str) -> str:
    """The cause, without the remedy, which is for people."""
    return problem.split(". ")[0][:_REASON_CHARACTERS]
