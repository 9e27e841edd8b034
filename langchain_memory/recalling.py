"""Recalls for a conversation, with the application's own documents beside the memories."""

import asyncio
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

from langchain_core.documents import Document
from langchain_core.messages import BaseMessage
from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
from langgraph.constants import TAG_NOSTREAM
from langgraph.errors import GraphBubbleUp

from langchain_memory.messages import asking
from langchain_memory.requests import replayed, steps
from stilltrue import Context, InputError, Scope
from stilltrue._adapters.blocks import Replay
from stilltrue._adapters.turns import Said, turn_start
from stilltrue._arguments import checked_count

Knowledge: TypeAlias = Runnable[str, Any] | Callable[[str], Any]

# A retriever may call a model, whose tokens are not the agent's reply.
_QUIET: RunnableConfig = {"tags": [TAG_NOSTREAM]}
logger = logging.getLogger(__name__)


class Recaller:
    def __init__(
        self, budget: int, knowledge: Knowledge | None, on_recall: Callable[[Context], Any] | None
    ) -> None:
        if callable(knowledge) and not isinstance(knowledge, Runnable):
            knowledge = RunnableLambda(knowledge)
        if not isinstance(knowledge, Runnable | None):
            raise InputError("`knowledge` must be a retriever, or a function of the query.")
        self._budget = checked_count(budget, "`budget`")
        self._knowledge = knowledge
        self._on_recall = on_recall

    def recall(
        self, scope: Scope, messages: Sequence[BaseMessage], outages: Sequence[str] = ()
    ) -> str:
        conversation = asking(messages)
        return self._text(scope.recall(conversation, **self._options(conversation, outages)))

    async def arecall(
        self, scope: Scope, messages: Sequence[BaseMessage], outages: Sequence[str] = ()
    ) -> str:
        conversation = asking(messages)
        options = await self._aoptions(conversation, outages)
        return self._text(await scope.arecall(conversation, **options))

    def replay(
        self,
        scope: Scope,
        messages: Sequence[BaseMessage],
        thread: str | None,
        *,
        name: str,
        afresh: bool,
        question: str = "",
        outages: Sequence[str] = (),
    ) -> list[BaseMessage]:
        """The messages with the blocks that they were sent with, and a new one if that is due."""
        replay = Replay(scope, steps(messages), thread, name=name, afresh=afresh)
        if replay.is_due:
            conversation = asking(messages, question)
            self._text(replay.add(conversation, **self._options(conversation, outages)))
        return replayed(messages, replay)

    async def areplay(
        self,
        scope: Scope,
        messages: Sequence[BaseMessage],
        thread: str | None,
        *,
        name: str,
        afresh: bool,
        question: str = "",
        outages: Sequence[str] = (),
    ) -> list[BaseMessage]:
        replay = await asyncio.to_thread(
            Replay, scope, steps(messages), thread, name=name, afresh=afresh
        )
        if replay.is_due:
            conversation = asking(messages, question)
            options = await self._aoptions(conversation, outages)
            self._text(await asyncio.to_thread(replay.add, conversation, **options))
        return replayed(messages, replay)

    def _options(self, conversation: Sequence[Said], outages: Sequence[str]) -> dict[str, Any]:
        documents, down = [], [*outages]
        if self._knowledge and (query := _question(conversation)):
            with _noting_failure(down):
                documents = _documents(self._knowledge.invoke(query, _QUIET))
        return {"budget": self._budget, "documents": documents, "outages": down}

    async def _aoptions(
        self, conversation: Sequence[Said], outages: Sequence[str]
    ) -> dict[str, Any]:
        documents, down = [], [*outages]
        if self._knowledge and (query := _question(conversation)):
            with _noting_failure(down):
                documents = _documents(await self._knowledge.ainvoke(query, _QUIET))
        return {"budget": self._budget, "documents": documents, "outages": down}

    def _text(self, context: Context) -> str:
        if self._on_recall:
            self._on_recall(context)
        return context.text


@contextmanager
def _noting_failure(outages: list[str]) -> Iterator[None]:
    try:
        yield
    except GraphBubbleUp:
        raise
    except Exception as error:
        logger.warning("The knowledge retriever failed.", exc_info=True)
        # The error's own words may hold an address or a key, so the model gets only its kind.
        outages.append(
            f"The knowledge base can't be reached ({type(error).__name__}), "
            "so its documents are missing."
        )


def _question(conversation: Sequence[Said]) -> str:
    turn = conversation[turn_start(conversation) :]
    return str(turn[0]["content"]).strip() if turn else ""


def _documents(found: Sequence[Document | str]) -> list[dict[str, Any]]:
    listed = [found] if isinstance(found, str) else found
    documents = (Document(each) if isinstance(each, str) else each for each in listed)
    return [
        {"text": each.page_content, "id": each.id, "source": each.metadata.get("source")}
        for each in documents
    ]
