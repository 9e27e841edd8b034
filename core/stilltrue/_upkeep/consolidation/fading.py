"""Takes weak beliefs and old talk out of recall and the index. Nothing is deleted."""

import re
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime

from stilltrue._beliefs.decay import (
    FADES_BELOW,
    MessageKind,
    is_about_safety,
    message_strength,
    strength,
)
from stilltrue._beliefs.status import expires_at, leading
from stilltrue._models.heads import Heads
from stilltrue._models.local import LocalModels
from stilltrue._models.vectors import Vectors
from stilltrue._reader.description import telling
from stilltrue._storage.records import StoredClaim, StoredEpisode
from stilltrue._storage.view import View
from stilltrue._text.emotion import emotional_weight
from stilltrue._text.statements import statement_spans
from stilltrue._text.voices import borrowed_spans
from stilltrue._text.words import STOPWORDS, word_set, words
from stilltrue._upkeep.consolidation.scope_pass import ScopePass

_TELLS_FROM = 0.15
_SPEAKER = word_set("i me my we our")
_STANDING = word_set("taste favourite hobby habit diet trait goal")
_MOVING = 0.7
_TURNS_AROUND = 20
_LEAST_KNOWN_WORDS = 0.4
_A_SENTENCE = 5  # words
_CODE = re.compile(r"[{}=_\\]|://|\w\(\)")


def is_between_people(view: View, episode: StoredEpisode) -> bool:
    """Another person speaks near it, and no assistant answers it."""
    if episode.role != "user" or any(each.role != "user" for each in view.beside(episode, 1, 1)):
        return False
    return any(
        other.role == "user" and other.name != episode.name
        for step in (1, -1)
        for other in view.beside(episode, step, _TURNS_AROUND)
    )


def kind_of(role: str, statements: Iterable[tuple[str, Vectors]], heads: Heads) -> MessageKind:
    """Takes the statements that no belief quotes, each with its encoding."""
    if any(
        _is_foreign(text, heads)
        or telling(text, encoding, heads) >= _TELLS_FROM
        or (role == "user" and _is_personal(text, encoding, heads))
        for text, encoding in statements
    ):
        return MessageKind.TELLING
    return MessageKind.IDLE if role == "user" else MessageKind.REPLY


def mentions_speaker(statement: str) -> bool:
    return not _SPEAKER.isdisjoint(words(statement))


def _is_personal(statement: str, encoding: Vectors, heads: Heads) -> bool:
    """A feeling, a danger, or a taste that is let slip in the middle of a musing."""
    if emotional_weight(statement) >= _MOVING or is_about_safety(statement):
        return True
    if not mentions_speaker(statement):
        return False
    shares = heads.read(statement, encoding).attribute.above(0.0)
    return sum(shares.get(name, 0.0) for name in _STANDING) >= _TELLS_FROM


def _is_foreign(statement: str, heads: Heads) -> bool:
    """The heads read English, so what they can't read gets the benefit of the doubt."""
    said = words(statement)
    if len(said) >= _A_SENTENCE and STOPWORDS.isdisjoint(said):
        return True  # the heads have met some foreign words too
    known = sum(word in STOPWORDS or word in heads.common_words for word in said)
    return known < _LEAST_KNOWN_WORDS * len(said)


def _is_unread(episode: StoredEpisode, heads: Heads) -> bool:
    """A person said something in it that no reader could read, so it may be vital."""
    if episode.role != "user" or episode.llm_reader or not episode.is_message:
        return False
    pasted = borrowed_spans(episode.text)
    return any(
        _is_foreign(episode.text[start:end], heads)
        and not _CODE.search(episode.text, start, end)
        and not any(first <= start and end <= last for first, last in pasted)
        for start, end in statement_spans(episode.text, episode.passages)
    )


_SCANNED_PER_LOCK = 2_000


def fade(run: ScopePass, models: LocalModels) -> None:
    with run.reading() as view:
        ids = list(view.beliefs)
        keys = [key for key, episode in view.episodes.items() if not episode.faded]
    fading: set[int] = set()
    for some in run.steps(ids, _SCANNED_PER_LOCK):
        fading.update(stored.key for stored in _fade_beliefs(run, some, models.heads))
    for scanned in run.steps(keys, _SCANNED_PER_LOCK):
        with run.reading() as view:
            found = (view.episodes[key] for key in scanned if key in view.episodes)
            due = [each for each in found if _needs_a_look(run, view, each, fading)]
        for step in run.steps(due):
            _fade_messages(run, step, models)


