"""Finds what a program wrote in a message: logs, traces, diffs, code, data and long listings."""

import re
from collections.abc import Iterator

from stilltrue._text.sentences import PASSAGE_CHARACTERS, Span, joined_spans

_LINE = re.compile(r"\S[^\n]*")
_OPENS_OUTPUT = re.compile(
    r"""\S{0,24}(?:\ \S{1,12}){0,2}?[\ T\[]?\d\d:\d\d:\d\d
    |\W{0,3}(?:TRACE|DEBUG|INFO|WARN(?:ING)?|ERR(?:OR)?|FATAL|CRITICAL|FAIL(?:ED)?|PASS(?:ED)?)\b
    |(?:error|warning|fatal|panic|hint|remote)(?:\[\w+\]|\ [A-Z]+\d+)?:|npm\ (?:ERR|WARN|error|warn)
    |(?:E\ +)?[\w.]{0,80}(?:Error|Exception|Warning)\b[:(]|E\ {2,}|Traceback\ \(|Caused\ by:
    |File\ "|at\ \S{1,200}(?:\ ?\(|:\d)|(?:-->\ )?[\w./\\@-]{1,200}\.[a-z]{1,5}(?::\d|::|\(\d)
    |diff\ --git|index\ \w+\.\.|@@\ |(?:\+\+\+|---)\ \S+/|[+-](?:\t|\ {2,})|\$\ [a-z.]|>>>[ ]
    |\d+\ +\||"[^"\n]{1,80}":|</?[a-zA-Z][\w:-]*[\ >/]|[\]\[{})]+[,;]?\s*$
    |[A-Za-z_][\w.]{0,60}(?:=\S|\ =\ [\w.]{0,60}[(\["'])
    |[+-]?(?:def\ \w+\(|class\ \w+[(:]|from\ [\w.]+\ import\ |import\ [\w.]+\s*$|\#include)""",
    re.VERBOSE,
)
_ENDS_CODE = re.compile(r"(?:[{}]|\);|\},)\s*$")
_SYNTAX = re.compile(r"[{}\[\]<>=|\\_\t]|\":|\S,\S")
_SPEAKS = re.compile(r"(?<![\w./-])(?:i|im|we|my|our|you|please|let['’]s)(?=[ '’,])", re.IGNORECASE)
_FEWEST_LINES = 3
_LONGEST_GAP = 2
# Nobody types so many lines of figures and names without once speaking of themselves.
_LISTING_LINES = 40
_ANY_LINES = 200
_LISTED = re.compile(r"[\d/_=|\t]|^\S+\s*$")
_SHARE_LISTED = 0.7
_CHARACTERS_A_SIGN = 25


def output_spans(text: str) -> list[Span]:
    """A line or two of it is not set apart: people quote that much in their own sentences."""
    if len(text) < PASSAGE_CHARACTERS and text.count("\n") < _FEWEST_LINES - 1:
        return []
    lines = list(_LINE.finditer(text))
    dense = (line.span() for line in lines if _is_dense(line[0]))
    return joined_spans([*dense, *_runs(lines), *_listings(lines)])


def _is_dense(line: str) -> bool:
    """Data with its line breaks taken out."""
    is_long = len(line) >= PASSAGE_CHARACTERS
    return is_long and len(_SYNTAX.findall(line)) * _CHARACTERS_A_SIGN > len(line)


def _runs(lines: list[re.Match[str]]) -> Iterator[Span]:
    runs: list[list[Span]] = [[]]
    gap = 0
    for line in lines:
        if _OPENS_OUTPUT.match(line[0]) or _ENDS_CODE.search(line[0][-8:]):
            runs[-1].append(line.span())
            gap = 0
        elif runs[-1] and (gap >= _LONGEST_GAP or _SPEAKS.search(line[0])):
            runs.append([])
        elif runs[-1] and _is_indented(line) and not gap:
            runs[-1].append(line.span())
        else:
            gap += 1
    return ((run[0][0], run[-1][1]) for run in runs if len(run) >= _FEWEST_LINES)


def _is_indented(line: re.Match[str]) -> bool:
    return line.string.endswith(("  ", "\t"), 0, line.start())


def _listings(lines: list[re.Match[str]]) -> Iterator[Span]:
    spoken = [i for i, line in enumerate(lines) if _SPEAKS.search(line[0])]
    for before, after in zip([-1, *spoken], [*spoken, len(lines)], strict=True):
        if len(run := lines[before + 1 : after]) >= _LISTING_LINES:
            listed = [line for line in run if len(run) >= _ANY_LINES or _LISTED.search(line[0])]
            if len(listed) >= _SHARE_LISTED * len(run):
                yield listed[0].start(), listed[-1].end()
