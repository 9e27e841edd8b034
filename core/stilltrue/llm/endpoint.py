"""A client for any server that speaks OpenAI's chat completions."""

import json
import math
import ssl
import time
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from pydantic import AliasPath, BaseModel, Field

from stilltrue._reader.llm.errors import LLMError, UnavailableError
from stilltrue.errors import InputError
from stilltrue.llm.refusals import NOT_UNDERSTOOD, refusal, unbounded

_FORMATS = ("json_schema", "unbounded", "json_object", "text")
_LONGEST_RESPONSE = 4_000_000
_HEADERS = {
    "Accept-Encoding": "identity",  # a compressed response could unpack to any size
    "Content-Type": "application/json",
    "User-Agent": "stilltrue",
}
# Newer models want the second, and older servers know only the first.
_LIMITS = ("max_tokens", "max_completion_tokens")
_SHORT_WAIT = 10.0  # seconds; a longer one is left to the queue of jobs
_MOST_WAITS = 2


class _Block(BaseModel):
    type: str
    text: Any = None


class _Message(BaseModel):
    content: str | list[_Block] | None = None


class _Completion(BaseModel):
    message: _Message = Field(validation_alias=AliasPath("choices", 0, "message"))
    ending: object = Field(None, validation_alias=AliasPath("choices", 0, "finish_reason"))


def with_schema(prompt: str, schema: Mapping[str, Any]) -> str:
    """The prompt for a model that can't be given a schema in any other way."""
    return f"{prompt}\n\nReply with JSON alone, fitting this schema:\n{json.dumps(schema)}"


