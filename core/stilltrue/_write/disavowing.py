"""Retracts what a user takes back in conversation, where their words leave no doubt which it is."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from stilltrue._beliefs.history import Evidence, family
from stilltrue._beliefs.status import leading
from stilltrue._beliefs.withdrawal import withdraw
from stilltrue._storage.records import Author, Origin, StoredClaim, StoredEpisode
from stilltrue._storage.view import View
from stilltrue._text.disavowals import Disavowal, disavowals
from stilltrue._text.grammar import terms, tokenize
from stilltrue._text.rewording import says_more
from stilltrue._text.sentences import Span, sentence_spans
from stilltrue._text.words import roots, stem, word_set
from stilltrue._write.transaction import Transaction
from stilltrue.records import Change, Status

REASON = "taken back in conversation"
_MOST_AT_ONCE = 12
_MOST_REQUESTS = 8  # in one message, as each goes through the whole scope
_TURNS = 4
_POINTS = re.compile(r"\b(?:there|that|it|this|one|them|him|her)\b", re.IGNORECASE)
_FRAMING = frozenset(
    map(stem, word_set("fact ever stuff situation info information details whole"))
)
_ALSO_SAID = {"salari": "earn", "incom": "earn", "wage": "earn", "marria": "marri", "home": "live"}
# What people call an attribute, in words that its beliefs needn't have.
_ATTRIBUTES = {
    min(roots([stem(word)])): word_set(attributes)
    for word, attributes in {
        "address": "address",
        "job": "job employer",
        "employer": "employer",
        "allergy": "allergy",
        "medication": "medication",
        "meds": "medication",
        "health": "condition medication allergy",
        "diet": "diet",
        "age": "age",
    }.items()
}


def unread_spans(episode: StoredEpisode) -> tuple[Span, ...]:
    """A request to forget states nothing, and "I never lived there" nothing by itself."""
    return tuple(
        each.span for each in _of(episode) if not each.denies or _POINTS.search(each.topic)
    )


def honour(transaction: Transaction, episode: StoredEpisode) -> list[str]:
    """Does what the new message asks. Returns what became of each request, for the receipt."""
    view, outcomes = transaction.view, []
    if episode.role != "user":
        _fade_acknowledgement(transaction, episode)
    for request in _of(episode):
        transaction.settle()  # it may be about a message of the same batch
        found = _named(view, episode, request)
        if doubt := _doubt(view, request, found):
            outcomes.append(f"nothing was retracted: {doubt}")
            continue
        for evidence in found:
            withdraw(transaction, evidence, Author.USER, episode.at)
        outcomes.append(f"{REASON}: retracted {', '.join(each[0].belief_id for each in found)}")
        if not request.denies:
            _fade(transaction, [episode, *_remarks(view, episode, request)])
    return outcomes


def _of(episode: StoredEpisode) -> list[Disavowal]:
    is_talk = episode.role == "user" and episode.origin is Origin.OBSERVED
    return list(islice(disavowals(episode.text), _MOST_REQUESTS)) if is_talk else []


def _terms(text: str) -> frozenset[str]:
    figures = (word for word in text.split() if word.isdigit())
    return roots(terms(tokenize(text, ())).union(figures) - _FRAMING)


def _named(view: View, episode: StoredEpisode, request: Disavowal) -> list[Evidence]:
    """The speaker's own earlier beliefs that the request's words fit."""
    before = list(view.beside(episode, -1, _TURNS))
    wanted = _terms(request.topic)
    claims: list[StoredClaim] = []
    if not request.topic:
        own = next((t for t in before if (t.role, t.name) == ("user", episode.name)), None)
        claims = view.claims_in(own.key) if own else []
    elif wanted:
        wordings = [wanted, frozenset(_ALSO_SAID.get(each, each) for each in wanted)]
        said = ((s, _terms(s.claim.text)) for s in view.claims.values())
        claims = [s for s, own in said if any(each <= own for each in wordings)]
        if len(wanted) == 1 and not request.denies:
            for attribute in _ATTRIBUTES.get(min(wanted), ()):
                tagged = view.tagged(f"attribute:{attribute}")
                claims += [s for s in tagged if s.claim.attribute == attribute]
    is_of_others = bool(re.search(r"\b(?:my|our)\b", request.topic, re.IGNORECASE))
    is_of_oneself = request.denies or re.match(r"(?:where )?i\b|im\b", request.topic, re.I)
    claims = [
        stored
        for stored in claims
        if (stored.role, stored.name) == ("user", episode.name)
        and (stored.at, stored.episode_key) < (episode.at, episode.key)
        and stored.status is not Status.RETRACTED
        and not (request.denies and stored.claim.negated)
        and not _is_anothers(stored, wanted, strictly=bool(is_of_oneself) and not is_of_others)
    ]
    if request.denies and _POINTS.search(request.topic) and before:
        # "There" is what the last turn named.
        told = _terms(before[0].text)
        claims = [s for s in claims if (_terms(s.claim.text) - wanted) & told]
    return [view.evidence(id) for id in dict.fromkeys(s.belief_id for s in claims)]


def _is_anothers(stored: StoredClaim, wanted: frozenset[str], *, strictly: bool) -> bool:
    """ "My divorce" is not "my sister's divorce"."""
    who = stored.claim.features.who
    return bool(who and wanted) and (strictly or wanted.isdisjoint(roots(map(stem, who))))


def _doubt(view: View, request: Disavowal, found: Sequence[Evidence]) -> str | None:
    if not found:
        return "no belief of the speaker's clearly fits the words"
    ids = [evidence[0].belief_id for evidence in found]
    versions = {evidence[0].belief_id for evidence in family(view, found[:1])}
    is_one = len(found) == 1 or (versions.issuperset(ids) and not request.denies)
    if not (is_one or (len(found) <= _MOST_AT_ONCE and (request.wide or not request.topic))):
        return f"the words fit {len(ids)} beliefs ({', '.join(ids[:_MOST_AT_ONCE])})"
    for evidence in found if request.topic else ():
        text = leading(evidence).claim.text
        is_named = _terms(request.topic) <= _terms(text)
        is_whole = not leading(evidence).claim.features.who or not request.wide
        if is_named and is_whole and says_more(text, request.topic):
            return f"{evidence[0].belief_id} also states something else; correct it instead"
    return None


def _remarks(view: View, episode: StoredEpisode, request: Disavowal) -> list[StoredEpisode]:
    """The speaker's earlier one-line questions and remarks on the topic, which state no belief."""
    wanted = _terms(request.topic)
    return [
        each
        for each in (view.episodes.values() if wanted and request.wide else ())
        if (each.role, each.name, each.origin) == ("user", episode.name, Origin.OBSERVED)
        and each.at < episode.at
        and each.key not in view.claims_of
        and len(each.passages) == 1
        and wanted <= _terms(each.text)
        and len(sentence_spans(each.text)) == 1
    ]


def _fade_acknowledgement(transaction: Transaction, reply: StoredEpisode) -> None:
    """ "I won't bring up your divorce again" would bring it up."""
    for asked in transaction.view.beside(reply, -1, 1):
        topics = (_terms(each.topic) for each in (_of(asked) if asked.faded else ()))
        if len(reply.passages) == 1 and any(topic & _terms(reply.text) for topic in topics):
            _fade(transaction, [reply])


def _fade(transaction: Transaction, episodes: Sequence[StoredEpisode]) -> None:
    """They leave recall, but for their beliefs, until they are restored."""
    for episode in (transaction.view.episodes[each.key] for each in episodes):
        if not episode.faded:
            transaction.update_episodes([replace(episode, faded=True)])
            change = Change(id=episode.id, action="faded", text=episode.text, reason=REASON)
            transaction.changes.append(change)
