"""What the index found for a query, and how much each hit is worth on its own."""

import math
from dataclasses import dataclass, field

from stilltrue.stored import is_claim

MEANING_WEIGHT = 8.0
KEYWORDS_WEIGHT = 2.5
# Cosines below this are what unrelated sentences score.
MEANING_FLOOR = 0.15
# A hit must reach this, by meaning and by its share of the query's words, to count at all.
RELATED = 0.24
COVERAGE_WEIGHT = 0.45


@dataclass(slots=True)
class Matches:
    """Cosines and BM25 scores by point key. `terms` is the number of words in the query."""

    terms: float
    limit: int
    meaning: dict[int, float] = field(default_factory=dict)
    keywords: dict[int, float] = field(default_factory=dict)

    def related(self, documents: int) -> dict[int, dict[str, float]]:
        """The score's parts for each hit that has anything to do with the query."""
        # What one word scores that occurs in a single document.
        rare = math.log(1 + max(documents - 0.5, 0.5) / 1.5)
        terms = max(self.terms, 1.0)
        unlisted = {claims: self._unlisted(claims) for claims in (False, True)}
        found = {}
        for key in self.meaning.keys() | self.keywords.keys():
            cosine = self.meaning.get(key, unlisted[is_claim(key)])
            rare_words = self.keywords.get(key, 0.0) / rare
            if not self.meaning or cosine + COVERAGE_WEIGHT * rare_words / terms >= RELATED:
                found[key] = {
                    "meaning": MEANING_WEIGHT * max(0.0, cosine - MEANING_FLOOR),
                    "keywords": KEYWORDS_WEIGHT * rare_words / terms**0.25,
                }
        return found

    def _unlisted(self, claims: bool) -> float:
        """A guess at the cosine of a hit that only its words found."""
        listed = [cosine for key, cosine in self.meaning.items() if is_claim(key) == claims]
        return 0.8 * min(listed, default=0.0)
