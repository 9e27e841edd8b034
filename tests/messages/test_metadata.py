import uuid
from datetime import UTC, date, datetime

import pytest

from stilltrue import InputError, Status
from stilltrue._arguments import checked_where
from stilltrue._messages import read_messages


def read(**fields):
    (message,) = read_messages({"role": "user", "content": "Hi", **fields})
    return message


def test_a_value_has_the_same_form_in_metadata_and_in_where():
    key = uuid.uuid4()
    given = {"a.b": "x\0", "n": 2.0, "f": 0.5, "t": True, "u": key, "d": date(2025, 1, 2)}
    given["e"] = Status.CURRENT
    kept = {"a.b": "x\ufffd", "n": 2, "f": 0.5, "t": True, "u": str(key), "d": "2025-01-02"}
    kept["e"] = "current"
    assert repr(read(metadata=given).metadata) == repr(kept)
    assert repr(checked_where(given)) == repr({name: (value,) for name, value in kept.items()})
    assert checked_where({"n": [1, "1"], "none": []}) == {"n": (1, "1"), "none": ()}


def test_metadata_that_is_not_flat_is_left_out_with_a_warning(caplog):
    odd = {"usage of it": {"tokens": 3}, "tags": ["a"], "long": "x" * 1001, 3: 4, "gone": None}
    odd |= {"nan": float("nan"), "huge": 10**400, "": 1}
    assert read(metadata={**odd, "app": "shop"}).metadata == {"app": "shop"}
    assert "'usage of it' must be text, a number or a bool, not dict" in caplog.text
    assert read(metadata="text").metadata == {}
    assert len(read(metadata={str(n): n for n in range(99)}).metadata) == 32


def test_expires_is_a_time():
    assert read(expires="2030-01-02").expires == datetime(2030, 1, 2, tzinfo=UTC)
    with pytest.raises(InputError, match="Message 1's `expires`"):
        read(expires="soon")


@pytest.mark.parametrize(
    "where", ["a", {"a": {"$gt": 1}}, {"a": None}, {1: 1}, {"a": [[1]]}, {"a": [1] * 1001}]
)
def test_a_filter_that_could_never_match_is_refused(where):
    with pytest.raises(InputError, match="`where"):
        checked_where(where)
