"""The one-line form in which a tool call is remembered: `Called name(key="value") -> result`."""

import re

ARROW = " -> "
ID_PREFIX = "call-"

_OPENING = re.compile(r"Called [\w.:-]+\((?:\)|[\w.:-]+=)")


def is_call_line(text: str) -> bool:
    return bool(_OPENING.match(text)) and "\n" not in text


def has_result(line: str) -> bool:
    return f"){ARROW}" in line
