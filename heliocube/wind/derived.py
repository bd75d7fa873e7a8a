"""Quantities that follow from one row of measurements."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import xarray as xr

from heliocube import variables
from heliocube.errors import InputError, choose
from heliocube.wind.series import Clock, Columns, along_time, require

PROTON_MASS = 1.67262192e-27
MU0 = 1.25663706e-6
BOLTZMANN = 1.380649e-23
EV_PER_KELVIN = 8.617333e-5
V, N, T, B = "proton_speed", "proton_density", "proton_temp", "Bmag"


def alfven_speed(field: np.ndarray, density: np.ndarray) -> np.ndarray:
    """Return km/s, from nT and protons per cubic centimetre."""
    return np.asarray(1e-12 * field / np.sqrt(MU0 * PROTON_MASS * 1e6 * density))


def _expected_temperature(speed: np.ndarray) -> np.ndarray:
    return np.asarray(np.exp(3.113 * np.log(speed / 258)))


FORMULAS: dict[str, tuple[tuple[str, ...], Callable[..., np.ndarray]]] = {
    "Sp": ((T, N), lambda t, n: t * EV_PER_KELVIN * np.exp(-2 / 3 * np.log(n))),
    "Va": ((B, N), alfven_speed),
    "Texp": ((V,), _expected_temperature),
    "Tratio": ((V, T), lambda v, t: _expected_temperature(v) / (t * EV_PER_KELVIN)),
    "Ma": ((V, B, N), lambda v, b, n: v / alfven_speed(b, n)),
    "beta": ((N, T, B), lambda n, t, b: 2 * MU0 * 1e6 * n * BOLTZMANN * t / (1e-9 * b) ** 2),
    "Pdyn": ((N, V), lambda n, v: 1e9 * PROTON_MASS * 1e6 * n * (1e3 * v) ** 2),
}


def needs(names: Sequence[str]) -> list[str]:
    """Return the measured variables behind `names`."""
    found = (FORMULAS[name][0] if name in FORMULAS else (name,) for name in names)
    return list(dict.fromkeys(name for group in found for name in group))


def quantity(name: str, table: Columns) -> np.ndarray:
    """Return a column of `table`, or derive it. A value that is not finite becomes NaN."""
    if name in table:
        return table[name]
    inputs, formula = FORMULAS[name]
    values = formula(*(table[column] for column in inputs))
    return np.where(np.isfinite(values) & (values > 0), values, np.nan)


def _kernel(times: np.ndarray, table: Columns, names: Sequence[str]) -> list[np.ndarray]:
    return [quantity(name, table) for name in names]


def derive(ds: xr.Dataset, names: Sequence[str] | None = None) -> xr.Dataset:
    """Return the Dataset with derived quantities added.

    Parameters
    ----------
    ds : xarray.Dataset
        A wind cube. If it is lazy, so is the result.
    names : sequence of str, optional
        Any of `Sp`, `Va`, `Texp`, `Tratio`, `Ma`, `beta` and `Pdyn`. By default, all that the
        Dataset has the inputs for.

    Returns
    -------
    xarray.Dataset

    Examples
    --------
    >>> import heliocube as hc
    >>> hc.simulate.wind(days=5).wind.derive().Va.attrs["units"]
    'km/s'
    """
    if names is None:
        names = [name for name in FORMULAS if all(column in ds for column in needs([name]))]
    names = [names] if isinstance(names, str) else list(names)
    if not names:
        raise InputError(f"there is nothing to derive without {V}, or {N} and {T} or {B}")
    for name in names:
        require(ds, needs([choose("each name", name, FORMULAS)]), name)
    outputs = {name: variables.attrs(name) for name in names}
    return ds.assign(along_time(Clock(ds), needs(names), partial(_kernel, names=names), outputs))
