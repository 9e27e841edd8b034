"""Holds loaded messages to this store's rules: no secrets, forbidden topics or forgotten words."""

from dataclasses import replace

from stilltrue.control.cutting import cut
from stilltrue.extraction.statements import statement_spans
from stilltrue.portability.parsing import Incoming
from stilltrue.store import Store
from stilltrue.stored import Origin, Span, StoredEpisode
from stilltrue.writing.admission import veto
from stilltrue.writing.secrets import redact
from stilltrue.writing.topics import forbidden_spans


def vetted(store: Store, incoming: Incoming, forgotten: list[Span]) -> tuple[Incoming | None, str]:
    """What may be kept of it, and the reason if that is not all."""
    episode = incoming.episode
    is_exact = episode.origin in (Origin.VALUE, Origin.CONSTANT)
    found = {"forgotten on request": forgotten, "secret withheld": _secrets(episode)}
    if store.policy.never_store and not is_exact:
        spans = forbidden_spans(episode.text, store.policy.never_store, store.encoder)
        found["on a topic that is never stored"] = spans
    reason = "; ".join(name for name, spans in found.items() if spans)
    if reason:
        spans = [span for spans in found.values() for span in spans]
        if is_exact or (left := cut(episode, incoming.claims, spans)) is None:
            return None, reason
        incoming = replace(incoming, episode=left[0], claims=tuple(left[1]))
    if not is_exact and (refusal := veto(store.policy, incoming.episode)):
        return None, refusal
    return incoming, reason


def _secrets(episode: StoredEpisode) -> list[Span]:
    text = episode.text
    if redact(text) == text:
        return []
    spans = statement_spans(text, episode.passages)
    found = [(start, end) for start, end in spans if redact(text[start:end]) != text[start:end]]
    left = cut(episode, (), found)
    # A key can run over several lines.
    return found if left and redact(left[0].text) == left[0].text else [(0, len(text))]
