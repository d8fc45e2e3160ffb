from datetime import UTC, date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vision.store.matching import QueryError
from vision.store.times import parse_duration, parse_period

MONDAY_MORNING = datetime.fromisoformat("2027-01-04 10:00+01:00")


def period(since=None, until=None):
    moments = parse_period(since, until, now=MONDAY_MORNING)
    return [moment and moment.isoformat(" ", "seconds") for moment in moments]


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("2027-01-04", "2027-01-04 00:00:00"),
        ("20270104", "2027-01-04 00:00:00"),
        ("2027/1/4", "2027-01-04 00:00:00"),
        ("4 Jan 2027", "2027-01-04 00:00:00"),
        ("January 4, 2027, 8pm", "2027-01-04 20:00:00"),
        ("2026-12", "2026-12-01 00:00:00"),
        ("2027-01-04 08:30", "2027-01-04 08:30:00"),
        (" 2027-01-04  8:30:15 ", "2027-01-04 08:30:15"),
        ("2027-01-04T08:30:15.250", "2027-01-04 08:30:15"),
        ("20270104T083000", "2027-01-04 08:30:00"),
        ("２０２７年１月４日８：３０", "2027-01-04 08:30:00"),
        ("2027-01-03 24:00", "2027-01-04 00:00:00"),
        ("2027-01-04T08:30Z", "2027-01-04 09:30:00"),
        ("2027-01-04 08:30 UTC", "2027-01-04 09:30:00"),
        ("2027-01-04 08:30:00+08:00", "2027-01-04 01:30:00"),
        ("2027-01-04 08:30 -0500", "2027-01-04 14:30:00"),
        ("now", "2027-01-04 10:00:00"),
        ("today", "2027-01-04 00:00:00"),
        ("Yesterday", "2027-01-03 00:00:00"),
        ("yesterday at 12:15 am", "2027-01-03 00:15:00"),
        ("last night", "2027-01-03 18:00:00"),
        ("friday", "2027-01-01 00:00:00"),
        ("last monday 9am", "2026-12-28 09:00:00"),
        ("08:30", "2027-01-04 08:30:00"),
        ("22:00", "2027-01-03 22:00:00"),
        ("2h", "2027-01-04 08:00:00"),
        ("1h30m", "2027-01-04 08:30:00"),
        ("1,5 hours ago", "2027-01-04 08:30:00"),
        ("1w", "2026-12-28 10:00:00"),
        (date(2027, 1, 2), "2027-01-02 00:00:00"),
        (datetime(2027, 1, 2, 3), "2027-01-02 03:00:00"),
        (datetime(2027, 1, 2, 3, tzinfo=UTC), "2027-01-02 04:00:00"),
    ],
)
def test_times_are_local_unless_they_carry_an_offset(berlin, typed, expected):
    assert period(typed) == [f"{expected}+01:00", None]


@pytest.mark.parametrize(
    ("since", "until", "expected"),
    [
        ("yesterday", "yesterday", "2027-01-03 23:59:59"),
        (None, "2024-02", "2024-02-29 23:59:59"),
        (None, date(2027, 1, 2), "2027-01-02 23:59:59"),
        (None, "2027-01-02 08:30", "2027-01-02 08:30:00"),
        (None, "18:00", "2027-01-03 18:00:00"),
        ("22:00", "06:00", "2027-01-04 06:00:00"),
        ("22:00", "23:00", "2027-01-03 23:00:00"),
        ("08:00", "18:00", "2027-01-04 18:00:00"),
    ],
)
def test_the_end_of_a_period(berlin, since, until, expected):
    assert period(since, until)[1] == f"{expected}+01:00"


def test_days_and_hours_when_the_clocks_change(berlin):
    assert period("2026-10-25", "2026-10-25") == [
        "2026-10-25 00:00:00+02:00",
        "2026-10-25 23:59:59+01:00",
    ]
    assert period("2026-10-25 02:10", "2026-10-25 02:20") == [
        "2026-10-25 02:10:00+02:00",
        "2026-10-25 02:20:00+01:00",
    ]


@pytest.mark.parametrize(
    ("since", "until", "cause"),
    [
        ("04/01/2027", None, "day or the month first"),
        ("4.1.27 08:30", None, "day or the month first"),
        ("today", "yesterday", "before it starts"),
        *(
            (typed, None, "is not a time")
            for typed in ("", "2", "soon", "2027-02-30", "25:00", "2h3", "9999999y", "0001-01-01")
        ),
    ],
)
def test_an_unclear_time_is_refused_with_its_cause(berlin, since, until, cause):
    with pytest.raises(QueryError, match=cause):
        period(since, until)


@given(st.lists(st.sampled_from([*"0129:-+. thz", "pm", "2027-01-04", "24", "9999"])).map("".join))
def test_any_text_gives_a_time_or_a_clear_refusal(typed):
    try:
        first, _ = parse_period(typed, None)
    except QueryError as error:
        assert "write it like" in str(error)
    else:
        assert first.tzinfo


def test_durations():
    assert [parse_duration(text) for text in ("90s", "30d", "1 h 5 min")] == [90, 2_592_000, 3900]
