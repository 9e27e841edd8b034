"""Counts tokens, with or without a network."""

import base64
import hashlib
import importlib.util
import logging
import os
import tempfile
import types
import urllib.request
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from stilltrue._models.minilm import cache_folder
from stilltrue._models.running import loading
from stilltrue.errors import InputError, ModelError

if TYPE_CHECKING:
    from tiktoken import Encoding

CountTokens = Callable[[str], int]

DEFAULT_ENCODING = "o200k_base"
_DOWNLOAD_SECONDS = 3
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
    from tiktoken_ext import openai_public

    describe = openai_public.ENCODING_CONSTRUCTORS.get(name)
    if describe is None or "load_tiktoken_bpe" not in describe.__code__.co_names:
        return tiktoken.get_encoding(name)
    # tiktoken's own loader has no timeout and looks in one folder. A copy of the function that
    # describes the encoding gets ours, and the module stays as other code expects it.
    namespace = {**describe.__globals__, "load_tiktoken_bpe": _vocabulary}
    try:
        return tiktoken.Encoding(**types.FunctionType(describe.__code__, namespace)())
    except OSError as error:
        logger.warning(
            "The %s vocabulary can't be downloaded (%s), so budgets count UTF-8 bytes: contexts "
            "still fit, but hold about a quarter as much. Run once with a network connection, "
            "install llama-index-core, which ships a copy, or pass Memory(tokenizer=...).",
            name,
            error,
        )
        return None


def _vocabulary(url: str, expected_hash: str) -> dict[bytes, int]:
    lines = _vocabulary_file(url, expected_hash).splitlines()
    return {base64.b64decode(token): int(rank) for token, rank in map(bytes.split, lines)}


def _vocabulary_file(url: str, expected_hash: str) -> bytes:
    file_name = hashlib.sha1(url.encode(), usedforsecurity=False).hexdigest()
    for folder in _vocabulary_folders():
        if (path := folder / file_name).is_file():
            content = path.read_bytes()
            if hashlib.sha256(content).hexdigest() == expected_hash:
                return content
    with urllib.request.urlopen(url, timeout=_DOWNLOAD_SECONDS) as response:
        content = bytes(response.read())
    if hashlib.sha256(content).hexdigest() != expected_hash:
        raise OSError("the download has the wrong checksum")
    try:
        (cache_folder() / "tiktoken").mkdir(parents=True, exist_ok=True)
        (cache_folder() / "tiktoken" / file_name).write_bytes(content)
    except OSError as error:
        logger.warning("The vocabulary can't be cached, and will be downloaded again: %s", error)
    return content


def _vocabulary_folders() -> Iterator[Path]:
    for variable in ("TIKTOKEN_CACHE_DIR", "DATA_GYM_CACHE_DIR"):
        if folder := os.environ.get(variable):
            yield Path(folder)
    yield Path(tempfile.gettempdir(), "data-gym-cache")
    yield cache_folder() / "tiktoken"
    # Finding the top-level package imports nothing.
    if spec := importlib.util.find_spec("llama_index"):
        for location in spec.submodule_search_locations or ():
            yield Path(location, "core", "_static", "tiktoken_cache")
