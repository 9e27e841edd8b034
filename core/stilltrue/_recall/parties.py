"""Whose matter a timeline asks for, a person's or a ticket's, and whose each message is."""

import re
from collections.abc import Collection, Iterator, Sequence

from stilltrue._beliefs.entities import key_of
from stilltrue._beliefs.graph import other_names
from stilltrue._storage.records import StoredEpisode
from stilltrue._storage.view import View
from stilltrue._text.grammar import PARTICLES, names, tokenize
from stilltrue._text.lexicon import AUXILIARIES, ROLES, TITLES
from stilltrue._text.words import STOPWORDS, word_set, words

OUTCOME = re.compile(
    r"\b(?:resolved|fixed|sorted|closed|solved|settled|refund\w*|escalated|reopened|replaced"
    r"|came through|arrived|all good|works? now|working again|approved|rejected|cancell?ed)\b",
    re.IGNORECASE,
)
_CODE = re.compile(
    r"(?<![\w$€£.,/-])(?:(?P<kind>ticket|case|order|invoice|issue|ref|no\.|number)[ :_-]*#?|#)?"
    r"(?P<code>(?:[a-z]{1,8}[-_]?)?\d{2,12})(?![\w%/-]|[.,:]\d)",
    re.IGNORECASE,
)
_ADDRESSES = re.compile(r"\b(?:your?|sorry|apolog\w+|please)\b", re.IGNORECASE)
_OF_THEIR_OWN = re.compile(r"\b(?:my|me too|same here)\b", re.IGNORECASE)
_AT_ANY_DESK = word_set("customer client agent")
_LOOKS_BACK = 6
_MOST_REPLIES = 3
# A thread that is no larger is one conversation about one thing.
_TICKET_MESSAGES, _TICKET_SPEAKERS = 40, 3

Name = frozenset[str]


def codes_in(text: str, *, bare: bool = False) -> set[str]:
    """Ticket and order numbers. Digits alone count after "order" or "#", or if `bare`."""
    found = (m for m in _CODE.finditer(text) if bare or m[0] != m["code"] or m[0][0].isalpha())
    return {"".join(words(match["code"])) for match in found}


def are_rivals(ours: Collection[str], theirs: Collection[str]) -> bool:
    """T-4413 is another ticket than T-4412, but order 55120 may be what T-4412 is about."""
    shapes = [{re.sub(r"\d", "0", code) for code in codes} for codes in (ours, theirs)]
    return not _match(ours, theirs) and not shapes[0].isdisjoint(shapes[1])


def _match(ours: Collection[str], theirs: Collection[str]) -> bool:
    """The digits alone name a ticket too."""
    return any(
        one == two or re.sub(r"\D", "", one) == two or re.sub(r"\D", "", two) == one
        for one in ours
        for two in theirs
    )


def _name(written: str) -> Name:
    return frozenset(words(key_of(written).replace("-in-", "in"))) - TITLES - PARTICLES


