"""Finds the words, tool calls and results in the messages of providers and frameworks.

An SDK's object is read by its fields, like the dict that it stands for, so no SDK is imported.
"""

import dataclasses
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import Enum
from typing import Any

from stilltrue import _limits
from stilltrue._arguments import storable
from stilltrue.errors import InputError

Fields = Mapping[str, Any]

ROLES = {
    **dict.fromkeys(["user", "human"], "user"),
    **dict.fromkeys(["assistant", "ai", "model", "chatbot"], "assistant"),
    **dict.fromkeys(["system", "developer"], "system"),
    **dict.fromkeys(["tool", "function"], "tool"),
}
_KINDS = ("part_kind", "type", "block_type", "kind")
_TEXT = ("", "text", "input_text", "output_text")
_WRAPPERS = ("message", "user-prompt", "text-content")
_MEDIA = ("image", "audio", "video", "document", "file", "binary", "screenshot")
_FAILURES = ("error", "failed", "denied", "interrupted", "retried", "skipped")
# Items of OpenAI's Responses that hold neither words nor a call worth remembering.
_SILENT_ITEMS = (
    *("reasoning", "compaction", "item_reference", "mcp_", "tool_search_", "additional_tools"),
    *("configuration_update", "current_time_reminder", "program"),
)
# OpenAI's own tools have no `arguments`, and each its own field for them.
_HOSTED_ARGUMENTS = ("action", "actions", "operation", "queries", "code", "revised_prompt")


@dataclass(frozen=True, slots=True)
class Call:
    """`arguments` is plain JSON."""

    id: str
    name: str
    arguments: object


@dataclass(frozen=True, slots=True)
class Result:
    """`id` is its call's. Where calls have none, the tool's `name` tells which it answers."""

    id: str
    name: str
    text: str
    failed: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class Shape:
    """A message taken apart, still unchecked. `fields` are where its id, time and thread stand."""

    fields: Fields
    role: object
    name: object
    stamp: object
    text: str
    calls: tuple[Call, ...]
    results: tuple[Result, ...]


def fields_of(value: object) -> Fields | None:
    """A dict itself, or the fields of a pydantic model or a dataclass."""
    if isinstance(value, Mapping):
        return value
    if isinstance(value, type):
        return None
    if dataclasses.is_dataclass(value):
        return {each.name: getattr(value, each.name, None) for each in dataclasses.fields(value)}
    if hasattr(type(value), "model_fields"):
        return {**vars(value), **(getattr(value, "model_extra", None) or {})}
    return None


def read_shape(raw: object, what: str) -> Shape:
    own = fields_of({"content": raw} if isinstance(raw, str) else raw)
    if own is None:
        raise InputError(f"{what} must be a string or a dict, not {type(raw).__name__}.")
    inner = _unwrapped(own)
    own = {**own, **{key: value for key, value in inner.items() if value is not None}}
    role, content = _role_and_content(inner, what, is_object=not isinstance(raw, str | Mapping))
    pieces = [*_pieces(content, what, 0), *_listed_calls(inner)]
    results = tuple(each for each in pieces if isinstance(each, Result))
    said = [each for each in pieces if isinstance(each, str) and each]
    name = None if _is_item(inner) else own.get("name")
    if results and not said and _plain_role(role) != "assistant":
        # Some providers send results as the user. They must not gain the user's trust.
        role, said = "tool", [each.text for each in results if each.text]
        name = name or (results[0].name if len({each.name for each in results}) == 1 else None)
    return Shape(
        fields=own,
        role=role,
        name=name,
        stamp=_stamp(inner),
        text="\n".join(said),
        calls=tuple(each for each in pieces if isinstance(each, Call) and each.name),
        results=results,
    )


def _unwrapped(fields: Fields) -> Fields:
    """The message in a whole response, or in an item of the Agents SDK's run."""
    if fields.keys() & {"role", "content"}:
        return fields
    for key, inner in (("choices", "message"), ("candidates", "content")):
        if isinstance(options := fields.get(key), list) and options:
            return fields_of((fields_of(options[0]) or {}).get(inner)) or fields
    return fields_of(fields.get("raw_item")) or fields


