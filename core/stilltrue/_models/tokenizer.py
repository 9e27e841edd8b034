"""Counts tokens, with or without a network."""

import logging
from collections.abc import Callable, Iterator
from functools import cache
from typing import TYPE_CHECKING

from stilltrue._models import hub
from stilltrue._models.running import loading
from stilltrue.errors import InputError, ModelError

if TYPE_CHECKING:
    from tiktoken import Encoding

CountTokens = Callable[[str], int]

DEFAULT_ENCODING = "o200k_base"
# A long run of one kind of character overflows tiktoken's stack.
_CHUNK_CHARACTERS = 50_000
logger = logging.getLogger(__name__)


def token_counter(tokenizer: str | CountTokens | None) -> CountTokens:
    if callable(tokenizer):
        return _guarded(tokenizer)
    name = DEFAULT_ENCODING if tokenizer is None else tokenizer
    if tokenizer is not None:
        import tiktoken

        if name not in (known := tiktoken.list_encoding_names()):
            raise InputError(
                f"Unknown tokenizer {name!r}. Pass one of {', '.join(known)}, or a function."
            )

    @cache
    def loaded() -> "Encoding | None":
        with loading():
            return _encoding(name)

    def count(text: str) -> int:
        encoding = loaded()
        if encoding is None:
            return len(text.encode())
        if len(text) <= _CHUNK_CHARACTERS:
            return len(encoding.encode_ordinary(text))
        return sum(len(encoding.encode_ordinary(chunk)) for chunk in _chunks(text))

    return count


def has_vocabulary() -> bool:
    """Downloads the default one, if it isn't cached."""
    with loading():
        return _encoding(DEFAULT_ENCODING) is not None


def _guarded(tokenizer: CountTokens) -> CountTokens:
    def count(text: str) -> int:
        try:
            return int(tokenizer(text))
        except Exception as error:
            raise ModelError(
                f"The tokenizer must return a count for any text ({type(error).__name__}: {error})."
            ) from error

    return count


def _chunks(text: str) -> Iterator[str]:
    """Cuts before an entry where it can: no token spans that, so the count stays exact."""
    start = 0
    while len(text) - start > _CHUNK_CHARACTERS:
        limit = start + _CHUNK_CHARACTERS
        cut = text.rfind("\n- ", start, limit) + 1 or limit
        yield text[start:cut]
        start = cut
    yield text[start:]


@cache
def _encoding(name: str) -> "Encoding | None":
    import tiktoken
    import tiktoken.load

    # tiktoken waits for ever, and has no setting for that.
    read_file = tiktoken.load.read_file
    tiktoken.load.read_file = lambda blobpath: (
        _download(blobpath) if blobpath.startswith("http") else read_file(blobpath)
    )
    try:
        return tiktoken.get_encoding(name)
    except (OSError, ValueError) as error:  # the second is a download with the wrong checksum
        logger.warning(
            "The %s vocabulary can't be downloaded (%s), so budgets count UTF-8 bytes: contexts "
            "still fit, but hold about a quarter as much. Set TIKTOKEN_CACHE_DIR to a folder "
            "that holds a copy, or pass Memory(tokenizer=...).",
            name,
            type(error).__name__,
        )
        return None
    finally:
        tiktoken.load.read_file = read_file


def _download(url: str) -> bytes:
    import requests  # tiktoken's own client, so the same proxies and certificates apply

    response = requests.get(url, timeout=hub.SILENT_SECONDS)
    response.raise_for_status()
    return response.content
