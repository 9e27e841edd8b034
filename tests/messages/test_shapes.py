"""One exchange in each SDK's own types, and as the dicts that they dump."""

import json
from datetime import UTC, datetime

import pytest

from stilltrue import InputError
from stilltrue._messages import read_messages

ASK, ANSWER = "Book me a table for two at Aiola.", "Your table is booked."
ARGUMENTS, OUTPUT = {"place": "Aiola", "seats": 2}, "confirmed, reference X71"


def openai_chat():
    from openai.types.chat import ChatCompletion, ChatCompletionMessage

    function = {"name": "book", "arguments": json.dumps(ARGUMENTS)}
    call = {"id": "c1", "type": "function", "function": function}
    choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant"}}
    choice["message"]["content"] = ANSWER
    return [
        {"role": "user", "content": ASK},
        ChatCompletionMessage(role="assistant", tool_calls=[call]),
        {"role": "tool", "tool_call_id": "c1", "content": [{"type": "text", "text": OUTPUT}]},
        ChatCompletion(id="r", choices=[choice], created=1, model="m", object="chat.completion"),
    ]


def openai_responses():
    from openai.types import responses as types

    thought = [{"type": "reasoning_text", "text": "They must be hungry."}]
    text = [{"type": "output_text", "text": ANSWER, "annotations": []}]
    reply = types.ResponseOutputMessage(
        id="__fake_id__", type="message", role="assistant", status="completed", content=text
    )
    return [
        {"role": "user", "content": [{"type": "input_text", "text": ASK}]},
        types.ResponseReasoningItem(id="rs", type="reasoning", summary=[], content=thought),
        types.ResponseFunctionToolCall(
            type="function_call",
            id="fc",
            call_id="c1",
            name="book",
            arguments=json.dumps(ARGUMENTS),
        ),
        {"type": "function_call_output", "call_id": "c1", "output": OUTPUT},
        reply,
    ]


def anthropic():
    from anthropic import types

    thought = types.ThinkingBlock(type="thinking", thinking="They must be hungry.", signature="s")
    use = types.ToolUseBlock(type="tool_use", id="c1", name="book", input=ARGUMENTS)
    reply = {"content": [{"type": "text", "text": ANSWER}], "role": "assistant", "type": "message"}
    result = {"type": "tool_result", "tool_use_id": "c1", "content": OUTPUT}
    return [
        {"role": "user", "content": ASK},
        {"role": "assistant", "content": [thought, use]},
        {"role": "user", "content": [result]},
        types.Message(id="m", model="m", usage={"input_tokens": 1, "output_tokens": 1}, **reply),
    ]


def gemini():
    from google.genai.types import Candidate, Content, GenerateContentResponse, Part

    thought = Part(text="They must be hungry.", thought=True, thought_signature=b"s")
    result = Part.from_function_response(name="book", response={"result": OUTPUT})
    reply = Content(role="model", parts=[Part(text=ANSWER)])
    return [
        Content(parts=[Part(text=ASK), Part.from_bytes(data=b"png", mime_type="image/png")]),
        Content(
            role="model", parts=[thought, Part.from_function_call(name="book", args=ARGUMENTS)]
        ),
        Content(role="tool", parts=[result]),
        GenerateContentResponse(candidates=[Candidate(content=reply)]),
    ]


def pydantic_ai():
    from pydantic_ai import messages as m

    ask = m.UserPromptPart([m.TextContent(ASK), m.BinaryContent(b"png", media_type="image/png")])
    return [
        m.ModelRequest([m.SystemPromptPart("The user is a pirate."), ask]),
        m.ModelResponse([m.ThinkingPart("Hungry."), m.ToolCallPart("book", ARGUMENTS, "c1")]),
        m.ModelRequest([m.ToolReturnPart("book", OUTPUT, "c1")]),
        m.ModelResponse([m.TextPart(ANSWER)]),
    ]


def langchain():
    from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

    return [
        HumanMessage(ASK),
        AIMessage("", tool_calls=[{"id": "c1", "name": "book", "args": ARGUMENTS}]),
        ToolMessage(OUTPUT, tool_call_id="c1"),
        AIMessage(ANSWER),
    ]


def llamaindex():
    from llama_index.core.base.llms.types import ChatMessage, ToolCallBlock

    call = ToolCallBlock(tool_call_id="c1", tool_name="book", tool_kwargs=ARGUMENTS)
    return [
        ChatMessage(ASK),
        ChatMessage(role="assistant", blocks=[call]),
        ChatMessage(OUTPUT, role="tool", additional_kwargs={"tool_call_id": "c1"}),
        ChatMessage(ANSWER, role="assistant"),
    ]


