"""The default reader: it extracts claims, matches them with others, and has the pairs judged."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from stilltrue._models.local import LocalModels
from stilltrue._reader.description import embedded_statements
from stilltrue._reader.interface import Known
from stilltrue._reader.local.extraction import extract
from stilltrue._reader.local.matching import Pairing, pairings
from stilltrue._reader.local.verdicts import by_verdict
from stilltrue._storage.ledger.statements import in_chunks
from stilltrue._storage.records import FullClaim, StoredClaim, StoredLink
from stilltrue._storage.view import View
from stilltrue.records import Episode, Link, Reading

_CLAIMS_PER_LOCK = 64
_MOST_REMATCHED = 20


@dataclass(frozen=True)
class LocalReader:
    name = "local"
    version = "2"  # raise it with any change to the rules or weights that changes a result

    models: LocalModels

    def read(self, messages: Sequence[Episode], known: Known) -> Reading:
        episodes = [known.episodes[message.id] for message in messages]
        claims: list[FullClaim] = []
        for episode, spans, encodings in embedded_statements(known.encoder, episodes):
            claims += extract(episode, spans, encodings, self.models.heads).values()
        return self.linked(claims, known)

    def linked(self, claims: Sequence[FullClaim], known: Known) -> Reading:
        return Reading(
            claims,
            [
                Link(one.claim, two.claim, link.relation, link.reason, link.words)
                for one, two, link in self.links(claims, known)
            ],
        )

    def links(
        self, claims: Sequence[FullClaim], known: Known
    ) -> list[tuple[StoredClaim, StoredClaim, StoredLink]]:
        """Each with its earlier and its later claim. The judge runs holding no lock."""
        found: list[Pairing] = []
        for some in in_chunks(claims, _CLAIMS_PER_LOCK):
            with known.view() as view:
                views = known.compared(view)
                for new in map(known.note, some):
                    found += self._pairings(views, new, known.pending, known)
                    found += self._joined_by_alias(views, new, known) if known.since is None else []
        distinct = {(pair.earlier.key, pair.later.key): pair for pair in found}.values()
        texts = list(dict.fromkeys(pair.texts for pair in distinct if pair.settled is None))
        verdicts = dict(zip(texts, self.models.judge(texts), strict=True))
        return [
            (pair.earlier, pair.later, link)
            for pair in distinct
            if (
                link := pair.settled
                or by_verdict(pair.earlier, pair.later, verdicts[pair.texts], aliased=pair.aliased)
            )
        ]

    def _pairings(
        self, views: Sequence[View], new: StoredClaim, home: View, known: Known
    ) -> list[Pairing]:
        is_other = partial(known.is_other, new=new)
        return pairings(views, new, home.encodings[new.key], self.models.heads, is_other)

    def _joined_by_alias(
        self, views: Sequence[View], new: StoredClaim, known: Known
    ) -> list[Pairing]:
        """Learning that Oda is the sister makes what was said of each comparable."""
        found = []
        for name in {pair[1] for pair in new.claim.features.aliases}:
            for view in views:
                for named in view.tagged(f"entity:{name}")[-_MOST_REMATCHED:]:
                    if name in named.claim.features.who and named.key in view.encodings:
                        found += [p for p in self._pairings(views, named, view, known) if p.aliased]
        return found