def _role_and_content(fields: Fields, what: str, *, is_object: bool) -> tuple[object, object]:
    if _is_item(fields):
        return "tool" if _kind(fields).endswith(("_output", "result")) else "assistant", fields
    if fields.get("object") == "response" and "output" in fields:
        return "assistant", fields["output"]
    holder = next((key for key in ("content", "parts", "blocks") if key in fields), "")
    if not holder and not fields.keys() & {"tool_calls", "function_call", "refusal"}:
        raise InputError(f"{what} has no `content`.")
    content, role = fields.get(holder), fields.get("role")
    if holder == "parts" and role is None:
        return "assistant" if fields.get("kind") == "response" else "user", content
    if "role" not in fields:
        # LangChain's messages have a `type`. A program's own dicts are the user's by default.
        role = _plain_role(str(fields.get("type")).removesuffix("MessageChunk"))
        role = role or (None if is_object else "user")
    if _plain_role(role) == "tool" and not _holds_results(content):
        name = _beside(fields, "name") or fields.get("tool_name")
        return role, _result(_beside(fields, "tool_call_id"), name, content, fields)
    spoken = (fields_of(fields.get("audio")) or {}).get("transcript")
    return role, content or (spoken if isinstance(spoken, str) else content)


def _is_item(fields: Fields) -> bool:
    """Whether it is a call, a result or the like that stands alone, as in OpenAI's Responses."""
    kind = _kind(fields)
    if fields.get("role") and kind != "additional_tools":
        return False
    if isinstance(fields.get("content"), str):  # a program's own `type` means something else
        return kind == "tool_result"
    return kind.endswith(("_call", "_call_output", "tool_result")) or kind.startswith(_SILENT_ITEMS)


def _holds_results(content: object) -> bool:
    blocks = map(fields_of, content if isinstance(content, list | tuple) else [content])
    return any(
        isinstance(use, Result)
        for block in blocks
        if block and not _kind(block).endswith("_call")
        for use in _tool_use(block)
    )


def _pieces(content: object, what: str, depth: int) -> Iterator[str | Call | Result]:
    if depth > _limits.CONTENT_NESTING:
        raise InputError(f"{what}'s content is nested over {_limits.CONTENT_NESTING} deep.")
    if content is None or isinstance(content, str | Result):
        yield content or ""
    elif isinstance(content, list | tuple):
        for each in content:
            yield from _pieces(each, what, depth + 1)
    elif (block := fields_of(content)) is None:
        raise InputError(f"{what}'s content must be text or blocks, not {type(content).__name__}.")
    elif uses := list(_tool_use(block)):
        yield from uses
    else:
        yield from _pieces(_words(block), what, depth + 1)


def _words(block: Fields) -> object:
    """Images, audio and reasoning are not what anyone said."""
    kind = _kind(block)
    if kind in _WRAPPERS or block.get("part_kind") == "text":
        return block.get("content")
    if kind == "speech":
        return block.get("transcript")
    return block.get("text") if kind in _TEXT and not block.get("thought") else None


def _tool_use(block: Fields) -> Iterator[Call | Result]:
    kind, get = _kind(block), block.get
    if kind.endswith(("tool_use", "tool-call")) or kind in ("tool_call", "server_tool_call"):
        yield _call(block)
    elif kind.endswith("tool_result"):
        id = get("tool_use_id") or get("tool_call_id")
        yield _result(id, None, get("content", get("output")), block)
    elif kind.endswith("tool-return") or (kind == "retry-prompt" and get("tool_name")):
        outcome = block if kind != "retry-prompt" else {"status": "error"}
        yield _result(get("tool_call_id"), get("tool_name"), get("content"), outcome)
    elif kind.endswith("_call_output"):
        yield _result(get("call_id") or get("id"), get("name"), get("output"), block)
    elif kind.endswith("_call") and kind != "tool_search_call":
        given = {key: block[key] for key in _HOSTED_ARGUMENTS if get(key)}
        name = get("name") or kind.removesuffix("_call")
        yield (call := _call({**block, "name": name, "args": given}))
        if not get("call_id") and get("status") in (None, "completed", "failed"):
            output = get("error") or get("output") or get("outputs") or get("results")
            yield _result(call.id, name, output, block)
    elif not kind:  # Gemini's parts, in Python's spelling and in that of REST
        if called := fields_of(get("function_call") or get("functionCall")):
            yield _call(called)
        elif told := fields_of(get("function_response") or get("functionResponse")):
            response = fields_of(told.get("response")) or {}
            is_wrapped = len(response) == 1 and response.keys() & {"output", "result", "error"}
            value = next(iter(response.values())) if is_wrapped else response
            yield _result(told.get("id"), told.get("name"), value, response)


