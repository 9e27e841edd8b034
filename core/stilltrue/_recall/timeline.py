"""Gathers the events of one matter, such as a customer's complaint."""

import re
from collections.abc import Callable, Iterable
from datetime import datetime

from stilltrue._models.embedder import CheckedEmbedder
from stilltrue._models.heads import Heads
from stilltrue._models.vectors import Vectors
from stilltrue._recall.entry import Entry
from stilltrue._recall.parties import OUTCOME, Parties, are_rivals, codes_in
from stilltrue._recall.quote import Quoter
from stilltrue._storage.index import keywords
from stilltrue._storage.index.engine import Search
from stilltrue._storage.index.opening import Index
from stilltrue._storage.ledger import settings
from stilltrue._storage.ledger.database import Ledger
from stilltrue._storage.records import StoredEpisode, episode_key_of, number_of, passage_key
from stilltrue._storage.view import View
from stilltrue._storage.views import Views
from stilltrue._text.words import content_stems

_CANDIDATES = 300
_ON_THE_MATTER = 0.3
_FOLLOWS_ON = 0.38
_FOLLOWS_IN_THREAD = 0.2
_USUAL_RANK, _STANDS_OUT = 20, 0.15
_ROUNDS = 2
_ASKING = re.compile(
    r"\b(?:what happened(?: with| to)?|timeline(?: of| for)?|history of|story of|in order)\b",
    re.IGNORECASE,
)
# Any matter is one of these, so they pick none out.
_ANY_MATTER = content_stems("ticket case issue problem matter request messages history customer")

Passages = dict[int, tuple[StoredEpisode, str]]


def timeline(
    ledger: Ledger,
    views: Views,
    index: Index,
    embedder: CheckedEmbedder,
    heads: Heads,
    now: datetime,
    scope: str,
    query: str,
) -> list[Entry]:
    """Starts from the messages on the matter, and adds those that carry them on or answer them."""
    with ledger.read() as connection:
        made_by, dimensions = settings.embedder(connection)
    embedder.require(made_by)
    if not dimensions:
        return []

    def found_by(wanted: Vectors | keywords.Keywords) -> dict[int, float]:
        searches = [Search(kind, wanted, _CANDIDATES) for kind in ("passage", "reply")]
        with views.reading(scope, searching=True) as current:
            said, replied = index.search(current.scope, dimensions, searches)
        return said | replied

    def closeness(text: str) -> dict[int, float]:
        cosines, baseline = found_by(embedder.embed_query(text)), embedder.baseline
        return {key: (cosine - baseline) / (1 - baseline) for key, cosine in cosines.items()}

    with views.reading(scope, searching=True) as view:
        parties = Parties(view, _ASKING.sub("", query), heads.common_words)
    named = found_by(terms) if (terms := keywords.of_query(query)).indices else {}
    stems = content_stems(parties.matter) - _ANY_MATTER
    cosines = closeness(parties.matter if stems else query)
    with views.reading(scope) as view:
        view.prefetch(map(episode_key_of, [*cosines, *named]))
        passages = _passages(view, [*cosines, *named], parties.messages(view, _CANDIDATES))
        if parties.tickets:
            chosen = {key: 1.0 for key, each in passages.items() if parties.is_filed(view, *each)}
        else:
            chosen = {
                key: cosines.get(key, 0.0)
                for key, (episode, text) in passages.items()
                if not stems or cosines.get(key, 0) >= _ON_THE_MATTER or stems & content_stems(text)
                if parties.concern(view, episode, text)
            }
        parties.narrow(view, [passages[key][0] for key in chosen])
        own = {key: each for key, each in passages.items() if parties.concern(view, *each)}
        tickets = {key: parties.tickets_of(view, each) for key, (each, _) in own.items()}
    for _ in range(_ROUNDS if chosen and (stems or parties.tickets) else 0):
        # Names are left out, or everything about the same person would seem to follow on.
        best = sorted(chosen, key=chosen.__getitem__)[-3:]
        cosines = closeness(parties.without_names(" ".join(passages[key][1] for key in best)))
        codes = parties.tickets or {code for key in chosen for code in tickets.get(key, ())}
        follows = _following([passages[key][0] for key in chosen])
        # Friendly talk is all alike, so a message must stand out from the run of the rest.
        rest = sorted(
            (cosine for key, cosine in cosines.items() if key not in chosen), reverse=True
        )
        usual = rest[_USUAL_RANK] + _STANDS_OUT if len(rest) > _USUAL_RANK else 0.0
        ours = [passages[key][1] for key in chosen]
        for key, (episode, text) in own.items():
            bar = _FOLLOWS_IN_THREAD if follows(episode) and episode.thread else _FOLLOWS_ON
            is_next = cosines.get(key, 0.0) >= max(bar, usual) and (
                follows(episode) or not parties.tickets
            )
            if not is_next and key not in chosen and follows(episode) and OUTCOME.search(text):
                # It may as well end another matter of theirs, whose words it then shares.
                others = (t for k, (e, t) in own.items() if k not in chosen and e.at < episode.at)
                is_next = _shared(text, ours) >= _shared(text, others)
            is_tied = not (parties.tickets or codes.isdisjoint(tickets[key]))
            if is_tied or (is_next and not are_rivals(codes, tickets[key])):
                chosen.setdefault(key, cosines.get(key, 0.0) / 2)

    with views.reading(scope) as view:
        codes = {code for key in chosen for code in codes_in(passages[key][1])}
        for key, (episode, text) in passages.items():
            is_tied = not (parties.tickets or codes.isdisjoint(codes_in(text)))
            if is_tied and not parties.is_anothers(view, episode):
                chosen.setdefault(key, 0.0)
        for key in list(chosen):
            for reply in parties.replies(view, passages[key][0]):
                chosen.setdefault(passage_key(reply.key, 0), chosen[key] / 2)
        quoter, entries = Quoter(view, now, past=False), []
        for key, (kept, _) in _passages(view, chosen).items():
            entries += quoter.whole(kept, kept.passages[number_of(key)], {"matter": chosen[key]})
    return entries


def _passages(view: View, keys: Iterable[int], whole: Iterable[StoredEpisode] = ()) -> Passages:
    """Those that are still there and unfaded, with all those of the `whole` messages."""
    more = (passage_key(each.key, n) for each in whole for n in range(len(each.passages)))
    return {
        key: (episode, episode.text[slice(*episode.passages[number_of(key)])])
        for key in (*keys, *more)
        if (episode := view.episodes.get(episode_key_of(key)))
        and not episode.faded
        and number_of(key) < len(episode.passages)
    }


def _shared(text: str, others: Iterable[str]) -> int:
    own = content_stems(text)
    return max((len(own & content_stems(other)) for other in others), default=0)


def _following(chosen: list[StoredEpisode]) -> Callable[[StoredEpisode], bool]:
    threads, began = {each.thread for each in chosen}, min(each.at for each in chosen)
    return lambda episode: episode.thread in threads and episode.at >= began
