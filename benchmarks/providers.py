"""A stand-in for the model providers, on loopback, for their real clients to talk to.

It refuses what their documents say that they refuse, and notes what a prefix cache would serve.
"""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise

REPLY = (
    "Here is what I can tell you about that. I went through what we have discussed, checked it "
    "against the records that I can reach, and found nothing that calls for a change of plan. "
    "Tell me if you would like more detail on any part of it, or a short summary to pass on."
)
_CHAT_FIELDS = {"role", "content", "name", "tool_calls", "tool_call_id"}


class RefusedError(Exception):
    pass


class Provider(ThreadingHTTPServer):
    """Thinks, calls the first tool on every `tool_every`th question, and then gives `REPLY`.

    `requests` has each accepted request as a list of parts: its tools, its system prompt, and
    each message, without cache marks.
    """

    def __init__(self, tool_every: int = 3) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests: list[list[str]] = []
        self._tool_every, self._questions = tool_every, 0
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_) -> None:
        self.shutdown()
        self.server_close()

    def breaks(self) -> list[int]:
        """The requests that don't begin with the whole of the one before."""
        pairs = enumerate(pairwise(self.requests), 1)
        return [n for n, (before, after) in pairs if after[: len(before)] != before]

    def cached_share(self, count_tokens) -> float:
        """Of all input tokens, those in a run of parts that an earlier request began with."""
        seen, cached, total = set(), 0, 0
        for request in self.requests:
            for n, part in enumerate(request, 1):
                tokens, prefix = count_tokens(part), _digest(request[:n])
                total, cached = total + tokens, cached + tokens * (prefix in seen)
                seen.add(prefix)
        return cached / total

    def messages(self, body: dict) -> tuple[dict, list[dict]]:
        """Anthropic's Messages API, with preserved thinking enforced."""
        head = [_part(body.get("tools")), _part(_blocks(body.get("system") or []))]
        messages = [{**each, "content": _blocks(each["content"])} for each in body["messages"]]
        parts, called = [*head, *map(_part, messages)], []
        for n, message in enumerate(messages):
            blocks = message["content"]
            _require(message["role"] in ("user", "assistant"), "unexpected role")
            _require(blocks and all(each.get("text", "x").strip() for each in blocks), "no text")
            answered = [each.get("tool_use_id") for each in blocks[: len(called)]]
            _require(answered == called, "tool_result blocks must come first, after tool_use")
            called = [each["id"] for each in blocks if each["type"] == "tool_use"]
            for each in (each for each in blocks if each["type"] == "thinking"):
                is_bound = each["signature"] == _digest(parts[: len(head) + n])
                _require(is_bound, f"messages.{n}: thinking is bound to a different conversation")
        _require(messages[-1]["role"] == "user", "the last message must be the user's")
        is_result = messages[-1]["content"][0]["type"] == "tool_result"
        call = self._accept(parts, body, is_result)
        thought = {"type": "thinking", "thinking": "Let me see.", "signature": _digest(parts)}
        said = {"type": "text", "text": REPLY}
        if call:
            said = {"type": "tool_use", "id": call, "name": body["tools"][0]["name"], "input": {}}
        ending = {"stop_reason": "tool_use" if call else "end_turn", "stop_sequence": None}
        usage = {"input_tokens": 1, "output_tokens": 1}
        reply = {"id": f"msg_{_digest(parts)}", "type": "message", "role": "assistant"}
        reply |= {"model": body["model"], "content": [], "usage": usage}
        events = [{"type": "message_start", "message": reply}]
        for index, block in enumerate([thought, said]):
            streamed = [key for key in ("thinking", "signature", "text") if key in block]
            opening = block | dict.fromkeys(streamed, "")
            deltas = [{"type": f"{key}_delta", key: block[key]} for key in streamed]
            deltas = deltas or [{"type": "input_json_delta", "partial_json": "{}"}]
            events += [
                {"type": "content_block_start", "index": index, "content_block": opening},
                *({"type": "content_block_delta", "index": index, "delta": d} for d in deltas),
                {"type": "content_block_stop", "index": index},
            ]
        events += [{"type": "message_delta", "delta": ending, "usage": usage}]
        return reply | ending | {"content": [thought, said]}, [*events, {"type": "message_stop"}]

    def completions(self, body: dict) -> tuple[dict, list[dict]]:
        """OpenAI's chat completions, under a chat template as strict as Qwen's and Gemma's."""
        messages, waiting = body["messages"], []
        _require("max_tokens" not in body, "use max_completion_tokens")
        _require(all(each["role"] != "system" for each in messages[1:]), "system must come first")
        for before, message in pairwise([{"role": None}, *messages]):
            _require(message.keys() <= _CHAT_FIELDS, f"unknown fields in {sorted(message)}")
            _require(not before["role"] == message["role"] == "user", "roles must alternate")
            answers = message.get("tool_call_id")
            _require(answers == (waiting.pop(0) if waiting else None), "a call needs its result")
            waiting += [each["id"] for each in message.get("tool_calls") or ()]
        parts = [_part(body.get("tools")), *map(_part, messages)]
        message = {"role": "assistant", "content": REPLY}
        if call := self._accept(parts, body, messages[-1]["role"] == "tool"):
            function = {"name": body["tools"][0]["function"]["name"], "arguments": "{}"}
            calls = [{"index": 0, "id": call, "type": "function", "function": function}]
            message = {"role": "assistant", "content": None, "tool_calls": calls}
        reply = {"id": f"chatcmpl-{_digest(parts)}", "created": 0, "model": body["model"]}
        choice = {"index": 0, "finish_reason": "tool_calls" if call else "stop"}
        chunk = reply | {
            "object": "chat.completion.chunk",
            "choices": [choice | {"delta": message}],
        }
        whole = {"object": "chat.completion", "choices": [choice | {"message": message}]}
        return reply | whole, [chunk]

    def responses(self, body: dict) -> tuple[dict, list[dict]]:
        """OpenAI's Responses API, unstreamed. An item must come back with its reasoning."""
        items = body["input"]
        for before, item in pairwise([{}, *items]):
            if (id := item.get("id", "")).startswith(("fc_", "msg_")):
                is_paired = before.get("id") == f"rs_{id.split('_')[1]}"
                _require(is_paired, f"{id} was provided without its required reasoning item")
            if item.get("type") == "function_call_output":
                _require(before.get("call_id") == item["call_id"], "no call for this output")
        parts = [_part(body.get("tools")), _part(body.get("instructions")), *map(_part, items)]
        id, text = _digest(parts), {"type": "output_text", "text": REPLY, "annotations": []}
        said = {"type": "message", "id": f"msg_{id}", "role": "assistant", "content": [text]}
        if call := self._accept(parts, body, items[-1].get("type") == "function_call_output"):
            said = {"type": "function_call", "id": f"fc_{id}", "call_id": call, "arguments": "{}"}
            said["name"] = body["tools"][0]["name"]
        thought = {"type": "reasoning", "id": f"rs_{id}", "summary": [], "encrypted_content": id}
        reply = {"id": f"resp_{id}", "object": "response", "created_at": 0, "model": body["model"]}
        return reply | {
            "status": "completed",
            "output": [thought, said | {"status": "completed"}],
        }, []

    def _accept(self, parts: list[str], body: dict, is_result: bool) -> str | None:
        """The id of the tool call to make, if any."""
        self.requests.append(parts)
        self._questions += not is_result
        calls = body.get("tools") and not is_result and self._questions % self._tool_every == 0
        return f"call_{len(self.requests)}" if calls else None


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status, kind = 200, "application/json"
        try:
            reply, events = getattr(self.server, self.path.split("?")[0].split("/")[-1])(body)
        except RefusedError as error:
            problem = {"type": "invalid_request_error", "message": str(error)}
            status, reply = 400, {"type": "error", "error": problem}
        text = json.dumps(reply)
        if status == 200 and body.get("stream"):
            kind = "text/event-stream"
            text = "".join(
                (f"event: {each['type']}\n" if "type" in each else "")
                + f"data: {json.dumps(each)}\n\n"
                for each in events
            )
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_) -> None:
        pass


def _require(condition: object, problem: str) -> None:
    if not condition:
        raise RefusedError(problem)


def _blocks(content: str | list[dict]) -> list[dict]:
    listed = [{"type": "text", "text": content}] if isinstance(content, str) else content
    return [{key: each[key] for key in each if key != "cache_control"} for each in listed]


def _part(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _digest(parts: list[str]) -> str:
    return hashlib.sha256("".join(parts).encode()).hexdigest()[:24]
