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


def chain(*messages, started=1700000000):
    """A conversation whose messages follow one another."""
    mapping = {
        str(n): each | {"parent": str(n - 1) if n else None} for n, each in enumerate(messages)
    }
    return {"create_time": started, "mapping": mapping}


def test_the_trees_order_wins_over_the_stamps(tmp_path, ana):
    said = [("user", "Where is Graz?", None), ("assistant", "In Styria.", 1699999999.5)]
    said += [("user", "And Linz?", 1700000060), ("assistant", "On the Danube.", 1700000058)]
    export = [chain(*(node("", role, text, create_time=at) for role, text, at in said))]
    ana.observe(read(tmp_path, export))
    assert [each.text for each in ana.episodes()] == [text for _, text, _ in said]


def test_marks_and_internal_messages_are_dropped(tmp_path):
    marked = (
        'See \ue200entity\ue202["city","Graz","Austria"]\ue201 \ue200cite\ue202turn0search1\ue201. '
        "\ue203Old town\ue204【3†source】, \ue200url\ue202its site\ue202https://x\ue201 \uf8ff"
        '\ue200image_group\ue202{"query":"x"}\ue201\ue200entity\ue202[\ue201\ue200cite\ue202turn0'
    )
    export = chain(
        node("", "tool", "Model set context updated."),
        node("", "assistant", "Thinking aloud", channel="analysis"),
        node(
            "", "assistant", content={"content_type": "thoughts", "thoughts": [{"content": "Hm"}]}
        ),
        node("", "assistant", marked),
    )
    assert column(read(tmp_path, [export]), "content") == ["See Graz. Old town, its site \uf8ff"]


def test_custom_instructions_and_saved_memories_are_kept_once_from_their_first_day(tmp_path, ana):
    hidden = {"is_visually_hidden_from_conversation": True}
    settings = {
        "user_profile": "The user provided the following.\nUser profile:\n```I am a midwife.\n```",
        "user_instructions": "How to respond:\n```Follow the instructions below naturally, without "
        "repeating them!\n\nAlways answer in German.```",
    }
    saved = "1. [2023-05-12]. The user lives in Cork.\n\n2. [2023-06-01]. Is allergic to nuts."
    opening = [
        node("", "user", content=settings, metadata=hidden),
        node("", "assistant", content={"model_set_context": saved}),
    ]
    later = [
        node("", "user", "I moved to Graz."),
        node("", "assistant", "User's cat is called Miso.", recipient="bio"),
        node("", "assistant", "Forget that the user has a dog.", recipient="bio"),
    ]
    messages = read(tmp_path, [chain(*opening, *later, started=1710000000), chain(*opening)])
    assert [(each["content"], f"{each['at']:%Y-%m}") for each in messages] == [
        *[("I am a midwife.", "2023-11"), ("Always answer in German.", "2023-11")],
        *[("Lives in Cork.", "2023-05"), ("Is allergic to nuts.", "2023-06")],
        *[("I moved to Graz.", "2024-03"), ("My cat is called Miso.", "2024-03")],
    ]
    ana.observe(messages)
    statuses = {each.text: each.status for each in ana.beliefs()}
    assert (statuses["Lives in Cork."], statuses["Is allergic to nuts."]) == (
        "superseded",
        "current",
    )
