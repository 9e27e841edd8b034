"""What two claims' subjects, attributes and wording say about a change, apart from the judge.

The judge knows that a promotion ends a job title. It is less sure of plain grammar, so these
rules move its odds.
"""

import math
import re

from stilltrue._storage.records import FullClaim, Modality, Signal
from stilltrue._text.grammar import About
from stilltrue._text.lexicon import GROWS
from stilltrue._text.words import content_stems, identifiers, word_set, words

# Each is added to the log of the odds.
ONE_VALUED = 2.0
RIVAL_NAMES = 4.5
LEFT_BEHIND = 2.5
RIVAL_PREFERENCE = 3.5
RIVAL_FIGURES = 2.0
IMPLAUSIBLE = -1.5
SOMEONE_ELSE = -3.0
OTHER_ATTRIBUTE = -3.5
NO_PARTING_WORD = -2.0
NO_NEW_NAME = -3.0
RENAMING = -6.0
DENIED = -4.0

_NAMED = word_set("residence employer manager")
_ONE_A_PERSON = _NAMED | word_set("job age name relationship vehicle commute housing")
_CANNOT_END = word_set("none event expense")
_MANY_VALUED = _CANNOT_END | GROWS | word_set("task possession")
_HELD_BY_OTHERS = word_set("manager provider owner relative pet team amount detail status task")
_OF_THE_SPEAKER = {About.SPEAKER, About.OWN_THING, About.UNSAID}
_THE_SPEAKER = re.compile(r"\b(?:i|me|us|we|mine)\b|\S.*\b(?:my|our)\b", re.IGNORECASE)
_PARTING = re.compile(
    r"\d|n['’]t\b|\b(?:no|not|never|quit|stop|g[ai]ve|sold|instead|switch|swap|chang|any ?more|off"
    r"|done|finish|cancel|drop|ditch|hate|dislike|rid|left|out|over|used to|prefer|scrap|abandon"
    r"|sick|tired|bore|lost|retire|reach|hit|these days|now\W*$|become|turns|after)",
    re.IGNORECASE,
)
_CALLED = re.compile(r"\b(?:called|named|name is) [A-Z]")
_PREFERRED = re.compile(r"\bprefer (?:an? |the )?([\w-]+) (\w+)(?: now| these days| instead)?\W*$")
_FIGURES = word_set("schedule amount measure medication age")
_FIGURE = re.compile(r"\d[\d:.,]*\d|\d|\w+day(?<!today)(?<!yesterday)")
_POSSESSIVE = re.compile(r"\w['’]s ")
_LEFT_BEHIND = re.compile(
    r"\b(?:dropped|ditched|quit|left|sold|cancell?ed|replaced|stopped \w+ing|instead of"
    r"|(?:switched|moved|migrated)(?: away)? (?:from|off)) (?:the |my |our )?(\w+)",
    re.IGNORECASE,
)
_IDENTIFIED = re.compile(
    r"\W*(?:(?:and|also|the|my|our|ok|so),? )*(?:(?!(?:i|we|im|in|at|on|by|from|since|now|it"
    r"|its|is|about|only|just|around|version|v)\b)(?P<kind>[a-z]+) (?:no\.? |number )?)?"
    r"(?P<code>#?[a-z]*[-_]?\d[\w-]*+)(?:['’]s)?"
    r" (?:is|was|has|ships|needs|goes|runs|belongs|costs)\b",
    re.IGNORECASE,
)
_DENIAL = re.compile(
    r"(?:n['’]t|\bnot|\bnever) (?:actually |really |been )?"
    r"(?:chang|mov|stop|switch|quit|cancel|sold|sell|leav|left|resched|renam|giv(?:en|ing) up)",
    re.IGNORECASE,
)


def with_structure(change: float, earlier: FullClaim, later: FullClaim, *, aliased: bool) -> float:
    """The judge's probability of a change, moved by the rules."""
    rival = one_valued(earlier, later, aliased=aliased)
    grows = sum(p for name, p in earlier.features.attributes.items() if name in GROWS)
    shift = (
        ONE_VALUED * rival
        + RIVAL_NAMES * bool(rival and rival_names(earlier, later))
        + LEFT_BEHIND * _leaves_behind(earlier, later)
        + RIVAL_PREFERENCE * _prefers_another(earlier, later)
        + RIVAL_FIGURES * _gives_another_figure(earlier, later)
        + IMPLAUSIBLE * (1 - plausibility(earlier, later))
        + SOMEONE_ELSE * _is_about_someone_else(earlier, later)
        + OTHER_ATTRIBUTE * _is_another_attribute(earlier, later)
        + NO_PARTING_WORD
        * grows
        * (not _PARTING.search(later.text) and earlier.negated == later.negated)
        + RENAMING
        * (
            later.attribute == "name"
            and earlier.attribute != "name"
            and bool(later.features.aliases)
        )
        + NO_NEW_NAME * _keeps_its_name(earlier, later)
        + DENIED * bool(_DENIAL.search(later.text))
    )
    odds = change / max(1 - change, 1e-6) * math.exp(shift)
    return float(odds / (1 + odds))