def _fade_beliefs(run: ScopePass, ids: list[str], heads: Heads) -> list[StoredClaim]:
    def weak_among(view: View, ids: list[str]) -> list[list[StoredClaim]]:
        return [
            evidence
            for evidence in (view.evidence(id) for id in ids if id in view.beliefs)
            if not all(stored.faded for stored in evidence)
            and strength(view, evidence, run.now) < FADES_BELOW
            and not is_misread(view, evidence[-1])
        ]

    def is_misread(view: View, stored: StoredClaim) -> bool:
        """The reader could only guess how much it matters."""
        episode = view.episodes[stored.episode_key]
        holds = stored.valid_to is None and stored.claim.expires_at is None
        return holds and _is_foreign(stored.claim.text, heads) and _is_unread(episode, heads)

    with run.reading() as view:
        weak = weak_among(view, ids)
        for evidence in (view.evidence(id) for id in ids if id in view.beliefs):
            if evidence[0].valid_to is None and _fell_due(run, expires_at(evidence)):
                _note(run, evidence, "expired", "its time has passed")
    if weak and not run.dry_run:
        with run.writing() as transaction:
            weak = weak_among(transaction.view, [evidence[0].belief_id for evidence in weak])
            transaction.update_claims([replace(s, faded=True) for each in weak for s in each])
    for evidence in weak:
        _note(run, evidence, "faded", "not mentioned or used for long")
    return [stored for evidence in weak for stored in evidence]


def _note(run: ScopePass, evidence: list[StoredClaim], action: str, reason: str) -> None:
    run.note(evidence[0].belief_id, action, leading(evidence).claim.text, reason)


def _fell_due(run: ScopePass, moment: datetime | None) -> bool:
    return moment is not None and moment <= run.now and not (run.last and moment <= run.last)


def _needs_a_look(run: ScopePass, view: View, episode: StoredEpisode, fading: set[int]) -> bool:
    """A message is read only when it passes one of the ages at which some kind of talk fades."""
    if not episode.is_message or episode.key in run.busy:
        return False
    if not (passed := _outlived(episode, run.now)):
        return False
    claims = view.claims_in(episode.key)
    if not all(stored.faded or stored.key in fading for stored in claims):
        return False
    if is_between_people(view, episode):
        return MessageKind.BETWEEN_PEOPLE in passed
    is_new = episode.key in run.changed or any(stored.key in fading for stored in claims)
    return is_new or run.last is None or passed != _outlived(episode, run.last)


def _outlived(episode: StoredEpisode, moment: datetime) -> list[MessageKind]:
    return [kind for kind in MessageKind if message_strength(episode, kind, moment) < FADES_BELOW]


def _fade_messages(run: ScopePass, due: list[StoredEpisode], models: LocalModels) -> None:
    with run.reading() as view:
        quoted = {each.key: view.claims_in(each.key) for each in due}
    weak = [each for each in due if _has_run_out(run, each, quoted[each.key], models)]
    if weak and not run.dry_run:
        with run.writing() as transaction:
            view = transaction.view
            weak = [
                each
                for each in weak
                if view.episodes.get(each.key) == each
                and all(stored.faded for stored in view.claims_in(each.key))
            ]
            transaction.update_episodes([replace(each, faded=True) for each in weak])
    for episode in weak:
        run.note(episode.id, "faded", episode.text, "an old message that no belief rests on")


def _has_run_out(
    run: ScopePass, episode: StoredEpisode, claims: list[StoredClaim], models: LocalModels
) -> bool:
    if _is_unread(episode, models.heads):
        return False
    passed = _outlived(episode, run.now)
    if MessageKind.TELLING in passed or (
        episode.role != "user" and MessageKind.REPLY not in passed
    ):
        return MessageKind.TELLING in passed
    texts = [
        episode.text[start:end]
        for start, end in statement_spans(episode.text, episode.passages)
        if not any(each.claim.start < end and start < each.claim.end for each in claims)
    ]
    encodings = models.encoder.embed(texts) if texts else ()
    return kind_of(episode.role, zip(texts, encodings, strict=True), models.heads) in passed
