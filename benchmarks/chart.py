"""Draws recall against budget: python -m benchmarks.chart RESULTS.json docs/recall.png"""

import json
import sys
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.retrieval import BUDGETS


def main(results: str, picture: str) -> None:
    figure = Figure(figsize=(6.4, 3.6), layout="tight")
    axes = figure.subplots()
    for system, scores in json.loads(Path(results).read_text())["locomo"].items():
        recall = [scores[f"all, {budget} tokens"] for budget in BUDGETS]
        axes.plot(BUDGETS, recall, marker="o", label=system)
    axes.set(
        xscale="log", xlabel="Budget, tokens", ylabel="Evidence recall on LoCoMo", ylim=(0.3, 1)
    )
    axes.set_xticks(BUDGETS, [f"{budget:,}" for budget in BUDGETS])
    axes.minorticks_off()
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(picture, dpi=120)


if __name__ == "__main__":
    main(*sys.argv[1:])
