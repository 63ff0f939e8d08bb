from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autograder.course.settings import read_course
from autograder.formats.times import days_late, parse_time
from autograder.model.errors import UsageError
from tests.small_assignment import SOURCE

NEW_YORK = ZoneInfo("America/New_York")


def when(text, deadline=False):
    return parse_time(text, NEW_YORK, deadline=deadline)


@pytest.mark.parametrize(
    "text",
    [
        "2027-02-15 23:59",
        "2027-02-15T23:59:00.250",
        "2027-02-16T04:59:00Z",
        "2027-02-16 05:59 +0100",
        "2027-02-16 06:59 UTC+2",
        "2027-02-16 04:59:00.000000 UTC",
        "2027-02-15 11:59 pm EST",
        "2027-02-15 20:59:00.123456 America/Los_Angeles",
        "2027-02-16 05:59:00.123456 CET",
        "2027-02-16 15:59 AEDT",
        "2027/02/15 23:59",
        "Monday, 15 February 2027, 11:59 PM",
        "Monday, February 15, 2027, 11:59\u202fPM",
        "15-Feb-27 23:59",
        "2/15/27 23:59",
        "15/02/2027 23:59:00",
        "15.02.2027 23:59",
        "46433.999305556",
        "46433,999305556",
    ],
)
def test_spellings_of_one_moment(text):
    assert when(text) == datetime(2027, 2, 16, 4, 59, tzinfo=UTC)


@pytest.mark.parametrize("text", ["2027-03-01", "1 March 2027", "01.03.2027", "46447", "20270301"])
def test_a_date_alone_is_the_end_of_that_day(text):
    assert when(text).isoformat() == "2027-03-01T23:59:59-05:00"


@pytest.mark.parametrize(
    "text",
    [
        *["01/02/2027", "Monday", "1 March", "March 2027", "23:59", "3", "yes", "2027-02-30"],
        *["2027-03-01 23:59 CST", "1 March 2027 23.59", "31/31/2027", "########", "2 days"],
        *["2027-03-01 23:59 America/Nowhere", "2027-03-01 23:59 XYZ"],
    ],
)
def test_an_unclear_time_is_refused(text):
    with pytest.raises(ValueError, match="write it like"):
        when(text)


@pytest.mark.parametrize(
    ("due", "submitted", "days"),
    [
        ("2027-03-01 23:59", "2027-03-01 23:59:59.9", 0),
        ("2027-03-01 23:59", "2027-03-02 00:00:00", 1),
        ("2027-03-01 23:59", "2027-03-02 23:59:59", 1),
        ("2027-03-01 23:59", "2027-03-03 00:00:00", 2),
        ("2027-03-01", "2027-03-02 00:00:00", 1),
        ("2027-03-01 23:59", "2027-02-01 00:00", 0),
        ("2027-03-13 12:00", "2027-03-14 12:30", 2),  # 23.5 hours: the clocks went forward
        ("2027-11-06 12:00", "2027-11-07 11:30", 1),  # 24.5 hours: they went back
        ("2027-11-07 01:45 EDT", "2027-11-07 01:15 EST", 1),  # later, though the clock says not
        ("2027-11-07 01:15", "2027-11-07 01:45", 0),  # the hour that happens twice
    ],
)
def test_days_late(due, submitted, days):
    assert days_late(when(submitted), when(due, deadline=True), NEW_YORK) == days


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("2027-07-01T17:00:00", "2027-07-01T17:00:00+02:00"),
        ("2027-07-01T17:00:00Z", "2027-07-01T19:00:00+02:00"),
        ("2027-01-05", "2027-01-05T23:59:59+01:00"),
        ('"1 July 2027, 5 pm"', "2027-07-01T17:00:00+02:00"),
        ("17:00:00", None),
        ("true", None),
        ('"01/02/2027"', None),
    ],
)
def test_the_deadline_in_course_toml(tmp_path, value, expected):
    path = tmp_path / "course.toml"
    path.write_text(f'{SOURCE}due = {value}\ntimezone = "Europe/Paris"\n')
    if expected:
        assert read_course(path).due.isoformat() == expected
    else:
        with pytest.raises(UsageError, match="`due`"):
            read_course(path)


@given(
    st.datetimes(datetime(2000, 1, 1), datetime(2060, 1, 1)),
    st.sampled_from(["%Y-%m-%d %H:%M", "%A, %d %B %Y, %I:%M %p", "%d.%m.%y %H:%M"]),
)
def test_any_moment_reads_back(moment, spelling):
    expected = moment.replace(second=0, microsecond=0, tzinfo=UTC)
    assert parse_time(moment.strftime(spelling), UTC, deadline=False) == expected


@given(st.dates(date(2026, 1, 1), date(2028, 1, 1)), st.integers(0, 400), st.times())
def test_with_a_deadline_at_the_end_of_a_day_late_days_are_calendar_days(day, later, clock):
    submitted = datetime.combine(day + timedelta(later), clock, NEW_YORK)
    assert days_late(submitted, when(f"{day} 23:59", deadline=True), NEW_YORK) == later