def one_valued(earlier: FullClaim, later: FullClaim, *, aliased: bool) -> float:
    """How likely it is that one subject is given two values of a one-valued attribute."""
    one, two = earlier.features, later.features
    if _is_the_speakers(earlier) or _is_the_speakers(later):
        same_subject = _is_the_speakers(earlier) and _is_the_speakers(later)
    else:
        same_subject = aliased or not set(one.who).isdisjoint(two.who)
    if not same_subject or later.negated or later.signal in (Signal.ADD, Signal.SAME):
        return 0.0
    if content_stems(earlier.value.split(" ")[-1]) & set(two.terms):
        return 0.0  # the old value is said again, and only the judge can tell to what end
    shares = ((p, name) for name, p in one.attributes.items() if name in _ONE_A_PERSON)
    return float(sum(p * two.attributes.get(name, 0.0) for p, name in shares))


def rival_names(earlier: FullClaim, later: FullClaim) -> bool | None:
    """Whether two plain statements of a home, employer or manager name different ones."""
    for claim in (earlier, later):
        sureness = claim.features.attributes.get(earlier.attribute, 0.0)
        is_plain = claim.modality is Modality.ASSERTED and not claim.negated
        is_named = f"entity:{claim.value.casefold().split(' ')[0]}" in claim.features.tags
        if not (earlier.attribute in _NAMED and sureness >= 0.7 and is_plain and is_named):
            return None
    if Signal.END in (earlier.signal, later.signal):
        return None
    return earlier.value.casefold() != later.value.casefold()


def name_different_things(earlier: FullClaim, later: FullClaim) -> bool:
    """Invoice INV-2041 is not INV-2042, however alike the rest. A value may change, though."""
    one, two = (_identified(claim.text) for claim in (earlier, later))
    if (
        not (one and two)
        or one[1] == two[1]
        or one[1] in identifiers(later.text) + words(later.text)
    ):
        return False
    return one[0] == two[0]


def _identified(text: str) -> tuple[str, str] | None:
    """The kind and the number of the thing that a statement opens with."""
    if not (found := _IDENTIFIED.match(text)):
        return None
    code = "".join(words(found["code"]))
    return (found["kind"] or code.rstrip("0123456789")).casefold(), code


def plausibility(earlier: FullClaim, later: FullClaim) -> float:
    """From 0 to 1: a change needs a state that can end, and a cue or a rival value."""
    before, after = earlier.features.attributes, later.features.attributes
    is_state = sum(share for name, share in before.items() if name not in _CANNOT_END)
    rival = sum(
        (p * after.get(name, 0)) ** 0.5 for name, p in before.items() if name not in _MANY_VALUED
    )
    return float(min(1.0, is_state * 1.15) * min(1.0, later.features.changes + rival))


def _is_the_speakers(claim: FullClaim) -> bool:
    """Who "my manager" is, is a fact about the speaker."""
    features = claim.features
    if features.who == (claim.attribute,):
        return not _POSSESSIVE.search(claim.text)
    return not features.who and features.about in _OF_THE_SPEAKER


def _keeps_its_name(earlier: FullClaim, later: FullClaim) -> bool:
    """What a pet or a person is called stands until another name, or an ending, is given."""
    known = set(earlier.features.tags)
    is_new = any(tag.startswith("entity:") and tag not in known for tag in later.features.tags)
    return bool(_CALLED.search(earlier.text)) and not is_new and later.signal is Signal.NONE


def _prefers_another(earlier: FullClaim, later: FullClaim) -> bool:
    """One can like window seats and aisle seats, but prefer only one kind."""
    one, two = (_PREFERRED.search(claim.text.casefold()) for claim in (earlier, later))
    is_own = _is_the_speakers(earlier) and _is_the_speakers(later)
    return bool(is_own and one and two and one[2] == two[2] and one[1] != two[1])


def _gives_another_figure(earlier: FullClaim, later: FullClaim) -> bool:
    """A new time, amount or dose, said of something that the earlier claim names."""
    old, new = (set(_FIGURE.findall(claim.text.casefold())) for claim in (earlier, later))
    terms, known = set(later.features.terms), set(earlier.features.terms)
    is_a_thing = later.features.about in (About.THING, About.PERSON)
    subject = content_stems(later.subject) if is_a_thing else frozenset()
    return bool(
        earlier.attribute in _FIGURES
        and later.attribute not in _CANNOT_END
        and old - new
        and new - old
        and terms & known
        and subject <= known
    )


def _leaves_behind(earlier: FullClaim, later: FullClaim) -> bool:
    """Whether a name in the earlier claim is what the later one drops or moves from."""
    left = (match[1].casefold() for match in _LEFT_BEHIND.finditer(later.text))
    is_state = earlier.attribute not in _CANNOT_END and not earlier.features.who
    return is_state and any(f"entity:{name}" in earlier.features.tags for name in left)


def _is_about_someone_else(earlier: FullClaim, later: FullClaim) -> bool:
    one, two = earlier.features, later.features
    return (
        one.about == About.SPEAKER
        and two.about == About.PERSON
        and earlier.attribute not in _HELD_BY_OTHERS
        and not _THE_SPEAKER.search(later.text)
        and not any(f"entity:{name}" in one.tags for name in two.who)
    )


def _is_another_attribute(earlier: FullClaim, later: FullClaim) -> bool:
    before, after = earlier.features.attributes, later.features.attributes
    return (
        later.signal is not Signal.END
        and sum(min(share, after.get(name, 0.0)) for name, share in before.items()) < 0.1
        and min(max(before.values(), default=0), max(after.values(), default=0)) >= 0.5
    )
