"""What bears on a query, as learnt from written lives. `training/` fits it."""

import numpy as np

from stilltrue._models.vectors import Vectors, unit


class Relevance:
    def __init__(self, arrays: dict[str, np.ndarray]) -> None:
        self._arrays = {name: array.astype(np.float32) for name, array in arrays.items()}

    def sought(self, query: Vectors) -> Vectors:
        """Moves a query's encoding from what sounds like it towards the facts that it needs."""
        own = self._arrays
        hidden = np.maximum(np.einsum("ij,j->i", own["inward"], query) + own["inward_bias"], 0)
        return unit(query + np.einsum("ij,j->i", own["outward"], hidden) + own["outward_bias"])

    def wants_an_overview(self, query: Vectors) -> bool:
        return bool(self._arrays["overview"] @ query + self._arrays["overview_bias"] > 0)

    def chances(self, evidence: Vectors) -> Vectors:
        """For each row, the probability that its memory matters."""
        own = self._arrays
        logits = np.einsum("ij,j->i", evidence, own["weights"]) + own["bias"]
        chances: Vectors = 1 / (1 + np.exp(-np.clip(logits, -30, 30)))
        return chances
