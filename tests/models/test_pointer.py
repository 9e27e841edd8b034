"""The larger judge, and what happens while its model can't be had."""

import logging

import pytest

from stilltrue import Memory
from stilltrue._models import deberta, minilm
from stilltrue._models.hub import cache_folder
from stilltrue._models.local import LocalModels
from stilltrue.cli import main
from tests.readers import statuses


def test_it_points_at_the_outdated_words_alone():
    earlier = "I take metformin, zinc and ramipril."
    ended, kept = LocalModels().point([(earlier, "off the zinc now"), (earlier, "mum is off zinc")])
    assert ended.change > 0.5 > kept.change
    assert [earlier[start:end].strip() for start, end, odds in ended.tokens if odds > 0.5] == [
        "zinc"
    ]


@pytest.mark.parametrize(
    "text", ["", "[SEP] [CLS]", "我的猫叫汤圆。", "plum jam " * 400, "\x00\u200b"]
)
def test_any_text_gets_odds(text):
    for found in LocalModels().point([(text, "I moved."), ("I live in Cork.", text)]):
        assert 0 <= found.change <= 1 and all(0 <= odds <= 1 for *_, odds in found.tokens)


@pytest.fixture
def offline(tmp_path, monkeypatch):
    """A cache with the embedder alone. Calling the result puts the larger model there too."""
    real = {model: model.fetched().parents[1] for model in (minilm.MODEL, deberta.MODEL)}
    monkeypatch.setenv("STILLTRUE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    (cache_folder() / "models").mkdir(parents=True)

    def provide(model=deberta.MODEL):
        model.folder.parents[1].symlink_to(real[model])

    provide(minilm.MODEL)
    return provide


SAID = [
    "I live in Cork.",
    "I'm allergic to cats and penicillin.",
    "I moved to Graz.",
    "I'm no longer allergic to cats.",
]
STRUCK = "I'm allergic to ~~cats~~ and penicillin."


def test_without_it_the_small_judge_works_warily_and_a_reread_catches_up(
    offline, memory, ana, clock, caplog
):
    for text in SAID:
        clock.advance(days=1)
        ana.observe(text)
    [warning] = [each for each in caplog.records if each.levelno >= logging.WARNING]
    assert "stilltrue fetch" in warning.getMessage()
    assert statuses(ana)[SAID[0]] == "superseded"
    assert statuses(ana)[SAID[1]] == "contested"
    assert memory.reread().messages == 0

    offline()
    assert memory.reread().messages >= 2
    assert statuses(ana)[STRUCK] == "current"


def test_a_host_without_it_does_not_undo_a_full_reading(folder, clock, request):
    with Memory(folder, clock=clock) as memory:
        memory.scope("ana").observe(SAID)
    request.getfixturevalue("offline")
    with Memory(folder, clock=clock) as memory:
        memory.scope("ana").observe("I moved to Lyon.")
        assert memory.reread().messages == 0
        assert STRUCK in statuses(memory.scope("ana"))


def test_a_damaged_model_is_named_and_stops_no_write(offline, ana, caplog):
    deberta.MODEL.folder.mkdir(parents=True)
    for name in deberta.MODEL.files:
        (deberta.MODEL.folder / name).write_text("not a model")
    ana.observe(SAID)
    assert f"Delete {deberta.MODEL.folder.parents[1]}" in caplog.text
    assert statuses(ana)["I moved to Graz."] == "current"


def test_fetch_names_what_it_cannot_get_and_where_the_rest_is(offline, capsys):
    with pytest.raises(SystemExit, match="1"):
        main(["fetch"])
    assert deberta.MODEL.name in " ".join(capsys.readouterr().err.split())
    offline()
    with pytest.raises(SystemExit, match="0"):
        main(["fetch"])
    assert str(cache_folder()) in capsys.readouterr().out
