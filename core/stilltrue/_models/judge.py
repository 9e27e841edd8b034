"""A cross-encoder that says whether a later statement replaces, repeats or leaves an earlier one.

It is the default embedder's network with a low-rank adapter merged in, so it needs no download
of its own. `training/` fits the adapter.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from stilltrue._models import minilm
from stilltrue._models.running import open_session, quantised

if TYPE_CHECKING:
    from onnx import ModelProto
    from tokenizers import Tokenizer

TOKEN_TYPES = "embeddings.token_type_embeddings.weight"
_TOKENS_EACH = 48
_CLS, _SEP = 101, 102


class Verdict(NamedTuple):
    change: float
    keep: float
    repeat: float


def load_tokenizer(folder: Path) -> "Tokenizer":
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(_TOKENS_EACH)
    return tokenizer


def encode(tokenizer: "Tokenizer", earlier: str, later: str) -> tuple[list[int], list[int]]:
    """Token ids and types. A type is 0 or 1 for the side, plus 2 if the other side has it too."""
    one, two = (tokenizer.encode(text, add_special_tokens=False).ids for text in (earlier, later))
    types = [0, *(2 * (id in two) for id in one), 0, *(1 + 2 * (id in one) for id in two), 1]
    return [_CLS, *one, _SEP, *two, _SEP], types


def weights_of(graph: "ModelProto") -> dict[str, tuple[str, np.ndarray]]:
    """Each weight by its name in the network: its name in the file, and its plain values."""
    from onnx.numpy_helper import to_array

    stored = {each.name: to_array(each) for each in graph.graph.initializer}
    names = {name: name.removesuffix("_quantized") for name in stored}
    for node in graph.graph.node:
        if node.op_type == "MatMulInteger":
            layer = node.name.removesuffix("/MatMul_quant").strip("/").replace("/", ".")
            names[node.input[1]] = f"{layer}.weight"
    weights = {}
    for name, values in stored.items():
        if name.endswith("_quantized"):
            stem = name.removesuffix("_quantized")
            centred = values.astype(np.float32) - stored[f"{stem}_zero_point"]
            weights[names[name]] = stem, centred * stored[f"{stem}_scale"]
        elif name.endswith((".bias", "LayerNorm.weight")):
            weights[name] = name, values
    return weights


class Judge:
    def __init__(self, folder: Path, adapter: dict[str, np.ndarray]) -> None:
        self._session = open_session(_adapted(folder / minilm.WEIGHTS, adapter))
        self._tokenizer = load_tokenizer(folder)
        self._head, self._bias = adapter["head.weight"], adapter["head.bias"]

    def verdict(self, pair: tuple[str, str]) -> Verdict:
        ids, types = (np.array([each], np.int64) for each in encode(self._tokenizer, *pair))
        inputs = {"input_ids": ids, "token_type_ids": types, "attention_mask": np.ones_like(ids)}
        states = self._session.run(None, inputs)[0][0]
        sides = [states[types[0] % 2 == side].mean(axis=0) for side in (0, 1)]
        odds = np.exp((self._head * np.concatenate(sides)).sum(axis=1) + self._bias)
        return Verdict(*(odds / odds.sum()).tolist())


def _adapted(path: Path, adapter: dict[str, np.ndarray]) -> bytes:
    import onnx
    from onnx.numpy_helper import from_array

    graph = onnx.load(path)
    changed: dict[str, Any] = {}
    for name, (stored_as, values) in weights_of(graph).items():
        if f"{name}.down" in adapter:
            down, up = (adapter[f"{name}.{part}"].astype(np.float32) for part in ("down", "up"))
            changed[f"{stored_as}_quantized"], scale = quantised(values + down @ up)
            changed[f"{stored_as}_scale"] = scale
            changed[f"{stored_as}_zero_point"] = np.zeros(len(scale), np.int8)
        elif name == TOKEN_TYPES:
            table = adapter[name].astype(np.float32)
            scale = np.abs(table).max() / 127
            changed[f"{stored_as}_quantized"] = np.round(table / scale + 128).astype(np.uint8)
            changed[f"{stored_as}_scale"] = np.array(scale, np.float32)
            changed[f"{stored_as}_zero_point"] = np.array(128, np.uint8)
        elif name in adapter:
            changed[stored_as] = adapter[name].astype(np.float32)
    for initializer in graph.graph.initializer:
        if initializer.name in changed:
            initializer.CopyFrom(from_array(changed[initializer.name], initializer.name))
    del graph.graph.value_info[:]  # the recorded shapes include the old table of token types
    return bytes(graph.SerializeToString())
