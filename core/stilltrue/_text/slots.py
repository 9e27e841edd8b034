"""Reads a claim's subject, value and label, and the names that it equates, from its parse."""

import re

from stilltrue._text import lexicon
from stilltrue._text.grammar import About, Parse, Token, is_verb
from stilltrue._text.words import STOPWORDS, word_set

_NAMED = word_set("residence origin employer manager provider name relationship")
_MEASURED = word_set("age amount expense measure")
_PHONE = re.compile(r"(?<![\w-])(?:\+\d{1,3}[ .-]?)?(?:\(\d{2,4}\) ?)?\d[\d .-]{5,16}\d(?![\w-])")
_EMAIL = re.compile(r"\b[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+")
_ADDRESS = re.compile(
    r"\b\d{1,5}[a-zA-Z]? (?:[A-Z][\w'’-]+ ?){2,4}(?:, (?:[A-Z][\w-]+ ?){1,3})?"
    r"|\b\d{1,5}[a-z]? (?:[a-z]+ ){1,3}(?:street|st|road|rd|avenue|ave|lane|row|drive|way|close)\b"
)
_DOSE = re.compile(r"\b\d[\d.,]* ?(?:mg|mcg|µg|ml|g|iu|units?)\b", re.IGNORECASE)
_OLD_VALUE = re.compile(r"\b(?:from|not|of|was|than|old \w+(?: is)?) $", re.IGNORECASE)
_PREPOSITION = re.compile(r"\b(?:at|in|for|to) $")
_QUALIFIERS = word_set("work office home mobile personal delivery billing backup emergency fax")
_SAME_QUALIFIER = {"cell": "mobile", "shipping": "delivery", "ship": "delivery", "office": "work"}
_NOT_A_DRUG = word_set("dosage tablet tablets bedtime prescription breakfast dinner evening")
_RELATIONS = word_set("owner employer manager team tool provider residence place decision job")

_NAME = r"(?-i:[A-Z][\w-]+(?: [A-Z][\w-]+)?)"
_ROLE = rf"(?:my|our) (?:\w+ )??(?P<one>{'|'.join(sorted(lexicon.ROLES, key=len, reverse=True))})\b"
_ALIASES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"\b{_ROLE}(?:['’]s name)?(?: is)?,? (?:is |called |named )?"
        rf"\(?(?:dr\.? )?(?P<two>{_NAME})",
        rf"(?P<two>{_NAME})(?:,| is| \(|['’]s) ?{_ROLE}(?!['’]s)",
        rf"\b(?:an?|our|my) (?P<one>\w+) (?:called|named) (?P<two>{_NAME})",
        rf"(?P<one>{_NAME})(?: \w+){{0,3}}? (?:renamed|rebranded|called|known|goes|aka|short)"
        rf"(?: (?:to|as|by|for))? (?P<two>{_NAME})",
        rf"\b(?:renam\w+|rebrand\w+|calls?|calling) (?:\w+ ){{0,2}}?(?P<one>{_NAME})(?: \w+)??"
        rf" (?:(?:to|as) )?(?P<two>{_NAME})",
        rf"(?P<one>{_NAME}),? \(?(?:aka|a\.k\.a\.|formerly|previously|is now) (?P<two>{_NAME})",
    )
]


def subject_of(parse: Parse, speaker: str) -> str:
    if parse.about in (About.SPEAKER, About.UNSAID, About.POINTER):
        return speaker
    is_own = parse.subject[0].word in lexicon.POSSESSIVES
    if parse.about is About.OWN_THING:
        return speaker
    named = [token.base for token in parse.subject if token.is_name]
    if parse.about is About.PERSON and named:
        return " ".join(named)
    roles = [lexicon.ROLES[token.base] for token in parse.subject if token.base in lexicon.ROLES]
    if roles and (is_own or parse.about is About.PERSON):
        return f"{speaker}'s {roles[0]}"
    kept = [token.base for token in parse.subject if token.word not in lexicon.DETERMINERS]
    return " ".join(kept) or speaker


def value_of(text: str, parse: Parse, attribute: str) -> str:
    rest = [token for token in parse.rest if token.word[-1].isalnum() or token.word[-1] == "%"]
    fresh = [token for token in rest if not _OLD_VALUE.search(text[: token.start])] or rest
    names = [token for token in fresh if token.is_name]
    # In "I'm Ana, a nurse at Elm Clinic", the employer is the name after the preposition.
    placed = [token for token in names if _PREPOSITION.search(text[: token.start])]
    if attribute in _NAMED and (run := _first_run(rest, placed or names)):
        return text[run[0].start : run[-1].end]
    numbers = [t for t in fresh if t.word in lexicon.NUMBER_WORDS or re.search(r"\d", t.word)]
    if attribute in _MEASURED and numbers:
        return text[numbers[0].start : rest[min(rest.index(numbers[0]) + 1, len(rest) - 1)].end]
    skipped = 0
    while skipped < len(rest) - 1 and _is_glue(rest[skipped]):
        skipped += 1
    return text[rest[skipped].start : rest[-1].end] if rest else text