class Parties:
    """`matter` is the query without its people and `tickets`."""

    def __init__(self, view: View, query: str, common_words: Collection[str]) -> None:
        self._common = common_words
        self._threads: dict[str, list[StoredEpisode]] = {}
        self._voices = {name: _name(name) for _, name in view.voices if name}
        is_a_number = not re.search(r"[^\W\d]", query) or query.split()[-1][0].isdigit()
        self.tickets = codes_in(query) or {
            code
            for code in codes_in(query, bare=is_a_number)
            if len(code) > 2 and not (re.fullmatch(r"(?:19|20)\d\d", code) and query != code)
        }
        query = _CODE.sub(
            lambda m: "" if "".join(words(m["code"])) in self.tickets else m[0], query
        )
        asked = self._names_in(query)
        self._speakers = self._speakers_among(query, asked)
        if query.islower():  # any rare word looks like a name there
            known = (frozenset(w for w in name if f"entity:{w}" in view.tags) for name in asked)
            asked = set(filter(None, known))
        self._people = {self._voices[name] for name in self._speakers} or asked
        roles = {ROLES[word] for word in words(query) if word in ROLES} - _AT_ANY_DESK
        if not self._speakers:
            self._people |= {frozenset([role]) for role in roles}
        self._people |= {
            frozenset([other])
            for name in self._people
            for word in (name if len(name) == 1 else ())
            for other in other_names(view, word)
        }
        # "Spindle is slow" opens with a name, if that is what was asked about.
        self._common = set(common_words).difference(*self._people) | AUXILIARIES
        self.matter = self.without_names(query)

    def without_names(self, text: str) -> str:
        own = frozenset().union(*self._people)
        own |= PARTICLES | TITLES if own else own
        kept = (w for w in text.split() if own.isdisjoint(ROLES.get(x, x) for x in words(w)[:1]))
        return " ".join(kept)

    def messages(self, view: View, most: int) -> list[StoredEpisode]:
        """The latest that no search for words would find: a speaker's own, or a ticket's."""
        if not (self._speakers or self.tickets):
            return []
        digits = {re.sub(r"\D", "", code) for code in self.tickets}
        found = view.latest_with(most, names=self._speakers, digits=digits)
        around = (turn for each in found for turn in self._conversation(view, each) or [each])
        return list({turn.key: turn for turn in around}.values())

    def narrow(self, view: View, episodes: Sequence[StoredEpisode]) -> None:
        """Of namesakes, to those who spoke of the matter; of a ticket, to who raised it."""
        raised = {self._customer(view, each) or each.name for each in episodes}
        if self.tickets and not self._people and episodes:
            first = min(episodes, key=lambda each: (each.role != "user", each.at, each.key))
            self._speakers = {name for name in [self._customer(view, first) or first.name] if name}
        elif not self._speakers.isdisjoint(raised):
            self._speakers &= raised
        self._people = {self._voices.get(name, _name(name)) for name in self._speakers} or (
            self._people
        )

    def is_filed(self, view: View, episode: StoredEpisode, text: str) -> bool:
        """Whether it names a ticket that was asked for, or stands in that ticket's thread."""
        return _match(self.tickets, {*codes_in(text, bare=True), *self.tickets_of(view, episode)})

    def tickets_of(self, view: View, episode: StoredEpisode) -> set[str]:
        """The numbers that it gives, or else those that its thread is called by or opens with."""
        of_thread = codes_in(episode.thread or "", bare=True)
        own = codes_in(episode.text)
        if own and not of_thread:
            return own
        turns = self._conversation(view, episode)
        before = [each for each in turns if (each.at, each.key) <= (episode.at, episode.key)]
        opening = {code for each in turns[:2] for code in codes_in(each.text)}
        later = {code for each in before[2:] for code in codes_in(each.text)}
        return of_thread | own | (later if are_rivals(opening, later) else opening)

    def concern(self, view: View, episode: StoredEpisode, text: str) -> bool:
        if not self._people or episode.name in self._speakers:
            return True
        if self._mentions(view, episode, text):
            # Someone else counts when they report on the matter, not when they mention a name.
            is_a_peer = bool(self._speakers and episode.role == "user" and episode.name)
            if not is_a_peer or OUTCOME.search(text):
                return True
        if self._speakers:
            asker = next((t for t in self._before(view, episode) if t.name != episode.name), None)
            is_theirs = self._customer(view, episode) in self._speakers
            return self._may_reply(view, episode) and (
                is_theirs or (asker is not None and asker.name in self._speakers)
            )
        asker = next(self._before(view, episode), None)
        if asker is None or (episode.role == "user" and episode.name != asker.name):
            return False
        names_another = episode.role == "user" and self._names_in(text)
        return not names_another and self._mentions(view, asker, asker.text)

    def is_anothers(self, view: View, episode: StoredEpisode) -> bool:
        """Whether it is another customer's, though it may give the same error code."""
        if not self._speakers or self.concern(view, episode, episode.text):
            return False
        asker = episode if episode.role == "user" else next(self._before(view, episode), None)
        return bool(self._customer(view, episode) or (asker and asker.name))

    def replies(self, view: View, episode: StoredEpisode) -> Iterator[StoredEpisode]:
        """What was said back to a customer, or about a ticket, before they spoke again."""
        is_asking = episode.name in self._speakers or (self.tickets and episode.role == "user")
        for turn in view.beside(episode, 1, _MOST_REPLIES) if is_asking else ():
            is_own = (turn.role, turn.name) == (episode.role, episode.name)
            is_other = are_rivals(self.tickets_of(view, episode), codes_in(turn.text))
            if is_own or is_other or not self._may_reply(view, turn):
                return
            yield turn

    def _may_reply(self, view: View, episode: StoredEpisode) -> bool:
        """A human agent writes as a user too, but to the customer and not about their own."""
        customer = self._customer(view, episode)
        if customer and self._speakers and customer not in self._speakers:
            return False
        if self._is_of_a_namesake(episode):
            return False
        if episode.role != "user":
            return True
        is_addressed = bool(_ADDRESSES.search(episode.text))
        if _OF_THEIR_OWN.search(episode.text) and not (customer and is_addressed):
            return False
        return bool(customer) or is_addressed

    def _is_of_a_namesake(self, episode: StoredEpisode) -> bool:
        said = self._names_in(episode.text) | {self._voices.get(episode.name or "", frozenset())}
        others = {name for voice, name in self._voices.items() if voice not in self._speakers}
        is_theirs = not said.isdisjoint(self._people)
        return not is_theirs and any(one & two for one in said & others for two in self._people)

    def _mentions(self, view: View, episode: StoredEpisode, text: str) -> bool:
        """A first name alone is whoever last went by it in the thread."""
        said = self._names_in(text) | {frozenset([ROLES[w]]) for w in words(text) if w in ROLES}
        lower = set(re.findall(r"[^\W_]+", text)) - AUXILIARIES
        said |= {name for name in self._people if name <= lower}
        if any(person <= name for person in self._people for name in said):
            return True
        if not (short := [name for name in said if any(name < each for each in self._people)]):
            return False
        for turn in view.beside(episode, -1, _LOOKS_BACK):
            known = self._names_in(turn.text) | {self._voices.get(turn.name or "", frozenset())}
            if longer := {name for name in known if any(each < name for each in short)}:
                return not longer.isdisjoint(self._people)
        others = set(self._voices.values()) - self._people
        return not any(each < name for each in short for name in others)

    def _names_in(self, text: str) -> set[Name]:
        spans = names(text, tokenize(text, self._common))
        return {name for start, end in spans if (name := _name(text[start:end]))}

    def _speakers_among(self, query: str, asked: set[Name]) -> set[str]:
        """Those named in full, or else all who go by a name that was given."""
        said = frozenset(words(key_of(query)))
        # "Will" and "May" are also words, which shows in their case when the query has any.
        given = {*asked, *(_name(w) for w in query.split() if w[0].isupper() or query.islower())}
        given = {name for name in given - {frozenset()} if name in asked or not name <= STOPWORDS}
        given = {name for name in given if not any(name < each for each in asked)}
        whole = {
            voice: name
            for voice, name in self._voices.items()
            if name in given or (len(name) > 1 and name <= said)
        }
        if whole:
            return {v for v, name in whole.items() if not any(name < n for n in whole.values())}
        return {
            voice
            for voice, name in self._voices.items()
            for each in given
            if (each < name and (each in asked or each == _name(voice.split()[0]) or each == said))
            or (name and name < each)
        }

    def _before(self, view: View, episode: StoredEpisode) -> Iterator[StoredEpisode]:
        return (each for each in view.beside(episode, -1, _LOOKS_BACK) if each.role == "user")

    def _conversation(self, view: View, episode: StoredEpisode) -> list[StoredEpisode]:
        """Its thread's messages, if they are few and between few people."""
        if (thread := episode.thread) is None:
            return []
        if thread not in self._threads:
            turns = view.last_turns(thread, _TICKET_MESSAGES + 1)
            speakers = {each.name for each in turns if each.role == "user"}
            is_small = len(turns) <= _TICKET_MESSAGES and len(speakers) <= _TICKET_SPEAKERS
            self._threads[thread] = turns if is_small else []
        return self._threads[thread]

    def _customer(self, view: View, episode: StoredEpisode) -> str | None:
        """Whom a small thread is with: one who was asked for, or else its first speaker."""
        speakers = [each.name for each in self._conversation(view, episode) if each.role == "user"]
        return next(
            (name for name in speakers if name in self._speakers), next(iter(speakers), None)
        )
