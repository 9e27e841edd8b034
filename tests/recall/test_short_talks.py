"""The short talks on what a context says. The reader's and screening's have tests of their own."""

import pytest

from benchmarks import datasets, short_talks
from benchmarks.systems import StillTrue, opened

TALKS = datasets.json_lines(datasets.CASES / "talk.jsonl")


@pytest.fixture(scope="module")
def system():
    with opened(StillTrue) as system:
        yield system


@pytest.mark.parametrize(
    "talk",
    [each for each in TALKS if each["area"] == "context" or each["kind"] == "standing instruction"],
    ids=lambda talk: talk["kind"],
)
def test_the_context_is_right(system, talk):
    assert not next(short_talks.marks(system, talk["ask"], talk)).error
