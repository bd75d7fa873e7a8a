"""NOAA's yearly lists of GOES X-ray flares, which have fixed columns."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from heliocube.errors import InputError
from heliocube.io import catalog, files, text
from heliocube.notes import Remarks

FLUX_EXPONENT = {"A": -8, "B": -7, "C": -6, "M": -5, "X": -4}
# 31777000102  2220
_START = re.compile(r"31\d{9}[ A-Z]{2}\d{4}")
# 31777000102  2220 2237 2227 S15E03SF                       C 51    GOES 3.3E-03  8813
_ROW = re.compile(
    r"31\d{3}(?P<date>\d{6})..(?P<start>\d{4}).(?P<end>.{4}).(?P<peak>.{4}).(?P<location>.{6})"
    r".{25}(?P<letter>[ABCMX])(?P<size>[ \d]\d[ \d]|  \d).{17}(?P<noaa>.{5})"
)
# The blank that a few rows have for the last digit of the size, as in "C 8 ".
_LAST_BLANK = " $"


def matches(head: list[str]) -> bool:
    """Tell whether a file that starts with these lines is of this kind."""
    return any(map(_START.match, head[:20]))


def peak_flux(goes_class: pd.Series) -> np.ndarray:
    """Return the flux in W/m2 of classes like M1.5."""
    exponent = goes_class.str[0].str.upper().map(FLUX_EXPONENT).to_numpy(float, na_value=np.nan)
    size = pd.to_numeric(goes_class.str[1:].str.replace(",", "."), errors="coerce")
    return size.to_numpy(float, na_value=np.nan) / 10.0**-exponent


def _digits(cells: pa.ChunkedArray) -> np.ndarray:
    cells = pc.utf8_trim_whitespace(cells)
    return text.numbers(pc.if_else(pc.ascii_is_decimal(cells), cells, None))


def _times(day: np.ndarray, cells: pa.ChunkedArray) -> np.ndarray:
    """Add times of day like 2227 to their days. An impossible one gives NaT."""
    hour, minute = np.divmod(_digits(cells), 100)
    return day + np.where((hour <= 24) & (minute < 60), hour * 60 + minute, np.nan).astype("m8[m]")


def read(path: Path, remarks: Remarks) -> pd.DataFrame:
    """Read one list. Lines that are not flares are skipped."""
    found = []
    with files.open_file(path) as file:
        for number, line in enumerate(file, 1):
            if row := _ROW.match(line.rstrip().upper().ljust(85)):
                found.append(row.groups())
            elif line[:1].isdigit():
                remarks.skip(path.name, f"line {number} is cut off or has no flare class")
    if not found:
        raise InputError("it has no whole row")
    rows = text.Rows.of(found, _ROW.groups)
    cells = {name: rows[group - 1] for name, group in _ROW.groupindex.items()}
    day = pd.to_datetime(cells["date"].to_pandas(), format="%y%m%d", errors="coerce")
    start, end, peak = (_times(day.to_numpy("M8[ns]"), cells[n]) for n in ("start", "end", "peak"))
    if np.isnat(start).any():
        raise InputError(f"flare {np.isnat(start).argmax() + 1} has an impossible date or start")
    # Only the start is dated, so a time far before it is on the next day.
    far_before = start - np.timedelta64(12, "h")
    end, peak = (np.where(t < far_before, t + np.timedelta64(1, "D"), t) for t in (end, peak))
    tenths = _digits(pc.replace_substring_regex(cells["size"], _LAST_BLANK, "0"))
    sizes = zip(cells["letter"].to_pylist(), tenths / 10, strict=True)
    classes = pd.Series([f"{letter}{size:.1f}" for letter, size in sizes])
    noaa = _digits(cells["noaa"])
    return pd.DataFrame(
        {
            "start": start,
            "end": np.fmax(end, np.fmax(start, peak)),
            "kind": "flare",
            "peak": peak,
            "goes_class": classes,
            "peak_flux": peak_flux(classes),
            "noaa": catalog.unwrap(np.where(noaa > 0, noaa, np.nan), start),
            **catalog.positions(cells["location"]),
        }
    )
