"""Code, scripts and links that were written for the release still work."""

import json

import pytest

from tests.compatibility import released, surface
from tests.compatibility.surface_losses import losses

A, B = ["a", "POSITIONAL_OR_KEYWORD", False], ["b", "POSITIONAL_OR_KEYWORD", True]


def test_the_surface_is_a_superset_of_the_released_one():
    snapshot = json.loads((released.FOLDER / "surface.json").read_text(encoding="utf-8"))
    assert losses(snapshot, surface.present()) == []


@pytest.mark.parametrize(
    ("aspect", "old", "new", "breaks"),
    [
        ("parameters", [A], [A, B], False),
        ("parameters", [["b", "KEYWORD_ONLY", True]], [B], False),
        ("parameters", [A, B], [A], True),
        ("parameters", [A, B], [B, A], True),
        ("parameters", [], [A], True),
        ("parameters", [B], [["b", "KEYWORD_ONLY", True]], True),
        ("parameters", [B], [["b", "POSITIONAL_OR_KEYWORD", False]], True),
        ("arguments", [[1, True]], [[1, False], [1, False]], False),
        ("arguments", [[1, True]], [[1, True], [1, True]], True),
        ("arguments", [[1, True]], [], True),
        ("required", ["--scope"], [], False),
        ("required", [], ["--scope"], True),
        ("fields", ["id"], ["id", "text"], False),
        ("fields", ["id", "text"], ["id"], True),
        ("async", True, False, True),
    ],
)
def test_only_a_breaking_change_is_a_loss(aspect, old, new, breaks):
    assert bool(losses({"thing": {aspect: old}}, {"thing": {aspect: new}})) is breaks


def test_a_name_may_be_added_and_not_removed():
    assert losses({"old": {}}, {"new": {}}) == ["old is gone"]
