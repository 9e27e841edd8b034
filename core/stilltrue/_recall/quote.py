"""Quotes passages and beliefs so that nothing outdated stands as current."""

import re
from collections.abc import Iterator
from datetime import datetime

from stilltrue._beliefs.status import has_expired, sources, status_at
from stilltrue._beliefs.strikes import strikers, struck_spans, struck_words
from stilltrue._recall.entry import Entry
from stilltrue._recall.rank import Parts
from stilltrue._recall.referents import lead_in, person_meant, question_answered, sentences
from stilltrue._storage.records import StoredClaim, StoredEpisode, worst
from stilltrue._storage.view import View
from stilltrue._text.lexicon import EMPTY, ONESELF
from stilltrue._text.quoting import locate
from stilltrue._text.sentences import Span, overlap, trimmed
from stilltrue._text.words import content_stems, roots, words
from stilltrue.records import Kind, Relation, Status

# A belief from a message this short is quoted with all of it.
_QUOTED_WHOLE = 140
# What replaces a belief often takes two sentences: "We're done with yarn. Switch to pnpm."
_QUOTED_IN_FULL = 250
_SHORTEST_REMAINDER_WORDS = 4
_ECHOED_WITHIN = 2
_BESIDE = {Status.CURRENT: [Status.EXPIRED], Status.CONTESTED: [Status.EXPIRED, Status.CURRENT]}
_HOLLOW = content_stems(" ".join(EMPTY))
_OWN_SUBJECT = re.compile(ONESELF, re.IGNORECASE)
_SECOND_PERSON = re.compile(r"\byour?\b", re.IGNORECASE)


