"""Makes a claim of a finding. Where the local models are sure of their reading, it stands."""

import re
from dataclasses import dataclass, replace

from stilltrue._models.heads import Heads, Tagging
from stilltrue._models.vectors import Vectors
from stilltrue._reader.description import SINGLE_VALUED, described, timing
from stilltrue._reader.llm.findings import Finding
from stilltrue._reader.llm.grounding import locate
from stilltrue._storage.records import Author, FullClaim, Modality, Signal
from stilltrue._text import lexicon, slots
from stilltrue._text.grammar import About, parse
from stilltrue._text.words import STOPWORDS, WITHHELD, stem, word_set, words

BELIEVED = (Modality.ASSERTED, Modality.PLANNED, Modality.PASSING)
# On its own the local reader asks for 0.6. With a second reader's word, this will do.
_STATED_FROM = 0.15
_LONGEST_ANSWER_WORDS = 6
_CONFIDENCE = 0.7
_SALIENCE = 0.6
_SPEAKER = word_set("speaker i me we myself")
_THE_USER = re.compile(r"\W*(?:the )?(?:user|customer|you|your)\b", re.IGNORECASE)
_OWNER = re.compile(r"(?:(?:the )?(?:speaker|user)['’]s|my|our) ", re.IGNORECASE)
_REPORTABLE = word_set("event status decision amount expense schedule owner place")
_LEFT_OPEN = (About.SOMEONE, About.POINTER, About.UNSAID)


@dataclass(frozen=True, slots=True)
class Draft:
    """`claim` is what to add if nothing stands on these words yet, unless there is a `doubt`."""

    finding: Finding
    claim: FullClaim
    doubt: str | None
    encoding: Vectors


def draft(finding: Finding, encoding: Vectors, heads: Heads, *, is_answer: bool) -> Draft:
    episode, proposed = finding.episode, finding.proposed
    local = described(episode, finding.span, encoding, heads, insisted=True)
    claim = refined(local, finding, heads)
    # Either reader can say that it is only a plan, or will pass.
    is_plain = proposed.modality is Modality.ASSERTED and not claim.features.foreign
    modality = local.modality if is_plain else proposed.modality
    valid_from, expires_at, note = timing(claim.text, episode.at, modality, claim.attribute)
    claim = replace(
        claim,
        modality=modality,
        confidence=min(claim.confidence, _CONFIDENCE),
        salience=_SALIENCE,
        valid_from=valid_from,
        expires_at=expires_at,
        note=note,
        label=None,  # a label would change what `get` returns, with no check
    )
    doubt = _doubt(finding, claim, heads.read(claim.text, encoding), is_answer=is_answer)
    return Draft(finding, claim, doubt, encoding)


def refined(local: FullClaim, finding: Finding, heads: Heads) -> FullClaim:
    """The local claim with the model's subject, attribute and value, where they are credible."""
    is_foreign = not is_english(local.text, heads)
    features = replace(local.features, foreign=is_foreign, compound=finding.is_compound)
    subject, attribute, value = local.subject, local.attribute, local.value
    named = finding.proposed.attribute
    is_credible = is_foreign or local.attribute == "detail" or named in features.attributes
    is_allowed = finding.episode.role == "user" or named in _REPORTABLE
    if local.label is None and named in heads.attributes and is_credible and is_allowed:
        attribute = named
    drops_a_not = local.negated and lexicon.NEGATIONS.isdisjoint(finding.proposed.value.split())
    if local.label is None and (is_foreign or not drops_a_not):
        is_whole = words(finding.proposed.value) == words(local.text)
        value = value if is_whole and not is_foreign else finding.proposed.value
    parsed = parse(local.text, heads.common_words)
    has_no_verb = not any(token.word[0].isalnum() for token in parsed.rest)
    is_open = is_foreign or has_no_verb or features.about in _LEFT_OPEN
    if is_open and (given := _subject(finding)):
        subject = given
        if given != _speaker(finding):
            features = replace(features, about=About.PERSON, who=(_node(given),))
        elif is_foreign or has_no_verb:
            features = replace(features, about=About.SPEAKER, who=())

    if is_foreign:
        features = replace(features, attributes={attribute: 1.0}, changes=0.0, hedged=False)
        nodes = [node for node in dict.fromkeys([_node(subject), slots.node_name(value)]) if node]
    else:
        nodes = slots.nodes_of(parsed, subject, value, attribute)
    replaced = ("node:", "attribute:") if is_foreign else ("node:",)
    tags = [tag for tag in features.tags if not tag.startswith(replaced)]
    tags += [f"attribute:{attribute}", *(f"entity:{name}" for name in features.who)]
    tags += [f"node:{word}" for node in nodes for word in node.split()]
    return replace(
        local,
        subject=subject,
        attribute=attribute,
        value=value,
        signal=Signal.NONE if is_foreign else local.signal,
        single=attribute in SINGLE_VALUED,
        author=Author.LLM,
        features=replace(features, nodes=tuple(nodes), tags=tuple(dict.fromkeys(tags))),
    )


