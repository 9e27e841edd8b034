"""Histories as LangChain, LlamaIndex and mem0 save them."""

import json
from datetime import UTC, datetime

import pytest

from stilltrue import InputError
from stilltrue._text.notes import in_own_voice
from stilltrue._upkeep.transfer.parsing import read_batch
from tests.importers.files import column, lines, read, refusal, said


def test_every_way_that_langchain_saves_messages(tmp_path):
    from langchain_core import messages as m
    from langchain_core.load import dumpd

    history = [
        m.HumanMessage("I live in Cork.", name="Ana"),
        m.AIMessage("", tool_calls=[{"id": "1", "name": "weather", "args": {}}]),
        m.ToolMessage("Rain.", tool_call_id="1"),
        m.AIMessageChunk(
            [{"type": "reasoning", "reasoning": "Hm"}, {"type": "text", "text": "Wet!"}]
        ),
        m.ChatMessage("Indeed.", role="user"),
        m.RemoveMessage("1"),
    ]
    for saved in (m.messages_to_dict(history), dumpd(history), [e.model_dump() for e in history]):
        for file in (saved, lines(*saved), {"messages": saved}):
            assert [(e["role"], e.get("name"), e["content"]) for e in read(tmp_path, file)] == [
                ("user", "Ana", "I live in Cork."),
                ("tool", None, "Rain."),
                ("assistant", None, "Wet!"),
                ("user", None, "Indeed."),
            ]


def test_each_key_of_a_llamaindex_chat_store_is_a_thread(tmp_path):
    from llama_index.core.base.llms.types import ChatMessage, TextBlock, ThinkingBlock
    from llama_index.core.storage.chat_store import SimpleChatStore

    reply = ChatMessage(
        role="assistant", blocks=[ThinkingBlock(content="Hm"), TextBlock(text="Hi")]
    )
    chats = {"Mon": [ChatMessage("I keep bees."), reply], "messages": [ChatMessage("And hens.")]}
    store = {key: [each.model_dump(mode="json") for each in chat] for key, chat in chats.items()}
    saved = {"store": store, "class_name": "SimpleChatStore"}
    assert SimpleChatStore.model_validate(saved).store == chats
    for file in (saved, json.dumps(json.dumps(saved)), {"chat_store": saved, "token_limit": 9}):
        assert [(e["thread"], e["role"], e["content"]) for e in read(tmp_path, file)] == [
            ("Mon", "user", "I keep bees."),
            ("Mon", "assistant", "Hi"),
            ("messages", "user", "And hens."),
        ]
    assert "'Mon' is not a list" in refusal(tmp_path, {"store": {"Mon": 3}})


def test_metadata_and_expiry_pass_through_json_and_tables(tmp_path):
    rows = 'role,text,Metadata,Expires At\nuser,Hi,"{""app"": ""shop""}",31.01.2030\nuser,Ho,,\n'
    records = [said("Hi", metadata={"app": "shop", "usage": {}}, expires="2030-01-31"), said("Ho")]
    for file in (rows, records):
        messages = read(tmp_path, file)
        assert column(messages, "metadata") == [{"app": "shop"}, None]
        assert column(messages, "expires") == [datetime(2030, 1, 31, tzinfo=UTC), None]
    assert "'soon' is not a full date" in refusal(tmp_path, [said("Hi", expires="soon")])


def test_a_gateways_envelope_is_not_the_users_words(tmp_path, ana):
    envelope = json.dumps({"sender": "Bob Stone", "channel": "telegram", "chat_id": 7})
    ana.observe(read(tmp_path, [said(f"{envelope}\nI keep bees.")]))
    assert [each.text for each in ana.episodes()] == ["I keep bees."]


def test_mem0s_user_is_the_scopes_user(ana):
    notes = ["User lives in Cork", "User's phone number is 555 0101", "User's sister lives in Cork"]
    ana.load([{"id": n, "memory": note, "createdAt": "2021-01-01"} for n, note in enumerate(notes)])
    ana.observe(["I moved to Graz.", "My phone number is 555 0199."])
    old = {each.sources[0]: each.status for each in ana.beliefs() if each.valid_from.year == 2021}
    assert old == {"0": "superseded", "1": "superseded", "2": "current"}


def test_only_the_subject_of_a_note_is_reworded():
    note = "The user often runs. User doesn't swim. Likes user research"
    assert in_own_voice(note) == "Often runs. Doesn't swim. Likes user research"
    for other in ("User experience matters", "User stories are due", "Users love it", "User"):
        assert in_own_voice(other) == other


def test_mem0s_fields_are_kept_in_both_spellings():
    own = {"id": "a", "memory": "User was told to rest", "metadata": {"app": "x", "deep": {}}}
    snake = {"created_at": "2024-07-20", "expiration_date": "2024-08-01", "run_id": "r"}
    camel = {"createdAt": "2024-07-20", "expirationDate": "2024-08-01", "runId": "r"}
    one, two = read_batch([own | snake, own | camel]).from_mem0
    assert one == two and one.metadata == {"run_id": "r", "app": "x"}
    assert (one.at.day, one.expires) == (20, datetime(2024, 8, 2, tzinfo=UTC))
    assert read_batch(own | {"attributed_to": "assistant"}).from_mem0[0].role == "assistant"


def test_several_of_mem0s_users_are_refused_by_name(ana):
    records = [
        {"id": "a", "memory": "x", "user_id": "ana"},
        {"id": "b", "memory": "x", "userId": 7},
    ]
    with pytest.raises(InputError, match=r"2 users: '7', 'ana'.*--user-id"):
        ana.load(records)
    assert list(ana.episodes()) == []
