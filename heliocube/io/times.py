"""Times from text, calendar fields and users' arguments, as naive UTC datetime64[ns]."""

import calendar
import contextlib
import datetime
import functools
import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from heliocube.aliases import Duration, Instant
from heliocube.errors import InputError
from heliocube.io import text
from heliocube.io.text import CellError

SECOND = 10**9
HOUR = 3600 * SECOND
DAY = 24 * HOUR
YEARS = (1850, 2100)
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")

# What each time field may be called, as `text.key` spells it.
FIELDS = {
    "stamp": "datetime timestamp epoch timetag utc timeutc utctime datetimeutc isotime",
    "date": "date utdate dateutc",
    "clock": "time ut hhmm clock timeut",
    "year": "year yr yyyy",
    "month": "month mo mon",
    "day": "day da",
    "doy": "doy dayofyear",
    "hour": "hour hr hh",
    "minute": "minute min mn",
    "second": "second sec ss",
    "fp_year": "fpyear decimalyear",
    "fp_doy": "fpdoy",
    "ace_epoch": "aceepoch",
}
_FIELD_OF = {name: field for field, names in FIELDS.items() for name in names.split()}
TEXT_FIELDS = ("stamp", "date", "clock", "month")

_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\s+)?"
# 20031029, 2003-302, 2003/10/29, 29 Oct 2003, Oct 29, 2003
_DATE = r"\d{8}|\d{4}-\d{3}|(?:\d+|[a-z]{3,9})[-/., ]+(?:\d+|[a-z]{3,9})[-/., ]+\d{1,4}"
_STAMP = rf"(?i)^{_WEEKDAY}(?P<date>{_DATE})[T_,/ ]*(?P<clock>.*)$"
# 06:30, 0630, 6:30:15.5 PM, 06:30Z, 06:30 +02:00
_CLOCK = re.compile(
    r"(?:(\d\d?)(?::?(\d\d)(?::?(\d\d(?:[.,]\d+)?))?)?)?\s*(?:([ap])\.?m\.?)?"
    r"\s*(?:z|utc?|gmt)?\s*(?:([-+])(\d\d):?(\d\d)?)?",
    re.IGNORECASE,
)
# A time of day that cannot be hours alone: 630, 0630, 45
_HOURS_AND_MINUTES = r"^(\d{3,4}|2[5-9]|[3-5]\d)$"
# 2003, 2003-10
_YEAR_OR_MONTH = re.compile(r"\d{4}(-\d\d)?")
# A number, unless it has as many digits as a date with or without its time: 37923, 2003.83
_COUNT = r"^(\d{1,7}|\d{9,11}|\d{13}|\d+[.,]\d+)$"
# A long number that is not a date with dots: 1067407200.5, but not 29.10.2003
_LONG_NUMBER = re.compile(r"[\d.]{9,}(?<!\.\d{4})")
# 29/10/2003, 10-29-2003
_YEAR_LAST = re.compile(r"(\d\d?)[^\dA-Za-z]+(\d\d?)[^\dA-Za-z]+\d{4}")
_PACKED_DATE = re.compile(r"^(\d{4})(\d\d)(\d\d)$")
_DATE_WORD = re.compile(r"\d+|[A-Za-z]+")
# 10, 10.0
_MONTH_NUMBER = re.compile(r"(\d\d?)(\.0*)?")
# The end of "Time (UTC)"
_ZONE_SUFFIX = re.compile(r"(?i)\s*[(\[](utc?|gmt)[)\]]$")


class DayOrMonthError(CellError):
    """A date like 01/02/2003, which no date read so far has settled."""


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
        # pandas now takes days only in capitals, and hours and seconds only in small letters.
        spelled = spelled.lower().replace("d", "D")
    return pd.Timedelta(spelled)


def duration(value: Duration, name: str = "cadence") -> int:
    """Return a duration (text, a timedelta or an astropy quantity) in nanoseconds."""
    try:
        length = int(_as_timedelta(value).value)
    except (ValueError, TypeError):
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


def looks_like_date(cell: str) -> bool:
    """Tell whether a cell starts with something shaped like a date."""
    return bool(re.match(_STAMP, cell)) and not _LONG_NUMBER.fullmatch(cell)


