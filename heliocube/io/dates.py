"""Dates and times of day as files spell them, read as naive UTC datetime64[ns]."""

import calendar
import contextlib
import datetime
import re
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heliocube.errors import InputError
from heliocube.io import text
from heliocube.io.text import CellError
from heliocube.io.time_fields import TEXT_FIELDS, YEARS, from_fields, since_midnight

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")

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


class DayOrMonthError(CellError):
    """A date like 01/02/2003, which no date read so far has settled."""


def looks_like_date(cell: str) -> bool:
    """Tell whether a cell starts with something shaped like a date."""
    return bool(re.match(_STAMP, cell)) and not _LONG_NUMBER.fullmatch(cell)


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


def _times_of_day(cells: pa.ChunkedArray) -> np.ndarray:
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
            stamps[present] = days + _times_of_day(pc.struct_field(parts, "clock"))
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
            clock = fields["clock"] = _times_of_day(cells)
        if "date" in columns:
            dates, index = _distinct(rows[columns["date"]].fill_null(""))
            days = self.read(pa.chunked_array([dates], pa.string()))[index]
            return (days.astype("M8[D]") if fields else days) + since_midnight(fields) + clock
        return from_fields(fields) + clock
