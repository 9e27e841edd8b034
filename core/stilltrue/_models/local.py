"""The small models that ship with the package. Whatever needs them is handed a `LocalModels`."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from stilltrue._models import minilm
from stilltrue._models.embedder import CheckedEmbedder
from stilltrue._models.heads import Heads
from stilltrue._models.judge import Judge, Verdict
from stilltrue._models.running import loading, map_on_cores
from stilltrue.errors import ModelError

WEIGHTS = Path(__file__).parent / "weights"


class LocalModels:
    """They read `encoder`'s vectors, whichever embedder the store searches with.

    Weights load on first use and never change, so two stores with the same files share them.
    """

    def __init__(self, embedder: CheckedEmbedder | None = None, weights: Path = WEIGHTS) -> None:
        self.encoder = embedder if embedder and embedder.is_default else CheckedEmbedder()
        self._weights = weights

    @property
    def heads(self) -> Heads:
        return _load_heads(self._weights)

    def judge(self, pairs: Sequence[tuple[str, str]]) -> list[Verdict]:
        if not pairs:
            return []
        with loading():
            model = _load_judge(self._weights)
        return map_on_cores(model.verdict, pairs)


def load_arrays(path: Path) -> dict[str, np.ndarray]:
    with np.load(path) as saved:
        return dict(saved)


@cache
def _load_heads(weights: Path) -> Heads:
    return Heads(load_arrays(weights / "heads.npz"))


@cache
def _load_judge(weights: Path) -> Judge:
    folder = minilm.model_folder()
    try:
        return Judge(folder, load_arrays(weights / "judge.npz"))
    except Exception as error:
        raise ModelError(
            f"The reconciler's model can't be built from {folder} ({type(error).__name__}). "
            "Delete that folder, and it will be downloaded again."
        ) from error
