"""Fits the local reader's models: python -m training heads|judge|restraint, in that order."""

import argparse
import random

import numpy as np

from stilltrue._models.embedder import CheckedEmbedder
from stilltrue._models.heads import Heads
from stilltrue._models.local import WEIGHTS, LocalModels, load_arrays
from training import data
from training.fit_heads import fit_heads
from training.strangers import Statements


def statements(heads: Heads | None) -> tuple[Statements, dict[str, np.ndarray]]:
    """Reads every training statement with these heads, or with newly fitted ones."""
    examples = data.examples()
    texts = [text for pair in data.pairs() for text in (pair.first, pair.then)]
    texts = list(dict.fromkeys([*texts, *(example.text for example in examples)]))
    encodings = dict(zip(texts, CheckedEmbedder().embed(texts), strict=True))
    arrays = {} if heads else {**fit_heads(examples, encodings), "affinity": np.zeros(1)}
    return Statements(examples, encodings, heads or Heads(arrays)), arrays


def train_heads() -> None:
    read, arrays = statements(None)
    arrays["affinity"] = read.fit_affinity(data.pairs())
    np.savez_compressed(WEIGHTS / "heads.npz", **arrays)


def train_judge() -> None:
    from training.fit_judge import fit_judge

    pairs = data.pairs()
    strangers = statements(LocalModels().heads)[0].near_misses(len(pairs) // 5)
    np.savez_compressed(WEIGHTS / "judge.npz", **fit_judge(pairs + strangers, epochs=2))


def train_restraint() -> None:
    """Two more passes, with the compatible statements that the judge most wants to retire.

    Half the written pairs are changes. In a real conversation almost none are.
    """
    from training.fit_judge import fit_judge

    read, pairs = statements(LocalModels().heads)[0], data.pairs()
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


if __name__ == "__main__":
    steps = {"heads": train_heads, "judge": train_judge, "restraint": train_restraint}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=steps)
    steps[parser.parse_args().step]()