def _check(values: np.ndarray, low: float, high: float | np.ndarray, what: str) -> None:
    bad = ~((values >= low) & (values < high))
    if bad.any():
        raise InputError(f"a row has the impossible {what} {values[bad][0]:g}")


def _year_start(year: np.ndarray) -> np.ndarray:
    return (year.astype(np.int64) - 1970).astype("M8[Y]")


def _day_of_year(fields: Mapping[str, np.ndarray]) -> np.ndarray:
    """Return the fractional day if nothing else gives the time of day, and else the whole one."""
    if "fp_doy" in fields and not fields.keys() & {"hour", "clock"}:
        return fields["fp_doy"]
    return next(fields[name] for name in ("doy", "day", "fp_doy") if name in fields)


def from_fields(fields: Mapping[str, np.ndarray]) -> np.ndarray:
    """Combine numeric time fields, named as in `FIELDS`.

    Without a month, ``day`` is the day of the year. A leap second reads as the second before it,
    and a row whose year is missing or a fill as NaT.
    """
    timed = next(fields[name] for name in ("year", "fp_year", "ace_epoch") if name in fields) > 0
    if not timed.all():
        stamps = np.full(len(timed), "NaT", "M8[ns]")
        stamps[timed] = from_fields({name: values[timed] for name, values in fields.items()})
        return stamps
    if "year" not in fields or not fields.keys() & {"day", "doy", "fp_doy"}:
        return _from_count(fields)
    _check(fields["year"], *YEARS, "year")
    period = _year_start(fields["year"])
    if "month" in fields and "day" in fields:
        _check(fields["month"], 1, 13, "month")
        period, day = period + (fields["month"].astype(int) - 1).astype("m8[M]"), fields["day"]
    else:
        day = _day_of_year(fields)
    start = period.astype("M8[D]")
    _check(day, 1, (_next(period).astype("M8[D]") - start).astype(int) + 1, "day")
    day = np.floor(day) if fields.keys() & {"hour", "clock"} else day
    # A fractional day is written too coarsely to mean less than a second.
    return start + np.rint((day - 1.0) * 86400).astype("m8[s]") + _clock(fields)


def _next(period: np.ndarray) -> np.ndarray:
    """Return the years, or months, that follow these."""
    return (period.astype(np.int64) + 1).astype(period.dtype)


def _clock(fields: Mapping[str, np.ndarray]) -> np.ndarray:
    seconds = np.zeros(1)
    for name, size, limit in (("hour", 3600, 24.01), ("minute", 60, 60), ("second", 1, 61)):
        if name in fields:
            _check(fields[name], 0, limit, name)
            seconds = seconds + fields[name] * float(size)
    if "second" in fields:
        leap = (fields["second"] >= 60) & (seconds >= 86400)
        seconds = np.where(leap, seconds - 1, seconds)
    return np.rint(seconds * 1000).astype("m8[ms]").astype("m8[ns]")


def _from_count(fields: Mapping[str, np.ndarray]) -> np.ndarray:
    if "fp_year" in fields:
        _check(fields["fp_year"], *YEARS, "year")
        year = _year_start(fields["fp_year"])
        start = year.astype("M8[s]")
        length = (_next(year).astype("M8[s]") - start).astype(float)
        return (start + np.rint(fields["fp_year"] % 1 * length).astype("m8[s]")).astype("M8[ns]")
    _check(fields["ace_epoch"], 0, 3.2e9, "ACEepoch")
    return np.datetime64("1996", "ns") + np.rint(fields["ace_epoch"] * 1000).astype("m8[ms]")


@functools.lru_cache(4096)
def _field(label: str) -> str | None:
    # CDAWeb ends the time's label with its format.
    if "yyyy-mm-ddthh:mm:ss" in label.lower():
        return "stamp"
    return _FIELD_OF.get(text.key(_ZONE_SUFFIX.sub("", label)))


def is_time_field(label: str) -> bool:
    """Tell whether a column's name is that of a time or a part of one."""
    return _field(label) is not None


