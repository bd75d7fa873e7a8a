"""What the readers of event lists and sunspot catalogs share."""

from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from heliocube.errors import InputError
from heliocube.io import files, text
from heliocube.notes import Remarks

# S08E48, N5 W102
LOCATION = r"(?P<ns>[NS])(?P<latitude>\d\d?) ?(?P<ew>[EW])(?P<longitude>\d{1,3})"
# NOAA's numbers passed 9999 in this month, and its reports went on with four digits.
_WRAP = np.datetime64("2002-06-01")


def read_each[Source, Result](
    sources: Iterable[tuple[str, Source]], read: Callable[[Source], Result], remarks: Remarks
) -> list[Result]:
    """Read each named source. Bad ones are skipped, unless all are bad."""
    results = []
    for name, source in sources:
        with remarks.skipping(), files.naming(name):
            results.append(read(source))
    if not results:
        raise remarks.nothing_readable()
    return results


def finished(frames: Sequence[pd.DataFrame], by: list[str], remarks: Remarks) -> pd.DataFrame:
    """Join tables in order of `by`, and tell of what was skipped."""
    table = pd.concat(frames, ignore_index=True).sort_values(by, kind="stable", ignore_index=True)
    table.attrs = remarks.attrs()
    remarks.warn_of_skipped()
    return table


def positions(cells: pa.ChunkedArray) -> dict[str, np.ndarray]:
    """Read locations like S08E48 as latitude and longitude, west positive; NaN for any other.

    Examples
    --------
    >>> positions(pa.chunked_array([["S08E48", ""]]))
    {'latitude': array([-8., nan]), 'longitude': array([-48.,  nan])}
    """
    parts = pc.extract_regex(pc.ascii_upper(cells), LOCATION)

    def signed(angle: str, side: str, positive: str) -> np.ndarray:
        size = text.numbers(pc.struct_field(parts, angle))
        # 0 - size, since -size would make S00 a negative zero.
        return np.where(pc.struct_field(parts, side).to_numpy() == positive, size, 0 - size)

    return {"latitude": signed("latitude", "ns", "N"), "longitude": signed("longitude", "ew", "W")}


def unwrap(noaa: ArrayLike, time: ArrayLike) -> np.ndarray:
    """Restore the fifth digit that NOAA's region numbers have had since June 2002.

    A missing number becomes 0.

    Examples
    --------
    >>> unwrap([9997, 1], np.array(["2002-06-24"] * 2, "datetime64[ns]"))
    array([ 9997, 10001])
    """
    numbers = np.asarray(noaa, float)
    given = numbers[~np.isnan(numbers)]
    odd = given[(given != given.round()) | (np.abs(given) > 1e6)]
    if odd.size:
        raise InputError(f"{odd[0]:g} is not a NOAA region number")
    since = np.asarray(time) - _WRAP
    # The last four-digit regions were still on the disk for some weeks.
    limit = np.where(since < np.timedelta64(365, "D"), 9000, 10000)
    wrapped = (since >= np.timedelta64(0, "D")) & (numbers < limit)
    return np.nan_to_num(np.where(wrapped, numbers + 10000, numbers)).astype(np.int64)


def find_columns(names: Sequence[str], spellings: Mapping[str, Sequence[str]]) -> dict[str, int]:
    """Find the place of each of our columns by its spellings, of which the earlier is preferred."""
    keys = [text.key(name) for name in names]
    found = {}
    for ours, known in spellings.items():
        present = [spelling for spelling in known if spelling in keys]
        if present:
            found[ours] = keys.index(present[0])
    return found
