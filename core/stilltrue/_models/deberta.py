"""DeBERTa-v3's encoder for ONNX Runtime, built from the published weights and an adapter.

An adapter changes every matrix, so the graph is put together and quantised here, after the merge.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from stilltrue._models.hub import HubModel
from stilltrue._models.running import open_session, quantised

MODEL = HubModel(
    "cross-encoder/nli-deberta-v3-xsmall",
    "a150876415327c80daeff35ca6f68f5ed8cf5c24",
    ("tokenizer.json", "model.safetensors"),
)
LAYERS, HEADS, WIDTH = 12, 6, 384
MOST_TOKENS = 128  # beyond this distance the network rounds positions, and this graph doesn't
EPSILON = 1e-7
SCALE = (3 * WIDTH / HEADS) ** -0.5  # a score has three terms
WORDS = "deberta.embeddings.word_embeddings.weight"
POSITIONS = "deberta.encoder.rel_embeddings.weight"
LINEARS = {
    "query": "attention.self.query_proj",
    "key": "attention.self.key_proj",
    "value": "attention.self.value_proj",
    "mix": "attention.output.dense",
    "widen": "intermediate.dense",
    "narrow": "output.dense",
}
NORMS = {"mixed": "attention.output.LayerNorm", "fed": "output.LayerNorm"}

# Each token is scaled on its own before it is quantised: a few have far larger values.
_SCALED = """
    {x}_abs = Abs({x})
    {x}_peak = ReduceMax<axes=[-1]>({x}_abs)
    {x}_unit = Div({x}, {x}_peak)
"""
_LINEAR = """
    {y}_raw = com.microsoft.DynamicQuantizeMatMul({x}_unit, {y}_weight, {y}_scale)
    {y}_sized = Mul({y}_raw, {x}_peak)
    {y} = Add({y}_sized, {y}_bias)
"""
_HEADS = """
    {x}_split = Reshape({x}, by_head)
    {x}_heads = Transpose<perm=[1,0,2]>({x}_split)
"""
_ATTENTION = """
    near_keys@ = Slice(position_keys@, first, last, third_axis)
    near_queries@ = Slice(position_queries@, first, last, third_axis)
    content@ = com.microsoft.FusedMatMul<transB=1>(query@_heads, key@_heads)
    to_places@ = MatMul(query@_heads, near_keys@)
    to_place@ = GatherElements<axis=2>(to_places@, distances)
    from_places@ = MatMul(key@_heads, near_queries@)
    from_place_t@ = GatherElements<axis=2>(from_places@, reverse_distances)
    from_place@ = Transpose<perm=[0,2,1]>(from_place_t@)
    scores@ = Sum(content@, to_place@, from_place@)
    scaled@ = Mul(scores@, scale)
    shares@ = Softmax(scaled@)
    attended@ = MatMul(shares@, value@_heads)
    by_token@ = Transpose<perm=[1,0,2]>(attended@)
    joined@ = Reshape(by_token@, whole)
"""
_NORM = """
    {y}_sum = Add({x}, {added})
    {y} = LayerNormalization<epsilon=1e-7>({y}_sum, {y}_weight, {y}_bias)