def time_columns(names: Sequence[str]) -> dict[str, int]:
    """Find the columns that give the time, by field. Empty if they are not enough."""
    found: dict[str, int] = {}
    for i, name in enumerate(names):
        if field := _field(name):
            found.setdefault(field, i)
    clock = ("hour", "minute", "second") if "hour" in found else ("clock",)
    for needed, optional in (
        (("date",), clock),
        (("year", "month", "day"), clock),
        (("year", "doy"), (*clock, "fp_doy")),
        (("year", "day"), (*clock, "fp_doy")),
        (("year", "fp_doy"), ()),
        (("stamp",), ()),
        (("clock",), ()),
        (("fp_year",), ()),
        (("ace_epoch",), ()),
    ):
        if found.keys() >= set(needed):
            chosen = {field: found[field] for field in (*needed, *optional) if field in found}
            if "stamp" in found and not chosen.keys() & {"clock", "hour"}:
                return {"stamp": found["stamp"]}
            return {"stamp": found["clock"]} if needed == ("clock",) else chosen
    return {}


def _month(word: str) -> int:
    if found := _MONTH_NUMBER.fullmatch(word):
        return int(found[1])
    if word[:3].lower() not in MONTHS:
        raise CellError(word, "is not a month")
    return MONTHS.index(word[:3].lower()) + 1


def _time_of_day(clock: str) -> int:
    found = _CLOCK.fullmatch(clock.zfill(4) if clock.isdigit() and len(clock) == 3 else clock)
    if not found:
        raise CellError(clock, "is not a time of day in UTC")
    hour, minute, second, half, sign, zone_hour, zone_minute = found.groups("0")
    hours, seconds = int(hour), float(second.replace(",", "."))
    if half != "0":
        hours = hours % 12 + (12 if half.lower() == "p" else 0)
    total = hours * 3600 + int(minute) * 60 + seconds
    if seconds >= 60:
        total -= 1  # A leap second.
    if total > 86400 or int(minute) > 59 or seconds >= 61:
        raise CellError(clock, "is not a time of day")
    zone = (int(zone_hour) * 3600 + int(zone_minute) * 60) * (-1 if sign == "-" else 1)
    return round((total - zone) * 1e6) * 1000


def _distinct(cells: pa.ChunkedArray) -> tuple[list[str], np.ndarray]:
    coded = cells.combine_chunks().dictionary_encode()
    return coded.dictionary.to_pylist(), coded.indices.to_numpy()


def _iso(cells: pa.ChunkedArray) -> np.ndarray | None:
    for zone in (None, "UTC"):
        with contextlib.suppress(pa.ArrowInvalid):
            # A failed cast is slow, so one cell is tried first.
            cells[:1].cast(pa.timestamp("ns", zone))
            return cells.cast(pa.timestamp("ns", zone)).to_numpy()
    return None


def times_of_day(cells: pa.ChunkedArray) -> np.ndarray:
    """Read ``06:30``, ``0630``, ``6:30:15.5 PM`` and the like as time since midnight."""
    stamps = _iso(pc.binary_join_element_wise("1970-01-01T", cells, ""))
    if stamps is not None:
        return stamps.view("m8[ns]")
    clocks, index = _distinct(cells)
    return np.array([_time_of_day(clock) for clock in clocks], "m8[ns]")[index]


