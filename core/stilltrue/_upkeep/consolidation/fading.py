"""Takes weak beliefs and old talk out of recall and the index. Nothing is deleted."""

from dataclasses import replace
from datetime import datetime

from stilltrue._beliefs.decay import FADES_BELOW, Talk, message_strength, strength
from stilltrue._beliefs.status import expires_at, leading
from stilltrue._models.heads import shipped_heads
from stilltrue._storage.records import Origin, StoredClaim, StoredEpisode
from stilltrue._storage.view import View
from stilltrue._text.statements import statement_spans
from stilltrue._upkeep.consolidation import message_kinds
from stilltrue._upkeep.consolidation.scope_pass import Night

_SCANNED_PER_LOCK = 2_000


def fade(night: Night) -> None:
    with night.reading() as view:
        ids = list(view.beliefs)
        keys = [key for key, episode in view.episodes.items() if not episode.faded]
    fading: set[int] = set()
    for some in night.steps(ids, _SCANNED_PER_LOCK):
        fading.update(stored.key for stored in _fade_beliefs(night, some))
    for scanned in night.steps(keys, _SCANNED_PER_LOCK):
        with night.reading() as view:
            found = (view.episodes[key] for key in scanned if key in view.episodes)
            due = [each for each in found if _needs_a_look(night, view, each, fading)]
        for step in night.steps(due):
            _fade_messages(night, step)


def _fade_beliefs(night: Night, ids: list[str]) -> list[StoredClaim]:
    def weak_among(view: View, ids: list[str]) -> list[list[StoredClaim]]:
        return [
            evidence
            for evidence in (view.evidence(id) for id in ids if id in view.beliefs)
            if not all(stored.faded for stored in evidence)
            and strength(view, evidence, night.now) < FADES_BELOW
        ]

    with night.reading() as view:
        weak = weak_among(view, ids)
        for evidence in (view.evidence(id) for id in ids if id in view.beliefs):
            if evidence[0].valid_to is None and _fell_due(night, expires_at(evidence)):
                _note(night, evidence, "expired", "its time has passed")
    if weak and not night.dry_run:
        with night.writing() as transaction:
            weak = weak_among(transaction.view, [evidence[0].belief_id for evidence in weak])
            transaction.update_claims([replace(s, faded=True) for each in weak for s in each])
    for evidence in weak:
        _note(night, evidence, "faded", "not mentioned or used for long")
    return [stored for evidence in weak for stored in evidence]


def _note(night: Night, evidence: list[StoredClaim], action: str, reason: str) -> None:
    night.note(evidence[0].belief_id, action, leading(evidence).claim.text, reason)


def _fell_due(night: Night, moment: datetime | None) -> bool:
    return moment is not None and moment <= night.now and not (night.last and moment <= night.last)


def _needs_a_look(night: Night, view: View, episode: StoredEpisode, fading: set[int]) -> bool:
    """A message is read only when it passes one of the ages at which some kind of talk fades."""
    if episode.origin in (Origin.VALUE, Origin.CONSTANT) or episode.key in night.busy:
        return False
    if not (passed := _outlived(episode, night.now)):
        return False
    claims = view.claims_in(episode.key)
    if not all(stored.faded or stored.key in fading for stored in claims):
        return False
    if message_kinds.is_between_people(view, episode):
        return Talk.BETWEEN_PEOPLE in passed
    is_new = episode.key in night.changed or any(stored.key in fading for stored in claims)
    return is_new or night.last is None or passed != _outlived(episode, night.last)


def _outlived(episode: StoredEpisode, moment: datetime) -> list[Talk]:
    return [kind for kind in Talk if message_strength(episode, kind, moment) < FADES_BELOW]


def _fade_messages(night: Night, due: list[StoredEpisode]) -> None:
    with night.reading() as view:
        quoted = {each.key: view.claims_in(each.key) for each in due}
    weak = [each for each in due if _has_run_out(night, each, quoted[each.key])]
    if weak and not night.dry_run:
        with night.writing() as transaction:
            view = transaction.view
            weak = [
                each
                for each in weak
                if view.episodes.get(each.key) == each
                and all(stored.faded for stored in view.claims_in(each.key))
            ]
            transaction.update_episodes([replace(each, faded=True) for each in weak])
    for episode in weak:
        night.note(episode.id, "faded", episode.text, "an old message that no belief rests on")


def _has_run_out(night: Night, episode: StoredEpisode, claims: list[StoredClaim]) -> bool:
    passed = _outlived(episode, night.now)
    if Talk.TELLING in passed or (episode.role != "user" and Talk.REPLY not in passed):
        return Talk.TELLING in passed
    texts = [
        episode.text[start:end]
        for start, end in statement_spans(episode.text, episode.passages)
        if not any(each.claim.start < end and start < each.claim.end for each in claims)
    ]
    encodings = night.store.encoder.embed(texts) if texts else ()
    return (
        message_kinds.kind_of(episode.role, zip(texts, encodings, strict=True), shipped_heads())
        in passed
    )
