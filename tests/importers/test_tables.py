from datetime import UTC, datetime

import pytest

from stilltrue.importers import limits
from tests.importers.files import column, read, refusal

CLEAN = (
    "timestamp,speaker,message\n"
    '2023-12-29 18:30,Zoë,"Café at six\nor ""seven"""\n'
    "2023-12-29 18:31,assistant,Booked.\n"
)


def test_a_name_in_the_speaker_column_is_a_user(tmp_path):
    first, second = read(tmp_path, CLEAN)
    assert (first["role"], first["name"]) == ("user", "Zoë")
    assert first["content"] == 'Café at six\nor "seven"'
    assert first["at"] == datetime(2023, 12, 29, 18, 30, tzinfo=UTC)
    assert (second["role"], second.get("name")) == ("assistant", None)


VARIANTS = {
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-be", "cp1252")},
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": "sep=;\n" + CLEAN.replace(",", ";"),
    "spaces": CLEAN.replace(",", ", ").replace('"\n', '"  \n'),
    "title": '[Chat export]\n"Zoë, 2023\n\n' + CLEAN,
    "blank rows": CLEAN + "\n,,\n---,---,---\n",
    "headers": CLEAN.replace("timestamp,speaker,message", "Sent At (UTC), SENDER ,Message Text"),
    "date apart": CLEAN.replace("timestamp", "date,time").replace("2023-12-29 ", "29.12.2023,"),
    "split accents": CLEAN.replace("é", "e\u0301").replace("ë", "e\u0308"),
    "header again": CLEAN + "timestamp,speaker,message\n",
}


@pytest.mark.parametrize("name", VARIANTS)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, name):
    assert read(tmp_path, VARIANTS[name]) == read(tmp_path, CLEAN)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-16-le"])
@pytest.mark.parametrize("padding", [0, 300_000])
@pytest.mark.parametrize("text", ["naïve", "€20", "café", "<meta charset=utf-8> é", "é\x1b[0m"])
def test_a_single_accent_is_read_wherever_it_stands(tmp_path, caplog, text, padding, encoding):
    table = f"role,text\nuser,hi{'i' * padding}\nuser,{text}"
    assert read(tmp_path, table.encode(encoding))[1]["content"] == text
    assert ("Windows-1252" in caplog.text) == (encoding == "cp1252")


def test_utf_32_may_hold_emoji(tmp_path):
    assert read(tmp_path, "role,text\nuser,😀".encode("utf-32"))[0]["content"] == "😀"


def test_ascii_brings_no_warning(tmp_path, caplog):
    read(tmp_path, "role,text\nuser,hi\n")
    assert not caplog.text


def test_a_person_has_one_name(tmp_path):
    messages = read(tmp_path, "from,text\nANA,a\nAna,b\nBen,c\nAna.,d\nAna,e\n")
    assert column(messages, "name") == ["Ana", "Ana", "Ben", "Ana", "Ana"]


def test_a_long_cell_is_read_whole(tmp_path):
    assert column(read(tmp_path, "role,text\nuser," + "x" * 200_000), "content") == ["x" * 200_000]


REFUSALS = {
    "line 5: this row has 4": CLEAN + "2023-12-30,Ben,Yes, please\n",
    "line 5: this row has 1": CLEAN + "and a second line\n",
    "line 5: a quote": CLEAN + '2023-12-30,Ben,"Yes\n2023-12-30,Ben,No\n',
    "line 5: this message has no role": CLEAN + "2023-12-30,,Yes\n",
    "line 5: the text is not valid UTF-8": CLEAN.encode() + b"2023-12-30,Ben,caf\xe9\n",
    "line 2: the text is not valid UTF-8": "role,text\nuser,Привет\n".encode("cp1251"),
    "line 1: two columns": "role,text,Text\nuser,a,b\n",
    "needs a 'content'": "a,b\n1,2\n",
    "is not text": b"\x1f\x8b\x08\x00",
}


@pytest.mark.parametrize("expected", REFUSALS)
def test_a_broken_table_is_refused_with_line_and_cause(tmp_path, expected):
    assert expected in refusal(tmp_path, REFUSALS[expected])


def test_an_unclosed_quote_stops_at_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_RECORD_CHARS", 1000)
    assert "line 2: this row is over" in refusal(tmp_path, 'role,text\nuser,"' + "a\n" * 1000)