class Dates:
    """Reads the dates of one file, remembering whether it puts the day or the month first.

    Parameters
    ----------
    day_first : bool, optional
        How to read a date like 01/02/2003. By default the file's other dates must settle it.
    """

    def __init__(self, day_first: bool | None = None) -> None:
        self.day_first = day_first

    def read(self, cells: pa.ChunkedArray) -> np.ndarray:
        """Read dates, with or without a time of day. An empty cell gives NaT."""
        stamps = _iso(cells)
        if stamps is not None:
            return stamps
        cells = text.clean(cells)
        present = cells.is_valid().to_numpy()
        stamps = np.full(len(cells), "NaT", "M8[ns]")
        cells = cells.drop_null()
        parts = pc.extract_regex(cells, _STAMP)
        count = text.first_match(cells, _COUNT)
        if count or parts.null_count:
            cell = count or cells.filter(parts.is_null())[0].as_py()
            kind = "a number, which could count from any epoch" if count else "not a date"
            raise CellError(cell, f"is {kind}; write times like 2003-10-29T06:00")
        if len(cells):
            days = self._days(pc.struct_field(parts, "date"))
            stamps[present] = days + times_of_day(pc.struct_field(parts, "clock"))
        return stamps

    def read_together(self, columns: Sequence[pa.ChunkedArray]) -> list[np.ndarray]:
        """Read columns of one length, any of which may settle the order of day and month."""
        cells = pa.chunked_array([chunk for column in columns for chunk in column.chunks])
        return np.split(self.read(cells), len(columns))

    def _days(self, cells: pa.ChunkedArray) -> np.ndarray:
        dates, index = _distinct(cells)
        if self.day_first is None:
            self._settle(dates)
        return np.array([self.day(date) for date in dates], "M8[ns]")[index]

    def _settle(self, dates: list[str]) -> None:
        for found in filter(None, map(_YEAR_LAST.fullmatch, dates)):
            first, second = map(int, found.groups())
            if max(first, second) > 12:
                self.day_first = first > 12
                return

    def _has_day_first(self, date: str, one: str, other: str, year_first: bool) -> bool:
        """Tell which of the two words that are not a date's year is its day."""
        if one.isalpha() or other.isalpha():
            return other.isalpha()
        if year_first:
            return False
        if self.day_first is not None:
            return self.day_first
        if max(int(one), int(other)) > 12:
            return int(one) > 12
        if "." in date or int(one) == int(other):
            return True  # Wherever dots are the custom, so is the day first.
        raise DayOrMonthError(date, "is ambiguous: day or month first? Write dates like 2003-10-29")

    def day(self, date: str) -> datetime.datetime:
        """Read one date."""
        words = _DATE_WORD.findall(_PACKED_DATE.sub(r"\1 \2 \3", date))
        years = [word for word in words if word.isdigit() and len(word) == 4]
        if len(words) not in (2, 3):
            raise CellError(date, "is not a date")
        if len(years) != 1:
            raise CellError(date, "is ambiguous without a four-digit year")
        year, rest = int(years[0]), [word for word in words if word != years[0]]
        if not YEARS[0] <= year < YEARS[1]:
            raise CellError(date, "is an impossible date")
        if len(rest) == 1:
            days_in_year = 366 if calendar.isleap(year) else 365
            if not rest[0].isdigit() or not 0 < int(rest[0]) <= days_in_year:
                raise CellError(date, "is an impossible date")
            return datetime.datetime(year, 1, 1) + datetime.timedelta(int(rest[0]) - 1)
        day_first = self._has_day_first(date, rest[0], rest[1], year_first=words[0] == years[0])
        day, month = rest if day_first else rest[::-1]
        try:
            return datetime.datetime(year, _month(month), int(day))
        except ValueError as error:
            raise CellError(date, "is an impossible date") from error

    def of_rows(self, rows: text.Rows, columns: Mapping[str, int]) -> np.ndarray:
        """Read each row's time from the columns that `time_columns` found."""
        if "stamp" in columns:
            return self.read(rows[columns["stamp"]])
        fields = {f: rows.numbers(i) for f, i in columns.items() if f not in TEXT_FIELDS}
        if "month" in columns:
            words, index = _distinct(text.clean(rows[columns["month"]]).fill_null(""))
            fields["month"] = np.array(list(map(_month, words)))[index]
        clock = np.zeros(1, "m8[ns]")
        if "clock" in columns:
            cells = text.clean(rows[columns["clock"]])
            if cells.null_count:
                raise InputError("a row has no time of day")
            if looks_like_date(cells[0].as_py()):
                return self.read(cells)
            # A spreadsheet drops the leading zeros of HHMM, but hours alone stop at 24.
            if text.first_match(cells, _HOURS_AND_MINUTES):
                cells = pc.utf8_lpad(cells, 4, "0")
            clock = fields["clock"] = times_of_day(cells)
        if "date" in columns:
            dates, index = _distinct(rows[columns["date"]].fill_null(""))
            days = self.read(pa.chunked_array([dates], pa.string()))[index]
            return (days.astype("M8[D]") if fields else days) + _clock(fields) + clock
        return from_fields(fields) + clock
