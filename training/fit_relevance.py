"""Fits the lens on a query's encoding, and calibrates the chance that a recalled line matters."""

import random
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import datasets, longmemeval
from benchmarks.datasets import Conversation, Question
from benchmarks.split import TUNING
from stilltrue import Memory
from stilltrue._messages import read_messages
from stilltrue._models.embedder import CheckedEmbedder
from stilltrue._recall import cutoff
from stilltrue._recall.recall import Request
from stilltrue._text.sentences import passage_spans
from stilltrue._text.statements import statement_spans
from training.data import examples
from training.lives import History, Life

_HIDDEN, _DROPOUT, _EPOCHS, _RATE, _SHARPNESS = 512, 0.3, 6, 1e-3, 20
_SCALE = 8  # a unit vector's parts are too small for the usual initial weights
_IDLE_NEGATIVES = 64
_PADDING = (0, 40, 150)
_NETWORKS, _UNITS, _STEPS = 4, 16, 1_500
_LEAST_SPREAD = 0.5
_RARE = 0.001
_START = datetime(2025, 1, 6, 9, tzinfo=UTC)


def fit_lens(lives: list[Life]) -> dict[str, np.ndarray]:
    """Each later message must pick its own among its life's messages, and others' idle talk."""
    import torch
    from torch.nn import functional

    torch.manual_seed(0)
    embedder = CheckedEmbedder()

    def encoded(texts: list[str]) -> torch.Tensor:
        return torch.tensor(embedder.embed(texts))

    lessons = []
    for life in lives:
        pieces = [(n, p) for n, told in enumerate(life.told) for p in _pieces(told.text)]
        asked = [(n, later) for n, told in enumerate(life.told) for later in told.later]
        (owners, texts), (answers, queries) = zip(*pieces, strict=True), zip(*asked, strict=True)
        lessons.append(
            (encoded([*texts]), torch.tensor(owners), encoded([*queries]), torch.tensor(answers))
        )
    idle = encoded(_idle(lives))
    inward, outward = (
        torch.nn.Linear(idle.shape[1], _HIDDEN),
        torch.nn.Linear(_HIDDEN, idle.shape[1]),
    )
    for each in outward.parameters():
        torch.nn.init.zeros_(each)
    optimiser = torch.optim.AdamW(
        [*inward.parameters(), *outward.parameters()], _RATE, weight_decay=0.1
    )
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, _EPOCHS * len(lessons))
    for epoch in range(_EPOCHS):
        for pieces, owners, queries, answers in random.Random(epoch).sample(lessons, len(lessons)):
            hidden = inward(_SCALE * functional.dropout(queries, _DROPOUT)).relu()
            sought = functional.normalize(
                queries + outward(functional.dropout(hidden, _DROPOUT)) / _SCALE
            )
            # A message counts as its closest statement.
            cosines = torch.full((len(queries), int(owners.max()) + 1), -1.0).scatter_reduce(
                1, owners.expand(len(queries), -1), sought @ pieces.T, "amax"
            )
            others = sought @ idle[torch.randint(len(idle), (_IDLE_NEGATIVES,))].T
            loss = functional.cross_entropy(_SHARPNESS * torch.cat([cosines, others], 1), answers)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
    arrays = {
        "inward": _SCALE * inward.weight,
        "inward_bias": inward.bias,
        "outward": outward.weight / _SCALE,
        "outward_bias": outward.bias / _SCALE,
    }
    return {name: each.detach().numpy().astype(np.float16) for name, each in arrays.items()}


def fit_overviews(lives: list[Life], written: list[History]) -> dict[str, np.ndarray]:
    """Tells a request for the whole picture from any other later message."""
    from sklearn.linear_model import LogisticRegression

    wide, others = (
        (Path(__file__).parent / name).read_text(encoding="utf-8").splitlines()
        for name in ("overviews.txt", "not_overviews.txt")
    )
    wide += [q["ask"] for each in written for q in each.questions if q["kind"] == "overview"]
    others += [later for life in lives for told in life.told for later in told.later]
    others += [each for life in lives for each in life.unrelated] + _idle(lives)
    labels = [True] * len(wide) + [False] * len(others)
    model = LogisticRegression(C=8, class_weight={True: 3, False: 1}, max_iter=300)
    model.fit(CheckedEmbedder().embed([*wide, *others]), labels)
    return {"overview": model.coef_[0], "overview_bias": model.intercept_}


