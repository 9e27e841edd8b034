"""Notes that another memory kept about its user."""

import re
import unicodedata

from stilltrue._text import lexicon

_SUBJECT = re.compile(
    r"(?:^|(?<=[.!?] ))(?:The user|The User|User)(?:(?P<owns>['’]s)"
    r"| (?P<next>[a-z'’]+)\b(?! (?:is|are|were|must|should)\b))",
    re.MULTILINE,
)
_AFTER_A_SUBJECT = lexicon.AUXILIARIES | lexicon.IRREGULAR_PAST | lexicon.ADVERBS


def in_own_voice(note: str) -> str:
    """ "User lives in Cork" gives "Lives in Cork", and "User's dog" gives "My dog".

    A reader takes "User" for someone else, whose facts the user's own words don't outdate.
    """
    return _SUBJECT.sub(_reworded, unicodedata.normalize("NFC", note).replace("\xa0", " ").strip())


def _reworded(match: re.Match[str]) -> str:
    if match["owns"]:
        return "My"
    word = match["next"]
    is_subject = word in _AFTER_A_SUBJECT or word.endswith(("s", "ed", "ly", "'t", "’t", "often"))
    return word.capitalize() if is_subject or match[0].startswith("The") else match[0]
