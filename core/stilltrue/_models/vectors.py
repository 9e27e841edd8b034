"""Arrays of embeddings, one row a text."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Vectors: TypeAlias = NDArray[np.float32]


def unit(vectors: Vectors) -> Vectors:
    scaled: Vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
    return scaled


def as_stored(encoding: Vectors) -> Vectors:
    """Rounded as the ledger rounds it, so that a pair scores the same whichever came first."""
    return encoding.astype(np.float16).astype(np.float32)
