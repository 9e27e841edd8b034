"""What is worth remembering of a shell command and of its errors."""

import re

from stilltrue._text.words import word_set

_LOOKS = word_set("""
    ls ll dir tree cat bat head tail less more nl wc grep egrep rg ag find fd pwd cd echo printf
    which whereis type file stat du df diff cmp sort uniq cut tr awk sed jq date whoami env printenv
    ps sleep true test [ basename dirname realpath readlink stilltrue
""")
_GIT_LOOKS = word_set("status diff log show blame grep ls-files rev-parse describe shortlog reflog")
_QUOTED = re.compile(r"""'[^']*+'|"(?:[^"\\]|\\.)*+"?""", re.DOTALL)
_HARMLESS_REDIRECT = re.compile(r"(?<= )[\d&]?>(?:&\d| ?/dev/null)")
_WRITES = re.compile(r">|\bsed (?:-\w+ )?-\w*i| -(?:delete|exec)\b")
_GIT_OPTIONS = re.compile(r"(?<=git)(?: -C \S*| --no-pager)+")
_FILTER = re.compile(r" ?\| ?(?:head|tail|grep|tee)\b[^|&;]*+$")
_TELLING = re.compile(
    r"error\b|exception\b|fatal|fail(?:ed|ure)?\b|not found|no such|cannot|can't|denied|refused"
    r"|missing|unknown|invalid|ERR[!_]|panic|timed out",
    re.IGNORECASE,
)
_STATUS = re.compile(r"(?:Error: )?Exit code \d+")


def only_looks(command: str) -> bool:
    bare = _GIT_OPTIONS.sub("", _unquoted(command))
    steps = filter(None, (step.split() for step in re.split(r"[|&;\n]", bare)))
    return not _WRITES.search(bare) and all(
        name in _LOOKS or (name == "git" and _git_looks(rest)) for name, *rest in steps
    )


def hides_status(command: str) -> bool:
    """Whether it succeeds even if its main step fails, as `pytest | tail` does."""
    first_line = _unquoted(command).strip().partition("<<")[0]
    return bool(re.search(r"[|;\n]|(?<!&)&$", first_line))


def core(command: str) -> str:
    """Without what only trims its output."""
    return _FILTER.sub("", _HARMLESS_REDIRECT.sub("", " ".join(command.split()))).strip()


def cause(output: str) -> str:
    """The first and last lines that name an error, or else the last two."""
    lines = [line for line in map(str.strip, output.splitlines()) if line]
    said = [line for line in lines if not _STATUS.fullmatch(line)] or lines
    telling = [line for line in said if _TELLING.search(line)]
    return " | ".join(dict.fromkeys(telling[:1] + telling[-1:] or said[-2:]))


def _unquoted(command: str) -> str:
    return _HARMLESS_REDIRECT.sub("", _QUOTED.sub("_", command.replace("\\\n", " ")))


def _git_looks(words: list[str]) -> bool:
    lists = words[:1] in (["branch"], ["remote"]) and set(words[1:]) <= {
        "-a",
        "-v",
        "--show-current",
    }
    return lists or not _GIT_LOOKS.isdisjoint(words[:1])
