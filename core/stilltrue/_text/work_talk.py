"""Tells what lasts in talk about work from what is over once it is dealt with."""

import re

from stilltrue._text.sentences import PASSAGE_CHARACTERS

_CODE = re.compile(
    r"`|\w/[\w./-]*\.[a-z]{1,4}\b|\w\(\)"
    r"|\w\.(?:py|[jt]sx?|go|rs|rb|java|json|ya?ml|toml|sql|sh|css)\b"
    r"|\b(?:ci|lint\w*|compil\w+|builds?|(?:unit |the )tests?|merge|repo|commit|deploy\w*|docker"
    r"|endpoint|webhook|stack ?trace|traceback|this (?:file|function|code)|my machine|locally)\b",
    re.IGNORECASE,
)
_TROUBLE = re.compile(
    r"\b(?:fail(?:s|ed|ing)|broke(?:n)?|is red|crash\w*|died|hangs|throw(?:s|ing)|errors?|warnings?"
    r"|conflicts?|bug|typo|off[ -]by[ -]one|keeps \w+ing|(?:nothing|not|n['’]?t) (?:work|build|"
    r"compil|start|run|load|pass)\w*)\b",
    re.IGNORECASE,
)
# The object of an errand is one thing at hand. That of a rule is a kind: "write tests first".
_ERRAND = re.compile(
    r"\W*(?:(?:ok|okay|so|now|and|also|then|just|please|pls|no|hmm),? )*"
    r"(?:add|fix|write|create|implement|refactor|rename|remove|delete|run|rerun|review|debug|explain"
    r"|describe|show|find|list|check|commit|undo|revert|extract|generate|draft|look at|clean up)"
    r"(?: me)? (?:an?|the|this|that|these|those|it|some)\b",
    re.IGNORECASE,
)
_LASTS = re.compile(
    r"\b(?:always|never|ever|whenever|every|each|from (?:now|here) on|going forward|in future|must"
    r"|should|instead|because|so (?:we|i)|by default|before (?:you|\w+ing)|first|next \w+"
    r"|tomorrow|later|still|yet|to-?do|known|list|calendar|remind\w*"
    r"|use|prefer|don['’]?t|do not)\b",
    re.IGNORECASE,
)
_TROUBLE_WORDS = 16  # a longer statement says more than that
_POINTS = re.compile(r"\b(?:here|below|this|output|logs?)\b", re.IGNORECASE)
_OF_A_LIFE = re.compile(r"\b(?:i|im|my|we|our)\b", re.IGNORECASE)
_SETTINGS = r"default|limit|timeout|threshold|interval|retention|quota|port|version|length|ttl"
_SETTING = re.compile(rf"\b(?:{_SETTINGS})\b[^.?!]{{0,30}}\b\d", re.IGNORECASE)
_SETS = re.compile(
    r"\b(?:set|bump|raise|lower|change|increase|reduce) (?:the|our) (?:\w+ ){0,3}"
    rf"(?:{_SETTINGS}) to \d",
    re.IGNORECASE,
)
_RULE = re.compile(
    r"\b(?:always|never|must|only|banned|convention|rule|from (?:now|here) on)\b", re.I
)
_FIX = re.compile(
    r"\b(?:failed|broke|crashed|was failing|(?:would|could|did)n['’]t \w+) because\b"
    r"|\b(?:fixe[sd]|solve[sd]) (?:it|that)\W*$|^`.*\) and worked (?:as|after) "
    r"|\bthe (?:root )?cause was\b",
    re.IGNORECASE,
)
_DECISION = re.compile(r"\b(?:i|we)(?:['’]ve)? (?:went with|decided|settled on|chose)\b", re.I)
_ROUTINE_EDIT = re.compile(
    r"\b(?:added|updated|edited|fixed|renamed|removed|deleted|created|discarded|extracted|ported"
    r"|reverted|made|applied|checked|committed)\b",
    re.IGNORECASE,
)


def is_passing_business(statement: str, *, introduces_output: bool) -> bool:
    """An errand, or a report of what has just gone wrong with some code."""
    if _LASTS.search(statement):
        return False
    is_brief = len(statement.split()) <= _TROUBLE_WORDS
    if is_brief and _TROUBLE.search(statement) and (introduces_output or _CODE.search(statement)):
        return True
    is_at_hand = _ERRAND.match(statement) or (introduces_output and _POINTS.search(statement))
    return bool(is_at_hand) and not _OF_A_LIFE.search(statement)


def is_convention(statement: str) -> bool:
    """It gives a setting its value, or lays down a rule for some code."""
    return bool(_SETTING.search(statement) or (_RULE.search(statement) and _CODE.search(statement)))


def changes_a_setting(statement: str) -> bool:
    """A request, but one whose effect lasts."""
    return bool(_SETS.search(statement))


def is_fix(statement: str) -> bool:
    """It says why some code failed, or what made it work."""
    return bool(_FIX.search(statement) and _CODE.search(statement))


def is_finding(statement: str, message: str) -> bool:
    """What an assistant found out or decided, and so couldn't say again from general knowledge."""
    # In a long reply with no code, "I decided" is from something drafted for the user.
    is_own = len(message) <= PASSAGE_CHARACTERS or "`" in message
    return is_fix(statement) or (is_own and bool(_DECISION.search(statement)))


def is_routine_edit(statement: str) -> bool:
    """The code itself is the record of that."""
    return bool(_ROUTINE_EDIT.search(statement) and _CODE.search(statement))
