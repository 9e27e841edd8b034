"""Fits the local extractor's models: python -m training heads|judge"""

import argparse
from pathlib import Path

import numpy as np

from stilltrue import extraction
from stilltrue.extraction.heads import Heads, shipped_heads
from stilltrue.models.embedder import CheckedEmbedder
from training import data
from training.fit_heads import fit_heads
from training.strangers import Statements

WEIGHTS = Path(extraction.__file__).parent / "weights"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=["heads", "judge"])
    parser.add_argument("--epochs", type=int, default=3)
    options = parser.parse_args()

    examples, pairs = data.examples(), data.pairs()
    texts = list({text: None for pair in pairs for text in (pair.first, pair.then)})
    texts = list(dict.fromkeys([*texts, *(example.text for example in examples)]))
    encodings = dict(zip(texts, CheckedEmbedder().embed(texts), strict=True))
    if options.model == "heads":
        arrays = {**fit_heads(examples, encodings), "affinity": np.zeros(1)}
        arrays["affinity"] = Statements(examples, encodings, Heads(arrays)).fit_affinity(pairs)
    else:
        from training.fit_judge import fit_judge

        strangers = Statements(examples, encodings, shipped_heads()).near_misses(len(pairs) // 5)
        arrays = fit_judge(pairs + strangers, options.epochs)
    np.savez_compressed(WEIGHTS / f"{options.model}.npz", **arrays)


if __name__ == "__main__":
    main()
