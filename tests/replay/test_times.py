"""Times of day mean what a person means: after days of running, and as clocks change."""

import datetime as dt
import time

import pytest

from truestep.replay.tools.times import Period, format_time, read_times

pytestmark = pytest.mark.skipif(not hasattr(time, "tzset"), reason="needs time.tzset")
DAYS = "2030-06-01T12:00+02:00/2030-06-03T00:03+02:00"
AUTUMN = "2030-10-26T12:00+02:00/2030-10-27T12:00+01:00"
SPRING = "2030-03-29T12:00+01:00/2030-03-31T12:00+02:00"
DAYTIME = "2030-06-01T10:00+02:00/2030-06-01T21:00+02:00"
NIGHT = "2030-06-01T00:10+02:00/2030-06-01T06:00+02:00"
GAP = "2030-06-01T21:00+02:00/2030-06-01T22:00+02:00 2030-06-05T10:00+02:00/2030-06-05T11:00+02:00"


@pytest.fixture(autouse=True)
def central_europe():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield
    time.tzset()


def meaning(recorded, first, last, warn=lambda _text: None):
    """The start of the range and the moment after its end, as month, day, time and offset."""
    files = [
        Period(*(int(dt.datetime.fromisoformat(t).timestamp() * 1000) for t in file.split("/")))
        for file in recorded.split()
    ]
    start, end = read_times(first, last, files, warn)
    times = start and format_time(start.first_ms), end and format_time(end.last_ms + 1)
    return " to ".join(f"{each[5:16]}{each[23:26]}" for each in times if each)


@pytest.mark.parametrize(
    ("recorded", "first", "last", "wanted"),
    [
        (DAYS, "23:59", "00:00", "06-02 23:59+02 to 06-03 00:01+02"),
        (DAYS, "00:01", "00:05", "06-03 00:01+02 to 06-03 00:06+02"),
        (DAYS, "21:14", "21:14", "06-02 21:14+02 to 06-02 21:15+02"),
        (DAYS, "21:14", "21:13", "06-02 21:14+02 to 06-03 21:14+02"),
        (DAYS, "2030-06-01T22:00", "01:00", "06-01 22:00+02 to 06-02 01:01+02"),
        (DAYS, "13:00", "2030-06-01T14:00", "06-01 13:00+02 to 06-01 14:01+02"),
        (DAYS, "23:00", None, "06-02 23:00+02"),
        (DAYS, None, "22:01Z", "06-03 00:02+02"),
        (DAYTIME, "00:00", None, "06-01 00:00+02"),
        (DAYTIME, "22:30", None, "06-01 22:30+02"),
        (NIGHT, "23:50", None, "05-31 23:50+02"),
        (NIGHT, None, "23:58", "06-01 23:59+02"),
        (GAP, "21:14", "21:15", "06-01 21:14+02 to 06-01 21:16+02"),
        (GAP, "09:00", None, "06-05 09:00+02"),
        (AUTUMN, "02:10", "02:20", "10-27 02:10+01 to 10-27 02:21+01"),
        (AUTUMN, "02:10+02:00", "02:20", "10-27 02:10+02 to 10-27 02:21+02"),
        (AUTUMN, "01:00", "04:00", "10-27 01:00+02 to 10-27 04:01+01"),
        (AUTUMN, "2030-10-27", "2030-10-27", "10-27 00:00+02 to 10-28 00:00+01"),
        (SPRING, "01:30", "02:30", "03-31 01:30+01 to 03-31 03:00+02"),
        (SPRING, "02:30", "03:10", "03-31 03:00+02 to 03-31 03:11+02"),
        (SPRING, "02:10", "02:20", "03-30 02:10+01 to 03-30 02:21+01"),
    ],
)
def test_a_range_is_the_latest_that_was_recorded(recorded, first, last, wanted):
    assert meaning(recorded, first, last) == wanted


def test_a_time_that_came_twice_is_the_one_that_was_recorded_and_is_pointed_out():
    warnings = []
    ended = "2030-10-26T12:00+02:00/2030-10-27T02:40+02:00"
    assert meaning(ended, "02:30", None, warnings.append) == "10-27 02:30+02"
    assert meaning(AUTUMN, "2030-10-27T02:30", None, warnings.append) == "10-27 02:30+01"
    meaning(AUTUMN, "03:30", None, warnings.append)
    assert len(warnings) == 2 and all("came twice" in text for text in warnings)
