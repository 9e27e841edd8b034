import io
import json
import zipfile

import pytest

from stilltrue.errors import InputError
from stilltrue.importers import read_messages
from tests.importers.files import column, read, refusal


def node(parent, role, *parts, **fields):
    message = {"author": {"role": role}, "content": {"parts": parts}, **fields}
    return {"parent": parent, "message": message}


def chatgpt(**changes):
    image = {"content_type": "image_asset_pointer", "asset_pointer": "file-service://x"}
    spoken = {"content_type": "audio_transcription", "text": "Thanks"}
    hidden = {"is_visually_hidden_from_conversation": True}
    mapping = {
        "f": node("e", "user", spoken, create_time=1700000060),
        "root": {"parent": None, "message": None},
        "a": node("root", "system", "Be kind", metadata=hidden),
        "b": node("a", "user", image, "Whose cat is this?", create_time=None),
        "c": node("b", "assistant", "An abandoned answer"),
        "d": node("b", "assistant", "search('cat')", recipient="browser"),
        "e": node("d", "assistant", "Yours.", create_time=1700000030.5),
    }
    conversation = {"title": "Cat", "create_time": 1700000000, "current_node": "f"}
    return [{**conversation, "mapping": mapping | changes}]


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return buffer.getvalue()


def test_chatgpt_gives_the_branch_that_was_shown(tmp_path):
    messages = read(tmp_path, chatgpt())
    assert column(messages, "content") == ["Whose cat is this?", "Yours.", "Thanks"]
    assert column(messages, "role") == ["user", "assistant", "user"]
    assert [at.timestamp() - 1700000000 for at in column(messages, "at")] == [0, 30.5, 60]
    assert len(set(column(messages, "thread"))) == 1


@pytest.mark.parametrize(
    ("damage", "expected"),
    [(node("f", "user", "hi"), "own ancestor"), (node("x", "user"), "missing"), (3, "malformed")],
)
def test_a_broken_tree_is_refused(tmp_path, damage, expected):
    assert expected in refusal(tmp_path, chatgpt(b=damage))


def test_claude_gives_the_words_without_the_thinking(tmp_path):
    blocks = [{"type": "thinking", "thinking": "Hm"}, {"type": "text", "text": "Hello"}]
    chat = [
        {"sender": "human", "text": "Hi", "content": [], "created_at": "2024-05-01T10:00:00Z"},
        {"sender": "assistant", "text": "Hm Hello", "content": blocks},
    ]
    messages = read(tmp_path, [{"uuid": "c1", "name": "Greeting", "chat_messages": chat}])
    assert [(m["role"], m["content"], m["thread"], m.get("name")) for m in messages] == [
        ("user", "Hi", "c1", None),
        ("assistant", "Hello", "c1", None),
    ]


@pytest.mark.parametrize("name", ["conversations.json", "export/conversations-000.json", "a.json"])
def test_a_zip_reads_like_the_file_in_it(tmp_path, name):
    files = {name: json.dumps(chatgpt()), f"__MACOSX/{name}": "junk", "chat.html": "<p>"}
    assert read(tmp_path, zipped(files)) == read(tmp_path, chatgpt())


def test_every_part_of_a_split_export_is_read(tmp_path):
    files = {f"conversations-00{n}.json": f'[{{"role":"user","text":"{n}"}}]' for n in (1, 0)}
    assert column(read(tmp_path, zipped(files)), "content") == ["0", "1"]


def test_unusable_zips_are_refused(tmp_path):
    whole = zipped({"conversations.json": json.dumps(chatgpt())})
    assert "damaged zip" in refusal(tmp_path, whole[:-40])
    assert "damaged zip" in refusal(tmp_path, whole[:80] + bytes(20) + whole[100:])
    assert "damaged zip" in refusal(tmp_path, whole[:80] + whole[100:])
    assert "no conversations.json" in refusal(tmp_path, zipped({"cat.png": ""}))
    assert "Save it as CSV" in refusal(tmp_path, zipped({"[Content_Types].xml": ""}))
    assert "expands to" in refusal(tmp_path, zipped({"conversations.json": " " * 33_000_000}))


@pytest.mark.parametrize(("name", "expected"), [("", "is a folder"), ("gone", "does not exist")])
def test_a_path_that_is_no_file_is_refused(tmp_path, name, expected):
    with pytest.raises(InputError, match=expected):
        next(read_messages(tmp_path / name))
