"""The observer's place, as coordinates on time."""

import math
from collections.abc import Mapping

import numpy as np
import xarray as xr

from heliocube import missions, variables
from heliocube.aliases import Attributes
from heliocube.io.times import DAY, HOUR, nanoseconds
from heliocube.io.wind import earth
from heliocube.io.wind.records import Fix
from heliocube.missions.lookup import NEAR_EARTH
from heliocube.variables.wind_measured import PLACE_NAMES

# How far from Earth's own a place may be, and still be near Earth.
_NEAR = {"observer_distance": 0.025, "observer_latitude": 2.0, "observer_longitude": 5.0}
_FEW_ROWS = 100
# A piece's track has a fix at each end, and one in each of these spans.
_FIX_EVERY = 10 * DAY
# A place is taken to hold for this long beyond the ends of its table.
HOLD = HOUR


def attrs(name: str, near_earth: bool) -> Attributes:
    """Return the attributes of one of the coordinates."""
    if near_earth and name == "observer_distance":
        return variables.attrs(name) | {NEAR_EARTH: 1}
    return variables.attrs(name)


def _difference(name: str, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    if name == "observer_longitude":
        return (one - other + 180) % 360 - 180
    return one - other


def is_away(time: np.ndarray, values: Mapping[str, np.ndarray], cadence: int) -> bool:
    """Tell whether these rows give a place that is not near Earth."""
    given = [name for name in PLACE_NAMES if name in values]
    if not given:
        return False
    # A few rows show most places to be far, and only one near Earth needs them all.
    if len(time) > _FEW_ROWS and is_away(
        time[:_FEW_ROWS], {name: values[name][:_FEW_ROWS] for name in given}, cadence
    ):
        return True
    earths = earth.place(time)
    # A mean over a long bin is not the longitude at its start.
    turned = earth.SIDEREAL_RATE * cadence / DAY
    limits = _NEAR | {"observer_longitude": _NEAR["observer_longitude"] + turned}
    return any(
        (np.abs(_difference(name, values[name], earths[name])) > limits[name]).any()
        for name in given
    )


def track(time: np.ndarray, values: Mapping[str, np.ndarray]) -> list[Fix]:
    """Pick a few of the places that sorted rows give."""
    columns = [values.get(name) for name in PLACE_NAMES]
    given = [np.isfinite(column) for column in columns if column is not None]
    rows = np.flatnonzero(np.any(given, axis=0)) if given else np.zeros(0, int)
    if not rows.size:
        return []
    starts = np.flatnonzero(np.diff(time[rows] // _FIX_EVERY)) + 1
    rows = rows[np.unique([0, *starts, len(rows) - 1])]
    return list(
        map(Fix, time[rows].tolist(), *(_rounded(column, rows) for column in columns), strict=True)
    )


def _rounded(column: np.ndarray | None, rows: np.ndarray) -> list[float | None]:
    if column is None:
        return [None] * len(rows)
    values = column[rows].astype(np.float64).round(3).tolist()
    return [None if math.isnan(value) else value for value in values]


def interpolate(
    name: str, time: np.ndarray, known_at: np.ndarray, known: np.ndarray, cadence: int
) -> np.ndarray:
    """Carry one coordinate from a coarser table to `time`, between its consecutive rows."""
    valid = np.isfinite(known)
    known_at, known = known_at[valid], known[valid].astype(np.float64)
    if not len(known):
        return np.full(len(time), np.nan, np.float32)
    after = known_at.searchsorted(time, "right")
    left, right = np.maximum(after - 1, 0), np.minimum(after, len(known) - 1)
    span = known_at[right] - known_at[left]
    between = (span > 0) & (span <= 1.5 * cadence)
    share = (time - known_at[left]) / np.maximum(span, 1)
    blended = known[left] + share * _difference(name, known[right], known[left])
    nearest = np.where(share <= 0.5, left, right)
    held = np.where(np.abs(time - known_at[nearest]) <= HOLD, known[nearest], np.nan)
    result = np.where(between, blended, held)
    return earth.as_longitude(result) if name == "observer_longitude" else result.astype(np.float32)


def _coordinate(time: np.ndarray, name: str, share: float) -> np.ndarray:
    return earth.place(time, share)[name]


def with_place(ds: xr.Dataset) -> xr.Dataset:
    """Give a cube from near Earth its observer's place, if it has none. A lazy cube stays lazy."""
    if "time" not in ds.indexes or ds.variables.keys() & set(PLACE_NAMES):
        return ds
    if not missions.near_earth(ds):
        return ds
    share = missions.earth_share(str(ds.attrs.get("source", "")))
    time = nanoseconds(ds.indexes["time"])
    chunked = [v.chunksizes["time"] for v in ds.variables.values() if "time" in v.chunksizes]
    if chunked:
        import dask.array as da

        lazy = da.from_array(time, chunks=(chunked[0],))
        place = {n: lazy.map_blocks(_coordinate, n, share, dtype=np.float32) for n in PLACE_NAMES}
    else:
        place = earth.place(time, share)
    return ds.assign_coords(
        {name: ("time", values, attrs(name, near_earth=True)) for name, values in place.items()}
    )
