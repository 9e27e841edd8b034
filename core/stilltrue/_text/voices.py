"""Finds the stretches of a message that are not its writer's own word about their life.

They are pasted, quoted, given to be worked on, or made up. What surrounds them is still theirs.
"""

import re
from collections.abc import Iterator

from stilltrue._text.output import output_spans
from stilltrue._text.sentences import Span, joined_spans

_WORK_ON = (
    r"translat(?:e|ion)|proof-?read|rephrase|reword|rewrite|paraphrase|summari[sz]e|shorten|tl;?dr"
    r"|transcribe|spell-?check|how (?:do|would|to)(?: you| i)? say"
    r"|(?:fix|check|correct) (?:the |my )?(?:grammar|spelling|typos?|wording|punctuation)"
    r"|(?:polish|edit|fix|tidy|improve|tighten|grade|mark|rate|review|classify|make) (?:up )?"
    r"(?:this|these|the following)"
    r"|(?:reply|respond|answer) to (?:this|the following)|what does (?:this|the following)"
    r"|(?:write|start|work) from (?:this|the following)"
)
_WRITINGS = (
    r"e-?mail|mail|message|text|letter|note|post|tweet|review|comment|dm|essay|cv|resume|résumé"
    r"|bio|listing|article|ticket|story|poem|lyrics|script|dialogue|scene|chapter|transcript|reply"
)
_ANOTHERS = (
    rf"(?:{_WRITINGS}) (?:from|by) (?!me\b)[^.!?]{{1,50}}\W*$"
    r"|(?:got|received|found|saw|forwarded) (?:this|the following)(?: (?:from|on|in)\b[^.!?]*)?\W*$"
    r"|(?<!\bi )(?<!\bwe )(?<!ve )(?<!\bi just )"
    r"(?:wrote|writes|sent|posted|texted|emailed|messaged|replied|tweeted)"
    r"(?: (?:me|us|back|this|in|the following)\b[^:\n]{0,40})?\W*$"
    r"|(?:sample|example|test|dummy|mock) (?:\w+ )?(?:sentence|text|input|data|message|review)s?"
    r"|(?:clue|riddle|(?:exam|practice|quiz) (?:scenario|question|case)|word problem)\b"
    r"|(?:card|worksheet|textbook|script|cue|template) (?:says|reads)\W*$"
    r"|(?:narrator|protagonist|character|villain|hero(?:ine)?) (?:says|thinks|speaks)\W*$"
)
_ASKED = r"(?:^|[,.!?;] |\b(?:please|pls|plz|you|u|to|and|now|just|also|me) )"
_HANDS_OVER = re.compile(rf"{_ASKED}(?:{_WORK_ON})\b|\b(?:{_ANOTHERS})", re.IGNORECASE)
# Such a text is about its writer, whatever is to be done with it.
_ITS_OWN = re.compile(
    r"\bmy (?:own )?(?:bio|cv|resume|résumé|profile|intro\w*|cover letter)\b", re.I
)
_LEAD_ENDS = re.compile(r":(?=\s)|\n")
_LONGEST_LEAD = 200
_MAKES_BELIEVE = re.compile(
    r"(?:^|(?<=[.!?] )|(?<=\n))\W*(?:(?:ok|okay|so|now|please|let['’]?s),? )*"
    r"(?:pretend|role-?play|in this role-?play|for this role-?play)\b"
    r"|(?:^|(?<=[.,!?] ))(?:you|u) (?:be|play) (?:an?|the|my) (?=[^.!?]{1,60}\band i\b)",
    re.IGNORECASE,
)
_DREAMS = re.compile(
    r"\bi dream(?:t|ed)\b(?! of\b)|\b(?:had (?:an?|the|this)|weird\w*|strange\w*|odd\w*) "
    r"(?:\w+ )?dream\b(?! (?:job|home|house|of|come)\b)",
    re.IGNORECASE,
)
# With no colon, another's text shows by how it opens: "A customer sent this. Hi, I am 82 and…"
_PRESENTS = re.compile(
    r"\b(?:(?<!\bi )(?<!\bwe )(?:sent|wrote|posted|left|texted|forwarded) (?:me |us )?this"
    rf"|(?:got|received|read you|reading you) (?:this|an?) (?:{_WRITINGS}|voicemail)"
    r"|(?:rp|role-?play|d[&n]d|larp|game) character|i['’]?ll (?:be|play) the)\b"
    r"[^\n]{0,80}?(?:[.?!] (?=i am\b|i['’]?m\b|my name\b)| (?=(?:dear|hi|hello)\b))",
    re.IGNORECASE,
)
_SET_APART = re.compile(
    r"(?s:```.*?(?:```|\Z))"
    r"|(?s:^-{2,} ?(?:forwarded|original) message.*)"
    r"|^> [^\n]*"
    r"|(?s:<(?P<tag>system-reminder|document|email|pasted[\w-]*)\b[^<>\n]*>.*?(?:</(?P=tag)>|\Z))",
    re.IGNORECASE | re.MULTILINE,
)
_QUOTATION = re.compile(r"(?<!\w)[\"“][^\"“”]{12,}[\"”](?!\w)")
_FIRST_PERSON = re.compile(r"\b(?:I|[Ww]e|[Mm]y|[Oo]ur|i)\b")
_OWN_SAYING = re.compile(
    r"\b(?:(?:my|our) (?:\w+ ){0,2}?\w+(?: is| was)?"
    r"|(?:i|we) (?:\w+ )?(?:say|said|tell|told)[\w ]*)(?<!says)(?<!reads): *$",
    re.IGNORECASE,
)
_SENTENCES = re.compile(r"[.!?] ")
# A closing paragraph that turns to the assistant again.
_RESUMES = re.compile(r"\n\s*\n(?=\W*(?:btw|by the way|for context|context|fyi)\b)", re.I)


def borrowed_spans(text: str) -> list[Span]:
    set_apart = (match.span() for match in _SET_APART.finditer(text))
    return joined_spans([*set_apart, *output_spans(text), *_introduced(text)])


def _introduced(text: str) -> Iterator[Span]:
    for quotation in _QUOTATION.finditer(text):
        # In 'My motto is "I never fly"' the words are still the writer's.
        start, end = quotation.span()
        lead = _SENTENCES.split(text[max(0, start - _LONGEST_LEAD) : start])[-1]
        is_handed_over = lead.rstrip().endswith(":") and not _OWN_SAYING.search(lead)
        is_own = _FIRST_PERSON.search(lead) and not _SENTENCES.search(quotation[0])
        is_own = is_own and not is_handed_over
        if _FIRST_PERSON.search(quotation[0]) and not is_own:
            yield start, end
    if game := _MAKES_BELIEVE.search(text) or _DREAMS.search(text):
        yield game.start(), _end(text, game.end())
    if lead := _PRESENTS.search(text):
        yield lead.end(), _end(text, lead.end())
    start = 0
    for mark in _LEAD_ENDS.finditer(text):
        lead, start = text[max(start, mark.start() - _LONGEST_LEAD) : mark.start()], mark.end()
        if _HANDS_OVER.search(lead) and not _ITS_OWN.search(lead):
            first = len(text) - len(text[start:].lstrip())
            quoted = _QUOTATION.match(text, first)
            yield first, quoted.end() if quoted else _end(text, first)
            return


def _end(text: str, start: int) -> int:
    return resumes.start() if (resumes := _RESUMES.search(text, start)) else len(text)