def labelled_value(text: str, parse: Parse, attribute: str) -> tuple[str, str] | None:
    """The label and exact value of a phone number, email, address or dose of the speaker's."""
    words = [_SAME_QUALIFIER.get(token.base, token.base) for token in parse.tokens]
    if parse.about is About.SOMEONE or (
        parse.about in (About.PERSON, About.THING) and "my" not in words
    ):
        return None
    if (
        parse.about is About.PERSON
        and parse.subject[0].word in lexicon.POSSESSIVES
        and words.count("my") < 2
    ):
        return None
    qualifier = next((word for word in words if word in _QUALIFIERS), None)
    if attribute == "medication" and (dose := _new_value(_DOSE, text)):
        drug = _drug(parse, text.index(dose))
        return (f"{drug} dose", dose) if drug else None
    if attribute == "phone" and (number := _new_value(_PHONE, text)):
        return f"{qualifier or 'phone'} number", number
    if attribute == "email" and (email := _new_value(_EMAIL, text)):
        return f"{qualifier} email" if qualifier else "email address", email
    if attribute in ("address", "residence") and (address := _new_value(_ADDRESS, text)):
        return f"{qualifier} address" if qualifier not in (None, "home") else "address", address
    return None


def aliases_in(text: str) -> list[tuple[str, str]]:
    """Pairs of words for one person or thing, such as ("sister", "oda")."""
    if text.islower():
        return []
    found = []
    for match in (match for pattern in _ALIASES for match in pattern.finditer(text)):
        one, two = (_entity(match[side]) for side in ("one", "two"))
        if one and two and one != two and (one, two) not in found:
            found.append((one, two))
    return found


def _entity(written: str) -> str:
    ignored = (
        STOPWORDS | lexicon.CALENDAR | lexicon.TITLES | lexicon.OPENERS | {"project", "everyone"}
    )
    word = next((word for word in written.casefold().split() if word not in ignored), "")
    return lexicon.ROLES.get(word, word)


def _new_value(pattern: re.Pattern[str], text: str) -> str | None:
    found = [m for m in pattern.finditer(text) if not _OLD_VALUE.search(text[: m.start()])]
    return found[0][0].strip() if found else None


def _drug(parse: Parse, dose_at: int) -> str | None:
    """The nearest long word to the dose that is neither a verb nor about dosing."""
    drugs = [
        token
        for token in parse.tokens
        if len(token.base) > 5
        and token.base.isalpha()
        and not is_verb(token)
        and not token.base.endswith(("ing", "ly"))
        and token.base not in _NOT_A_DRUG | lexicon.EMPTY | STOPWORDS
        and token.base not in lexicon.ROLES
    ]
    return min(drugs, key=lambda token: abs(token.start - dose_at)).base if drugs else None


def _first_run(tokens: list[Token], chosen: list[Token]) -> list[Token]:
    run = chosen[:1]
    for token in tokens[tokens.index(run[0]) + 1 :] if run else ():
        if not token.is_name or token.start - run[-1].end > 1:
            break
        run.append(token)
    return run


def _is_glue(token: Token) -> bool:
    return token.word not in lexicon.NEGATIONS and (
        token.word in STOPWORDS or token.word in lexicon.AUXILIARIES | lexicon.ADVERBS
    )


def nodes_of(parse: Parse, subject: str, value: str, attribute: str) -> list[str]:
    """The entities that a claim joins, its subject first."""
    found = [node_name(subject.rsplit("'s ", 1)[-1])]
    rest = list(parse.rest)
    named = [token for token in rest if token.is_name or token.base in lexicon.ROLES]
    while named:
        run = _first_run(rest, named) if named[0].is_name else named[:1]
        found.append(node_name(" ".join(token.base for token in run)))
        named = [token for token in named if token not in run]
    if attribute in _RELATIONS and not any(token.is_name for token in rest):
        found.append(node_name(" ".join(_object(parse) or [value])))
    return [node for node in dict.fromkeys(found) if node]


def node_name(written: str) -> str:
    """Lower case and without articles, so "the Billing service" is "billing service"."""
    kept = [
        lexicon.ROLES.get(word, word)
        for word in re.findall(r"\w[\w-]*", written.casefold().replace("’", "'").replace("'s", ""))
        if word not in STOPWORDS and word not in lexicon.TITLES - lexicon.ROLES.keys()
    ]
    return " ".join(kept[:4])


def _object(parse: Parse) -> list[str]:
    """The first noun phrase after the verb."""
    phrase: list[str] = []
    for token in parse.rest:
        is_content = not (_is_glue(token) or is_verb(token) or token.word in lexicon.EMPTY)
        if is_content and token.word not in lexicon.COMMON_VERBS and token.word[0].isalnum():
            phrase.append(token.base)
        elif phrase:
            break
    return phrase
