"""The default embedder: a quantised all-MiniLM-L6-v2, run by fastembed."""

import os
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import platformdirs

from stilltrue.errors import ModelError
from stilltrue.stored import Vectors

if TYPE_CHECKING:
    from fastembed import TextEmbedding

NAME = "Xenova/all-MiniLM-L6-v2"
DIMENSIONS = 384
_WEIGHTS = "onnx/model_quantized.onnx"
_MOST_THREADS = 8
_loading = threading.Lock()


def cache_folder() -> Path:
    return Path(os.environ.get("STILLTRUE_CACHE") or platformdirs.user_cache_dir("stilltrue"))


class MiniLM:
    """Every instance shares one model, which is downloaded once (23 MB)."""

    name = NAME

    def embed(self, texts: Sequence[str]) -> Vectors:
        with _loading:
            model = _load(cache_folder() / "models")

        # The model quantises a batch as a whole, so a text's vector would depend on its
        # neighbours. One text a call is repeatable, and as fast once the cores share the calls.
        def embed_each(share: Sequence[str]) -> list[Vectors]:
            return [np.asarray(row, np.float32) for row in model.embed(share, batch_size=1)]

        vectors = np.empty((len(texts), DIMENSIONS), np.float32)
        threads = min(len(texts), os.cpu_count() or 1, _MOST_THREADS)
        if threads == 1:
            vectors[:] = embed_each(texts)
        elif threads:
            with ThreadPoolExecutor(threads, thread_name_prefix="stilltrue-embed") as pool:
                shares = pool.map(embed_each, [texts[i::threads] for i in range(threads)])
                for offset, share in enumerate(shares):
                    vectors[offset::threads] = share
        return vectors


@cache
def _load(folder: Path) -> "TextEmbedding":
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    if all(model["model"] != NAME for model in TextEmbedding.list_supported_models()):
        TextEmbedding.add_custom_model(
            NAME, PoolingType.MEAN, True, ModelSource(hf=NAME), DIMENSIONS, _WEIGHTS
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
    """Finds the model's files, and asks the hub only if some are missing."""
    files = [_WEIGHTS, "config.json", "tokenizer.json"]
    files += ["tokenizer_config.json", "special_tokens_map.json"]
    for snapshot in sorted(folder.glob(f"models--{NAME.replace('/', '--')}/snapshots/*")):
        if all((snapshot / name).is_file() for name in files):
            return snapshot
    from huggingface_hub import snapshot_download

    return Path(snapshot_download(NAME, cache_dir=folder, allow_patterns=files))