def _doubt(finding: Finding, claim: FullClaim, reading: Tagging, *, is_answer: bool) -> str | None:
    """Why the statement must not become a belief on the model's word alone."""
    proposed, is_foreign = finding.proposed, claim.features.foreign
    if finding.episode.role != "user":
        is_order = not is_foreign and reading.attribute.best == "instruction"
        is_personal = _THE_USER.match(proposed.subject) or _THE_USER.match(claim.text)
        is_report = proposed.attribute in _REPORTABLE and proposed.modality is Modality.ASSERTED
        if is_order or is_personal or not is_report:
            return "not the user's word"
    if f"[{claim.value.strip('[]')}]" == WITHHELD:
        return "withheld words"
    if claim.text.endswith(("?", "？", "؟")):
        return "a question"
    if is_foreign:
        return None if _subject(finding) else "subject not in its message"
    if is_answer and len(words(claim.text)) <= _LONGEST_ANSWER_WORDS:
        framed = reading.modality["hypothetical"] + reading.modality["quoted"]
        return "not stated as a fact" if framed > 0.5 else None
    stated = sum(reading.modality[modality] for modality in BELIEVED)
    return None if stated >= _STATED_FROM else "not stated as a fact"


def _subject(finding: Finding) -> str | None:
    """The model's subject as the local reader would write it, if the message supports it."""
    given, speaker = finding.proposed.subject.casefold(), _speaker(finding)
    if given.removeprefix("the ") in (*_SPEAKER, speaker, finding.episode.role):
        return speaker
    if finding.episode.role != "user" and _THE_USER.match(given):
        return None
    name = given[owner.end() :] if (owner := _OWNER.match(given)) else given
    around = finding.episode.text[max(0, finding.span[0] - 500) : finding.span[1]]
    if name in lexicon.THIRD_PERSON | lexicon.POINTERS or not (place := locate(name, around)):
        return None
    if name in lexicon.ROLES:
        return f"{speaker}'s {lexicon.ROLES[name]}"
    return slots.node_name(around[place[0] : place[1]]) or None


def _speaker(finding: Finding) -> str:
    return (finding.episode.name or finding.episode.role).casefold()


def _node(subject: str) -> str:
    return slots.node_name(subject.rsplit("'s ", 1)[-1])


_WORD = re.compile(r"[^\W\d_]+")
# Short words of the larger languages that share English's alphabet.
_FOREIGN = word_set("""
    yo mi mis el la los las un una en de del y es soy estoy tengo que se con por para ya ahora
    je j ai suis mon ma mes le les une et est au aux du des dans pas nous avec chez
    ich bin habe mein meine der das ein eine einen und ist nicht mit nach bei wir jetzt
    eu meu minha sou tenho em na uma com io sono ho mio mia il di non
    ik ben heb mijn een het van niet jag jeg har och og ikke inte jestem mam nie w z
    bir ve benim saya aku dan yang
""")
_IN_BOTH = word_set("a am an as do in is me no on so to was d m s t")


def is_english(text: str, heads: Heads) -> bool:
    """A tie, as in "Graz.", counts as English, where the checks are stricter."""
    lead = 0
    for position, written in enumerate(_WORD.findall(text)):
        word = written.casefold()
        is_name = position > 0 and written[0].isupper() and word != "i"
        if is_name or word in _IN_BOTH:
            continue
        if word in _FOREIGN or not word.isascii():
            lead -= 2
        elif word in STOPWORDS:
            lead += 2
        elif word in heads.common_words or stem(word) in heads.rarity:
            lead += 1
        elif written.islower():
            lead -= 1
    return lead >= 0
