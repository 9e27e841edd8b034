"""The default embedder: a quantised all-MiniLM-L6-v2, run by fastembed."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import platformdirs

from stilltrue._models.running import loading, map_on_cores
from stilltrue._models.vectors import Vectors
from stilltrue.errors import ModelError

if TYPE_CHECKING:
    from fastembed import TextEmbedding

NAME = "Xenova/all-MiniLM-L6-v2"
DIMENSIONS = 384
WEIGHTS = "onnx/model_quantized.onnx"


def cache_folder() -> Path:
    return Path(os.environ.get("STILLTRUE_CACHE") or platformdirs.user_cache_dir("stilltrue"))


class MiniLM:
    """Every instance shares one model, which is downloaded once (23 MB)."""

    name = NAME

    def embed(self, texts: Sequence[str]) -> Vectors:
        with loading():
            model = _load(cache_folder() / "models")

        # The model quantises a batch as a whole, so a text's vector would depend on its
        # neighbours. One text a call is repeatable, and as fast once the cores share the calls.
        rows = map_on_cores(lambda text: next(iter(model.embed([text]))), texts)
        return np.array(rows, np.float32).reshape(len(texts), DIMENSIONS)


def model_folder() -> Path:
    """Where the model's files are. The hub is asked only if some are missing."""
    return _fetch(cache_folder() / "models")


@cache
def _load(folder: Path) -> "TextEmbedding":
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    if all(model["model"] != NAME for model in TextEmbedding.list_supported_models()):
        TextEmbedding.add_custom_model(
            NAME, PoolingType.MEAN, True, ModelSource(hf=NAME), DIMENSIONS, WEIGHTS
        )
    try:
        # A session with one thread also survives a fork.
        return TextEmbedding(NAME, threads=1, specific_model_path=str(_fetch(folder)))
    except Exception as error:
        raise ModelError(
            f"The model {NAME} can't be loaded from {folder} or downloaded "
            f"({type(error).__name__}). Run once with a network connection, or set "
            "STILLTRUE_CACHE to a copy of the cache folder from a machine that has one."
        ) from error


def _fetch(folder: Path) -> Path:
    files = [WEIGHTS, "config.json", "tokenizer.json"]
    files += ["tokenizer_config.json", "special_tokens_map.json"]
    for snapshot in sorted(folder.glob(f"models--{NAME.replace('/', '--')}/snapshots/*")):
        if all((snapshot / name).is_file() for name in files):
            return snapshot
    from huggingface_hub import snapshot_download

    return Path(snapshot_download(NAME, cache_dir=folder, allow_patterns=files))