def fit_lasting(lives: list[Life], written: list[History]) -> dict[str, np.ndarray]:
    """Tells a statement that will be needed again from an anecdote or a remark."""
    from sklearn.linear_model import LogisticRegression

    rows = [
        (told.text, bool(told.later), 1)
        for life in lives
        for told in life.told
        if len(_pieces(told.text)) == 1
    ]
    for each in examples():
        if {"modality", "attribute"} <= each.labels.keys():
            is_slight = each.labels["attribute"] in ("none", "event", "expense")
            rows.append((each.text, each.labels["modality"] == "asserted" and not is_slight, 0.2))
    for history in written:
        needed = history.words_needed()
        for position, message in enumerate(history.messages):
            words = [words for n, words in needed if n == position]
            for piece in _statements(message["content"]) if message["role"] == "user" else ():
                is_needed = any(each in piece or piece in each for each in words)
                rows.append((piece, is_needed, 3 if is_needed or not words else 0.5))
    texts, labels, weights = zip(*rows, strict=True)
    model = LogisticRegression(C=2, max_iter=300)
    model.fit(CheckedEmbedder().embed(texts), labels, weights)
    return {"lasting": model.coef_[0], "lasting_bias": model.intercept_}


def _statements(text: str) -> list[str]:
    return [text[start:end] for start, end in statement_spans(text, passage_spans(text))]


def _pieces(text: str) -> list[str]:
    return list(dict.fromkeys([*_statements(text), text]))


def _idle(lives: list[Life]) -> list[str]:
    return [told.text for life in lives for told in life.told if not told.later] + _small_talk()


@cache
def _small_talk() -> list[str]:
    said = (each for each in examples() if each.labels.get("modality") == "chatter")
    return [each.text for each in said]


def fit_chances(lives: list[Life], written: list[History], data: Path) -> dict[str, np.ndarray]:
    """On what the lens in use has not seen, through the real write and read paths."""
    rows, labels, weights = [], [], []
    for talk, weight in _talks(lives, written, data):
        now = max(each["at"] for each in talk.messages) + timedelta(days=1)
        with TemporaryDirectory() as folder, Memory(folder, clock=lambda now=now: now) as memory:
            memory.scope("all").observe(talk.messages)
            for question in talk.questions:
                asked = read_messages(question.ask)
                request = Request(
                    scopes=["all"], conversation=asked, is_conversation=False, budget=500
                )
                found = memory._parts.recaller.find(request)
                if (entries := cutoff.weighed(found.entries)) and not found.cues.overview:
                    rows.append(cutoff.evidence(entries, found.cues, found.size))
                    labels += [not set(question.evidence).isdisjoint(e.sources) for e in entries]
                    weights += [weight] * len(entries)
    return fit_network(np.vstack(rows), np.array(labels), np.array(weights))


