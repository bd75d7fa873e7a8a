"""Fill any stretch of a planned grid from the pieces that touch it."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import xarray as xr

from heliocube import variables
from heliocube.io.wind import binning
from heliocube.io.wind.clean import VERSION
from heliocube.io.wind.names import MEASURED
from heliocube.io.wind.plan import Plan, Series, bins, lead
from heliocube.io.wind.records import Piece, Samples
from heliocube.variables.wind_measured import PLACE_NAMES

# The most samples of one series that are gathered at a time.
WINDOW_ROWS = 2**17

Load = Callable[[Piece], Samples]


def _gather(series: Series, load: Load, start: int, stop: int) -> tuple[list[Samples], int]:
    """Return the samples in [start, stop), best first, less those that a reissue replaces."""
    parts, replaced = [], 0
    newer: dict[str, list[Piece]] = {}
    for piece in series.pieces:
        if not piece.rows or piece.last < start or piece.first >= stop:
            continue
        time, values = load(piece)
        if piece.first < start or piece.last >= stop:
            # Copies, so that the rest of the piece can be freed.
            rows = slice(*time.searchsorted([start, stop]))
            time, values = time[rows].copy(), values[:, rows].copy()
        issues = newer.setdefault(VERSION.sub("", piece.file), [])
        for other in issues:
            if other.origin.version > piece.origin.version:
                keep = (time < other.first) | (time > other.last)
                replaced += int((~keep).sum())
                time, values = time[keep], values[:, keep]
        issues.append(piece)
        if len(series.names) < len(piece.units):
            values = values[[name in series.names for name in piece.units]]
        if len(time):
            parts.append((time, values))
    return parts, replaced


def _runs(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct values of sorted keys, and how often each comes."""
    starts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))
    return keys[starts], np.diff(starts, append=len(keys))


def _distinct(parts: list[Samples], step: int) -> Samples:
    """Keep one sample for each multiple of `step`: the nearest, and then the best ranked."""
    by_time = sorted(parts, key=lambda part: part[0][0])
    keys = bins(np.concatenate([time for time, _ in by_time]), step, step)
    if (keys[1:] > keys[:-1]).all():
        return keys, _values(by_time)
    time = np.concatenate([time for time, _ in parts])
    starts = bins(time, step, step) * step
    order = np.argsort(starts + np.abs(time - starts), kind="stable")
    keys, sizes = _runs(starts[order] // step)
    return keys, binning.first_valid(_values(parts), order, sizes)


def _values(parts: list[Samples]) -> np.ndarray:
    return np.hstack([values for _, values in parts]) if parts[1:] else parts[0][1]


def _place(
    plan: Plan, series: Series, load: Load, first: int, stop: int, cube: dict[str, np.ndarray]
) -> int:
    """Write a series into the gaps of `cube`, which starts at bin `first`. Count duplicates."""
    step, cadence = plan.step, series.cadence
    early = lead(cadence, step)
    parts, dropped = _gather(series, load, first * step - early, stop * step - early)
    if not parts:
        return dropped
    keys, values = _distinct(parts, 1 if cadence < step else step)
    index, sizes = _runs(keys // step) if cadence < step else (keys, None)
    index = index - first
    whole = index[-1] - index[0] + 1 == len(index)
    where = slice(index[0], index[-1] + 1) if whole else index
    for name, samples in zip(series.names, values, strict=True):
        kind = MEASURED[name].kind if name in MEASURED else "value"
        binned = samples if sizes is None else binning.REDUCTIONS[kind](samples, sizes)
        gaps: Any = True
        if next(s for s in plan.series if name in s.names) is not series:
            gaps = np.isnan(held := cube[name][where])
            binned = np.where(gaps, binned, held)
        cube[name][where] = binned
        if (counts := cube.get(f"{name}_count")) is not None:
            count = np.isfinite(samples) if sizes is None else binning.count(samples, sizes)
            counts[where] = np.where(gaps, count, counts[where])
    return dropped + sum(len(time) for time, _ in parts) - len(keys)


def fill(plan: Plan, load: Load, rows: slice) -> tuple[dict[str, np.ndarray], int]:
    """Return the arrays of these rows of the cube, and the number of duplicates dropped."""
    length = rows.stop - rows.start
    first = plan.first + rows.start
    cube = {name: np.full(length, np.nan, np.float32) for name in plan.units}
    cube |= {f"{name}_count": np.zeros(length, np.int32) for name in plan.counted}
    dropped = 0
    for series in plan.series:
        size = max(1, WINDOW_ROWS * min(series.cadence, plan.step) // plan.step)
        for start in range(0, length, size):
            stop = min(start + size, length)
            window = {name: array[start:stop] for name, array in cube.items()}
            dropped += _place(plan, series, load, first + start, first + stop, window)
    if "SW_type" in cube:
        cube["SW_type"] = np.nan_to_num(cube["SW_type"], nan=variables.UNCLASSIFIED).astype(np.int8)
    cube["time"] = (np.arange(first, first + length) * plan.step).view("M8[ns]")
    return cube, dropped


def cube_attrs(plan: Plan, skipped: Sequence[str], dropped: int) -> dict[str, Any]:
    """Return the attributes of the whole cube."""
    note = f"Dropped {dropped:,} duplicate row{'s' * (dropped != 1)}, whose time another holds."
    notes = plan.attrs["notes"] + [note] * bool(dropped)
    return plan.attrs | {"notes": notes, "skipped": sorted(skipped)}


def as_dataset(plan: Plan, cube: dict[str, np.ndarray]) -> xr.Dataset:
    """Label the arrays that `fill` made."""
    attrs = {f"{name}_count": binning.count_attrs(name) for name in plan.counted}
    for name, unit in plan.units.items():
        known = variables.attrs(name) if name in MEASURED else {}
        attrs[name] = known | ({"units": unit} if unit else {})
    time = ("time", cube["time"], {"long_name": "start of the interval (UTC)"})
    arrays = {name: ("time", cube[name], attrs[name]) for name in cube if name != "time"}
    return xr.Dataset(arrays, {"time": time}).set_coords(arrays.keys() & set(PLACE_NAMES))
