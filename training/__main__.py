"""Fits the local models. Each step writes one file of weights."""

import argparse
import random
from pathlib import Path

import numpy as np

from stilltrue._models import deberta
from stilltrue._models.embedder import CheckedEmbedder
from stilltrue._models.local import WEIGHTS, LocalModels, load_arrays
from stilltrue._models.pointer import Pointer
from stilltrue._models.running import map_on_cores
from training import data
from training.data import Pair
from training.fit_heads import fit_heads
from training.lessons import Lessons
from training.lives import histories, lives
from training.strangers import Statements

# From and to, in each pass.
_POINTER_RATES = (
    (1.0, 0.5),
    (0.7, 0.35),
    (0.6, 0.3),
    (0.35, 0.0),
    (0.45, 0.0),
)


def statements() -> Statements:
    examples, pairs = data.examples(), data.pairs()
    texts = [text for pair in pairs for text in (pair.first, pair.then)]
    texts += [example.text for example in examples]
    return Statements(examples, _encodings(texts), LocalModels().heads)


def _encodings(texts: list[str]) -> dict[str, np.ndarray]:
    distinct = list(dict.fromkeys(texts))
    return dict(zip(distinct, CheckedEmbedder().embed(distinct), strict=True))


def train_heads() -> None:
    examples = data.examples()
    others = {text for pair in data.pointed_pairs() for text in (pair.first, pair.then)}
    arrays = fit_heads(examples, _encodings([example.text for example in examples]), others)
    np.savez_compressed(WEIGHTS / "heads.npz", **arrays)


def train_judge() -> None:
    from training.fit_judge import fit_judge

    pairs = data.pairs()
    strangers = statements().near_misses(len(pairs) // 5)
    np.savez_compressed(WEIGHTS / "judge.npz", **fit_judge(pairs + strangers, epochs=2))


def train_restraint() -> None:
    """Two more passes, with the compatible statements that the judge most wants to retire.

    Half the written pairs are changes. In a real conversation almost none are.
    """
    from training.fit_judge import fit_judge

    read, pairs = statements(), data.pairs()
    compatible = random.Random(0).sample(data.compatible_pairs(), 6_000) + read.similar_chatter(
        1_500
    )
    verdicts = LocalModels().judge([(pair.first, pair.then) for pair in compatible])
    doubted = sorted(zip(verdicts, compatible, strict=True), key=lambda each: -each[0].change)
    print(f"wrongly retired: {np.mean([each.change > 0.5 for each in verdicts]):.3f}", flush=True)
    hardest = [pair for _, pair in doubted[:2_400] + doubted[:500]]
    pairs += hardest + read.near_misses(1_000)
    bold = load_arrays(WEIGHTS / "judge.npz")
    restrained = fit_judge(pairs, epochs=2, start=bold)
    # Half-way between the two misses fewer changes, and retires no more true statements.
    adapter = {name: (bold[name] + restrained[name]) / 2 for name in bold}
    np.savez_compressed(WEIGHTS / "judge.npz", **adapter)


def train_pointer(persona_chat: Path, from_pass: int) -> None:
    """Five passes. Each later one adds the pairs that the last one's result gets most wrong."""
    from training.fit_pointer import WARM_UP, Fitting

    path = WEIGHTS / "pointer.npz"
    for number, (high, low) in list(enumerate(_POINTER_RATES, 1))[from_pass - 1 :]:
        lessons = Lessons(persona_chat, number)
        start = load_arrays(path) if number > 1 else None
        pairs = _later_pass(start, lessons, number) if start else lessons.first_pass()
        fitting = Fitting(start)
        fitting.one_pass(
            lessons.roughened(pairs),
            lambda done, high=high, low=low: min(done / WARM_UP, high - (high - low) * done),
        )
        np.savez_compressed(path, **fitting.adapter())


def _later_pass(adapter: dict[str, np.ndarray], lessons: Lessons, number: int) -> list[Pair]:
    pointer = Pointer(deberta.MODEL.fetched(), adapter)

    def worst(count: int, pairs: list[Pair]) -> list[Pair]:
        found = map_on_cores(pointer.pointing, [(pair.first, pair.then) for pair in pairs])
        wanted = np.array([pair.verdict == "change" for pair in pairs])
        errors = np.abs(np.array([each.change for each in found]) - wanted)
        print(f"wrong: {np.mean(errors > 0.5):.3f}", flush=True)
        return [pairs[row] for row in np.argsort(errors)[-count:]]

    if number == 2:
        alarms = worst(5_000, lessons.other_matters(15_000)) + worst(900, lessons.unchanged()[::3])
        return lessons.second_pass(alarms)
    alarms = worst(1_500, lessons.other_matters(9_000)) + worst(900, lessons.unchanged()[::2])
    return lessons.later_pass(alarms + worst(3_000, lessons.written(14_000)))


def train_relevance(public_data: Path) -> None:
    """The chances are calibrated on lives that the lens has not yet seen."""
    from training.fit_relevance import fit_chances, fit_lasting, fit_lens, fit_overviews

    every, written, path = lives(), histories(), WEIGHTS / "relevance.npz"
    unseen = every[::3]
    seen = [life for life in every if life not in unseen]
    overviews = fit_overviews(every, written)
    np.savez_compressed(path, **fit_lens(seen), **overviews, **fit_lasting(seen, written[::2]))
    chances = fit_chances(unseen, written, public_data)
    lens = fit_lens(every + [each.as_life() for each in written])
    np.savez_compressed(path, **lens, **overviews, **fit_lasting(every, written), **chances)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    for step in (train_heads, train_pointer, train_judge, train_restraint, train_relevance):
        command = commands.add_parser(step.__name__.removeprefix("train_"))
        command.set_defaults(step=step)
        if step is train_relevance:
            command.add_argument("public_data", type=Path, help="the benchmarks' DATA folder")
        if step is train_pointer:
            command.add_argument("persona_chat", type=Path, help="the folder with valid.csv")
            command.add_argument("--from-pass", type=int, choices=range(1, 6), default=1)
    given = vars(parser.parse_args())
    given.pop("step")(**given)
