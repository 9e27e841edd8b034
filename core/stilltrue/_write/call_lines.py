"""Words a tool call and its result briefly.

Each value is redacted whole, beside its key, before it is cut: half a secret has no shape that
the redactor would know.
"""

import json
import re
from collections.abc import Iterable

from stilltrue._arguments import storable
from stilltrue._text.calls import ARROW
from stilltrue._write.secrets import REDACTED, redact

_VALUE_CHARACTERS = 200
_ARGUMENTS_CHARACTERS = 400
_RESULT_CHARACTERS = 200
_NESTING = 4

_NOT_A_NAME = re.compile(r"[^\w.:-]+")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_TERMINAL_CODES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|[\0-\x08\x0e-\x1f\x7f]")


def call_line(name: str, arguments: object) -> str:
    given = _parsed(arguments)
    named = given if isinstance(given, dict) else {"input": given}
    listed = _pairs(named, _ARGUMENTS_CHARACTERS, 0).replace(f"){ARROW}", ")-> ")
    return redact(f"Called {_name(name)}({listed})")


def with_result(line: str, result: str, *, failed: bool = False) -> str:
    data = _parsed(result)
    if isinstance(data, dict):
        brief = _pairs(data, _RESULT_CHARACTERS, 0)
    elif isinstance(data, list):
        brief = _value("", data, 0)
    else:
        brief = shortened(result)
    outcome = f"failed: {brief}".removesuffix(": ") if failed else brief or "ok"
    return f"{line}{ARROW}{redact(outcome)}"


def shortened(text: str) -> str:
    return _cut(_one_line(text), _RESULT_CHARACTERS)


def _parsed(value: object) -> object:
    if not isinstance(value, str) or not value.lstrip().startswith(("{", "[")):
        return value
    try:
        return json.loads(value)
    except (ValueError, RecursionError):  # a model's broken JSON is still what it sent
        return value


def _pairs(named: dict[str, object], limit: int, depth: int) -> str:
    given = ((key, value) for key, value in named.items() if value is not None)
    return _listed((f"{_name(key)}={_value(key, value, depth)}" for key, value in given), limit)


def _value(key: str, value: object, depth: int) -> str:
    if isinstance(value, dict | list) and depth >= _NESTING:
        return "…"
    if isinstance(value, dict):
        return f"{{{_pairs(value, _VALUE_CHARACTERS, depth + 1)}}}"
    if isinstance(value, list):
        return f"[{_listed((_value(key, each, depth + 1) for each in value), _VALUE_CHARACTERS)}]"
    if value is None or isinstance(value, bool):
        return json.dumps(value)
    text = _one_line(str(value))
    if _is_named_secret(key, text):
        return REDACTED
    return f'"{_cut(text, _VALUE_CHARACTERS)}"' if isinstance(value, str) else text


def _is_named_secret(key: str, text: str) -> bool:
    """Asks the redactor about a plain stand-in, as a value's own quotes would end it early."""
    word = re.sub(r"""[\s"']""", "_", text[:100])
    answer = redact(f'{_HUMP.sub("_", key)}="{word}"')
    return answer.partition("=")[2].strip('"') == REDACTED


def _listed(entries: Iterable[str], limit: int) -> str:
    kept: list[str] = []
    for entry in entries:
        if limit <= 0:
            return ", ".join([*kept, "…"])
        kept.append(entry)
        limit -= len(entry) + 2
    return ", ".join(kept)


def _one_line(text: str) -> str:
    # Some secrets end with their line, and others show only once the lines are joined.
    return redact(" ".join(redact(storable(_TERMINAL_CODES.sub("", text))).split()))


def _cut(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    space = text.rfind(" ", limit - 30, limit)
    return f"{text[: space if space > 0 else limit]}…"


def _name(name: str) -> str:
    return _NOT_A_NAME.sub("_", redact(name))[:100] or "_"