class Quoter:
    """Makes the entries of one scope as it stood at `moment`."""

    def __init__(self, view: View, moment: datetime, *, past: bool) -> None:
        self._view = view
        self._moment = moment
        self._past = past

    def status(self, stored: StoredClaim) -> Status:
        return status_at(self._view, stored, self._moment, past=self._past)

    def is_known(self, stored: StoredClaim) -> bool:
        """Whether it may be shown at all."""
        return self._is_said(stored) and not stored.faded and stored.status is not Status.RETRACTED

    def claims_within(self, episode: StoredEpisode, span: Span) -> list[StoredClaim]:
        if episode.key not in self._view.claims_of:
            return []
        claims = self._view.claims_in(episode.key)
        return [each for each in claims if overlap(each.claim.span, span)]

    def belief(
        self, stored: StoredClaim, parts: Parts, *, in_full: bool = False, briefly: bool = False
    ) -> Entry:
        """In its whole sentence, unless the rest of that can't be shown beside it.

        `briefly` leaves out the rest anyway, if the belief's own words make a sentence.
        """
        episode = self._view.episodes[stored.episode_key]
        span, claims = stored.claim.span, [stored]
        around = sentences(episode, span) or [span]
        start, end = min(span[0], around[0][0]), max(span[1], around[-1][1])
        options = [(lead_in(episode, start), end), (start, end)]
        is_alone = len(self._view.claims_of[episode.key]) == 1
        if briefly:
            is_a_sentence = span[0] == start or _OWN_SUBJECT.match(episode.text, span[0])
            options.insert(0, (lead_in(episode, span[0] if is_a_sentence else start), span[1]))
        elif len(episode.text) <= (_QUOTED_IN_FULL if in_full else _QUOTED_WHOLE * is_alone):
            options.insert(0, trimmed(episode.text, 0, len(episode.text)))
        for option in () if episode.faded else options:
            within = self.claims_within(episode, option)
            if self._stand_together(within, self.status(stored)):
                span, claims = option, within
                break
        entry = self._entry(episode, span, claims, parts)
        entry.id, entry.kind = stored.belief_id, Kind.BELIEF
        if len(self._view.beliefs[stored.belief_id]) > 1:
            evidence = self._view.evidence(stored.belief_id)
            entry.sources = sources(self._view, [each for each in evidence if self._is_said(each)])
        return entry

    def passage(
        self, episode: StoredEpisode, span: Span, claims: list[StoredClaim], parts: Parts
    ) -> list[Entry]:
        """Whole if its beliefs can stand together, or else the runs of sentences that can."""
        statuses = {self.status(each) for each in claims}
        if len(statuses) <= 1 and Status.RETRACTED not in statuses:
            return [self._entry(episode, span, claims, parts)]
        if self._stand_together(claims, Status.CURRENT):
            return [self._entry(episode, span, claims, parts)]
        # A sentence that is no belief may still say one of those over again.
        ended = [
            content_stems(s.claim.value) for s in claims if self.status(s) is not Status.CURRENT
        ]
        runs: list[Span] = []
        is_open = False
        for start, end in sentences(episode, span):
            within = [each for each in claims if overlap(each.claim.span, (start, end))]
            said = content_stems(episode.text[start:end])
            is_plain = not (within or any(each <= said for each in ended))
            if fits := is_plain or self._stand_together(within, Status.CURRENT):
                runs.append((runs.pop()[0] if is_open else start, end))
            is_open = fits
        return [
            self._entry(episode, run, self.claims_within(episode, run), parts)
            for run in runs
            if len(words(episode.text[run[0] : run[1]])) >= _SHORTEST_REMAINDER_WORDS
        ]

    def _stand_together(self, claims: list[StoredClaim], status: Status) -> bool:
        """Whether a line with that status can hold them all, with the expired ones struck."""
        statuses = {self.status(each) for each in claims}
        if status is Status.RETRACTED or status not in statuses:
            return False
        return statuses <= {status, *_BESIDE.get(status, ())}

    def whole(self, episode: StoredEpisode, span: Span, parts: Parts) -> list[Entry]:
        """The passage as it was said, under the worst status of its beliefs."""
        claims = self.claims_within(episode, span)
        entry = self._entry(episode, span, claims, parts)
        entry.status = worst(map(self.status, claims)) if claims else entry.status
        return [entry]

    def lead_up(self, entry: Entry) -> list[Entry]:
        """For "25s (asked: To what?)", the speaker's words that prompted the question."""
        episode = self._view.episodes[entry.episode_key]
        question = "asked: " in (entry.note or "") and question_answered(
            self._view, episode, is_answer=True
        )
        if not question or len(content_stems(question) - _HOLLOW) > 1:
            return []
        for turn in list(self._view.beside(episode, -1, 2))[1:]:
            if (turn.role, turn.name) == (episode.role, episode.name) and not turn.faded:
                span = sentences(turn, turn.passages[-1])[-1]
                return self.passage(
                    turn, span, self.claims_within(turn, span), {"lead-up": entry.score}
                )
        return []

    def successors(self, stored: StoredClaim) -> list[StoredClaim]:
        """What holds in its place, following each change to the next."""
        found: list[StoredClaim] = []
        seen, waiting = {stored.belief_id}, [stored]
        while waiting:
            for other in self._linked(waiting.pop(), Relation.SUPERSEDES, later_only=True):
                if other.belief_id not in seen:
                    seen.add(other.belief_id)
                    (waiting if self.status(other) is Status.SUPERSEDED else found).append(other)
        return [each for each in found if self.is_known(each)]

    def relatives(self, stored: StoredClaim, *, with_strikers: bool = True) -> list[StoredClaim]:
        """What must be read with it: its successor or rival, a later word, and what strikes it."""
        status = self.status(stored)
        if status is Status.SUPERSEDED:
            found = self.successors(stored)
        elif status is Status.CONTESTED:
            found = list(self._linked(stored, Relation.CONTESTS, later_only=False))
            for doubting in self._linked(stored, Relation.DOUBTS, later_only=True):
                found += [doubting, *self.successors(doubting)]
        else:
            found = list(self._linked(stored, Relation.APART, later_only=True))
        striking = [by for _, by in strikers(self._view, stored.belief_id) if with_strikers]
        return list(dict.fromkeys([*self._held(found, stored)[-1:], *self._held(striking, stored)]))

    def _held(self, found: list[StoredClaim], beside: StoredClaim) -> list[StoredClaim]:
        held = (
            each for each in found if self.is_known(each) and each.belief_id != beside.belief_id
        )
        held = (each for each in held if self.status(each) is not Status.SUPERSEDED)
        return sorted(held, key=lambda each: each.order)

    def mark_if_echo(self, entry: Entry, outdated: list[StoredClaim]) -> None:
        """An assistant's "You live in Cork" goes out of date with the belief that it repeats.

        `outdated` are those that the query found. Any that the entry replies to count as well.
        """
        if entry.role == "user" or entry.beliefs:
            return
        view = self._view
        before = view.beside(view.episodes[entry.episode_key], -1, _ECHOED_WITHIN)
        answered = [s for turn in before if turn.role == "user" for s in view.claims_in(turn.key)]
        said = roots(content_stems(entry.text))
        is_personal = bool(_SECOND_PERSON.search(entry.text))
        for stored in dict.fromkeys([*answered, *outdated]):
            status = self.status(stored)
            for struck in struck_words(view, stored.belief_id, self._moment, past=self._past):
                if (is_personal or stored in answered) and (at := locate(struck, entry.text)):
                    entry.struck += ((entry.start + at[0], entry.start + at[1]),)
            if status not in (Status.SUPERSEDED, Status.RETRACTED):
                continue
            old = roots(content_stems(stored.claim.value))
            whole = roots(content_stems(stored.claim.text))
            new = roots(content_stems(" ".join(s.claim.text for s in self.successors(stored))))
            changed = (old - new) or (whole - new)
            is_near = stored in answered or (is_personal and entry.at and stored.at <= entry.at)
            repeats = changed & said if stored in answered else changed <= said
            if changed and repeats and (is_near or whole <= said) and not (new - whole) & said:
                entry.status, entry.until = worst((entry.status, status)), stored.valid_to

    def _struck(self, stored: StoredClaim) -> list[Span]:
        view = self._view
        is_untouched = (
            not (view.links.get(stored.key) or stored.claim.lapses)
            and len(view.beliefs[stored.belief_id]) == 1
            and stored.episode_key not in view.decisions
        )
        return [] if is_untouched else struck_spans(view, stored, self._moment, past=self._past)

    def _is_said(self, stored: StoredClaim) -> bool:
        return not self._past or stored.began <= self._moment

    def _linked(
        self, stored: StoredClaim, relation: Relation, *, later_only: bool
    ) -> Iterator[StoredClaim]:
        for key in self._view.beliefs[stored.belief_id]:
            for other, link in self._view.links.get(key, {}).items():
                if link.relation is relation and (link.later == other or not later_only):
                    yield self._view.claims[other]

    def _entry(
        self, episode: StoredEpisode, span: Span, claims: list[StoredClaim], parts: Parts
    ) -> Entry:
        view = self._view
        entry = Entry(
            id=episode.id,
            kind=Kind.EPISODE,
            text=episode.text[span[0] : span[1]],
            parts=parts,
            scope=view.scope.name,
            role=episode.role,
            name=episode.name,
            at=episode.at,
            sources=(episode.id,),
            episode_key=episode.key,
            start=span[0],
        )
        statuses = [self.status(stored) for stored in claims]
        has_live = any(each is not Status.EXPIRED for each in statuses)
        notes = []
        for stored, status in zip(claims, statuses, strict=True):
            if has_live and status is Status.EXPIRED:
                entry.struck += (stored.claim.span,)
                continue
            entry.status = worst((entry.status, status))
            if status is Status.SUPERSEDED and stored.valid_to:
                entry.until = min(stored.valid_to, entry.until or stored.valid_to)
            for start, end in self._struck(stored):
                entry.struck += ((stored.claim.start + start, stored.claim.start + end),)
            # One that only stands beside a doubted belief may still need a line of its own.
            if status is not Status.CURRENT or Status.CONTESTED not in statuses:
                entry.beliefs += (stored.belief_id,)
            notes.append(stored.claim.note)
        if not claims and has_expired(episode, self._moment):
            entry.status = Status.EXPIRED
        is_answer = any(stored.claim.features.answers for stored in claims)
        if episode.role == "user":
            question = question_answered(view, episode, is_answer=is_answer)
            notes += [question and f"asked: {question}", person_meant(view, episode, span)]
        entry.note = "; ".join(dict.fromkeys(filter(None, notes))) or None
        return entry
