"""Fill any stretch of a planned grid from the pieces that touch it."""

import functools
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import xarray as xr

from heliocube import variables
from heliocube.aliases import Attributes
from heliocube.io.wind import binning, earth, place
from heliocube.io.wind.clean import VERSION
from heliocube.io.wind.names import MEASURED
from heliocube.io.wind.plan import Plan
from heliocube.io.wind.records import Piece, Samples
from heliocube.io.wind.series import Series
from heliocube.io.wind.stamps import bins, lead
from heliocube.notes import counted
from heliocube.parallel import spans, threaded
from heliocube.variables.wind_measured import PLACE_NAMES

# The most samples of one series that are gathered at a time.
WINDOW_ROWS = 2**17

type Load = Callable[[Piece], Samples]
type Arrays = dict[str, np.ndarray]


@dataclass
class Unused:
    """The rows that a cube does not hold.

    Attributes
    ----------
    duplicates : int
        Those whose time another holds.
    displaced : int
        Those whose bin went to a sample nearer its start.
    """

    duplicates: int = 0
    displaced: int = 0

    def __add__(self, other: Unused) -> Unused:
        return Unused(self.duplicates + other.duplicates, self.displaced + other.displaced)

    def __sub__(self, other: Unused) -> Unused:
        return Unused(self.duplicates - other.duplicates, self.displaced - other.displaced)

    def notes(self) -> list[str]:
        """Say so, if there are any."""
        notes = []
        if self.displaced:
            notes.append(
                f"Left out {counted(self.displaced, 'sample')} whose bin went to a nearer one. "
                "A longer cadence averages them all."
            )
        if self.duplicates:
            rows = counted(self.duplicates, "duplicate row")
            notes.append(f"Dropped {rows}, whose time another holds.")
        return notes


class Part(NamedTuple):
    """Some samples of a piece."""

    piece: Piece
    time: np.ndarray
    values: np.ndarray


def _gather(series: Series, load: Load, start: int, stop: int, unused: Unused) -> list[Part]:
    """Return the samples in [start, stop), best first, less those that a reissue replaces."""
    pieces = [p for p in series.pieces if p.rows and p.last >= start and p.first < stop]
    issues = defaultdict(list)
    for piece in pieces:
        if piece.version:
            issues[VERSION.sub("", piece.file)].append(piece)
    parts = []
    for piece in pieces:
        time, values = load(piece)
        if piece.first < start or piece.last >= stop:
            # Copies, so that the rest of the piece can be freed.
            rows = slice(*time.searchsorted([start, stop]))
            time, values = time[rows].copy(), values[:, rows].copy()
        for other in issues[VERSION.sub("", piece.file)]:
            if other.version > piece.version:
                keep = (time < other.first) | (time > other.last)
                if piece.product in series.counts_for:
                    unused.duplicates += int((~keep).sum())
                time, values = time[keep], values[:, keep]
        if len(series.names) < len(piece.product.names):
            values = values[[name in series.names for name in piece.product.names]]
        if len(time):
            parts.append(Part(piece, time, values))
    return parts


