"""What kind of thing a message asks for, as its wording shows."""

import re
from enum import Enum

from stilltrue._text.lexicon import EMPTY
from stilltrue._text.words import STOPWORDS, word_set, words


class Overview(Enum):
    BRIEF = "brief"
    SUMMARY = "summary"
    RESUMPTION = "resumption"


_RESUMES = re.compile(
    r"\bwhere (?:were|was) (?:we|i)\W*$|\b(?:leave|left) (?:it |things )?off\b"
    r"|\bwhere (?:did|had) we (?:get to|got to|stop)\b|\bpick (?:it |things )?up (?:from )?where\b"
    r"|\bwhat (?:were we|was i) (?:just )?(?:doing|working on|talking about|discussing|up to)"
    r"(?: last(?: time)?| before| earlier)?\W*$"
    r"|\bwhat did we (?:do|discuss|talk about|work on) (?:last(?: time| session)?|earlier)\W*$"
    r"|\bwhat(?:['’]?s| is| are| do (?:i|we)(?: still)? have) (?:still )?"
    r"(?:left|open|pending|outstanding|remaining|next)(?: to do)?\W*$"
    r"|\b(?:open|outstanding|pending|unfinished) (?:work|tasks|items|todos|business)\b",
    re.IGNORECASE,
)
_SUMS_UP = re.compile(
    r"\b(?:you|u)(?: \w+)? (?:know|remember|recall|have|learn(?:ed|t)|got|stored)(?: so far)? "
    r"(?:about|of|on) (?=me\b|us\b|my\b|our\b|th(?:is|e) )"
    r"|\bwhat (?:do|can) (?:you|u) (?:know|remember)\W*$|\bwho am i\W*$"
    r"|\b(?:tell me|everything|all) about (?:me|myself|us)\b|\bdescribe (?:me|us)\b"
    r"|\b(?:sum(?:ming)? up|summari[sz]e|summary|recap|overview|run-?down|round-?up|run me through)"
    r"\b(?=.*\b(?:me|my|our|we|us|i|project|so far)\b)|\b(?:my|our) .{0,40}\boverall\b"
    r"|\b(?:catch|fill|brief) (?:me|us) (?:up|in|on)\b|\bup to speed\b|\bbig picture\b"
    r"|\bwhere (?:do |does )?(?:things|we|i|(?:my|our|the) [\w ]{1,30}) stands?\b"
    r"|\bwhere (?:are we|am i) (?:at|with|on)\b|\bremind me of (?:the|my|our) [\w ]{1,20} and\b"
    r"|\bhow(?:['’]?s| is| are) (?:my|our) [\w ]{1,30} (?:looking|going|coming along)\b"
    r"|\bwhat should (?:a|an|someone|any\w*|the|my|our) [\w ]{0,30}\bknow about\b",
    re.IGNORECASE,
)
_OF_THE_ASKING = word_set("""
    know remember recall learned learnt stored tell everything describe sum summing summarise
    summarize summary recap overview rundown run round overall catch fill brief speed big picture
    stand stands remind looking coming along give set far u life circumstances situation person
    us let short comprehensive full complete hows whats told said conversation conversations
""")
_GATHERS = re.compile(
    r"\bhow (?:many|much|often)\b|\b(?:what|which|the|in|chronological) order\b|\bin total\b"
    r"|\btotal\b|\baltogether\b|\b(?:list|name) (?:all|every|the)\b|\b(?:all|each of) (?:the|my)\b"
    r"|\b(?:what|which) (?:\w+ ){0,2}\w+s (?:have|has|did|do|does)\b|\baverage\b|\bthe most\b",
    re.IGNORECASE,
)
_SETS_A_TASK = re.compile(
    r"\W*(?:(?:ok|okay|now|so|hey|hi|and|also|please|pls|kindly|just|quick|quickly"
    r"|(?:can|could|would|will) (?:you|u))\W+)*"
    r"(?:write|rewrite|draft|make|give|do me|list|explain|summari[sz]e|translate|suggest|show|dump"
    r"|create|generate|compose|describe|tell|name|turn|put|convert|format|draw|come up|think of"
    r"|invent|print|reword|rephrase|shorten|define|compare|brainstorm|outline|answer|reply"
    r"|i (?:need|want|['’]d like|would like) (?:an?|some|\d+))\b",
    re.IGNORECASE,
)


def overview_asked(query: str) -> Overview | None:
    if len(query) > 300 or "\n" in query:
        return None  # "Summarise this for me:" with the text to work on
    if _RESUMES.search(query):
        return Overview.RESUMPTION
    return Overview.SUMMARY if _SUMS_UP.search(query) else None


def topic_of(query: str) -> str:
    """What an overview is to be of: nothing, if it is of everything."""
    return " ".join(w for w in words(query) if w not in STOPWORDS | EMPTY | _OF_THE_ASKING)


def gathers(query: str) -> bool:
    """Whether its answer is put together from many small facts."""
    return bool(_GATHERS.search(query))


def sets_a_task(text: str) -> bool:
    return bool(_SETS_A_TASK.match(text))
