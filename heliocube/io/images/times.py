"""The times in solar FITS headers, as UTC."""

import contextlib
import re
from datetime import datetime
from typing import TypedDict

import numpy as np

from heliocube.errors import InputError
from heliocube.geometry import tai_minus_utc
from heliocube.io.images.cards import Cards

YEARS = range(1960, 2100)
NO_TIME = np.datetime64("NaT", "ns")
# Matches 2006.06.29_00:03:30_TAI and 2006-06-29T00:00:27.5Z.
_STAMP = re.compile(
    r"(\d{4})[-./](\d\d)[-./](\d\d)[T_ ](\d\d):(\d\d)(?::(\d\d(?:\.\d*)?))?(?:Z|_(TAI|UTC?))?"
)


class Times(TypedDict):
    """The fields of `Frame` that say when an image was taken."""

    time: np.datetime64
    start_time: np.datetime64
    slot_time: np.datetime64
    exposure: float


def _seconds(seconds: float) -> np.timedelta64:
    return np.timedelta64(round(seconds * 1e9), "ns")


def parse(text: str, scale: str = "UTC") -> np.datetime64:
    """Read an ISO or JSOC time as UTC; anything else is NaT.

    Examples
    --------
    >>> str(parse("2006.06.29_00:03:30_TAI"))
    '2006-06-29T00:02:57.000000000'
    """
    if not (match := _STAMP.fullmatch(text)):
        return NO_TIME
    year, month, day, hour, minute, second, named_scale = match.groups()
    if int(year) not in YEARS:
        return NO_TIME
    try:
        time: np.datetime64 = np.datetime64(f"{year}-{month}-{day}T{hour}:{minute}", "ns")
    except ValueError:
        return NO_TIME
    time += _seconds(float(second or 0))
    if (named_scale or scale) == "TAI":
        guess = time - _seconds(float(tai_minus_utc(time)))
        time -= _seconds(float(tai_minus_utc(guess)))
    return time


def as_tai(time: np.datetime64) -> str:
    """Write a UTC time as JSOC does.

    Examples
    --------
    >>> as_tai(np.datetime64("2006-06-29T00:02:57"))
    '2006.06.29_00:03:30_TAI'
    """
    text = np.datetime_as_string(time + _seconds(float(tai_minus_utc(time))), "us")
    return text.replace("-", ".").replace("T", "_").rstrip("0").rstrip(".") + "_TAI"


def _start(cards: Cards, scale: str) -> np.datetime64:
    date = cards.text("DATE-OBS", "DATE_OBS")
    if date[3:6].isalpha():
        with contextlib.suppress(ValueError):
            date = datetime.strptime(date, "%d-%b-%Y").date().isoformat()
    clock = cards.text("TIME-OBS", "TIME_OBS")
    for text in (date, cards.text("DATE_OBS"), f"{date}T{clock}", cards.text("DATE-BEG")):
        if not np.isnat(time := parse(text, scale)):
            return time
    return NO_TIME


def frame_times(cards: Cards) -> Times:
    """Return a header's mid-exposure, start and slot times, and its exposure."""
    scale = cards.text("TIMESYS")
    exposure = cards.number("INTERVAL", "EXPTIME")
    start = _start(cards, scale)
    time = parse(cards.text("T_OBS"), scale)
    if np.isnat(time):
        time = parse(cards.text("DATE-AVG"), scale)
    if np.isnat(time):
        time = start + _seconds(exposure / 2 if 0 < exposure < 86400 else 0)
    if np.isnat(time):
        given = cards.text("T_OBS", "DATE-OBS", "DATE_OBS")
        cause = f"{given!r} is no date and time from {YEARS.start} to {YEARS.stop - 1}"
        raise InputError(f"has no observation time: {cause if given else 'no T_OBS or DATE-OBS'}")
    slot = parse(cards.text("T_REC"), scale)
    return {"time": time, "start_time": start, "slot_time": slot, "exposure": exposure}
