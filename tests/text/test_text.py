from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stilltrue._text.dates import find_periods
from stilltrue._text.sentences import PASSAGE_CHARACTERS, passage_spans
from stilltrue._text.statements import statement_spans

WEDNESDAY = datetime(2025, 3, 12, 15, tzinfo=UTC)


def statements(text):
    return [text[a:b] for a, b in statement_spans(text, passage_spans(text))]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I see Dr. Sole at 9.30. She is kind.", ["I see Dr. Sole at 9.30. She is kind."]),
        ("I live in Ohio and I have a dog.", ["I live in Ohio", "I have a dog."]),
        ("I'm vegan, what should I cook?", ["I'm vegan", "what should I cook?"]),
        ("My wife and I own a boat.", ["My wife and I own a boat."]),
        ("If I move and I sell up, fine.", ["If I move and I sell up, fine."]),
        ("Big news! I got the job.", ["Big news! I got the job."]),
    ],
)
def test_statements(text, expected):
    assert statements(text) == expected


PIECES = [
    "I ",
    "my cat ",
    "and I ",
    ", what ",
    "?",
    ". ",
    "\n",
    "; ",
    "speaking of it, ",
    "x" * 500,
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=5), max_size=20).map("".join))
def test_statements_are_ordered_bounded_and_start_with_each_passage(text):
    passages = passage_spans(text)
    spans = statement_spans(text, passages)
    assert all(0 < end - start <= PASSAGE_CHARACTERS for start, end in spans)
    assert spans == sorted(spans)
    assert {start for start, _ in passages} <= {start for start, _ in spans}


@pytest.mark.parametrize(
    ("text", "future", "expected"),
    [
        ("yesterday", False, ["11 March 2025"]),
        ("last week", False, ["week of 3 March 2025"]),
        ("three months ago", False, ["December 2024"]),
        ("on Friday", False, ["7 March 2025"]),
        ("on Friday", True, ["14 March 2025"]),
        ("on 2 April", False, ["2 April 2024"]),
        ("on 2 April", True, ["2 April 2025"]),
        ("in May 2023", False, ["May 2023"]),
        ("03.04.2023", False, ["3 April 2023"]),
        ("03/04/2023", False, ["3 April 2023", "4 March 2023"]),
        ("I may go on 31 February with v1.2.3", False, []),
    ],
)
def test_periods(text, future, expected):
    assert [str(period) for period in find_periods(text, WEDNESDAY, future=future)] == expected
