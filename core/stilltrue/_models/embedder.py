"""The embedder's interface, and the checks on what an embedder returns."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from stilltrue._models.minilm import MiniLM
from stilltrue._models.vectors import Vectors, unit
from stilltrue.errors import InputError, ModelError

_TEXTS_PER_CALL = 512
_UNRELATED_TEXTS = (
    "The ferry leaves from the north pier.",
    "I finally repotted the fern.",
    "Which invoice is overdue?",
    "She plays the trumpet in a brass band.",
    "Restart the router and wait a minute.",
    "What is the capital of Mongolia?",
)


class Embedder(Protocol):
    """Turns texts into vectors. It may also have `embed_query(text)`."""

    @property
    def name(self) -> str: ...

    def embed(self, texts: list[str], /) -> Any: ...


class CheckedEmbedder:
    """Gives finite unit vectors of one size, or a `ModelError`."""

    def __init__(self, embedder: Embedder | None = None) -> None:
        self._embedder: Embedder = MiniLM() if embedder is None else embedder
        name = getattr(self._embedder, "name", None)
        if not (isinstance(name, str) and name and hasattr(self._embedder, "embed")):
            raise InputError("An embedder needs a `name` string and an `embed(texts)` method.")
        self.name = name
        self.is_default = type(self._embedder) is MiniLM

    def embed(self, texts: Sequence[str]) -> Vectors:
        """One row a text. There must be at least one text."""
        batches = [
            list(texts[start : start + _TEXTS_PER_CALL])
            for start in range(0, len(texts), _TEXTS_PER_CALL)
        ]
        return np.concatenate([self._checked(self._embedder.embed, batch) for batch in batches])

    def embed_query(self, text: str) -> Vectors:
        embed_query = getattr(self._embedder, "embed_query", None)
        embed = (lambda texts: [embed_query(texts[0])]) if embed_query else self._embedder.embed
        vector: Vectors = self._checked(embed, [text])[0]
        return vector

    def require(
        self, name: str | None, recorded: int | None = None, size: int | None = None
    ) -> None:
        """Raises unless vectors of this `size` can stand beside those that a store has recorded."""
        if name not in (None, self.name):
            raise ModelError(
                f"The store's vectors come from the embedder {name!r}, not "
                f"{self.name!r}. Open it with that one, or call reindex() to switch."
            )
        if size and recorded not in (None, size):
            raise ModelError(
                f"The store's vectors have {recorded} dimensions, but the embedder {self.name!r} "
                f"now gives {size}. Call reindex() to switch."
            )

    @cached_property
    def baseline(self) -> float:
        """The cosine of unrelated texts: about 0 for the default, and up to 0.8 for others."""
        if self.is_default:
            return 0.0
        vectors = self.embed(_UNRELATED_TEXTS)
        pairs = (vectors @ vectors.T)[np.triu_indices(len(vectors), 1)]
        return float(np.clip(pairs.mean(), 0.0, 0.95))

    def _checked(self, embed: Callable[[list[str]], Any], texts: list[str]) -> Vectors:
        try:
            vectors = np.array(list(embed(texts)), dtype=np.float32)
        except ModelError:
            raise
        except Exception as error:
            raise ModelError(
                f"The embedder {self.name!r} failed ({type(error).__name__}: {error})."
            ) from error
        if vectors.ndim != 2 or len(vectors) != len(texts) or not vectors.size:
            raise ModelError(
                f"The embedder {self.name!r} must return one vector a text, "
                f"but returned the shape {vectors.shape} for {len(texts)}."
            )
        if not np.isfinite(vectors).all():
            raise ModelError(f"The embedder {self.name!r} returned NaN or infinity.")
        return unit(vectors)


class EmbeddingCache:
    """Embeds each text once, however many steps of one write ask for it."""

    def __init__(self, embedder: CheckedEmbedder) -> None:
        self._embedder = embedder
        self._rows: dict[str, Vectors] = {}

    def embed(self, texts: Sequence[str]) -> Vectors:
        if missing := [text for text in dict.fromkeys(texts) if text not in self._rows]:
            self._rows.update(zip(missing, self._embedder.embed(missing), strict=True))
        return np.array([self._rows[text] for text in texts], np.float32)
