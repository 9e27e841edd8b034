"""What kind of thing a message asks for, as its wording shows."""

import re
from enum import Enum

from stilltrue._text.lexicon import EMPTY
from stilltrue._text.requests import sets_a_task
from stilltrue._text.words import STOPWORDS, content_stems, word_set, words


class Overview(Enum):
    BRIEF = "brief"
    SUMMARY = "summary"
    RESUMPTION = "resumption"


_LONGEST_OVERVIEW = 300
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
    r"|\b(?:describe|explain) (?:how )?(?:my|our) [\w ]{1,25} (?:to|for) (?:an?|some\w+|the) "
    r"|\bbrief (?:an?|the|my|our) [\w ]{1,30} (?:on|about)\b|\bhand-?over (?:note|doc|summary)"
    r"|\b(?:bio|biography|portrait|profile|paragraph|blurb) (?:of|about|for) (?:me|myself|us)\b"
    r"|\bwhat should (?:a|an|someone|any\w*|the|my|our) [\w ]{0,30}\bknow about\b",
    re.IGNORECASE,
)
_OF_THE_ASKING = word_set("""
    know remember recall learned learnt stored tell everything describe sum summing summarise
    summarize summary recap overview rundown run round overall catch fill brief speed big picture
    stand stands remind looking coming along give set far u life circumstances situation person
    us let short comprehensive full complete hows whats told said conversation conversations
    bring write paragraph note outline lay state status update
""")
_FRAMING = re.compile(
    r"\b(?:(?:can|could|would) you (?:please )?)?(?:remind me|(?:walk|take|run) me through|tell me"
    r"|do you (?:remember|recall))\b(?: of| about)?"
    r"|\b(?:in|from|across|throughout|during|based on|over) (?:all )?(?:of )?(?:our|my|the) "
    r"(?:\w+ )?(?:conversations?|chats?|sessions|messages|discussions?)\b"
    r"|\b(?:list )?(?:the order in which|in (?:what|which|chronological) order|in order\b(?! to))"
    r"|\b(?:(?:can|could|would) you )?(?:please )?help me\b(?: to| with)?"
    r"|\bi(?:['’]ve| have)? (?:brought up|mentioned|told you(?: about)?)\b",
    re.IGNORECASE,
)
_GATHERS = re.compile(
    r"\bhow (?:many|much|often)\b|\b(?:what|which|the|in|chronological) order\b|\bin total\b"
    r"|\btotal\b|\baltogether\b|\b(?:list|name) (?:all|every|the)\b|\b(?:all|each of) (?:the|my)\b"
    r"|\b(?:what|which) (?:\w+ ){0,2}\w+s (?:have|has|did|do|does)\b|\baverage\b|\bthe most\b"
    r"|\bhow (?:did|has|is|was) .{1,60} (?:go|gone|going|turn out|end)\b"
    r"|\bwhat(?:['’]s| has)? happened\b",
    re.IGNORECASE,
)
_LOOKS_UP = re.compile(
    r"(?:[^.?!]{0,40}[,:] )?\W*(?:(?:so|and|ok|hey|remind me|tell me|do you (?:know|remember))\W+)*"
    r"(?:(?:at|in|on|for|to|from|with) )?(?:whats?|which|whos?|whose|wheres?|when|how \w+"
    r"|(?:do|did|have|am|was) i|(?:do|did|have|are) we|(?:is|are|does|did|has) (?:my|our)"
    r"|(?<=remind me )\w+)\b",
    re.IGNORECASE,
)
_ONE_STEP_MORE = re.compile(r"\bthe (?:\w+ ){1,2}(?:that|which|who|where) ", re.IGNORECASE)
_ASKS_WHY = re.compile(
    r"\b(?:why|reasons?|how come|what (?:made|caused|led|prompted|drove|was behind))\b",
    re.IGNORECASE,
)
_NAMES_A_THING = re.compile(r"\b(?:the|this|these) (?-i:[a-z])", re.IGNORECASE)
_ADVICE = re.compile(
    r"\b(?:recommend\w*|suggest\w*|should|advice|ideas?|help|tips?|best|good|can i|could i"
    r"|how (?:do|can|to|would))\b",
    re.IGNORECASE,
)


def brings_a_text(query: str) -> bool:
    """As "Summarise this for me:" does, which asks for no overview of memory."""
    return len(query) > _LONGEST_OVERVIEW or "\n" in query


def overview_asked(query: str) -> Overview | None:
    if brings_a_text(query):
        return None
    if _RESUMES.search(query):
        return Overview.RESUMPTION
    return Overview.SUMMARY if _SUMS_UP.search(query) else None


def without_framing(query: str) -> str:
    """Words about the remembering itself would find other talk about remembering."""
    rest = " ".join(_FRAMING.sub(" ", query).split())
    return rest if content_stems(rest) else query


def topic_of(query: str) -> str:
    """What an overview is to be of: nothing, if it is of everything."""
    return " ".join(w for w in words(query) if w not in STOPWORDS | EMPTY | _OF_THE_ASKING)


def gathers(query: str) -> bool:
    """Whether its answer is put together from many small facts."""
    return bool(_GATHERS.search(query))


def looks_up(query: str) -> bool:
    """Whether it asks for one fact, and not for advice or work that several might bear on."""
    is_more = _ADVICE.search(query) or gathers(query) or takes_steps(query)
    return bool(_LOOKS_UP.match(query)) and not is_more


def takes_steps(query: str) -> bool:
    """Whether the answer hangs on another: a cause, or "the host that runs the payroll job"."""
    return bool(_ONE_STEP_MORE.search(query) or _ASKS_WHY.search(query))


def asks_why(query: str) -> bool:
    return bool(_ASKS_WHY.search(query))


def stands_alone(query: str) -> bool:
    """Whether it is a general question or task, which names nothing that memory must know."""
    is_request = sets_a_task(query) or _LOOKS_UP.match(query) or _ASKS_WHY.match(query)
    return looks_up(query) or bool(is_request and not _NAMES_A_THING.search(query))


def asks_advice(query: str) -> bool:
    return bool(_ADVICE.search(query))


def may_be_an_order(query: str) -> bool:
    """Whether it is neither a question nor a few search terms."""
    return query.count(" ") > 2 and "?" not in query and not _LOOKS_UP.match(query)
