import datetime

import astropy.units as u
import numpy as np
import pyarrow as pa
import pytest
from astropy.time import Time
from hypothesis import given, settings
from hypothesis import strategies as st

from heliocube.errors import InputError
from heliocube.io import time_fields, times
from heliocube.io.dates import Dates

SPELLINGS = [
    "%Y-%m-%dT%H:%M:%S",
    "%Y-%m-%d %H:%M:%S.000Z",
    "%Y/%m/%d %H%M%S",
    "%Y-%m-%d/%H:%M:%S",
    "%Y%m%dT%H%M%S",
    "%Y-%jT%H:%M:%SZ",
    "%d.%m.%Y %H:%M:%S",
    "%d/%m/%Y %H:%M:%S",
    "%m/%d/%Y %I:%M:%S %p",
    "%d-%b-%Y %H:%M:%S UT",
    "%a, %B %d, %Y %H:%M:%S +0000",
]


def read(*cells, day_first=None):
    return Dates(day_first).read(pa.chunked_array([cells], pa.string()))


@pytest.mark.parametrize("spelling", SPELLINGS)
@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.lists(st.datetimes(datetime.datetime(1960, 1, 1), datetime.datetime(2090, 1, 1))))
def test_every_unambiguous_spelling_gives_the_same_times(spelling, stamps):
    stamps = [t.replace(microsecond=0) for t in [*stamps, datetime.datetime(2003, 10, 29)]]
    result = read(*(stamp.strftime(spelling) for stamp in stamps))
    np.testing.assert_array_equal(result, np.array(stamps, "M8[ns]"))


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["01/02/2003", "02/03/2003"], "day or month first"),
        (["13/02/2003", "02/13/2003"], "impossible date"),
        (["29/10/03"], "four-digit year"),
        (["37923.5"], "any epoch"),
        (["1067407200"], "any epoch"),
        (["2003-02-30"], "impossible date"),
        (["2003-366"], "impossible date"),
        (["9999-01-01T00:00"], "impossible date"),
        (["2003-10-29 25:00"], "not a time of day"),
        (["2003-10-29 06:00 EST"], "in UTC"),
        (["soon"], "not a date"),
    ],
)
def test_an_ambiguous_or_impossible_date_names_its_cause(cells, cause):
    with pytest.raises(InputError, match=cause):
        read(*cells)


def test_the_order_of_day_and_month_can_be_given():
    assert read("01/02/2003", day_first=True)[0] == np.datetime64("2003-02-01")
    assert read("01/02/2003", day_first=False)[0] == np.datetime64("2003-01-02")


def test_zones_midnight_leap_seconds_and_blanks():
    result = read("2003-10-29 02:00+02:00", "2003-10-28 2400", "2016-12-31T23:59:60", None)
    expected = ["2003-10-29", "2003-10-29", "2016-12-31T23:59:59", "NaT"]
    np.testing.assert_array_equal(result, np.array(expected, "M8[ns]"))


@pytest.mark.parametrize(
    "fields",
    [
        {"year": 2004, "day": 61, "hour": 6, "minute": 0, "second": 0},
        {"year": 2004, "month": 3, "day": 1, "hour": 6},
        {"year": 2004, "day": 61, "fp_doy": 61.25},
        {"fp_year": round(2004 + 60.25 / 366, 8)},
        {"ace_epoch": (8 * 365 + 2 + 60.25) * 86400},
    ],
)
def test_calendar_fields(fields):
    result = time_fields.from_fields(
        {name: np.array([value], float) for name, value in fields.items()}
    )
    assert result[0] == np.datetime64("2004-03-01T06:00")


def test_arguments():
    forms = ["2003-10-29T02:00+02:00", np.datetime64("2003-10-29"), Time("2003-10-29").tai]
    assert {times.to_time(form) for form in forms} == {np.datetime64("2003-10-29", "ns")}
    forms = ["1h", "1H", "h", "60min", 3600 * u.s, datetime.timedelta(hours=1)]
    assert {times.duration(form) for form in forms} == {times.HOUR}
    for bad in ("", "fast", "0s", "-1h", 64, "64", 1 * u.km):
        with pytest.raises(InputError, match="positive duration"):
            times.duration(bad)
    for bad in (2003, "", "later"):
        with pytest.raises(InputError, match="not a"):
            times.to_time(bad)
