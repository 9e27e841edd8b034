"""What the index found for a query, and how much each hit is worth on its own."""

import math
from dataclasses import dataclass, field

from stilltrue._storage.records import episode_key_of, is_claim
from stilltrue._storage.view import View

MEANING_WEIGHT = 8.0
KEYWORDS_WEIGHT = 4.0
# Cosines below this are what unrelated sentences score.
MEANING_FLOOR = 0.05
# What a hit must reach, by meaning and by its share of the query's words. The best must reach
# more, or the query is about nothing here and the rest is noise.
RELATED = 0.2
RELATED_BELIEF = 0.15
RELATED_TO_A_SPEAKER = 0.1
BEST_RELATED = 0.3
COVERAGE_WEIGHT = 0.45
# A guess at the cosine of a hit that only its words found.
_BELOW_THE_LAST = 0.8


def meaning_score(cosine: float) -> float:
    return MEANING_WEIGHT * max(0.0, cosine - MEANING_FLOOR)


def rare_word_score(documents: int) -> float:
    """What BM25 gives a word that occurs in a single document."""
    return math.log(1 + max(documents - 0.5, 0.5) / 1.5)


@dataclass(slots=True)
class Matches:
    """Scores by point key. `terms` is the number of words in the query.

    `linked` holds passages that a name in a good hit leads to, and `dated` those from a period
    that the query names, which count however little else they share with it, as do the beliefs that
    have a `bearing` on it. `hits` is the outcome of `related`.
    """

    terms: float
    limit: int
    names_a_speaker: bool = False
    meaning: dict[int, float] = field(default_factory=dict)
    unlisted: dict[str, float] = field(default_factory=dict)  # by kind, the last cosine found
    keywords: dict[int, float] = field(default_factory=dict)
    linked: dict[int, float] = field(default_factory=dict)
    bearing: set[int] = field(default_factory=set)
    dated: set[int] = field(default_factory=set)
    hits: dict[int, dict[str, float]] = field(default_factory=dict)

    def related(self, view: View) -> dict[int, dict[str, float]]:
        """The score's parts for each hit that has anything to do with the query."""
        documents = len(view.episodes)
        rare, terms = rare_word_score(documents), max(self.terms, 1.0)
        # A question about someone in the chat is about this memory, however it is worded.
        needed = RELATED_TO_A_SPEAKER if self.names_a_speaker else RELATED
        found, best = {}, 0.0
        for key in self.meaning.keys() | self.keywords.keys():
            if (episode := view.episodes.get(episode_key_of(key))) is None:
                continue  # the index may lag
            kind = "claim" if is_claim(key) else "passage" if episode.role == "user" else "reply"
            cosine = self.meaning.get(key, _BELOW_THE_LAST * self.unlisted.get(kind, 0.0))
            rare_words = self.keywords.get(key, 0.0) / rare
            relation = cosine + COVERAGE_WEIGHT * rare_words / terms
            if key in self.dated or (key not in self.meaning and rare_words >= terms / 3):
                relation = max(relation, BEST_RELATED)
            least = RELATED_BELIEF if is_claim(key) else needed
            if relation >= least or key in self.bearing or not self.meaning:
                best = max(best, relation)
                found[key] = {
                    "meaning": meaning_score(cosine),
                    "keywords": KEYWORDS_WEIGHT * rare_words / terms**0.25,
                }
        # Among more messages, one is likelier to come close by chance.
        bar = RELATED + (BEST_RELATED - RELATED) * min(1.0, math.log10(max(documents, 1)) / 2.5)
        if best >= bar or self.names_a_speaker or not self.meaning:
            return found
        return {key: parts for key, parts in found.items() if key in self.bearing}