def _listed_calls(fields: Fields) -> Iterator[Call]:
    listed = _beside(fields, "tool_calls") or [fields.get("function_call")]
    for each in map(fields_of, listed if isinstance(listed, list | tuple) else ()):
        if each:
            inner = fields_of(each.get("function") or each.get("custom")) or {}
            yield _call({**each, **inner})


def _call(fields: Fields) -> Call:
    get = fields.get
    keys = ("arguments", "input", "args", "tool_kwargs")
    name, server = get("name") or get("tool_name"), get("server_label") or get("server_name")
    return Call(
        _label(get("call_id") or get("tool_call_id") or get("id")),
        _label(f"{server}.{name}" if server and name else name),
        _plain(next((fields[key] for key in keys if get(key)), {})),
    )


def _result(id: object, name: object, value: object, outcome: Fields) -> Result:
    failed = outcome.get("is_error") or outcome.get("error")
    failed = failed or outcome.get("status") in _FAILURES or outcome.get("outcome") in _FAILURES
    return Result(_label(id), _label(name), storable(_output(value, 0)), bool(failed))


def _output(value: object, depth: int) -> str:
    """A result's text: that of its blocks, or else its data as JSON."""
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, list | tuple) and depth < _limits.CONTENT_NESTING:
        return "\n".join(filter(None, (_output(each, depth + 1) for each in value)))
    block = fields_of(value) or {}
    kind = _kind(block)
    if kind in _TEXT and isinstance(block.get("text"), str) and (kind or len(block) == 1):
        return str(block["text"])
    if any(word in kind for word in _MEDIA) and _holds_media(block):
        return ""
    return json.dumps(_plain(value), ensure_ascii=False)


def _holds_media(block: Fields) -> bool:
    """Tells a picture from a tool's own data that says `"type": "file"`."""
    keys = {"source", "data", "base64", "image", "audio", "image_url", "file", "file_id", "url"}
    return bool(block.keys() & {*keys, "file_data", "file_url", "input_audio"})


def _plain(value: object, within: tuple[int, ...] = ()) -> object:
    """As JSON, less what nobody could read."""
    if isinstance(value, Enum):
        value = value.value
    if value is None or isinstance(value, bool | int | float):
        return value
    if isinstance(value, bytes | bytearray):
        return "[data]"
    if len(within) > _limits.CONTENT_NESTING or id(value) in within:
        return "…"
    if isinstance(value, list | tuple):
        return [_plain(each, (*within, id(value))) for each in value]
    if (fields := fields_of(value)) is None:
        return str(value)
    return {
        str(key): _plain(each, (*within, id(value)))
        for key, each in fields.items()
        if each is not None and key != "encrypted_content"
    }


def _stamp(fields: Fields) -> object:
    """Pydantic AI dates a reply as a whole, and a request by its parts."""
    if fields.get("kind") not in ("request", "response") or "parts" not in fields:
        return None
    parts = fields["parts"] if fields["kind"] == "request" else None
    stamps = [(fields_of(part) or {}).get("timestamp") for part in parts or ()]
    return next(filter(None, reversed(stamps)), fields.get("timestamp"))


def _beside(fields: Fields, key: str) -> Any:
    """LlamaIndex keeps a provider's fields in `additional_kwargs`."""
    return fields.get(key) or (fields_of(fields.get("additional_kwargs")) or {}).get(key)


def _kind(fields: Fields) -> str:
    # A dict of the program's own may have a `kind` that means something else.
    keys = _KINDS if "text" not in fields else _KINDS[:-1]
    return next((fields[key] for key in keys if isinstance(fields.get(key), str)), "")


def _plain_role(role: object) -> str | None:
    return ROLES.get(role.lower()) if isinstance(role, str) else None


def _label(value: object) -> str:
    return storable(str(value or ""))[: _limits.NAME_CHARACTERS]
