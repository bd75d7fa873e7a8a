"""Times and durations as users give them, and as we tell of them. Times are naive UTC."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa

from heliocube.aliases import Duration, Instant
from heliocube.errors import InputError
from heliocube.io.dates import Dates

SECOND = 10**9
HOUR = 3600 * SECOND
DAY = 24 * HOUR

# 2003, 2003-10
_YEAR_OR_MONTH = re.compile(r"\d{4}(-\d\d)?")


def to_time(value: Instant) -> np.datetime64:
    """Return a time argument (text, datetime, datetime64 or astropy Time) in UTC.

    Examples
    --------
    >>> str(to_time("2003-10-29T02:00+02:00"))
    '2003-10-29T00:00:00.000000000'
    """
    if hasattr(value, "utc"):
        value = value.utc.datetime64
    if isinstance(value, str) and not _YEAR_OR_MONTH.fullmatch(value):
        value = Dates().read(pa.chunked_array([[value]]))[0]
    try:
        if isinstance(value, int | float) or pd.isna(value):
            raise TypeError("a bare number is not a time")
        return pd.to_datetime(value, utc=True).tz_localize(None).as_unit("ns").to_datetime64()
    except (ValueError, TypeError) as error:
        raise InputError(f"{value!r} is not a time; write it like 2003-10-29T06:00") from error


def _as_timedelta(value: Duration) -> pd.Timedelta:
    if hasattr(value, "to_value"):
        return pd.Timedelta(seconds=float(value.to_value("s")))
    if isinstance(value, int | float):
        raise TypeError("a bare number has no unit")
    if not isinstance(value, str):
        return pd.Timedelta(value)
    if not value or value.replace(".", "").isdigit():
        raise ValueError("a bare number has no unit")
    spelled = value if value[0] in "0123456789.-" else f"1{value}"
    if spelled[-1] in "dDHS":
        # pandas takes days only in capitals, and hours and seconds only in small letters.
        spelled = spelled.lower().replace("d", "D")
    return pd.Timedelta(spelled)


def duration(value: Duration, name: str = "cadence") -> int:
    """Return a duration (text, a timedelta or an astropy quantity) in nanoseconds."""
    try:
        length = int(_as_timedelta(value).value)
    except ValueError, TypeError:
        length = 0
    if length <= 0:
        raise InputError(f"{name} must be a positive duration such as '64s' or '1h', not {value!r}")
    return length


def nanoseconds(index: pd.Index) -> np.ndarray:
    """Return an index of dates, in any unit or time zone, as int64 nanoseconds in UTC."""
    stamps = pd.DatetimeIndex(index)
    return (stamps.tz_convert(None) if stamps.tz else stamps).to_numpy("M8[ns]").view(np.int64)


def spoken(length: int) -> str:
    """Write a duration, given in nanoseconds, in its largest whole unit.

    Examples
    --------
    >>> spoken(64 * 10**9), spoken(7200 * 10**9)
    ('64 s', '2 h')
    """
    for unit, size in (("d", DAY), ("h", HOUR), ("min", 60 * SECOND)):
        if length % size == 0:
            return f"{length / size:g} {unit}"
    return f"{length / SECOND:g} s"
