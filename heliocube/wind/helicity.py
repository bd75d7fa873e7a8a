"""Normalised cross-helicity and residual energy."""

from functools import partial

import numpy as np
import xarray as xr

from heliocube import variables
from heliocube.aliases import Duration
from heliocube.errors import InputError
from heliocube.variables.wind_measured import B_VECTORS, V_VECTORS
from heliocube.wind.derived import alfven_speed
from heliocube.wind.series import Clock, Columns, along_time, require
from heliocube.wind.windows import Window

FRAMES = tuple((*V_VECTORS[frame], *B_VECTORS[frame]) for frame in ("RTN", "GSE", "GSM"))


def vector_frame(ds: xr.Dataset) -> tuple[str, ...] | None:
    """Return the names of V and then B in the first frame that has them all."""
    return next((frame for frame in FRAMES if all(name in ds for name in frame)), None)


def helicity(
    times: np.ndarray, table: Columns, frame: tuple[str, ...], window: Window
) -> list[np.ndarray]:
    """Return sigmac and sigmar, from the rows that have both vectors and the density."""
    bounds, density = window.bounds(times), table["proton_density"]
    # Zero where the row is whole, so that every mean is over the same rows.
    gap = 0 * (sum(table[name] for name in frame) + np.log(density))
    swings = [table[name] - window.mean(table[name] + gap, bounds) for name in frame]
    v, b = np.array(swings[:3]) + gap, alfven_speed(np.array(swings[3:]), density) + gap
    cross, kinetic, magnetic = (
        window.mean((first * second).sum(axis=0), bounds)
        for first, second in ((b, v), (v, v), (b, b))
    )
    total = kinetic + magnetic
    return [(2 * cross / total).clip(-1, 1), (kinetic - magnetic) / total]


def cross_helicity(
    ds: xr.Dataset, window: Duration = "3h", *, center: bool = True, min_samples: int | None = None
) -> xr.Dataset:
    """Return the normalised cross-helicity (equation 1 of Amaya et al. 2020).

    The fluctuations are taken about a rolling mean, and their products averaged over the same
    window. The sign follows the magnetic sector.

    Parameters
    ----------
    ds : xarray.Dataset
        With `proton_density`, and velocity and field in one frame: RTN, GSE or GSM, in that order
        of preference. Finer data give a less noisy result.
    window, center, min_samples
        As in `heliocube.wind.windows.rolling`.

    Returns
    -------
    xarray.Dataset
        `sigmac`, and the residual energy `sigmar`, both in [-1, 1].
    """
    frame = vector_frame(ds)
    if frame is None:
        lacking = min(([name for name in frame if name not in ds] for frame in FRAMES), key=len)
        raise InputError(
            f"cross-helicity needs V and B in one frame, and lacks {', '.join(lacking)}"
        )
    names = [*frame, "proton_density"]
    require(ds, names, "cross-helicity")
    clock = Clock(ds)
    span = Window.of(clock, window, center, min_samples)
    outputs = {name: variables.attrs(name) for name in ("sigmac", "sigmar")}
    kernel = partial(helicity, frame=frame, window=span)
    return along_time(clock, names, kernel, outputs, reach=2 * span.before)
