"""Superposed epochs: the wind around each of many times, on one axis of lags."""

import contextlib
from collections.abc import Iterable

import numpy as np
import pandas as pd
import xarray as xr

from heliocube import variables
from heliocube.aliases import Duration, Instant
from heliocube.errors import InputError
from heliocube.io.times import duration, to_time
from heliocube.wind.picking import at_rows
from heliocube.wind.series import Clock, as_wind_cube

MOST_SAMPLES = 50_000_000


def _reach(span: Duration, name: str) -> int:
    """Return a duration in nanoseconds. Unlike a window, it may be zero."""
    length = span
    if isinstance(span, str):
        with contextlib.suppress(ValueError):  # `duration` names the fault.
            length = pd.Timedelta(span)
    return duration(span, name) if length else 0


def _epochs(times: Instant | Iterable[Instant]) -> pd.Series:
    if isinstance(times, pd.DataFrame):
        raise InputError("superpose takes one column of times, such as events.start")
    if isinstance(times, xr.DataArray):
        times = times.to_numpy().ravel()
    if not isinstance(times, pd.Series):
        if isinstance(times, str) or not isinstance(times, Iterable):
            times = [times]
        times = pd.Series(list(times), dtype=object)
    return times.map(to_time, na_action="ignore").astype("M8[ns]")


def _by_event(samples: xr.Variable, found: np.ndarray) -> xr.Variable:
    """Lay samples out over (event, lag), with no data where one was not `found`."""
    samples = samples.transpose("time", ...)
    data = samples.data.reshape(*found.shape, *samples.shape[1:])
    gathered = xr.Variable(("event", "lag", *samples.dims[1:]), data, samples.attrs)
    kept = xr.Variable(("event", "lag"), found)
    if samples.dtype.kind == "i" and "flag_meanings" in samples.attrs:
        return gathered.where(kept, samples.dtype.type(variables.UNCLASSIFIED))
    return gathered.where(kept)


def superpose(
    ds: xr.Dataset,
    times: Instant | Iterable[Instant],
    before: Duration = "2D",
    after: Duration = "2D",
) -> xr.Dataset:
    """Line up the wind around each of several times, for a superposed-epoch analysis.

    Parameters
    ----------
    ds : xarray.Dataset
        Any series along `time`. If it is lazy, so is the result.
    times : sequence of dates
        The epochs, such as ``events.start``. A Series gives its index to `event`.
    before, after : str, timedelta or astropy.units.Quantity
        How far the lags reach, in steps of the cube's cadence.

    Returns
    -------
    xarray.Dataset
        Each variable over (event, lag), with the coordinate `epoch`. A value is that of the sample
        whose bin holds the epoch plus the lag. In gaps and beyond the data it is NaN, and a class
        is unclassified.

    Examples
    --------
    >>> import heliocube as hc
    >>> ace, icmes = hc.simulate.wind(60), hc.simulate.wind_events(60)
    >>> ace.wind.superpose(icmes.start, "1D", "2D").proton_speed.median("event").sizes["lag"]
    73
    """
    ds, epochs = as_wind_cube(ds), _epochs(times)
    clock = Clock(ds)
    if len(clock.times) < 2:
        raise InputError("superpose needs at least two samples, to know the cadence")
    step = clock.cadence
    earliest, latest = -(_reach(before, "before") // step), _reach(after, "after") // step
    if max(len(epochs), 1) * (latest - earliest + 1) > MOST_SAMPLES:
        raise InputError(
            f"that is over {MOST_SAMPLES:,} samples of each variable; resample the cube first"
        )
    lags = (np.arange(earliest, latest + 1) * step).view("m8[ns]")
    wanted = epochs.to_numpy()[:, None] + lags
    stamps = clock.times.view("M8[ns]")
    rows = (stamps.searchsorted(wanted, "right") - 1).clip(min=0)
    found = (stamps[rows] <= wanted) & (wanted < stamps[rows] + np.timedelta64(step, "ns"))

    along = [name for name, v in ds.variables.items() if "time" in v.dims and name != "time"]
    picked = at_rows(ds.drop_vars("time"), rows.ravel()).variables if along else {}
    result = ds.drop_dims("time").assign({name: _by_event(picked[name], found) for name in along})
    return result.set_coords([name for name in along if name in ds.coords]).assign_coords(
        event=epochs.index.to_numpy(), lag=lags, epoch=("event", epochs.to_numpy())
    )
