"""Gathers the events of one matter, such as a customer's complaint."""

import re
from collections.abc import Callable
from datetime import datetime

from stilltrue._beliefs.graph import other_names
from stilltrue._messages import Message
from stilltrue._models.embedder import CheckedEmbedder
from stilltrue._models.heads import Heads
from stilltrue._models.vectors import Vectors
from stilltrue._recall.cues import read_cues
from stilltrue._recall.entry import Entry
from stilltrue._recall.quote import Quoter
from stilltrue._storage.index import keywords
from stilltrue._storage.index.engine import Search
from stilltrue._storage.index.opening import Index
from stilltrue._storage.ledger import settings
from stilltrue._storage.ledger.database import Ledger
from stilltrue._storage.records import StoredEpisode, episode_key_of, number_of
from stilltrue._storage.view import View
from stilltrue._storage.views import Views
from stilltrue._text.lexicon import ROLES
from stilltrue._text.words import content_stems, identifiers, words

_CANDIDATES = 300
_ON_THE_MATTER = 0.3
_FOLLOWS_ON = 0.38
_FOLLOWS_IN_THREAD = 0.2
_ROUNDS = 2
_ASKING = re.compile(
    r"\b(?:what happened(?: with| to)?|timeline(?: of| for)?|history of|story of|in order)\b",
    re.IGNORECASE,
)
_OUTCOME = re.compile(
    r"\b(?:resolved|fixed|sorted|closed|solved|settled|refund\w*|escalated|reopened|replaced"
    r"|came through|arrived|all good|works? now|working again|approved|rejected|cancell?ed)\b",
    re.IGNORECASE,
)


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
    """Starts from the messages on the matter, and adds those that carry them on."""
    with ledger.read() as connection:
        made_by, dimensions = settings.embedder(connection)
    embedder.require(made_by)
    with views.reading(scope, searching=True) as view:
        names = [name for role, name in view.voices if name and role == "user"]
        asked = [Message(role="user", text=query)]
        cues = read_cues(asked, heads, is_conversation=False, names=names, speaker=None, now=now)
        who = {*cues.people, *(word for name in cues.speakers for word in words(name))}
        who |= {other for name in who for other in other_names(view, name)}
    matter = _without(_ASKING.sub("", cues.subject), who)
    if not dimensions:
        return []

    def closeness(text: str) -> dict[int, float]:
        vector: Vectors = embedder.embed_query(text)
        searches = [Search("passage", vector, _CANDIDATES)]
        with views.reading(scope, searching=True) as current:
            (cosines,) = index.search(current.scope, dimensions, searches)
        baseline = embedder.baseline
        return {key: (cosine - baseline) / (1 - baseline) for key, cosine in cosines.items()}

    has_matter = bool(content_stems(matter))
    cosines = closeness(matter if has_matter else query)
    with views.reading(scope, searching=True) as view:
        if (terms := keywords.of_query(query)).indices:
            (named,) = index.search(view.scope, dimensions, [Search("passage", terms, _CANDIDATES)])
            cosines = dict.fromkeys(named, 0.0) | cosines
        passages = {
            key: _passage(view, key) for key in cosines if episode_key_of(key) in view.episodes
        }
        concerns = _concerning(view, who, [episode for episode, _ in passages.values()])
    stems = content_stems(matter)
    chosen = {
        key: cosines[key]
        for key, (episode, text) in passages.items()
        if concerns(episode, text)
        and (not has_matter or cosines[key] >= _ON_THE_MATTER or stems & content_stems(text))
    }
    for _ in range(_ROUNDS if chosen and has_matter else 0):
        # Names are left out, or everything about the same person would seem to follow on.
        best = sorted(chosen, key=chosen.__getitem__)[-3:]
        cosines = closeness(_without(" ".join(passages[key][1] for key in best), who))
        threads = {passages[key][0].thread for key in chosen}
        codes = {code for key in chosen for code in _codes(passages[key][1])}
        began = min(passages[key][0].at for key in chosen)
        for key, (episode, text) in passages.items():
            follows = episode.thread in threads and episode.at >= began
            bar = _FOLLOWS_IN_THREAD if follows and episode.thread else _FOLLOWS_ON
            is_next = cosines.get(key, 0.0) >= bar or (follows and _OUTCOME.search(text))
            if (is_next and concerns(episode, text)) or not codes.isdisjoint(_codes(text)):
                chosen.setdefault(key, cosines.get(key, 0.0) / 2)

    with views.reading(scope) as view:
        quoter, entries = Quoter(view, now, past=False), []
        for key, score in chosen.items():
            if kept := view.episodes.get(episode_key_of(key)):
                entries += quoter.whole(kept, kept.passages[number_of(key)], {"matter": score})
    return entries


def _passage(view: View, key: int) -> tuple[StoredEpisode, str]:
    episode = view.episodes[episode_key_of(key)]
    start, end = episode.passages[number_of(key)]
    return episode, episode.text[start:end]


def _concerning(
    view: View, who: set[str], candidates: list[StoredEpisode]
) -> Callable[[StoredEpisode, str], bool]:
    """Tells whose matter a message is: its speaker's, or of the last person named before it."""

    def is_theirs(text: str) -> bool:
        return not who.isdisjoint(ROLES.get(word, word) for word in words(text))

    speaks = any(name and role == "user" and is_theirs(name) for role, name in view.voices)
    answered = set()
    for episode in candidates if who else ():
        earlier = (each for each in view.beside(episode, -1, 4) if each.role == "user")
        asker = next(earlier, None)
        if asker and episode.role == "user" and (speaks or episode.name != asker.name):
            continue
        if asker and is_theirs(asker.name or "" if speaks else asker.text):
            answered.add(episode.key)

    def concerns(episode: StoredEpisode, text: str) -> bool:
        if not who:
            return True
        if speaks and episode.role == "user" and episode.name:
            # Someone else counts when they report on the matter, not when they mention a name.
            return is_theirs(episode.name) or bool(is_theirs(text) and _OUTCOME.search(text))
        if is_theirs(text):
            return True
        names_another = episode.role == "user" and any(map(str.istitle, text.split()[1:]))
        return episode.key in answered and not names_another

    return concerns


def _codes(text: str) -> set[str]:
    """Ticket and order numbers, which tie messages to one matter."""
    return {code for code in identifiers(text) if not code.isalpha() and code[0].isalpha()}


def _without(text: str, names: set[str]) -> str:
    kept = (word for word in text.split() if names.isdisjoint(words(word)[:1]))
    return " ".join(kept) or text
