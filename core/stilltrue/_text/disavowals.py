"""Finds where a user, in their own words, takes something back or says that it was never so."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from stilltrue._text.sentences import Span, overlap, sentence_spans
from stilltrue._text.voices import borrowed_spans

_MAY_DISAVOW = re.compile(
    r"forg[eo]t|remember|delet|eras|remov|wipe|scratch|disregard|wrong|true|correct|mistake|right"
    r"|never (?:said|told)|didn['’]?t (?:say|tell)",
    re.IGNORECASE,
)
_OPENING = (
    r"(?:^|[,;:] | [-–—] |(?<=\bwrong) |(?<=\bnot true) )\W*"
    r"(?:(?:oh|ok|okay|so|and|also|but|hey|hi|actually|no|nope|wait|btw|um"
    r"|sorry|now|just|please|pls|plz|kindly|(?:can|could|would|will) (?:you|u)"
    r"|i(?: want| need|['’]d like| would like) (?:you|u) to"
    r"|i(?:['’]d| would) (?:rather|prefer) (?:that )?(?:you|u))\W+)*"
)
_TOLD = (
    r"i(?:['’]ve| have| had)?(?: ever| just| earlier| once)? "
    r"(?:told (?:you|u)|said|mentioned|shared|wrote)(?: to you| with you)?(?: earlier| before)?"
)
_KNOWN = rf"(?:{_TOLD}|(?:you|u) (?:know|have|remember|stored|saved|have stored|have saved))"
_STORE = r" from (?:your |ur |the )?(?:memory|memories|records|notes)"
_CLOSING = r"(?:,? (?:please|pls|plz|thanks|thank you|for me|ok|okay|will you|would you))*\W*$"
_TAKES_BACK = re.compile(
    rf"{_OPENING}(?P<verb>forget|(?<=u )forgot|stop remembering|(?:don['’]?t|do not) remember"
    r"|delete|erase|remove|wipe|scratch|disregard) "
    rf"(?:(?P<last>(?:about )?(?:what|the last thing|that last thing) {_TOLD})(?={_CLOSING})"
    rf"|(?P<all>(?:(?:about )?(?:that|what|everything|anything|all|whatever)(?: that)? )?{_KNOWN}"
    r"(?: anything)? (?:about|regarding|on) |(?:everything|anything|all) about "
    r"|(?:the|your|any|all) memor(?:y|ies) (?:of|about) )"
    rf"|(?P<told>(?:that )?{_TOLD} (?:that )?|(?:the|your) memory that )"
    rf"|(?P<those>(?:about )?(?:the|that|all the) )(?=[^,;:]{{1,60}} {_TOLD}(?: about)?{_CLOSING})"
    rf"|(?P<vague>(?:about )?(?:that|this|everything|all that))(?={_CLOSING})"
    r"|(?:about |the fact that |that )?(?=(?:my|our|i|im|we|where|who)\b))"
    rf"(?P<topic>[^,;:]*?)(?P<store>{_STORE}| {_TOLD}(?: about)?)?"
    rf"(?:{_CLOSING}|(?P<goes_on>[,;:] | [-–—] ))",
    re.IGNORECASE,
)
# "Forget my diet for tonight" sets it aside, and takes nothing back.
_FOR_A_WHILE = re.compile(
    r"\b(?:for (?:now|a (?:moment|second|sec|minute|while|bit)|once|this)|today|tonight|this time"
    r"|this once)\b",
    re.IGNORECASE,
)
_OBJECTS = re.compile(
    r"\b(?:that|this|it|you)(?:['’]?s|['’]?re| is| are| was| got (?:that|it))? (?:\w+ly )?"
    r"(?:wrong|incorrect|mistaken|a mistake|(?:not|n['’]?t) (?:true|right|correct))\b"
    r"|\bthat isn['’]?t (?:true|right|correct)\b|^\W*(?:wrong|not true)\b",
    re.IGNORECASE,
)
_DENIES = re.compile(
    rf"{_OPENING}(?:i(?:['’]ve| have)? (?:never|didn['’]?t|did not) (?P<said>said|say|told you"
    r"|tell you)(?: that)? (?=(?:i|im|my|we|our)\b)"
    r"|(?:i|we)(?:['’]?m| am| are|['’]ve| have| was| were| do| did)? ?"
    r"(?:never|not|no|(?:do|did|have|was|were)n['’]?t) (?!think|know|mean|want|ask|understand))"
    r"(?P<topic>[^,;:]+?)(?:\W*$|[,;:] | [-–—] )",
    re.IGNORECASE,
)
_HAS_ENDED = re.compile(r"\b(?:any ?more|longer|now|these days|yet)\b", re.IGNORECASE)
_QUOTATION = re.compile(r"[\"“`][^\"“”`]*[\"”`]")


@dataclass(frozen=True, slots=True)
class Disavowal:
    """`topic` is empty for the speaker's last message. A `wide` one takes all on its topic."""

    span: Span
    topic: str
    denies: bool = False
    wide: bool = False


def disavowals(text: str) -> Iterator[Disavowal]:
    if not _MAY_DISAVOW.search(text):
        return
    borrowed = borrowed_spans(text)
    quoted = [*borrowed, *(match.span() for match in _QUOTATION.finditer(text))]
    before = ""
    for start, end in sentence_spans(text):
        sentence = text[start:end]
        if any(overlap((start, end), span) for span in borrowed):
            continue
        if match := _TAKES_BACK.search(sentence):
            topic, is_sure = match["topic"].strip(), _is_a_request(match)
        elif match := _DENIES.search(sentence):
            topic = match["topic"].strip()
            objects = match["said"] or _OBJECTS.search(f"{before} {sentence}".strip())
            is_sure = bool(objects) and not _HAS_ENDED.search(topic) and "?" not in sentence
        before = sentence
        if not (match and is_sure):
            continue
        at = start + match.start("topic")
        if not any(first < at < last for first, last in quoted):
            is_denial = match.re is _DENIES
            span = start + match.start(), start + match.end()
            wide = not is_denial and bool(match["all"] or match["those"])
            topic = topic if is_denial else match["vague"] or topic
            yield Disavowal(span, topic, is_denial, wide)


def _is_a_request(match: re.Match[str]) -> bool:
    if match["verb"].lower().startswith("do") and not (match["all"] and match.start("verb") < 8):
        return False  # "…, don't remember what I said" is a confession
    is_of_memory = any(match[name] for name in ("last", "all", "told", "store"))
    if _FOR_A_WHILE.search(match.string, match.start("topic")):
        return False
    # "Delete my account" is about the world, and "Forget my diet, what's for dessert?" an idiom.
    is_plain = match["verb"].lower().startswith(("forg", "stop")) and not match["goes_on"]
    return is_of_memory or is_plain
