"""Quantities that follow from one row of measurements."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import xarray as xr

from heliocube import variables
from heliocube.errors import InputError, choose
from heliocube.parallel import with_own_tasks
from heliocube.wind.series import Columns, pointwise, require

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


def _entropy(kelvin: np.ndarray, density: np.ndarray) -> np.ndarray:
    return np.asarray(kelvin * EV_PER_KELVIN * np.exp(-2 / 3 * np.log(density)))


def _temperature_ratio(speed: np.ndarray, kelvin: np.ndarray) -> np.ndarray:
    return np.asarray(_expected_temperature(speed) / (kelvin * EV_PER_KELVIN))


def _xu_plane(
    v: np.ndarray, n: np.ndarray, t: np.ndarray, b: np.ndarray, plane: tuple[float, ...]
) -> np.ndarray:
    """Return ``Sp^p Va^q Tratio^r / 10^s``, which is 1 on a plane of Xu and Borovsky (2015)."""
    logs = np.log([_entropy(t, n), alfven_speed(b, n), _temperature_ratio(v, t)])
    return np.asarray(np.exp(np.einsum("i,ij", plane[:3], logs)) / 10 ** plane[3])


FORMULAS: dict[str, tuple[tuple[str, ...], Callable[..., np.ndarray]]] = {
    "Sp": ((T, N), _entropy),
    "Va": ((B, N), alfven_speed),
    "Texp": ((V,), _expected_temperature),
    "Tratio": ((V, T), _temperature_ratio),
    "Ma": ((V, B, N), lambda v, b, n: v / alfven_speed(b, n)),
    "beta": ((N, T, B), lambda n, t, b: 2 * MU0 * 1e6 * n * BOLTZMANN * t / (1e-9 * b) ** 2),
    "Pdyn": ((N, V), lambda n, v: 1e9 * PROTON_MASS * 1e6 * n * (1e3 * v) ** 2),
    "oxygen_excess": (("O7to6", V), lambda o, v: o / (6.008 * np.exp(-0.00578 * v))),
    "hole_index": ((V, N, T, B), partial(_xu_plane, plane=(1, 0.676, 0.525, 1.74))),
    "ejecta_index": ((V, N, T, B), partial(_xu_plane, plane=(-0.277, 1, -0.055, 1.83))),
    "reversal_index": ((V, N, T, B), partial(_xu_plane, plane=(-1, -0.658, -0.125, -1.04))),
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


def derive(ds: xr.Dataset, names: Sequence[str] | None = None) -> xr.Dataset:
    """Return the Dataset with derived quantities added.

    Parameters
    ----------
    ds : xarray.Dataset
        A wind cube. If it is lazy, so is the result.
    names : sequence of str, optional
        Any of `Sp`, `Va`, `Texp`, `Tratio`, `Ma`, `beta`, `Pdyn`, and the ratios that are 1 on a
        scheme's boundary: `oxygen_excess`, `hole_index`, `ejecta_index` and `reversal_index`.
        By default, all that the Dataset has the inputs for.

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
    found = pointwise(ds, needs(names), lambda table: [quantity(n, table) for n in names], outputs)
    return with_own_tasks(ds.assign(found))
