"""The columns that give a table's time, and times from those that hold numbers."""

import functools
import re
from collections.abc import Mapping, Sequence

import numpy as np

from heliocube.errors import InputError
from heliocube.io import text

YEARS = (1850, 2100)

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
# The end of "Time (UTC)"
_ZONE_SUFFIX = re.compile(r"(?i)\s*[(\[](utc?|gmt)[)\]]$")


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
    return start + np.rint((day - 1.0) * 86400).astype("m8[s]") + since_midnight(fields)


def _next(period: np.ndarray) -> np.ndarray:
    """Return the years, or months, that follow these."""
    return (period.astype(np.int64) + 1).astype(period.dtype)


def since_midnight(fields: Mapping[str, np.ndarray]) -> np.ndarray:
    """Add up whichever of the hour, minute and second are among the fields."""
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
