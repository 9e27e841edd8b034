from datetime import UTC, datetime

import pytest

from tests.importers.files import column, lines, read, refusal, said

EVENING = datetime(2023, 12, 29, 18, 30, tzinfo=UTC)


def dated(*times):
    return lines(*(said("hi", at=time) for time in times))


@pytest.mark.parametrize(
    "spelling",
    [
        "2023-12-29T18:30:00.000Z",
        "2023-12-30T00:00:00+0530",
        "2023-12-29 18:30:00 UTC",
        "2023/12/29 18:30",
        "29.12.2023, 18:30",
        "29/12/23 18:30",
        "12/29/2023 6:30\u202fPM",
        "18:30 29.12.2023",
        "29-Dec-23 18:30",
        "December 29th, 2023 at 1:30 pm EST",
        "6:30 pm on 29 December, 2023",
        "Fri Dec 29 2023 19:30:00 GMT+0100 (Central European Standard Time)",
        "29.12.2023 20:30 GMT+2",
        "2023年12月29日 18:30",
        "20231229183000",
        "45289.7708333",
        1703874600,
        1703874600000,
    ],
)
def test_spellings_of_one_moment(tmp_path, spelling):
    assert column(read(tmp_path, dated(spelling)), "at") == [EVENING]


@pytest.mark.parametrize(
    "bad",
    ["yesterday", "18:30", "29 Dec", "May 2023", "2023-13-01", "2023-12-29 18:30 IST", 7, "1e400"],
)
def test_an_incomplete_or_impossible_time_is_refused(tmp_path, bad):
    assert f"line 2: '{bad}' is not a full date" in refusal(tmp_path, dated("2023-01-01", bad))


def test_one_clear_date_settles_the_order_of_all(tmp_path):
    assert read(tmp_path, dated("01/02/2024", "13/02/2024"))[0]["at"].month == 2
    assert read(tmp_path, dated("01/02/2024", "02/13/2024"))[0]["at"].month == 1
    assert read(tmp_path, dated("02/02/2024"))[0]["at"].month == 2


def test_an_ambiguous_order_has_to_be_given(tmp_path):
    data = dated("02/02/04", "01/02/03")
    assert "line 2" in refusal(tmp_path, data)
    assert "--date-order" in refusal(tmp_path, data)
    for order, day in {"dmy": "2003-02-01", "mdy": "2003-01-02", "ymd": "2001-02-03"}.items():
        assert read(tmp_path, data, date_order=order)[1]["at"].date().isoformat() == day


def test_contradicting_orders_are_refused(tmp_path):
    assert "'13/02/2024' on line 1" in refusal(tmp_path, dated("13/02/2024", "02/13/2024"))
    assert "--date-order mdy" in refusal(tmp_path, dated("13/02/2024"), date_order="mdy")


@pytest.mark.parametrize("zone", ["Europe/Vienna", "+01:00", "UTC+1"])
def test_the_time_zone_applies_only_where_none_is_written(tmp_path, zone):
    data = dated("2023-12-29 19:30", "2023-12-29T18:30Z", 1703874600)
    assert column(read(tmp_path, data, timezone=zone), "at") == [EVENING] * 3
    table = "time (UTC),role,text\n2023-12-29 18:30,user,hi\n"
    assert column(read(tmp_path, table, timezone=zone), "at") == [EVENING]


def test_unknown_options_are_refused(tmp_path):
    assert "not a known time zone" in refusal(tmp_path, dated(None), timezone="Mars/Olympus")
    assert "not a date order" in refusal(tmp_path, dated(None), date_order="first")


def test_an_undated_message_takes_the_time_of_the_one_before(tmp_path):
    assert column(read(tmp_path, dated(None, 1703874600, "")), "at") == [None, EVENING, EVENING]