def _runs(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct values of sorted keys, and how often each comes."""
    starts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))
    return keys[starts], np.diff(starts, append=len(keys))


def _joined(parts: Sequence[Part]) -> np.ndarray:
    return parts[0].values if len(parts) == 1 else np.hstack([part.values for part in parts])


def _distinct(parts: Sequence[Part], step: int) -> tuple[np.ndarray, np.ndarray]:
    """Keep one sample for each multiple of `step`: the nearest, and then the best ranked."""
    by_time = sorted(parts, key=lambda part: part.time[0])
    keys = bins(np.concatenate([part.time for part in by_time]), step, step)
    if (keys[1:] > keys[:-1]).all():
        return keys, _joined(by_time)
    time = np.concatenate([part.time for part in parts])
    starts = bins(time, step, step) * step
    order = np.argsort(starts + np.abs(time - starts), kind="stable")
    keys, sizes = _runs(starts[order] // step)
    return keys, binning.first_valid(_joined(parts), order, sizes)


def _count_unused(series: Series, parts: Sequence[Part], step: int, unused: Unused) -> None:
    for product in series.counts_for:
        if times := [part.time for part in parts if part.piece.product == product]:
            time = np.sort(np.concatenate(times), kind="stable")
            repeats = int((time[1:] == time[:-1]).sum())
            unused.duplicates += repeats
            if not series.averaged:
                keys = bins(time, step, step)
                unused.displaced += int((keys[1:] == keys[:-1]).sum()) - repeats


def _write(
    plan: Plan, series: Series, load: Load, first: int, cube: Arrays, unused: Unused
) -> None:
    """Write a series into the gaps of `cube`, which starts at bin `first`."""
    step, early = plan.step, lead(series.cadence, plan.step)
    stop = first + len(cube[series.names[0]])
    parts = _gather(series, load, first * step - early, stop * step - early, unused)
    if not parts:
        return
    keys, values = _distinct(parts, 1 if series.averaged else step)
    if len(keys) < sum(len(part.time) for part in parts):
        _count_unused(series, parts, step, unused)
    index, sizes = _runs(bins(keys, series.cadence, step)) if series.averaged else (keys, None)
    index = index - first
    unbroken = index[-1] - index[0] + 1 == len(index)
    where = slice(index[0], index[-1] + 1) if unbroken else index
    for name, samples in zip(series.names, values, strict=True):
        kind = MEASURED[name].kind if name in MEASURED else "value"
        binned = samples if sizes is None else binning.REDUCTIONS[kind](samples, sizes)
        gaps: np.ndarray | bool = True
        if next(other for other in plan.series if name in other.names) is not series:
            held = cube[name][where]
            gaps = np.isnan(held)
            binned = np.where(gaps, binned, held)
        cube[name][where] = binned
        if (counts := cube.get(f"{name}_count")) is not None:
            count = np.isfinite(samples) if sizes is None else binning.count(samples, sizes)
            counts[where] = np.where(gaps, count, counts[where])


def reach(series: Series, step: int) -> int:
    """Return how far beyond its own bin a sample of a series may change the cube."""
    if series.cadence > step and series.names[0] in PLACE_NAMES:
        return max(2 * series.cadence, place.HOLD)
    return 0


def _interpolate(plan: Plan, series: Series, load: Load, cube: Arrays) -> None:
    """Write a coarser table of places into the gaps of `cube`."""
    time, margin = cube["time"], reach(series, plan.step)
    if parts := _gather(series, load, time[0] - margin, time[-1] + margin + 1, Unused()):
        known_at, values = _distinct(parts, 1)
        for name, known in zip(series.names, values, strict=True):
            found = place.interpolate(name, time, known_at, known, series.cadence)
            np.copyto(cube[name], found, where=np.isnan(cube[name]))


def _add_earths_place(plan: Plan, cube: Arrays, share: float) -> None:
    given = {name for series in plan.series for name in series.names}
    for name, values in earth.place(cube["time"], share).items():
        np.copyto(cube[name], values, where=np.isnan(cube[name]) if name in given else True)


def _fill_stretch(plan: Plan, load: Load, whole: Arrays, first: int, rows: slice) -> Unused:
    """Fill some rows of a cube that starts at bin `first`."""
    cube, unused = {name: array[rows] for name, array in whole.items()}, Unused()
    for name in plan.units:
        cube[name][:] = np.nan
    cube["time"][:] = np.arange(first + rows.start, first + rows.stop) * plan.step
    for series in plan.series:
        size = max(1, WINDOW_ROWS * min(series.cadence, plan.step) // plan.step)
        for window in spans(rows.stop - rows.start, size):
            arrays = {name: array[window] for name, array in cube.items()}
            if reach(series, plan.step):
                _interpolate(plan, series, load, arrays)
            else:
                _write(plan, series, load, first + rows.start + window.start, arrays, unused)
    if plan.observer.earth_share is not None:
        _add_earths_place(plan, cube, plan.observer.earth_share)
    return unused


def fill(plan: Plan, load: Load, rows: slice) -> tuple[Arrays, Unused]:
    """Return the arrays of these rows of the cube, and what they leave unused."""
    length = rows.stop - rows.start
    cube = {name: np.empty(length, np.float32) for name in plan.units}
    cube |= {f"{name}_count": np.zeros(length, np.int32) for name in plan.counted}
    cube["time"] = np.empty(length, np.int64)
    fill_stretch = functools.partial(_fill_stretch, plan, load, cube, plan.first + rows.start)
    unused = sum(threaded(fill_stretch, spans(length, WINDOW_ROWS)), Unused())
    if "SW_type" in cube:
        cube["SW_type"] = np.nan_to_num(cube["SW_type"], nan=variables.UNCLASSIFIED).astype(np.int8)
    cube["time"] = cube["time"].view("M8[ns]")
    return cube, unused


def all_notes(plan: Plan, unused: Unused) -> list[str]:
    """List the cube's notes, the cautions first."""
    return plan.cautions + plan.notes + unused.notes()


def cube_attrs(plan: Plan, skipped: Sequence[str], unused: Unused) -> Attributes:
    """Return the attributes of the whole cube."""
    return plan.attrs | {"notes": all_notes(plan, unused), "skipped": sorted(skipped)}


def _attrs(plan: Plan, name: str) -> Attributes:
    if name == "time":
        return {"long_name": "start of the interval (UTC)"}
    if name in PLACE_NAMES:
        return place.attrs(name, near_earth=plan.observer.earth_share is not None)
    if name not in plan.units:
        return dict(binning.count_attrs(name.removesuffix("_count")))
    attrs = variables.attrs(name) if name in MEASURED else {}
    if plan.units[name]:
        attrs["units"] = plan.units[name]
    if name in plan.scaled:
        attrs["scaled_to"] = "1 AU"
    return attrs


def as_dataset(plan: Plan, cube: Arrays) -> xr.Dataset:
    """Label the arrays that `fill` made."""
    arrays = {name: ("time", values, _attrs(plan, name)) for name, values in cube.items()}
    coords = {name: arrays.pop(name) for name in ("time", *PLACE_NAMES) if name in arrays}
    return xr.Dataset(arrays, coords)
