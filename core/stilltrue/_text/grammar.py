"""A shallow parse of one statement: who it is about, and what it says of them."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from stilltrue._text import lexicon
from stilltrue._text.words import STOPWORDS, stem, word_set

_TOKEN = re.compile(r"[$€£]?\w+(?:(?:[-'’.:/@+]|(?<=\d),(?=\d{3}))\w+)*%?|[,:;.!?]")
_PREAMBLE_WORDS = 7
PARTICLES = word_set("van von der den de del della di da das dos du la le ter ten bin ibn al el")
# Given names that are also words, so that a capital at the start of a sentence proves nothing.
_ALSO_NAMES = word_set("""
    will may mark bill grace rose pat rob sue jack frank dawn faith joy chase drew grant hunter
    ray max dean guy holly lily ruby amber summer penny carol april june august jan
""")
_DATING = word_set("in by since until till of from last next this early late mid on before after")
BODIES = word_set("""
    bank university institute ministry department office school college museum society board
    council centre center academy hospital faculty association agency bureau church court
""")


class About(StrEnum):
    SPEAKER = "speaker"  # I live in Cork
    OWN_THING = "own thing"  # my rent is 900
    PERSON = "person"  # my sister lives in Bergen; Marek owns billing
    THING = "thing"  # the launch is in May
    SOMEONE = "someone"  # she moved
    POINTER = "pointer"  # it's blue now
    UNSAID = "unsaid"  # sold the kayak


@dataclass(frozen=True, slots=True)
class Token:
    text: str
    word: str  # lower case, with a plain apostrophe
    base: str  # without "'s"
    start: int
    end: int
    is_name: bool


@dataclass(frozen=True, slots=True)
class Parse:
    """`subject` and `rest` are the tokens before and from the verb."""

    tokens: tuple[Token, ...]
    about: About
    subject: tuple[Token, ...]
    rest: tuple[Token, ...]

    @property
    def who(self) -> frozenset[str]:
        """The roles and names by which the subject is called."""
        return people(self.subject) if self.about is About.PERSON else frozenset()


def parse(text: str, common_words: Collection[str]) -> Parse:
    tokens = tokenize(text, common_words)
    clause = _main_clause(tokens)
    if not clause:
        return Parse(tokens, About.UNSAID, (), tokens)
    first = clause[0]
    for pronouns, about in (
        (lexicon.FIRST_PERSON, About.SPEAKER),
        (lexicon.THIRD_PERSON, About.SOMEONE),
        (lexicon.POINTERS - {"this"}, About.POINTER),
    ):
        if first.word in pronouns:
            return Parse(tokens, about, clause[:1], clause[1:])
    verb = _verb_position(clause)
    subject, rest = clause[:verb], clause[verb:]
    if not subject:
        return Parse(tokens, About.UNSAID, (), clause)
    if any(token.word in lexicon.FIRST_PERSON for token in subject):
        about = About.SPEAKER  # Teo and I
    elif _is_a_person(subject):
        about = About.PERSON
    else:
        about = About.OWN_THING if first.word in lexicon.POSSESSIVES else About.THING
    return Parse(tokens, about, subject, rest)


def tokenize(text: str, common_words: Collection[str]) -> tuple[Token, ...]:
    tokens: list[Token] = []
    has_capitals = not text.islower()
    for match in _TOKEN.finditer(text):
        word = match[0].casefold().replace("’", "'")
        base = word.removesuffix("'s")
        opens = not tokens or (
            tokens[-1].text in ".!?:" and (len(tokens) < 2 or tokens[-2].word not in lexicon.TITLES)
        )
        if word in lexicon.FIRST_PERSON or base in lexicon.CALENDAR or not word[0].isalpha():
            is_name = False
        elif has_capitals and not opens:
            is_name = match[0][0].isupper() and base not in lexicon.TITLES
        else:
            is_name = not _is_common(base, common_words) and (
                match[0][0].isupper() or not has_capitals
            )
        tokens.append(Token(match[0], word, base, match.start(), match.end(), is_name))
    for place in reversed(range(len(tokens) - 1)):
        if not tokens[place].is_name and _is_part_of_a_name(tokens, place):
            tokens[place] = replace(tokens[place], is_name=True)
    return tuple(tokens)


def names(text: str, tokens: Sequence[Token]) -> list[tuple[int, int]]:
    """Where each whole name stands, with its title and without its "'s"."""
    spans: list[tuple[int, int]] = []
    last, is_a_body = None, False
    for token in tokens:
        is_title = token.base in lexicon.TITLES and token.text[0].isupper()
        if not (token.is_name or is_title):
            continue
        end = token.end - 2 * (token.word != token.base)
        gap = text[last.end : token.start] if last and last.word == last.base else ""
        is_short = last is not None and (len(last.word) == 1 or last.word in lexicon.TITLES)
        joins_a_body = is_a_body and gap in (" of ", " of the ", " for ")
        if gap in (" ", "&", " & ") or (is_short and gap == ". ") or joins_a_body:
            spans[-1] = spans[-1][0], end
        else:
            spans.append((token.start, end))
        last, is_a_body = token, token.base in BODIES
    return [(a, b) for a, b in spans if text[a:b].casefold() not in lexicon.TITLES]


def people(tokens: Collection[Token]) -> frozenset[str]:
    found = (token for token in tokens if token.is_name or token.base in lexicon.ROLES)
    return frozenset(
        lexicon.ROLES.get(token.base, token.base) for token in found if token.text not in PARTICLES
    )


def terms(tokens: Collection[Token]) -> frozenset[str]:
    """The stems that say what the tokens are about."""
    found = set()
    for token in tokens:
        for word in re.split("[-'/]", lexicon.ROLES.get(token.base, token.base)):
            if word[:1].isalpha() and word not in STOPWORDS and word not in lexicon.EMPTY:
                found.add(stem(word))
    return frozenset(found)


def is_verb(token: Token) -> bool:
    word = token.word
    return not token.is_name and (
        word in lexicon.AUXILIARIES
        or word in lexicon.IRREGULAR_PAST
        or (word.endswith("ed") and len(word) > 4 and not word.endswith("eed"))
        or (word.endswith("s") and not lexicon.COMMON_VERBS.isdisjoint({word[:-1], word[:-2]}))
    )


def _is_part_of_a_name(tokens: Sequence[Token], place: int) -> bool:
    """Whether a common word is one here: "Will Turner", "Will has left", "Joost van der Berg"."""
    token, following = tokens[place], tokens[place + 1]
    if token.text in PARTICLES:
        before = reversed(tokens[max(0, place - 3) : place])
        given = next((each for each in before if each.text not in PARTICLES), None)
        is_named = given is not None and (given.is_name or given.text.istitle())
        return following.is_name and is_named and tokens[place - 1].word not in STOPWORDS
    if not token.text.istitle():
        return False
    if token.base in BODIES:
        return following.is_name or following.word == "of"
    if token.base not in _ALSO_NAMES or (place and tokens[place - 1].word in _DATING):
        return False
    if following.is_name:
        # "Will Dana come?" asks, and "Mark Dana as away" orders.
        after = next((each for each in tokens[place + 1 : place + 6] if not each.is_name), None)
        is_ordered = after is not None and after.word in ("as", "for", "the", "a")
        is_asked = token.word in lexicon.AUXILIARIES and tokens[-1].text == "?"
        return bool(place) or not (is_ordered or is_asked)
    # Of a month or a season, "is" tells nothing.
    is_said_of = is_verb(following) and following.word.endswith(("s", "ed"))
    is_a_time = token.base in lexicon.CALENDAR or token.base in ("may", "summer", "dawn")
    is_a_thing = token.base in ("bill", "max", "grant")
    return not (is_a_time or is_a_thing) and (is_said_of or token.word != token.base)


def _is_common(word: str, common_words: Collection[str]) -> bool:
    return (
        word in common_words
        or word in lexicon.ROLES
        or word in lexicon.TITLES
        or word.removesuffix("s") in common_words
        or (len(word) > 5 and word.endswith(("ed", "ing", "ly", "tion", "ment", "ness")))
    )


def _main_clause(tokens: tuple[Token, ...]) -> tuple[Token, ...]:
    """Skips openers such as "Oh, and" or "Change of plan:"."""
    start = 0
    for position, token in enumerate(tokens[:-2]):
        if position - start > _PREAMBLE_WORDS:
            break
        if position == start and (token.word in lexicon.OPENERS or not token.word[-1].isalnum()):
            start += 1
        elif token.text in ",:.!" and tokens[position - 1].word not in lexicon.TITLES:
            before = tokens[start:position]
            is_aside = token.text != "," or before[0].word in lexicon.PREPOSITIONS
            if any(each.word in lexicon.FIRST_PERSON for each in before) and not is_aside:
                break
            if not is_aside and (any(map(is_verb, before)) or people(before)):
                break
            if token.text in ".!" and any(map(is_verb, before)):
                break
            start = position + 1
    return tokens[start:]


def _verb_position(clause: tuple[Token, ...]) -> int:
    """Where the subject ends: 0 if the clause has none."""
    first = clause[0].word
    has_determiner = first in lexicon.POSSESSIVES or first in lexicon.DETERMINERS
    is_action = is_verb(clause[0]) or first in lexicon.COMMON_VERBS or first.endswith("ing")
    if (
        is_action and not (len(clause) > 1 and is_verb(clause[1]))
    ) or first in lexicon.PREPOSITIONS:
        return 0
    for position, token in enumerate(clause[:9]):
        is_plural_verb = (
            position > has_determiner
            and token.word in lexicon.COMMON_VERBS
            and clause[position - 1].word.endswith("s")
            and "'" not in clause[position - 1].word
        )
        follows_person = (
            position > 0
            and people(clause[position - 1 : position])
            and "'" not in clause[position - 1].word
        )
        is_third_person = follows_person and token.word.endswith("s") and not people([token])
        if position > has_determiner and (
            is_verb(token) or token.word in lexicon.ADVERBS or is_plural_verb or is_third_person
        ):
            return position
        if token.word.endswith("'s") and position + 1 < len(clause):
            following = clause[position + 1]
            if not any(map(is_verb, clause[position + 2 : position + 5])) or is_verb(following):
                return position + 1  # "Nia's learning Git": the 's is the verb
    return min(2, len(clause)) if has_determiner else int(bool(people(clause[:1])))


def _is_a_person(subject: tuple[Token, ...]) -> bool:
    first = subject[0]
    if first.is_name or first.word in lexicon.TITLES or first.base in lexicon.ROLES:
        return True
    return any(token.base in lexicon.ROLES for token in subject[1:4]) and (
        subject[-1].base in lexicon.ROLES
        or subject[-1].is_name
        or subject[-1].word in lexicon.THIRD_PERSON
        or any(token.word.endswith("'s") for token in subject)
    )
