import json
import tracemalloc
from datetime import UTC, datetime

import pytest

from stilltrue.importers import limits, read_messages
from stilltrue.importers.exports import read_records
from tests.importers.files import column, lines, read, refusal, said, save

CHAT = [said("I live in Cork."), said("Noted.", "assistant")]


@pytest.mark.parametrize(
    "data",
    [
        CHAT,
        [CHAT],
        {"messages": CHAT},
        [{"messages": CHAT}],
        {"conversations": [{"messages": CHAT}]},
        lines(*CHAT),
        lines(CHAT),
        lines({"messages": CHAT}),
        "Chat export\n\n" + lines(*CHAT),
        "```json\n" + lines(*CHAT) + "```\n",
        lines(*CHAT).replace("\n", ' // a 5" nail\n# {\n'),
        lines(*CHAT).replace("\n", "\n\ufeff"),
        lines(*CHAT).replace("}", ', "name": NaN, "score": -Infinity}'),
        json.dumps(CHAT)[:-1] + ",\n]",
        lines(*CHAT).replace("\n", "\r\n\r\n").encode("utf-16"),
        lines(*CHAT).replace("role", "Role").encode("utf-8-sig"),
    ],
)
def test_every_shape_gives_the_same_messages(tmp_path, data):
    messages = read(tmp_path, data)
    assert column(messages, "content") == ["I live in Cork.", "Noted."]
    assert column(messages, "role") == ["user", "assistant"]
    assert column(messages, "id") == column(read(tmp_path, CHAT), "id")


def test_only_text_is_kept(tmp_path):
    picture = "data:image/png;base64,iVBORw0KGgo="
    blocks = [{"type": "text", "text": "Look"}, {"type": "image_url", "image_url": picture}]
    data = [
        said(blocks),
        said(blocks[1:]),
        {"role": "assistant", "tool_calls": [{"id": "call_1"}]},
        said(f"![cat]({picture})"),
        said("cut \ud83d"),
    ]
    assert column(read(tmp_path, data), "content") == ["Look", "![cat]([data])", "cut \ufffd"]


@pytest.mark.parametrize(
    "value",
    ["\ud83dA", "a\ude00", "\\ud83d", "\0d83d", "😀", "NaN, ] # //", 10**30, 1.5, [[1]]],
    ids=ascii,
)
def test_records_are_read_exactly(tmp_path, value):
    records = [{"value": value, str(value): None}]
    assert read_records(save(tmp_path, records)) == records


@pytest.mark.parametrize("count", [2, 3000])
def test_a_conversations_fields_apply_wherever_they_stand(tmp_path, count):
    chat = [said(f"message {n} " + "x" * 100) for n in range(count)]
    data = [{"messages": chat, "id": name, "created_at": "2024-05-01"} for name in "ab"]
    messages = read(tmp_path, data)
    assert column(messages, "thread") == ["a"] * count + ["b"] * count
    assert set(column(messages, "at")) == {datetime(2024, 5, 1, tzinfo=UTC)}
    assert read(tmp_path, {"conversations": data}) == messages


def test_values_survive_being_cut_by_the_buffer(tmp_path):
    chat = [said("é😀\\" * (n % 40) + str(n), at=1_700_000_000 + n) for n in range(3000)]
    messages = read(tmp_path, json.dumps(chat))
    assert column(messages, "content") == column(chat, "content")
    assert [at.timestamp() for at in column(messages, "at")] == column(chat, "at")


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (lines(*CHAT) + '{"role": "user", "content": "cut\n' + lines(*CHAT), "line 3: invalid"),
        ('{"role": "user"\n' + lines(*CHAT), "begins on line 1"),
        ('ole": "user", "content": "hi"}\n' + lines(*CHAT), "line 1: invalid JSON"),
        (json.dumps(CHAT)[:-1], "ends in the middle"),
        (lines(*CHAT) + '"cut', "line 3: the file ends in the middle"),
        ('{"role": "user",\n"content": "use "#tag" here"\n}', "line 2: invalid JSON"),
        (lines(*CHAT) + '{"id": ' + "1" * 5000 + "}", "line 3: a number has too many digits"),
        (lines(*CHAT, 7), "line 3: expected a message"),
        (lines(*CHAT, {"content": "hi"}), "line 3: this message has no role"),
        (lines(*CHAT, {"role": "user"}), "line 3: this record has no 'content'"),
        ({"messages": [*CHAT, said("hi", "asistant")]}, "line 11: 'asistant' is not a role"),
        ("[" * 100_000, "nested over 100"),
        ('{"a":' * 100_000, "nested over 100"),
        ('{"role": "user", "content": ' + "[" * 200 + "]" * 200 + "}", "nested over 100"),
        (lines(*CHAT, said("x" * 1_000_001)), "line 3: the message is over"),
        (lines(*CHAT, said("hi", name="x" * 513)), "line 3: the speaker's name is over"),
        ("[]", "no messages"),
        ("", "is empty"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_broken_file_is_refused_with_line_and_cause(tmp_path, data, expected):
    assert expected in refusal(tmp_path, data)


def test_a_record_over_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_RECORD_CHARS", 300_000)
    assert "line 3: this record is over" in refusal(tmp_path, lines(*CHAT, said("x" * 900_000)))


def test_memory_stays_well_below_the_size_of_the_file(tmp_path):
    path = save(tmp_path, {"messages": [said(f"{n} " + "x" * 4000) for n in range(2500)]})
    tracemalloc.start()
    try:
        count = sum(1 for _ in read_messages(path))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert count == 2500
    assert peak < path.stat().st_size / 3


def test_progress_runs_through_both_stages(tmp_path):
    seen = []
    read(tmp_path, lines(*CHAT), on_progress=lambda *report: seen.append(report))
    size = len(lines(*CHAT))
    assert ("checking", size, size) in seen
    assert seen[-1] == ("reading", size, size)