def fit_network(inputs: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> dict:
    """A linear model plus a small hidden layer. Several such, averaged, vary less than one."""
    import torch
    from torch.nn import functional

    lowest, highest = np.quantile(inputs, [_RARE, 1 - _RARE], axis=0)
    inputs = np.clip(inputs, lowest, highest)
    # A signal that is rare here would otherwise be blown up, where it does occur.
    mean, spread = inputs.mean(axis=0), np.maximum(inputs.std(axis=0), _LEAST_SPREAD)
    x, y, w = (
        torch.tensor(each, dtype=torch.float32)
        for each in ((inputs - mean) / spread, labels, weights / weights.mean())
    )
    inwards, outwards = [], []
    for seed in range(_NETWORKS):
        torch.manual_seed(seed)
        inward = torch.nn.Linear(x.shape[1], _UNITS)
        outward = torch.nn.Linear(x.shape[1] + _UNITS, 1)
        optimiser = torch.optim.AdamW(
            [*inward.parameters(), *outward.parameters()], 0.01, weight_decay=0.3
        )
        schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, _STEPS)
        for _ in range(_STEPS):
            batch = torch.randint(len(x), (1_024,))
            hidden = functional.dropout(inward(x[batch]).relu(), 0.2)
            logits = outward(torch.cat([x[batch], hidden], 1))[:, 0]
            optimiser.zero_grad()
            functional.binary_cross_entropy_with_logits(logits, y[batch], w[batch]).backward()
            optimiser.step()
            schedule.step()
        inwards.append([each.detach().numpy() for each in inward.parameters()])
        outwards.append([each.detach().numpy() for each in outward.parameters()])
    to_units = np.vstack([matrix for matrix, _ in inwards]) / spread
    last = np.vstack([matrix for matrix, _ in outwards]) / _NETWORKS
    direct = last[:, : x.shape[1]].sum(axis=0) / spread
    return {
        "lowest": lowest,
        "highest": highest,
        "to_units": to_units,
        "units_bias": np.concatenate([bias for _, bias in inwards]) - to_units @ mean,
        "of_units": last[:, x.shape[1] :].ravel(),
        "weights": direct,
        "bias": np.mean([bias for _, bias in outwards], axis=0) - direct @ mean,
    }


def _talks(
    lives: list[Life], written: list[History], data: Path
) -> Iterator[tuple[Conversation, float]]:
    """Each with its questions' weight, so that the four sources count about alike.

    The lives alone would teach that shared words, replies and the turns around never matter.
    """
    for number, life in enumerate(lives):
        chance, others = random.Random(number), _idle(lives[:number] + lives[number + 1 :])
        padding = chance.sample(others, _PADDING[number % len(_PADDING)])
        asked = [Question(q, (str(n),)) for n, told in enumerate(life.told) for q in told.later]
        # In use, far more messages need no memory than in what was written.
        asked += 4 * [Question(each, ()) for each in life.unrelated]
        yield Conversation(_messages(life, padding, chance), asked), 1
    for number, history in enumerate(written):
        others = [each.as_life() for each in written if each is not history]
        idle = [told.text for life in others for told in life.told if not told.later]
        padding = random.Random(number).sample(idle, _PADDING[number % len(_PADDING)])
        asked = [
            Question(each["ask"], tuple(str(n) for n, _ in history.words_needed(each)))
            for each in history.questions
            if each["kind"] != "overview"
        ]
        yield Conversation(_in_days(history, padding), asked), 6
    for questions in longmemeval.cases(data, TUNING):
        turns = [list(longmemeval.turns(each)) for each in questions]
        messages = {message["id"]: message for own in turns for message, _ in own}
        asked = [
            Question(each["question"], tuple(m["id"] for m, is_marked in own if is_marked))
            for each, own in zip(questions, turns, strict=True)
        ]
        yield Conversation(sorted(messages.values(), key=lambda each: each["at"]), asked), 10
    yield from ((each, 15) for each in datasets.world(TUNING))


def _messages(life: Life, padding: list[str], chance: random.Random) -> list[dict]:
    told = [(str(n), each.question, each.text) for n, each in enumerate(life.told)]
    told += [(f"idle {n}", None, text) for n, text in enumerate(padding)]
    chance.shuffle(told)
    messages, day = [], 0
    for minute, (id, question, text) in enumerate(told):
        day += chance.random() < 0.5
        place = {"thread": str(day), "at": _START + timedelta(days=day, minutes=minute)}
        if question:
            messages.append({"id": f"{id}?", "role": "assistant", "content": question, **place})
        messages.append({"id": id, "content": text, **place})
    return messages


def _in_days(history: History, padding: list[str]) -> list[dict]:
    days = history.messages[-1]["day"]
    idle = [{"day": n * days / len(padding), "content": text} for n, text in enumerate(padding)]
    messages = [
        {
            **{name: value for name, value in each.items() if name != "day"},
            "id": str(position),
            "thread": str(each["day"]),
            "at": _START + timedelta(days=each["day"], minutes=position),
        }
        for position, each in enumerate([*history.messages, *idle])
    ]
    return sorted(messages, key=lambda each: each["at"])
