"""Makes a reading of one reply's findings, checked against the scope as it now stands."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from stilltrue._beliefs.rivalry import is_the_users_call
from stilltrue._models.local import LocalModels
from stilltrue._reader.interface import Known
from stilltrue._reader.llm.drafting import BELIEVED, Draft, draft, refined
from stilltrue._reader.llm.findings import Finding
from stilltrue._reader.llm.grounding import supported
from stilltrue._reader.llm.relations import BOTH_HOLD, Suggestion, checked, is_guesswork, misjudged
from stilltrue._reader.llm.reply import Bearing
from stilltrue._reader.llm.request import Request, claims_of
from stilltrue._reader.local.reader import LocalReader
from stilltrue._storage.records import Author, FullClaim, StoredClaim, StoredLink
from stilltrue._storage.view import View
from stilltrue._text.forgotten import tombstone
from stilltrue._text.sentences import overlap
from stilltrue.records import Link, Reading, Relation


class Refinement:
    """Gathers the LLM's claims and links on some messages. `counts` and `rejected` hold no text."""

    def __init__(self, known: Known, models: LocalModels) -> None:
        self.counts: Counter[str] = Counter()
        self.rejected: Counter[str] = Counter()
        self._known = known
        self._models = models
        self._own: dict[int, StoredClaim] = {}  # by the key that each has, or goes by for now
        self._links: dict[tuple[int, int], StoredLink] = {}
        self._seen: dict[int, StoredClaim] = {}

    def reading(self) -> Reading:
        claims = {key: each.claim for key, each in (self._seen | self._own).items()}
        links = [
            Link(claims[e], claims[k], link.relation, link.reason)
            for (e, k), link in self._links.items()
        ]
        return Reading([each.claim for each in self._own.values()], links)

    def add(self, request: Request, findings: Sequence[Finding]) -> None:
        known, heads = self._known, self._models.heads
        drafts = [
            draft(
                each,
                known.encoding(each.text),
                heads,
                is_answer=each.proposed.message in request.questions,
            )
            for each in findings
        ]
        with known.view() as view:
            believed = (each for each in drafts if each.finding.proposed.modality in BELIEVED)
            missed = [each.claim for each in believed if self._refine_or_admit(view, each)]
        self._add_missed(missed)
        with known.view() as view:
            for stored in filter(None, (self._at(view, each.claim) for each in drafts)):
                self._undo_misjudged(view, stored)
            pairs = list(self._pairs(view, request, drafts))
        verdicts = self._models.judge([(one.claim.text, two.claim.text) for one, two, _ in pairs])
        suggestions = [Suggestion(*pair, v) for pair, v in zip(pairs, verdicts, strict=True)]
        if is_guesswork(suggestions):
            self.counts["relations_refused"] += len(suggestions)
            return
        with known.view() as view:
            for each in suggestions:
                links = checked(view, each, self._standing(view, each.earlier, each.later))
                for link in links or ():
                    self._link(view, link)
                self.counts["relations_accepted"] += bool(links)
                self.counts["relations_refused"] += links is None

    def _refine_or_admit(self, view: View, each: Draft) -> bool:
        """Refines the first reader's claim on its words. True if it may stand as a new one."""
        others = [
            s
            for s in view.claims_in(each.finding.episode.key)
            if overlap(s.claim.span, each.claim.span)
        ]
        for stored in others:
            first = stored.overruled or stored.claim
            is_open = stored.claim.author in (Author.LOCAL, Author.LLM) and not is_the_users_call(
                view, stored
            )
            if is_open and first.span == each.claim.span:
                claim = each.claim
                if first.author is Author.LOCAL:
                    claim = refined(first, each.finding, self._models.heads)
                self._own[stored.key] = replace(stored, claim=claim)
                self.counts["claims_refined"] += 1
        if not others and (doubt := each.doubt or _withdrawn(view, each)):
            self.rejected[doubt] += 1
            return False
        return not others

    def _add_missed(self, missed: Sequence[FullClaim]) -> None:
        """A statement that only the model found retires nothing unless the model says that too."""
        found = LocalReader(self._models).links(missed, self._known)
        new = {stored.key: stored for stored in map(self._known.note, missed)}
        self._own |= new
        self.counts["claims_added"] += len(new)
        for earlier, later, link in found:
            self._seen |= {earlier.key: earlier, later.key: later}
            if earlier.claim.features.foreign or later.claim.features.foreign:
                if earlier.claim.text != later.claim.text:
                    continue
            elif link.relation is not Relation.REPEATS and later.key in new:
                link = replace(link, relation=Relation.APART, reason="a later word on the matter")
            if earlier.key in new or later.key in new:
                self._links[earlier.key, later.key] = link

    def _undo_misjudged(self, view: View, stored: StoredClaim) -> None:
        for link in view.links.get(stored.key, {}).values():
            earlier = self._own.get(link.earlier) or view.claims[link.earlier]
            if misjudged(link, earlier.claim, stored.claim):
                self._link(
                    view,
                    StoredLink(link.earlier, link.later, Relation.APART, BOTH_HOLD, Author.LLM),
                )

    def _link(self, view: View, link: StoredLink) -> None:
        self._seen |= {k: view.claims[k] for k in (link.earlier, link.later) if k in view.claims}
        if all(key in self._seen or key in self._own for key in (link.earlier, link.later)):
            self._links[link.earlier, link.later] = link

    def _standing(
        self, view: View, earlier: StoredClaim, later: StoredClaim
    ) -> Iterator[StoredLink]:
        """What it said in an earlier reading of the later claim doesn't count."""
        for key in view.beliefs.get(earlier.belief_id, {earlier.key}):
            others = [
                link
                for link in view.proposed.get((key, later.key), {}).values()
                if link.author is not Author.LLM
            ]
            if link := self._links.get((key, later.key)) or max(
                others, key=lambda each: each.author.authority, default=None
            ):
                yield link

    def _at(self, view: View, claim: FullClaim) -> StoredClaim | None:
        """The claim on those words, as this reading leaves it."""
        episode = view.episode(claim.message)
        standing = [*self._own.values(), *(view.claims_in(episode.key) if episode else ())]
        wanted = claim.message, claim.start, claim.text
        return next(
            (s for s in standing if (s.claim.message, s.claim.start, s.claim.text) == wanted), None
        )

    def _pairs(
        self, view: View, request: Request, drafts: Sequence[Draft]
    ) -> Iterator[tuple[StoredClaim, StoredClaim, Bearing]]:
        for each in drafts:
            proposed, here = each.finding.proposed, self._at(view, each.claim)
            for id, bearing in dict(proposed.relations).items():
                # What is supposed, asked, quoted or past changes nothing current.
                counts = proposed.modality in BELIEVED or bearing is Bearing.COEXISTS
                target = _target(view, request, drafts, id, each) if counts else None
                if here and target and (there := self._at(view, target)) and there.key != here.key:
                    earlier, later = sorted((here, there), key=lambda stored: stored.order)
                    yield earlier, later, bearing


