"""A Qdrant client whose failures name their cause and remedy."""

import os
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from qdrant_client import QdrantClient
from qdrant_client.http.exceptions import ResponseHandlingException, UnexpectedResponse

from stilltrue.errors import StoreError
from stilltrue.index.engine import UnreachableError
from stilltrue.servers import Qdrant

# The client's local mode is not safe for threads, and several stores may share one client.
_local_mode = threading.RLock()


class QdrantConnection:
    def __init__(self, settings: Qdrant) -> None:
        self._closed = False
        self._owned = isinstance(settings.server, str)
        if isinstance(settings.server, str):
            self._client = _connect(settings.server, settings)
        else:
            self._client = settings.server
        options = self._client.init_options
        self.is_local = options.get("location") == ":memory:" or options.get("path") is not None
        self._turn: AbstractContextManager[object] = _local_mode if self.is_local else nullcontext()

    @contextmanager
    def client(self) -> Iterator[QdrantClient]:
        if self._closed:
            raise UnreachableError("The index was closed. It goes on when it is next opened.")
        try:
            with self._turn:
                yield self._client
        except StoreError:
            raise
        except Exception as error:
            raise _explained(error) from error

    def close(self) -> None:
        self._closed = True
        if self._owned:
            self._client.close()


def _connect(url: str, settings: Qdrant) -> QdrantClient:
    key = (settings.api_key or os.environ.get("QDRANT_API_KEY", "")).strip()
    if not (key.isascii() and key.isprintable()):  # the HTTP library's own refusal would quote it
        raise StoreError("The Qdrant API key holds a character that can't be sent. Check it.")
    try:
        return QdrantClient(
            url=url, api_key=key or None, timeout=settings.timeout, check_compatibility=False
        )
    except ValueError as error:
        raise StoreError(f"The Qdrant URL can't be used: {error}. Check it.") from error


def _explained(error: Exception) -> StoreError:
    if isinstance(error, ResponseHandlingException):
        return UnreachableError(
            f"The Qdrant server can't be reached: {str(error.source) or 'no answer'}. "
            "Check that it is up; the index then catches up by itself."
        )
    if not isinstance(error, UnexpectedResponse):
        return StoreError(f"Qdrant failed: {type(error).__name__}: {error}. Check the server.")
    if error.status_code in (401, 403):
        return StoreError(
            f"The Qdrant server refused the API key ({error.status_code}). "
            "Set QDRANT_API_KEY to one that may write to the collection."
        )
    return StoreError(
        f"The Qdrant server answered {error.status_code}: "
        f"{error.content[:300].decode(errors='replace')}. "
        "Check that it is healthy, and is version 1.19 or later."
    )
