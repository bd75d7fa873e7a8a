"""What the readers of event lists and sunspot catalogs share."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from heliocube.errors import InputError
from heliocube.io import files, text

S = TypeVar("S")
T = TypeVar("T")

LOCATION = r"(?P<ns>[NS])(?P<latitude>\d\d?) ?(?P<ew>[EW])(?P<longitude>\d{1,3})"
_WRAP = np.datetime64("2002-06-01")


def read_each(
    sources: Iterable[tuple[str, S]], read: Callable[[S], T], skipped: list[str]
) -> list[T]:
    """Read each named source. Bad ones go in `skipped`, unless all are bad."""
    results = []
    for name, source in sources:
        try:
            with files.naming(name):
                results.append(read(source))
        except InputError as error:
            skipped.append(str(error))
    if not results:
        raise files.nothing_readable(skipped)
    return results


def finished(frames: Sequence[pd.DataFrame], by: list[str], skipped: list[str]) -> pd.DataFrame:
    """Join tables in order of `by`, and tell of what was skipped."""
    table = pd.concat(frames, ignore_index=True).sort_values(by, kind="stable", ignore_index=True)
    table.attrs["skipped"] = skipped
    if skipped:
        warnings.warn(files.skipped_warning(skipped), stacklevel=3)
    return table


def positions(cells: pa.ChunkedArray) -> dict[str, np.ndarray]:
    """Read locations like S08E48 as latitude and longitude, west positive; NaN for any other.

    Examples
    --------
    >>> positions(pa.chunked_array([["S08E48", ""]]))
    {'latitude': array([-8., nan]), 'longitude': array([-48.,  nan])}
    """
    parts = pc.extract_regex(pc.ascii_upper(cells), LOCATION)
    result = {}
    for name, side, positive in (("latitude", "ns", "N"), ("longitude", "ew", "W")):
        sign = np.where(pc.struct_field(parts, side).to_numpy() == positive, 1, -1)
        result[name] = sign * text.numbers(pc.struct_field(parts, name)) + 0.0
    return result


def unwrap(noaa: ArrayLike, time: ArrayLike) -> np.ndarray:
    """Restore the fifth digit that NOAA's region numbers have had since June 2002.

    A missing number becomes 0.

    Examples
    --------
    >>> unwrap([9997, 1], np.array(["2002-06-24"] * 2, "datetime64[ns]"))
    array([ 9997, 10001])
    """
    noaa, since = np.asarray(noaa, float), np.asarray(time) - _WRAP
    if (odd := noaa[~np.isnan(noaa) & ((noaa != noaa.round()) | (np.abs(noaa) > 1e6))]).size:
        raise InputError(f"{odd[0]:g} is not a NOAA region number")
    # The last four-digit regions were still on the disk for some weeks.
    limit = np.where(since < np.timedelta64(365, "D"), 9000, 10000)
    wrapped = (since >= np.timedelta64(0, "D")) & (noaa < limit)
    return np.nan_to_num(noaa + 10000 * wrapped).astype(np.int64)


def find_columns(names: Sequence[str], aliases: dict[str, str]) -> dict[str, int]:
    """Find columns by their spellings, of which the earlier is preferred."""
    keys = [text.key(name) for name in names]
    found = {
        ours: [keys.index(a) for a in known.split() if a in keys] for ours, known in aliases.items()
    }
    return {ours: places[0] for ours, places in found.items() if places}