def _target(
    view: View, request: Request, drafts: Sequence[Draft], id: str, source: Draft
) -> FullClaim | None:
    if stored := request.beliefs.get(id):
        return stored.claim
    if id == source.finding.proposed.message:
        return None
    # A message may state several things: the one meant is the one most like this claim.
    stated = [(each.claim, each.encoding) for each in drafts if each.finding.proposed.message == id]
    stated += [
        (each.claim, view.encodings[each.key])
        for each in claims_of(view, request.turns[id])
        if each.key in view.encodings
    ]
    ranked = [
        ((claim.attribute == source.claim.attribute, float(encoding @ source.encoding)), claim)
        for claim, encoding in stated
    ]
    return max(ranked, key=lambda each: each[0])[1] if ranked else None


def _withdrawn(view: View, draft: Draft) -> str | None:
    """Other words for what the user took back must not bring it back."""
    claim, episode = draft.claim, draft.finding.episode
    if tombstone(view.scope.secret, claim.text) in view.buried:
        return "forgotten"
    for stored in view.claims.values():
        if (
            stored.valid_to is not None
            and episode.at <= stored.valid_to
            and stored.claim.subject == claim.subject
            and is_the_users_call(view, stored)
            and (
                supported(claim.value, stored.claim.text)
                or supported(stored.claim.value, claim.text)
            )
        ):
            return "withdrawn by the user"
    return None
