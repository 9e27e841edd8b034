"""Fits the pointer: a low-rank adapter on an inference model, with two heads. Needs PyTorch."""

import random
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from safetensors.torch import load_file
from torch import nn
from torch.nn import functional

from stilltrue._models import deberta
from stilltrue._models.deberta import HEADS, LAYERS, LINEARS, NORMS, WIDTH
from stilltrue._models.pointer import Encoded, encode, load_tokenizer
from training.data import Pair

RANK = 16
BATCH = 24
LEARNING_RATE = 1.2e-3
WARM_UP = 0.04
SMOOTHING = 0.01


@dataclass(frozen=True)
class Row:
    """`outdated` has a label for each token of the earlier side, where the words are known."""

    encoded: Encoded
    changes: bool
    outdated: list[bool] | None


class Network(nn.Module):
    """The encoder that `stilltrue._models.deberta` runs. `trained` has the adapter's names."""

    def __init__(self) -> None:
        super().__init__()
        self.base = base = load_file(deberta.MODEL.fetched() / "model.safetensors")
        trained = {"kinds": torch.zeros(4, WIDTH), "which": torch.zeros(WIDTH + 1)}
        trained["whether"] = torch.zeros(3 * WIDTH + 1)
        for name, values in base.items():
            if name.startswith("deberta.encoder.layer.") and values.ndim == 1:
                trained[name] = values.clone()
            elif name.startswith("deberta.encoder.layer."):
                trained[f"{name}.down"] = (
                    torch.randn(RANK, values.shape[1]) / values.shape[1] ** 0.5
                )
                trained[f"{name}.up"] = torch.zeros(len(values), RANK)
        # It starts from what the inference model calls a contradiction.
        contradiction = base["classifier.weight"][0] - base["classifier.weight"][2]
        trained["whether"][:WIDTH] = 0.15 * contradiction @ base["pooler.dense.weight"]
        self.trained = {name: values.requires_grad_() for name, values in trained.items()}
        self.positions = self._norm(base[deberta.POSITIONS], "deberta.encoder.LayerNorm")

    def forward(self, batch: list[Encoded]) -> tuple[torch.Tensor, torch.Tensor]:
        """The logits of each pair, and of each token."""
        ids, kinds = (
            nn.utils.rnn.pad_sequence([torch.tensor(row[i]) for row in batch], batch_first=True)
            for i in (0, 1)
        )
        real = ids > 0
        states = self._norm(self.base[deberta.WORDS][ids], "deberta.embeddings.LayerNorm")
        states = states + self.trained["kinds"][kinds]
        padding = torch.where(real, 0.0, -1e4)[:, None, :]
        for layer in range(LAYERS):
            states = self._layer(states, padding, f"deberta.encoder.layer.{layer}.")
        sides = [(real & (kinds % 2 == side))[..., None] for side in (0, 1)]
        summary = torch.cat([states[:, 0], *((states * s).sum(1) / s.sum(1) for s in sides)], 1)
        whether, which = self.trained["whether"], self.trained["which"]
        return summary @ whether[:-1] + whether[-1], states @ which[:-1] + which[-1]

    def _layer(self, states: torch.Tensor, padding: torch.Tensor, prefix: str) -> torch.Tensor:
        size, count, _ = states.shape
        middle = len(self.positions) // 2
        # From the farthest behind to the farthest ahead, and the other way round.
        ahead = self.positions[middle - count + 1 : middle + count]

        def by_head(inputs: torch.Tensor, name: str) -> torch.Tensor:
            projected = self._linear(inputs, prefix + LINEARS[name])
            return projected.view(-1, HEADS, WIDTH // HEADS).transpose(0, 1).contiguous()

        def by_distance(tokens: torch.Tensor, places: torch.Tensor) -> torch.Tensor:
            """Shifts each row by one more than the last, so that columns are tokens."""
            scores = (tokens @ places.mT).view(HEADS, size, -1)[..., count - 1 : -1]
            return scores.unflatten(-1, (count, 2 * count - 2))[..., :count]

        query = by_head(states, "query") * deberta.SCALE
        key, value = by_head(states, "key"), by_head(states, "value")
        shape = (HEADS, size, count, -1)
        scores = query.view(shape) @ key.view(shape).mT + padding
        scores = scores + by_distance(query, by_head(ahead.flip(0), "key"))
        scores = scores + by_distance(key, by_head(ahead, "query") * deberta.SCALE).mT
        attended = (scores.softmax(-1) @ value.view(shape)).permute(1, 2, 0, 3).flatten(2)
        mixed = states + self._linear(attended, prefix + LINEARS["mix"])
        mixed = self._norm(mixed, prefix + NORMS["mixed"])
        wide = functional.gelu(self._linear(mixed, prefix + LINEARS["widen"]))
        fed = mixed + self._linear(wide, prefix + LINEARS["narrow"])
        return self._norm(fed, prefix + NORMS["fed"])

    def _linear(self, inputs: torch.Tensor, name: str) -> torch.Tensor:
        down, up, bias = (self.trained[f"{name}.{p}"] for p in ("weight.down", "weight.up", "bias"))
        return _Adapted.apply(inputs, self.base[f"{name}.weight"], down, up, bias)

    def _norm(self, inputs: torch.Tensor, name: str) -> torch.Tensor:
        parts = (f"{name}.weight", f"{name}.bias")
        weight, bias = (vars(self).get("trained", {}).get(p, self.base[p]) for p in parts)
        return functional.layer_norm(inputs, (WIDTH,), weight, bias, deberta.EPSILON)


class _Adapted(torch.autograd.Function):
    """Merges the adapter into the matrix first, which saves a pass over every activation."""

    @staticmethod
    def forward(ctx, inputs, base, down, up, bias):
        merged = torch.addmm(base, up, down)
        ctx.save_for_backward(inputs, merged, down, up)
        return functional.linear(inputs, merged, bias)

    @staticmethod
    def backward(ctx, gradient):
        inputs, merged, down, up = ctx.saved_tensors
        rows, flat = inputs.flatten(0, -2), gradient.flatten(0, -2)
        onward = (flat @ merged).view_as(inputs) if ctx.needs_input_grad[0] else None
        return onward, None, (flat @ up).T @ rows, flat.T @ (rows @ down.T), flat.sum(0)


class Fitting:
    def __init__(self, start: dict[str, np.ndarray] | None = None) -> None:
        torch.manual_seed(0)
        torch.set_flush_denormal(True)
        self._shuffler = random.Random(0)
        self._tokenizer = load_tokenizer(deberta.MODEL.fetched())
        self.network = Network()
        for name, values in (start or {}).items():
            self.network.trained[name].detach().copy_(torch.from_numpy(values))
        parameters = list(self.network.trained.values())
        self._optimizer = torch.optim.AdamW(parameters, betas=(0.9, 0.98), fused=True)

    def adapter(self) -> dict[str, np.ndarray]:
        return {n: v.detach().numpy().astype(np.float16) for n, v in self.network.trained.items()}

    def one_pass(self, pairs: list[Pair], rate: Callable[[float], float]) -> None:
        """`rate` gives the share of the full learning rate, by the share of the pass done."""
        rows = [self._row(pair) for pair in pairs]
        batches, losses, began = list(self._batches(rows)), [], time.monotonic()
        for step, batch in enumerate(batches, 1):
            whether, which = self.network([rows[n].encoded for n in batch])
            loss = _losses([rows[n] for n in batch], whether, which)
            self._optimizer.param_groups[0]["lr"] = LEARNING_RATE * rate(step / len(batches))
            self._optimizer.zero_grad()
            (loss[0] + loss[1] / 2).backward()
            nn.utils.clip_grad_norm_(self.network.trained.values(), 1.0)
            self._optimizer.step()
            losses.append([each.item() for each in loss])
            if step % 50 == 0:
                recent, minutes = np.mean(losses[-50:], 0), (time.monotonic() - began) / 60
                print(f"{step}/{len(batches)}, {minutes:.1f} min: {recent.round(3)}", flush=True)

    def _row(self, pair: Pair) -> Row:
        encoded, outdated = encode(self._tokenizer, pair.first, pair.then), None
        if pair.words:
            start = pair.first.index(pair.words)
            outdated = [a < start + len(pair.words) and b > start for a, b in encoded.offsets]
        return Row(encoded, pair.verdict == "change", outdated)

    def _batches(self, rows: list[Row]) -> Iterator[list[int]]:
        """Of like lengths, so that little is padding."""
        order = sorted(
            range(len(rows)), key=lambda n: len(rows[n].encoded.ids) + 2 * self._shuffler.random()
        )
        starts = list(range(0, len(order), BATCH))
        self._shuffler.shuffle(starts)
        return (order[start : start + BATCH] for start in starts)


def _losses(rows: list[Row], whether: torch.Tensor, which: torch.Tensor) -> list[torch.Tensor]:
    wanted = torch.tensor([1 - SMOOTHING if row.changes else SMOOTHING / 5 for row in rows])
    entropy, pointing = functional.binary_cross_entropy_with_logits, torch.zeros(())
    for row, logits in zip(rows, which, strict=True):
        if row.outdated:
            earlier = logits[: len(row.encoded.ids) - 1][-len(row.outdated) :]
            pointing = pointing + entropy(earlier, torch.tensor(row.outdated).float())
    return [entropy(whether, wanted), pointing / max(4, sum(bool(row.outdated) for row in rows))]
