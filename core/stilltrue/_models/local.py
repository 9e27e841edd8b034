"""The local models. Whatever needs them is handed a `LocalModels`."""

import logging
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from stilltrue._models import deberta, minilm
from stilltrue._models.embedder import CheckedEmbedder
from stilltrue._models.heads import Heads
from stilltrue._models.judge import Judge, Verdict
from stilltrue._models.pointer import Pointer, Pointing
from stilltrue._models.relevance import Relevance
from stilltrue._models.running import loading, map_on_cores
from stilltrue.errors import ModelError

WEIGHTS = Path(__file__).parent / "weights"
logger = logging.getLogger(__name__)


class LocalModels:
    """They read `encoder`'s vectors, whichever embedder the store searches with.

    Weights load on first use and never change, so two stores with the same files share them.
    """

    def __init__(self, embedder: CheckedEmbedder | None = None, weights: Path = WEIGHTS) -> None:
        self.encoder = embedder if embedder and embedder.is_default else CheckedEmbedder()
        self._weights = weights
        self.lacks_pointer = False

    @property
    def heads(self) -> Heads:
        return _load_heads(self._weights)

    @property
    def relevance(self) -> Relevance:
        return _load_relevance(self._weights)

    def judge(self, pairs: Sequence[tuple[str, str]]) -> list[Verdict]:
        if not pairs:
            return []
        with loading():
            model = _load_judge(self._weights)
        return map_on_cores(model.verdict, pairs)

    def has_pointer(self) -> bool:
        """Tries once to download its model. After that, it only looks whether that has come."""
        if self.lacks_pointer and not deberta.MODEL.is_here:
            return False
        try:
            self._pointer()
        except ModelError as error:
            if not self.lacks_pointer:
                logger.warning(
                    "%s Until then, fewer changes are noticed; `stilltrue reread` catches up.",
                    error,
                )
            self.lacks_pointer = True
        else:
            self.lacks_pointer = False
        return not self.lacks_pointer

    def point(self, pairs: Sequence[tuple[str, str]]) -> list[Pointing]:
        return map_on_cores(self._pointer().pointing, pairs)

    def _pointer(self) -> Pointer:
        folder = deberta.MODEL.fetched()  # without the lock: a recall mustn't wait for a download
        with loading():
            return _load_pointer(folder, self._weights)


def load_arrays(path: Path) -> dict[str, np.ndarray]:
    with np.load(path) as saved:
        return dict(saved)


@cache
def _load_heads(weights: Path) -> Heads:
    return Heads(load_arrays(weights / "heads.npz"))


@cache
def _load_relevance(weights: Path) -> Relevance:
    return Relevance(load_arrays(weights / "relevance.npz"))


@cache
def _load_judge(weights: Path) -> Judge:
    folder = minilm.MODEL.fetched()
    try:
        return Judge(folder, load_arrays(weights / "judge.npz"))
    except Exception as error:
        raise minilm.MODEL.damaged(error) from error


@cache
def _load_pointer(folder: Path, weights: Path) -> Pointer:
    try:
        return Pointer(folder, load_arrays(weights / "pointer.npz"))
    except Exception as error:
        raise deberta.MODEL.damaged(error) from error
