"""What bears on a query, as learnt from written lives. `training/` fits it."""

import math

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

    def wants_an_overview(self, query: Vectors) -> float:
        return self._probability("overview", query)

    def lasting(self, statement: Vectors) -> float:
        """The probability that it will be needed again, unlike an anecdote or a remark."""
        return self._probability("lasting", statement)

    def chances(self, evidence: Vectors) -> Vectors:
        """For each row, the probability that its memory matters."""
        own = self._arrays
        # Beyond the values that it was fitted on, a network's answer is arbitrary.
        evidence = np.clip(evidence, own["lowest"], own["highest"])
        units = np.einsum("ij,kj->ik", evidence, own["to_units"]) + own["units_bias"]
        logits = np.einsum("ij,j->i", evidence, own["weights"]) + own["bias"]
        logits += np.einsum("ik,k->i", np.maximum(units, 0), own["of_units"])
        chances: Vectors = 1 / (1 + np.exp(-np.clip(logits, -30, 30)))
        return chances

    def _probability(self, head: str, encoding: Vectors) -> float:
        return 1 / (1 + math.exp(-self._arrays[head] @ encoding - self._arrays[f"{head}_bias"][0]))
