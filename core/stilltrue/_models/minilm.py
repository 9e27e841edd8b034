"""The default embedder: a quantised all-MiniLM-L6-v2, run by ONNX Runtime."""

import os
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import platformdirs

from stilltrue._models.running import loading, map_on_cores, open_session
from stilltrue._models.vectors import Vectors, unit
from stilltrue.errors import ModelError

NAME = "Xenova/all-MiniLM-L6-v2"
DIMENSIONS = 384
WEIGHTS = "onnx/model_quantized.onnx"
# Stored vectors and the shipped weights fit this revision alone.
_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_TOKENIZER = "tokenizer.json"
_FILES = (WEIGHTS, _TOKENIZER)
_MOST_TOKENS = 512


def cache_folder() -> Path:
    return Path(os.environ.get("STILLTRUE_CACHE") or platformdirs.user_cache_dir("stilltrue"))


class MiniLM:
    """Every instance shares one model, which is downloaded once (23 MB)."""

    name = NAME

    def embed(self, texts: Sequence[str]) -> Vectors:
        with loading():
            embed_one = _load(cache_folder())

        # The model quantises a batch as a whole, so a text's vector would depend on its
        # neighbours. One text a call is repeatable, and as fast once the cores share the calls.
        return np.array(map_on_cores(embed_one, texts), np.float32).reshape(len(texts), DIMENSIONS)


def model_folder() -> Path:
    """Where the model's files are. The hub is asked only if some are missing."""
    models = cache_folder() / "models"
    folder = models / f"models--{NAME.replace('/', '--')}" / "snapshots" / _REVISION
    # The hub's client goes online even for a file that it has cached.
    if all((folder / name).is_file() for name in _FILES):
        return folder
    from huggingface_hub import hf_hub_download

    try:
        for name in _FILES:
            hf_hub_download(NAME, name, revision=_REVISION, cache_dir=models)
    except Exception as error:
        raise ModelError(
            f"The model {NAME} isn't in {models} and can't be downloaded "
            f"({type(error).__name__}). Run once with a network connection, or set "
            "STILLTRUE_CACHE to a copy of the cache folder from a machine that has one."
        ) from error
    return folder


@cache
def _load(_cache_key: Path) -> Callable[[str], Vectors]:
    from tokenizers import Tokenizer

    folder = model_folder()
    try:
        session = open_session(folder / WEIGHTS)
        tokenizer = Tokenizer.from_file(str(folder / _TOKENIZER))
    except Exception as error:
        raise ModelError(
            f"The model {NAME} can't be loaded from {folder} ({type(error).__name__}). "
            f"Delete {folder.parents[1]}, and it will be downloaded again."
        ) from error
    tokenizer.no_padding()
    tokenizer.enable_truncation(_MOST_TOKENS)

    def embed_one(text: str) -> Vectors:
        ids = np.array([tokenizer.encode(text).ids], np.int64)
        masks = {"attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        states = session.run(None, {"input_ids": ids, **masks})[0][0]
        return unit(states.mean(axis=0, dtype=np.float64)).astype(np.float32)

    return embed_one
