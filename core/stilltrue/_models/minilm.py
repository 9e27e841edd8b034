"""The default embedder: a quantised all-MiniLM-L6-v2, run by ONNX Runtime."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from stilltrue._models.hub import HubModel, cache_folder
from stilltrue._models.running import loading, map_on_cores, open_session
from stilltrue._models.vectors import Vectors, unit

NAME = "Xenova/all-MiniLM-L6-v2"
DIMENSIONS = 384
WEIGHTS = "onnx/model_quantized.onnx"
_TOKENIZER = "tokenizer.json"
# Stored vectors and the shipped weights fit this revision alone.
MODEL = HubModel(NAME, "751bff37182d3f1213fa05d7196b954e230abad9", (WEIGHTS, _TOKENIZER))
_MOST_TOKENS = 512


class MiniLM:
    """Every instance shares one model, which is downloaded once (23 MB)."""

    name = NAME

    def embed(self, texts: Sequence[str]) -> Vectors:
        with loading():
            embed_one = _load(cache_folder())

        # The model quantises a batch as a whole, so a text's vector would depend on its
        # neighbours. One text a call is repeatable, and as fast once the cores share the calls.
        return np.array(map_on_cores(embed_one, texts), np.float32).reshape(len(texts), DIMENSIONS)


@cache
def _load(_cache_key: Path) -> Callable[[str], Vectors]:
    from tokenizers import Tokenizer

    folder = MODEL.fetched()
    try:
        session = open_session(folder / WEIGHTS)
        tokenizer = Tokenizer.from_file(str(folder / _TOKENIZER))
    except Exception as error:
        raise MODEL.damaged(error) from error
    tokenizer.no_padding()
    tokenizer.enable_truncation(_MOST_TOKENS)

    def embed_one(text: str) -> Vectors:
        ids = np.array([tokenizer.encode(text).ids], np.int64)
        masks = {"attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        states = session.run(None, {"input_ids": ids, **masks})[0][0]
        return unit(states.mean(axis=0, dtype=np.float64)).astype(np.float32)

    return embed_one
