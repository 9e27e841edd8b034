"""Knows a request by its wording, with or without a question mark."""

import re

from stilltrue._text.sentences import sentence_spans

# A question's own word order.
ASKING = (
    r"(?:(?:what|how|where|why|when)(?:['’]?s| (?:do|does|did|is|are|should|can|would|to))"
    r"|how (?:long|much|many|often)|any (?:tips|ideas|advice|suggestions)"
    r"|(?:can|could|would|should|do|is|are|will) (?:you|u|i|we|there|it|that|this))\b"
)
SHORT_REQUEST = 200  # characters: a longer message has room for other business
_OPENING = 300
_PAUSE = re.compile(r"[.!,:;] ")
_BEGS = re.compile(
    r"\?|\b(?:pls|plz|please|gimme|this time|for this one|for fun)\b|^\W*need\b"
    r"|^\W*(?:an? |some |\d+ )?(?:\w+ ){1,3}(?:for|about) (?:an?|my|this|the)\b"
    r"|^\W*(?!\w+(?:ed|ing|s)\b)[a-z]{4,} (?:an?|the|this|these) ",
    re.IGNORECASE,
)
_SETS_A_TASK = re.compile(
    r"\W*(?:(?:ok|okay|now|so|hey|hi|and|also|please|pls|just|quick|quickly"
    r"|kindly|bot|(?:can|could|would|will) (?:you|u))\W+)*"
    r"(?:write|rewrite|draft|make|give|list|explain|summari[sz]e|translate|suggest|show|dump"
    r"|do (?:me|us|up|it|an?|the|this|these)"
    r"|create|generate|compose|describe|tell|name|turn|put|convert|format|draw|come up|think of"
    r"|invent|print|plan|design|find|pick|recommend|help me|teach|walk me|quiz|roast|rate|rank|sing"
    r"|word|render|produce|prepare|sketch|spell|say|imagine|pretend|act|talk|respond|send|whip|knock"
    r"|reword|rephrase|shorten|define|compare|brainstorm|outline|answer|reply|text my"
    r"|i (?:need|want|['’]d like|would like) (?:an?|some|\d+))\b",
    re.IGNORECASE,
)
_ASKS = re.compile(
    rf"\W*(?:(?:ok|okay|so|hey|hi|and|also|um)\W+)*(?:{ASKING}|(?:can|could) \w+)", re.I
)


def opens_a_request(text: str) -> bool:
    return bool(_SETS_A_TASK.match(text) or _ASKS.match(text))


def is_a_request(text: str) -> bool:
    """Wider than a task: people ask for things with no verb, or give the order last."""
    pieces = _PAUSE.split(text[:_OPENING])
    return bool(_BEGS.search(text, 0, _OPENING)) or any(map(_SETS_A_TASK.match, pieces))


def sets_a_task(text: str) -> bool:
    return any(_SETS_A_TASK.match(text, start) for start, _ in sentence_spans(text[:_OPENING]))