def dumped(messages, **options):
    from pydantic_core import to_jsonable_python

    return to_jsonable_python(messages, bytes_mode="base64", **options)


@pytest.mark.parametrize(
    "sdk", [openai_chat, openai_responses, anthropic, gemini, pydantic_ai, langchain, llamaindex]
)
def test_every_sdk_gives_the_same_memory(sdk, memory):
    objects = sdk()
    forms = {
        "objects": [objects],
        "dicts": [dumped(objects, by_alias=False)],
        "as on the wire": [dumped(objects, by_alias=True, exclude_none=True)],
        "one by one": objects,
        "growing history": [objects[:n] for n in (-2, -1, None, None)],
    }
    for form, batches in forms.items():
        scope = memory.scope(form)
        for batch in batches:
            decisions = scope.observe(batch).decisions
            assert len(decisions) == (len(batch) if isinstance(batch, list) else 1)
        assert [(each.role, each.text) for each in scope.episodes()] == [
            ("user", ASK),
            ("assistant", f'Called book(place="Aiola", seats=2) -> {OUTPUT}'),
            ("tool", OUTPUT),
            ("assistant", ANSWER),
        ], form


def test_no_item_of_the_responses_api_is_refused_or_taken_for_the_user():
    from typing import get_args

    from openai.types.responses import ResponseOutputItem

    for model in get_args(get_args(ResponseOutputItem)[0]):
        (kind,) = get_args(model.model_fields["type"].annotation)
        role = {"role": "assistant"} if "role" in model.model_fields else {}
        (message,) = read_messages(model.model_construct(type=kind, id="i", **role))
        assert (message.role != "user", message.text) == (True, ""), kind


def test_tools_that_the_provider_runs_are_calls_too(ana):
    found = {"type": "web_search_result", "title": "Aiola", "encrypted_content": "x" * 900}
    use = {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {"query": "food"}}
    result = {"type": "web_search_tool_result", "tool_use_id": "s", "content": [found]}
    mcp = {"type": "mcp_call", "id": "m", "server_label": "crm", "name": "find", "arguments": "{}"}
    search = {"type": "web_search_call", "id": "w", "action": {"query": "Graz"}}
    text = {"type": "message", "role": "assistant", "content": [{"type": "text", "text": ANSWER}]}
    ana.observe({"role": "assistant", "content": [use, result]})
    ana.observe({"object": "response", "output": [search, mcp | {"error": "timed out"}, text]})
    assert [each.text for each in ana.episodes()] == [
        'Called web_search(query="food") -> type="web_search_result", title="Aiola"',
        ANSWER,
        'Called web_search(action={query="Graz"}) -> ok',
        "Called crm.find() -> failed: timed out",
    ]


def test_the_id_that_the_agents_sdk_gives_every_message_is_no_id():
    from agents.models.fake_id import FAKE_RESPONSES_ID

    assert read_messages({"content": "Hi", "id": FAKE_RESPONSES_ID})[0].id is None


def test_pydantic_ai_dates_its_messages_and_its_retry_prompts_are_not_the_users():
    from pydantic_ai import messages as m

    then = datetime(2024, 5, 1, tzinfo=UTC)
    retry = {"part_kind": "retry-prompt", "content": "Again.", "timestamp": then}
    request = m.ModelRequest([m.UserPromptPart(ASK, timestamp=then), retry])
    (message,) = read_messages(request)
    assert (message.role, message.text, message.at) == ("user", ASK, then)
    assert read_messages(request, at="2020-01-01")[0].at.year == 2020


def test_an_object_that_says_nothing_of_its_speaker_is_refused():
    from anthropic.types import TextBlock
    from pydantic_ai.messages import TextPart

    for block, cause in [
        (TextBlock(type="text", text="Hi"), "`content`"),
        (TextPart("Hi"), "role"),
    ]:
        with pytest.raises(InputError, match=cause):
            read_messages([block])


def test_a_programs_own_keys_change_nothing():
    for own in (
        {"type": "phone_call"},
        {"type": "program"},
        {"kind": "ai"},
        {"object": "response"},
    ):
        (message,) = read_messages({"content": ASK, **own})
        assert (message.role, message.text, message.calls) == ("user", ASK, ()), own
