"""The entities that a claim names, whole and as written, and the edges between them.

They are read from the claim's text when asked for, so that any reader's claims give one graph.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from stilltrue._storage.records import StoredClaim
from stilltrue._text import lexicon
from stilltrue._text.grammar import About, Token, is_verb, names, tokenize
from stilltrue._text.sentences import Span, overlap
from stilltrue._text.words import STOPWORDS, word_set

_WORD = re.compile(r"\w[\w-]*")
_POSSESSIVE = re.compile(r"['’]s\b")
# "North Atlantic Council meets" begins with a common word, and "Maybe Dana knows" with no name.
_OPENS_A_NAME = re.compile(
    rf"(?!(?i:{'|'.join(sorted(STOPWORDS | lexicon.OPENERS))}|maybe|perhaps|\w+ly) )"
    r"[A-Z][a-z]+ [A-Z]"
)
_NO_THINGS = lexicon.EMPTY | word_set("much something nothing everything")
_BEGINS_A_DOING = word_set("been am i'm is are was were started began stopped keep kept")
_CALLS = re.compile(r"(?:,|\b(?:thanks|hi|hey|hello|wow|congrats)) $", re.IGNORECASE)
_NODE_WORDS = 4  # a reader keeps no more of a name
_JOINS = re.compile(r"[\s,;:()]*(?:(?:and|but|or|so|then|also|as well as)\b[\s,]*)*", re.IGNORECASE)
_RELATIVE = re.compile(r"(?:who|which)\b\s*", re.IGNORECASE)
_TRAILING = re.compile(r"(?:[\s,:;(\"“]|\b(?:the|an?|my|our)\b)+$", re.IGNORECASE)


class Entity(NamedTuple):
    """`key` is what `name` is looked up by. One that the text only implies has no `span`."""

    key: str
    name: str
    span: Span | None = None


class Edge(NamedTuple):
    """It reads as a sentence: `source`, `caption`, `target`. A role's caption is the role."""

    source: Entity
    caption: str
    target: Entity


class Named(NamedTuple):
    """`entities` has the subject first. In `aliases`, a role comes before who holds it."""

    entities: list[Entity]
    edges: list[Edge]
    aliases: list[tuple[Entity, Entity]]


def key_of(name: str) -> str:
    """Lower case and without an article, so "the Billing service" is "billing service"."""
    found = _WORD.findall(_POSSESSIVE.sub("", name.casefold()))
    if len(found) > 1 and found[0] in ("the", "a", "an", *lexicon.POSSESSIVES):
        del found[0]
    return " ".join(lexicon.ROLES.get(word, word) for word in found)


def speaker_of(stored: StoredClaim) -> Entity:
    name = stored.name or stored.role
    return Entity(key_of(name) or name, name)


def named_in(stored: StoredClaim, struck: Sequence[Span] = ()) -> Named:
    """What stands in `struck` words is left out."""
    claim, text, speaker = stored.claim, stored.claim.text, speaker_of(stored)
    if not claim.features.nodes:
        return Named([], [], [])
    # The reader has already told the names from the common words.
    named = {tag.removeprefix("entity:") for tag in claim.features.tags}
    plain = re.findall(r"\w[\w'-]*", _POSSESSIVE.sub("", text.casefold()).replace("’", "'"))
    if _OPENS_A_NAME.match(text) and claim.features.about == About.THING:
        named.add(plain[0])
    tokens = tokenize(text, set(plain) - named)
    written = {span: _entity(text, span) for span in names(text, tokens)}
    roles = dict(_roles(stored, tokens, list(written)))
    written |= roles
    for phrase in (claim.subject, *claim.features.nodes):
        span = _place_of(phrase, tokens) if key_of(phrase) != speaker.key else None
        if span and not any(overlap(span, other) for other in written):
            written[span] = _entity(text, span)

    aliases = [
        (one, two)
        for pair in claim.features.aliases
        for one, two in [[_called(word, written) for word in pair]]
        if one and two and one.key != two.key
    ]
    holders = {role.span: holder for role, holder in aliases if role.span in roles}
    found = [(span, holders.get(span, written[span])) for span in sorted(written)]
    subject = _subject(stored, tokens, found)
    edges = [
        Edge(speaker, _role_caption(text, tokens, span), entity)
        for span, entity in found
        if span in roles
    ]
    edges += _edges(text, tokens, subject, found)
    held = [entity for span, entity in found if not any(overlap(span, each) for each in struck)]
    edges = [edge for edge in edges if edge.target in held]
    distinct = {
        (e.source.key, e.target.key): e for e in edges[::-1] if e.source.key != e.target.key
    }
    entities = [subject, *held, *(edge.source for edge in edges)]
    return Named(
        list({entity.key: entity for entity in entities}.values()),
        [*distinct.values()][::-1],
        aliases,
    )


def _entity(text: str, span: Span) -> Entity:
    name = text[span[0] : span[1]]
    return Entity(key_of(name), name, span)


