"""The default reader: it extracts claims, matches them with others, and has the pairs judged."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from stilltrue._beliefs.rivalry import OUTDATING
from stilltrue._models.local import LocalModels
from stilltrue._models.vectors import Vectors
from stilltrue._reader.description import embedded_statements
from stilltrue._reader.interface import WARY, Known
from stilltrue._reader.local.extraction import extract
from stilltrue._reader.local.judging import judged
from stilltrue._reader.local.matching import Pairing, may_bear, pairings
from stilltrue._reader.local.owners import of_one_customer, unless_ambiguous
from stilltrue._reader.local.passages import Passage, passage_around, turns_before
from stilltrue._reader.local.replies import Reply, short_reply, values_in
from stilltrue._storage.ledger.statements import in_chunks
from stilltrue._storage.records import FullClaim, StoredClaim, StoredLink
from stilltrue._storage.view import View
from stilltrue.records import Episode, Link, Reading

_VERSION = "5"  # raise it with any change to the rules or weights that changes a result
_CLAIMS_PER_LOCK = 64
_MOST_REMATCHED = 20
_TURNS = 2  # back to the speaker's own last one


@dataclass(frozen=True)
class LocalReader:
    name = "local"

    models: LocalModels

    @property
    def version(self) -> str:
        return _VERSION + WARY * self.models.lacks_pointer

    def read(self, messages: Sequence[Episode], known: Known) -> Reading:
        episodes, heads = [known.episodes[message.id] for message in messages], self.models.heads
        with known.view() as view:
            before = {e.id: turns_before([view, known.pending], e, _TURNS) for e in episodes}
            claims = {
                turn.id: [stored.claim for stored in view.claims_in(turn.key)]
                for turns in before.values()
                for turn in turns
                if turn.id not in known.episodes
            }
        replies: dict[FullClaim, Reply] = {}
        for episode, spans, encodings in embedded_statements(known.encoder, episodes):
            turns = before[episode.id]
            own = next(
                (t.id for t in turns if (t.role, t.name) == (episode.role, episode.name)), ""
            )
            subject = _only_person(claims.get(own, ()))
            found = claims[episode.id] = [
                *extract(episode, spans, encodings, heads, subject).values()
            ]
            if reply := short_reply(episode, turns, found, known.encoder, heads):
                claims[episode.id], replies[reply.claim] = [reply.claim], reply
        return self.linked([each for e in episodes for each in claims[e.id]], known, replies)

    def linked(
        self,
        claims: Sequence[FullClaim],
        known: Known,
        replies: dict[FullClaim, Reply] | None = None,
    ) -> Reading:
        """A reply that tells nothing by itself is a claim only if it outdates another."""
        links = self.links(claims, known, replies)
        idle = {claim for claim, reply in (replies or {}).items() if not reply.tells}
        idle -= {later.claim for _, later, link in links if link.relation in OUTDATING}
        return Reading(
            [claim for claim in claims if claim not in idle],
            [
                Link(one.claim, two.claim, link.relation, link.reason, link.words)
                for one, two, link in links
                if idle.isdisjoint([one.claim, two.claim])
            ],
        )

    def links(
        self,
        claims: Sequence[FullClaim],
        known: Known,
        replies: dict[FullClaim, Reply] | None = None,
    ) -> list[tuple[StoredClaim, StoredClaim, StoredLink]]:
        """Each with its earlier and its later claim. The judges run holding no lock."""
        found: dict[tuple[int, int], Pairing] = {}
        passages: dict[int, Passage] = {}
        for some in in_chunks(claims, _CLAIMS_PER_LOCK):
            with known.view() as view:
                pairs = [
                    pair
                    for claim in some
                    for pair in self._matched(
                        known.note(claim), (replies or {}).get(claim), view, known
                    )
                ]
                pairs = of_one_customer(pairs, view, known)
                found |= {pair.keys: pair for pair in pairs}
                sides = {s.key: s for p in pairs if p.may_outdate for s in (p.earlier, p.later)}
                for key in sides.keys() - passages.keys():
                    passages[key] = _passage(sides[key], view, known)
        results = unless_ambiguous(judged(list(found.values()), passages, self.models))
        return [(pair.earlier, pair.later, link) for pair, link in results if link]

    def _matched(
        self, new: StoredClaim, reply: Reply | None, view: View, known: Known
    ) -> list[Pairing]:
        views = known.compared(view)

        def around(claim: StoredClaim, encoding: Vectors) -> list[Pairing]:
            is_other = partial(known.is_other, new=claim)
            return pairings(views, claim, encoding, self.models.heads.rarity, is_other)

        found = around(new, reply.encoding if reply else known.pending.encodings[new.key])
        if reply and reply.turns_down:
            for position, pair in enumerate(found):
                if reply.turns_down & values_in(pair.earlier.claim.text):
                    found[position] = replace(pair, may_outdate=True, is_turned_down=True)
        if reply and reply.corrects:
            episode = known.episodes[new.claim.message]
            found += [
                Pairing(other, new, 0.0, may_outdate=True)
                for turn in turns_before([view, known.pending], episode, _TURNS)
                for each in views
                for other in each.claims_in(turn.key)[-2:]
                if known.is_other(each, other, new) and may_bear(other, new)
            ]
        # Learning that Oda is the sister makes what was said of each comparable.
        for name in {pair[1] for pair in new.claim.features.aliases if known.since is None}:
            for each in views:
                for named in each.tagged(f"entity:{name}")[-_MOST_REMATCHED:]:
                    if name in named.claim.features.who and named.key in each.encodings:
                        found += [p for p in around(named, each.encodings[named.key]) if p.alias]
        return found


def _passage(stored: StoredClaim, view: View, known: Known) -> Passage:
    episode = known.episodes.get(stored.claim.message) or view.episodes[stored.episode_key]
    return passage_around(
        episode, stored.claim.span, turns_before([view, known.pending], episode, _TURNS)
    )


def _only_person(claims: Sequence[FullClaim]) -> FullClaim | None:
    about = {claim.subject: claim for claim in claims if claim.features.who}
    return next(iter(about.values())) if len(about) == 1 else None