class OpenAICompatible:
    """A model at OpenAI, Ollama, llama.cpp, vLLM or the like, for `Memory(llm=...)`.

    `timeout` is how many seconds the server may stay silent. `options` are further fields of the
    request, such as `max_tokens`.
    """

    def __init__(
        self,
        model: str,
        *,
        base_url: str,
        api_key: str | None = None,
        timeout: float = 120.0,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        if not (isinstance(model, str) and model.strip()):
            raise InputError("`model` must be the name that the server knows the model by.")
        if not (isinstance(timeout, int | float) and 0 < timeout < math.inf):
            raise InputError("`timeout` must be a positive number of seconds.")
        self.model = model
        self._url, self._host = _completions_url(base_url)
        self._headers = dict(_HEADERS)
        self._key = _checked_key(api_key) or ""
        if self._key:
            self._headers["Authorization"] = f"Bearer {self._key}"
        self._timeout = timeout
        self._options = _checked_options(options)
        self._defaults: dict[str, Any] = {"temperature": 0}
        self._formats: tuple[str, ...] = _FORMATS
        self._busy_until = 0.0

    def __repr__(self) -> str:
        return f"OpenAICompatible({self.model!r}, host={self._host!r})"

    def __call__(self, prompt: str, schema: dict[str, Any]) -> str:
        if (left := self._busy_until - time.monotonic()) > 0:
            raise UnavailableError(
                f"The LLM at {self._host} asked to wait {left:.0f} s more.", left
            )
        formats, options, waits = self._formats, self._options, 0
        while True:
            request = self._request(prompt, schema, formats[0], options)
            status, body, retry_after = self._post(request)
            if status == 200:
                # Only a success shows that the request was at fault, and not the prompt.
                self._formats, self._options = formats, options
                return self._content(body)
            is_refused = status in NOT_UNDERSTOOD or (status == 500 and b"response_format" in body)
            if is_refused and self._defaults and b"temperature" in body:
                self._defaults = {}  # reasoning models take none
            elif is_refused and options is self._options and (renamed := _renamed(options, body)):
                options = renamed
            elif is_refused and formats[1:]:
                is_same = formats[1] == "unbounded" and unbounded(schema) == schema
                formats = formats[1 + is_same :]
            else:
                who = f"The LLM at {self._host}"
                error = refusal(who, status, body, retry_after, prompt=prompt, key=self._key)
                wait = error.retry_after if isinstance(error, UnavailableError) else None
                if wait is None or wait > _SHORT_WAIT or waits == _MOST_WAITS:
                    self._busy_until = time.monotonic() + (wait or 0)
                    raise error
                time.sleep(wait)
                waits += 1

    def _request(
        self, prompt: str, schema: dict[str, Any], format: str, options: Mapping[str, Any]
    ) -> dict[str, Any]:
        request = {**self._defaults, **options, "model": self.model, "stream": False}
        if format in ("json_schema", "unbounded"):
            shape = unbounded(schema) if format == "unbounded" else schema
            named = {"name": "reply", "strict": True, "schema": shape}
            request["response_format"] = {"type": "json_schema", "json_schema": named}
        else:
            prompt = with_schema(prompt, schema)
        if format == "json_object":
            request["response_format"] = {"type": format}
        return {**request, "messages": [{"role": "user", "content": prompt}]}

    def _post(self, payload: Mapping[str, Any]) -> tuple[int, bytes, str | None]:
        import httpx

        try:
            with httpx.stream(
                "POST",
                self._url,
                content=json.dumps(payload),
                headers=self._headers,
                timeout=self._timeout,
                follow_redirects=False,  # the prompt would go to another address
                verify=ssl.create_default_context(),  # the system's authorities, not httpx's
            ) as response:
                body = next(response.iter_raw(_LONGEST_RESPONSE), b"")
                return response.status_code, body, response.headers.get("Retry-After")
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            raise UnavailableError(
                f"The LLM at {self._host} can't be reached ({type(error).__name__}). "
                "Check `base_url`, and that the server is running."
            ) from None
        except httpx.TimeoutException:
            raise LLMError(
                f"The LLM at {self._host} was silent for {self._timeout:g} s. Raise `timeout`."
            ) from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise LLMError(
                f"The LLM at {self._host} broke off ({type(error).__name__}). See its log."
            ) from None

    def _content(self, body: bytes) -> str:
        try:
            completion = _Completion.model_validate(json.loads(body))
            content = completion.message.content
            if isinstance(content, list):
                content = "".join(block.text for block in content if block.type == "text")
        except (ValueError, TypeError, RecursionError):
            raise LLMError(
                f"The server at {self._host} sent no chat completion. Check `base_url`."
            ) from None
        if completion.ending == "length":
            raise LLMError("The LLM's reply was cut off. Raise `max_tokens` or its context size.")
        if content is None:
            raise LLMError("The LLM declined to reply. Check the server's content filter.")
        return content


def _renamed(options: Mapping[str, Any], body: bytes) -> dict[str, Any] | None:
    """The options with the reply's limit under its other name, if the refusal names it."""
    for name, other in (_LIMITS, _LIMITS[::-1]):
        if name in options and name.encode() in body:
            return {other if key == name else key: value for key, value in options.items()}
    return None


def _completions_url(base_url: str) -> tuple[str, str]:
    """The address to post to, and the part of it that is safe to show."""
    problem = InputError(
        '`base_url` must be like "http://localhost:11434/v1". Pass any secret as `api_key`.'
    )
    if not (isinstance(base_url, str) and base_url.isascii() and len(base_url.split()) == 1):
        raise problem
    try:
        parts = urlsplit(base_url.strip())
        is_sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        raise problem from None
    if not is_sound or "@" in parts.netloc:
        raise problem
    path = parts.path.rstrip("/").removesuffix("/chat/completions")
    return parts._replace(path=f"{path}/chat/completions", fragment="").geturl(), parts.netloc


def _checked_key(api_key: str | None) -> str | None:
    if api_key is None:
        return None
    # httpx would refuse a bad header too, but would quote it.
    if not (isinstance(api_key, str) and api_key.isascii() and api_key.strip().isprintable()):
        raise InputError("`api_key` must be a string of printable ASCII characters.")
    return api_key.strip()


def _checked_options(options: Mapping[str, Any] | None) -> dict[str, Any]:
    try:
        copied: dict[str, Any] = json.loads(json.dumps({**(options or {})}))
    except (TypeError, ValueError):
        raise InputError("`options` must be a dict of JSON values.") from None
    return copied
