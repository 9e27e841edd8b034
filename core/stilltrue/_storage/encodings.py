"""The claims' vectors in one matrix, so that one product compares them all."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from stilltrue._models.vectors import Vectors


class Encodings:
    """A view that lacks some of the claims sets `fetch_one` and `fetch_all`."""

    def __init__(self) -> None:
        self.fetch_one: Callable[[int], None] | None = None
        self.fetch_all: Callable[[Encodings], None] | None = None
        self._keys: list[int] = []
        self._rows: dict[int, int] = {}
        self._matrix: Vectors = np.empty((0, 0), np.float32)

    def __contains__(self, key: int) -> bool:
        return self.row(key) is not None

    def __getitem__(self, key: int) -> Vectors:
        if (row := self.row(key)) is None:
            raise KeyError(key)
        vector: Vectors = self._matrix[row]
        return vector

    @property
    def keys(self) -> list[int]:
        if self.fetch_all:
            self.fetch_all(self)
            self.fetch_all = None
        return self._keys

    def get(self, key: int) -> Vectors | None:
        """A copy, since rows move."""
        return self[key].copy() if key in self else None

    def likeness(self, one: int, other: int) -> float:
        return float(self[one] @ self[other]) if one in self and other in self else 0.0

    def row(self, key: int) -> int | None:
        if self.fetch_one and key not in self._rows:
            self.fetch_one(key)
        return self._rows.get(key)

    def put(self, key: int, vector: Vectors) -> None:
        if (row := self._rows.get(key)) is None:
            self.extend([key], vector[None])
        else:
            self._matrix[row] = vector

    def extend(self, keys: Sequence[int], vectors: NDArray[np.floating]) -> None:
        """Takes keys that it doesn't have."""
        if not keys:
            return
        start, end = len(self._keys), len(self._keys) + len(keys)
        if end > len(self._matrix):
            grown = np.empty((max(64, 2 * end), vectors.shape[1]), np.float32)
            grown[:start] = self._matrix[:start].reshape(start, vectors.shape[1])
            self._matrix = grown
        self._matrix[start:end] = vectors
        self._rows.update(zip(keys, range(start, end), strict=True))
        self._keys += keys

    def discard(self, key: int) -> None:
        if (row := self._rows.pop(key, None)) is None:
            return
        last = self._keys.pop()
        if last != key:
            self._keys[row], self._rows[last] = last, row
            self._matrix[row] = self._matrix[len(self._keys)]

    def discard_where(self, is_gone: Callable[[int], bool]) -> None:
        for key in list(filter(is_gone, self._keys)):
            self.discard(key)

    def cosines(self, vector: Vectors) -> Vectors:
        """In the order of `keys`."""
        if not self.keys:
            return np.empty(0, np.float32)
        # einsum stays on this thread; BLAS would wake a pool that then spins beside the embedder.
        products: Vectors = np.einsum("ij,j->i", self._matrix[: len(self._keys)], vector)
        return products