def _roles(
    stored: StoredClaim, tokens: Sequence[Token], taken: list[Span]
) -> Iterator[tuple[Span, Entity]]:
    """The speaker's own: "my older sister" and an opening "Mum", but not "a teacher"."""
    for place, token in enumerate(tokens):
        before = [each.word for each in tokens[max(0, place - 2) : place]]
        is_own = not lexicon.POSSESSIVES.isdisjoint(before) and not before[-1].endswith("'s")
        if token.base not in lexicon.ROLES or (place and not is_own):
            continue
        if any(each.word in lexicon.NEGATIONS for each in tokens[max(0, place - 3) : place]):
            continue  # "Priya is no longer my manager"
        span = token.start, token.start + len(token.base)
        if not any(overlap(span, other) and other != span for other in taken):
            role = stored.claim.text[span[0] : span[1]]
            name = f"{stored.name}'s {role}" if stored.name else role
            yield span, Entity(key_of(name), name, span)


def _role_caption(text: str, tokens: Sequence[Token], span: Span) -> str:
    """With the word that qualifies it, since "my former boss" is not the boss."""
    before = [token for token in tokens if token.end <= span[0]][-1:]
    start = before[0].start if before and before[0].word not in lexicon.POSSESSIVES else span[0]
    return text[start : span[1]]


def _place_of(phrase: str, tokens: Sequence[Token]) -> Span | None:
    """Where a reader's lower-case name for a thing stands, with the words that it left out."""
    wanted = [word for word in _WORD.findall(phrase) if word not in STOPWORDS]
    content = [token for token in tokens if token.base not in STOPWORDS]
    if not wanted or wanted[-1] in lexicon.ROLES or _NO_THINGS.issuperset(wanted):
        return None
    for first in range(len(content)):
        run = content[first : first + len(wanted)]
        if [token.base for token in run] == wanted:
            last, before = run[-1], tokens[: tokens.index(run[0])][-1:]
            if last.word.endswith("ing") and any(each.word in _BEGINS_A_DOING for each in before):
                return None
            for token in tokens[tokens.index(last) + 1 :] if len(wanted) == _NODE_WORDS else ():
                if token.base in STOPWORDS or is_verb(token) or not token.word[-1].isalnum():
                    break
                last = token
            return run[0].start, last.end - 2 * (last.word != last.base)
    return None


def _called(word: str, written: dict[Span, Entity]) -> Entity | None:
    """An alias is stored as one word of each name."""
    found = (each for _, each in sorted(written.items()) if word in each.key.split())
    is_role = word in lexicon.ROLES
    return max(found, key=lambda each: is_role and each.key.endswith(word), default=None)


def _subject(
    stored: StoredClaim, tokens: Sequence[Token], found: list[tuple[Span, Entity]]
) -> Entity:
    claim, speaker = stored.claim, speaker_of(stored)
    key = key_of(claim.subject.removeprefix(f"{stored.role}'s "))
    if key == speaker.key or claim.subject == speaker.name.casefold():
        # An older reader took the first word of "Will Turner reports to Dana" for the verb.
        if claim.features.about != About.UNSAID or not found:
            return speaker
        (start, end), first = found[0]
        is_led = any(is_verb(token) for token in tokens if token.end <= start)
        acts = any(is_verb(token) for token in tokens if token.start == end + 1)
        return first if (acts and not is_led) or (tokens[0].is_name and not start) else speaker
    own = set(key.split()) - set(speaker.key.split()) or set(key.split())
    for span, entity in found:
        if own & {*entity.key.split(), *key_of(claim.text[span[0] : span[1]]).split()}:
            return entity
    name = claim.subject.removeprefix(f"{stored.role}'s ")
    return speaker if _NO_THINGS.issuperset(key.split()) else Entity(key, name)


def _edges(
    text: str, tokens: Sequence[Token], subject: Entity, found: list[tuple[Span, Entity]]
) -> Iterator[Edge]:
    """Each caption is the words that lead from its source to its target."""
    own = [span for span, entity in found if entity.key == subject.key]
    pronouns = lexicon.FIRST_PERSON | lexicon.THIRD_PERSON
    pronoun = next((token for token in tokens if token.word in pronouns), None)
    start = own[0][1] if own else 0
    if pronoun and (not own or text[start : pronoun.start] == " and "):
        start = pronoun.end if pronoun.word.isalpha() else pronoun.start
    source, previous, position, caption = subject, subject, start, ""
    for span, entity in found:
        if span[0] < start:
            continue
        between = text[position : span[0]]
        joins = _JOINS.match(between)
        lead = between[joins.end() :] if joins else between
        following = next((token for token in tokens if token.start >= span[1]), None)
        if entity.key == source.key:
            start = span[1]
        elif (
            position == start
            and _CALLS.search(between)
            and not (following and following.word[0].isalnum())
        ):
            start = span[1]  # "Thanks, Mel!"
        elif position > start and not lead and following and is_verb(following):
            source, start = entity, span[1]  # "... and Lena reports to Piotr"
        else:
            if relative := _RELATIVE.match(lead):
                source, start, lead = previous, span[0] - len(lead), lead[relative.end() :]
            elif position > start and lead and not re.search("[a-z]", between[: -len(lead)]):
                lead = text[start : span[0]]  # "introduced Dana to"
            caption = " ".join(_TRAILING.sub("", lead).split()).removeprefix(", ") or caption
            yield Edge(source, _worded(caption, text[span[1] :]), entity)
        previous, position = entity, span[1]


def _worded(caption: str, rest: str) -> str:
    """Without the "'s" of its source, and with what follows the "'s" of its target."""
    owned = re.match(r"['’]s [\w-]+", rest)
    return re.sub(r"^['’]s ", "", caption) + (f" …{owned[0]}" if owned else "")
