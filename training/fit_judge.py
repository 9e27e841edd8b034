"""Fits the judge: a low-rank adapter on the embedder's own network. Needs PyTorch."""

import random
import re
from collections.abc import Iterator

import numpy as np
import onnx
import torch
from torch import nn
from transformers import BertConfig, BertModel

from stilltrue._models import minilm
from stilltrue._models.judge import TOKEN_TYPES, Verdict, encode, load_tokenizer, weights_of
from training.data import Pair

RANK = 16
BATCH = 24
LEARNING_RATE = 1.4e-3  # 2e-3 can diverge


class Adapted(nn.Module):
    def __init__(self, base: nn.Linear) -> None:
        super().__init__()
        self.base = base
        self.down = nn.Linear(base.in_features, RANK, bias=False)
        self.up = nn.Linear(RANK, base.out_features, bias=False)
        nn.init.zeros_(self.up.weight)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return self.base(inputs) + self.up(self.down(inputs))


class Network(nn.Module):
    """Starts from the quantised file's weights, since those are what the adapter is added to."""

    def __init__(self) -> None:
        super().__init__()
        folder = minilm.MODEL.fetched()
        config = BertConfig.from_json_file(folder / "config.json")
        config.update({"type_vocab_size": 4, "hidden_dropout_prob": 0.0})
        config.attention_probs_dropout_prob = 0.0
        self.bert = BertModel(config, add_pooling_layer=False)
        weights = {}
        for name, (_, values) in weights_of(onnx.load(folder / minilm.WEIGHTS)).items():
            values = np.vstack([values, values]) if name == TOKEN_TYPES else values
            weights[name] = torch.tensor(values.T if name.startswith("encoder") else values)
        self.bert.load_state_dict(weights)
        for name, parameter in self.bert.named_parameters():
            parameter.requires_grad = parameter.ndim == 1 or name == TOKEN_TYPES
        for module in list(self.bert.encoder.modules()):
            for name, child in list(module.named_children()):
                if isinstance(child, nn.Linear):
                    setattr(module, name, Adapted(child))
        self.head = nn.Linear(2 * config.hidden_size, len(Verdict._fields))

    def forward(self, batch: list[tuple]) -> torch.Tensor:
        ids, types = (
            nn.utils.rnn.pad_sequence([torch.tensor(row[i]) for row in batch], batch_first=True)
            for i in (0, 1)
        )
        real = ids > 0
        states = self.bert(ids, real.long(), types).last_hidden_state
        sides = [(real & (types % 2 == side))[..., None] for side in (0, 1)]
        return self.head(torch.cat([(states * side).sum(1) / side.sum(1) for side in sides], 1))

    def adapted_parameters(self) -> Iterator[tuple[str, np.ndarray]]:
        """Writable views of the trained parameters, named and shaped as the judge reads them."""
        for name, parameter in self.named_parameters():
            if parameter.requires_grad:
                name, values = name.removeprefix("bert."), parameter.detach().numpy()
                name, is_low_rank = re.subn(r"\.(down|up)\.weight$", r".weight.\1", name)
                yield name.replace(".base.", "."), values.T if is_low_rank else values


def fit_judge(
    pairs: list[Pair], epochs: int, start: dict[str, np.ndarray] | None = None
) -> dict[str, np.ndarray]:
    """Goes on from the adapter `start` at half the rate, if one is given."""
    torch.manual_seed(0)
    shuffler, network = random.Random(0), Network()
    rate = LEARNING_RATE if start is None else LEARNING_RATE / 2
    for name, values in network.adapted_parameters() if start else ():
        values[...] = start[name]
    tokenizer = load_tokenizer(minilm.MODEL.fetched())
    rows = [(*encode(tokenizer, p.first, p.then), Verdict._fields.index(p.verdict)) for p in pairs]
    trained = [parameter for parameter in network.parameters() if parameter.requires_grad]
    optimizer = torch.optim.AdamW(trained, rate, weight_decay=0.02)
    steps = epochs * (len(rows) // BATCH + 1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, rate, steps, pct_start=0.06, anneal_strategy="linear"
    )
    for epoch in range(epochs):
        rows.sort(key=lambda row: len(row[0]) + 3 * shuffler.random())  # little padding
        batches = [rows[start : start + BATCH] for start in range(0, len(rows), BATCH)]
        shuffler.shuffle(batches)
        losses = []
        for batch in batches:
            wanted = torch.tensor([row[2] for row in batch])
            loss = nn.functional.cross_entropy(network(batch), wanted, label_smoothing=0.03)
            optimizer.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(trained, 1.0)
            optimizer.step()
            schedule.step()
            losses.append(loss.item())
            if len(losses) % 100 == 0:
                print(f"epoch {epoch + 1}: loss {np.mean(losses[-100:]):.3f}", flush=True)
    return {name: values.astype(np.float16) for name, values in network.adapted_parameters()}