"""


class Encoder:
    def __init__(self, folder: Path, adapter: Mapping[str, np.ndarray]) -> None:
        from safetensors import safe_open

        file: Any = safe_open(folder / "model.safetensors", "numpy")
        self._file = file
        self._adapter = adapter
        self._words = file.get_slice(WORDS)  # most of the file, and it stays on disk
        self._norm = [self._weight(f"deberta.embeddings.LayerNorm.{p}") for p in ("weight", "bias")]
        self._session = open_session(self._graph())

    def states(self, ids: Sequence[int], added: np.ndarray) -> np.ndarray:
        """One row a token. `added` goes onto the tokens' embeddings."""
        count = len(ids)
        embedded = np.concatenate([self._words[id : id + 1] for id in ids])
        distances = np.subtract.outer(*[np.arange(count, dtype=np.int64)] * 2) + count - 1
        inputs = {
            "embedded": _normalised(embedded, *self._norm) + added,
            "distances": np.tile(distances, (HEADS, 1, 1)),
            "reverse_distances": np.tile(distances.T, (HEADS, 1, 1)),
            "first": np.array([MOST_TOKENS - count + 1], np.int64),
            "last": np.array([MOST_TOKENS + count], np.int64),
        }
        states: np.ndarray = self._session.run(None, inputs)[0]
        return states

    def _weight(self, name: str) -> np.ndarray:
        values: np.ndarray = self._adapter.get(name, self._file.get_tensor(name)).astype(np.float32)
        if f"{name}.up" in self._adapter:
            up, down = (self._adapter[f"{name}.{p}"].astype(np.float32) for p in ("up", "down"))
            values += up @ down
        return values

    def _graph(self) -> bytes:
        from onnx.numpy_helper import from_array
        from onnx.parser import parse_model

        norm = (self._weight(f"deberta.encoder.LayerNorm.{part}") for part in ("weight", "bias"))
        positions = _normalised(self._weight(POSITIONS), *norm)
        positions = positions[len(positions) // 2 - MOST_TOKENS :][: 2 * MOST_TOKENS]
        weights: dict[str, np.ndarray] = {
            "by_head": np.array([-1, HEADS, WIDTH // HEADS], np.int64),
            "whole": np.array([-1, WIDTH], np.int64),
            "third_axis": np.array([2], np.int64),
            "scale": np.array(SCALE, np.float32),
        }
        steps, last = "", "embedded"
        for layer in range(LAYERS):
            own = self._layer_weights(layer, positions)
            weights |= {name.replace("@", str(layer)): values for name, values in own.items()}
            steps, last = steps + _layer(last).replace("@", str(layer)), f"fed{layer}"
        model = parse_model(f"""
            <ir_version: 8, opset_import: ["": 17, "com.microsoft": 1]>
            encoder (float[n, {WIDTH}] embedded, int64[{HEADS}, n, n] distances,
                int64[{HEADS}, n, n] reverse_distances, int64[1] first, int64[1] last)
            => (float[n, {WIDTH}] {last}) {{ {steps} }}
        """)
        model.graph.initializer.extend(from_array(values, name) for name, values in weights.items())
        return bytes(model.SerializeToString())

    def _layer_weights(self, layer: int, positions: np.ndarray) -> dict[str, np.ndarray]:
        found = {}
        for short, name in (LINEARS | NORMS).items():
            weight, found[f"{short}@_bias"] = (
                self._weight(f"deberta.encoder.layer.{layer}.{name}.{part}")
                for part in ("weight", "bias")
            )
            if short in NORMS:
                found[f"{short}@_weight"] = weight
                continue
            found[f"{short}@_weight"], found[f"{short}@_scale"] = quantised(weight.T)
            if table := {"query": "position_queries@", "key": "position_keys@"}.get(short):
                projected = positions @ weight.T + found[f"{short}@_bias"]
                found[table] = projected.T.reshape(HEADS, WIDTH // HEADS, -1)
        return found


def _layer(states: str) -> str:
    """Its steps, with @ for its number."""

    def linear(source: str, *results: str) -> str:
        return _SCALED.format(x=source) + "".join(_LINEAR.format(x=source, y=y) for y in results)

    projections = ("query@", "key@", "value@")
    return "".join(
        [
            linear(states, *projections),
            *(_HEADS.format(x=each) for each in projections),
            _ATTENTION,
            linear("joined@", "mix@"),
            _NORM.format(x=states, added="mix@", y="mixed@"),
            linear("mixed@", "widen@"),
            "active@ = com.microsoft.Gelu(widen@)",
            linear("active@", "narrow@"),
            _NORM.format(x="mixed@", added="narrow@", y="fed@"),
        ]
    )


def _normalised(rows: np.ndarray, weight: np.ndarray, bias: np.ndarray) -> np.ndarray:
    centred = rows - rows.mean(axis=1, keepdims=True)
    spread = np.sqrt(centred.var(axis=1, keepdims=True) + EPSILON)
    normal: np.ndarray = centred / spread * weight + bias
    return normal
