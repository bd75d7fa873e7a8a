"""The wind as it would be at 1 AU, so that one model serves every spacecraft."""

from collections.abc import Mapping

import numpy as np
import xarray as xr

from heliocube.geometry import AU, CARRINGTON_RATE
from heliocube.parallel import with_own_tasks
from heliocube.variables.wind_measured import B_VECTORS, IONS
from heliocube.wind.derived import FORMULAS, derive, needs
from heliocube.wind.place import near_earth, require_place
from heliocube.wind.series import lacking, require

# The power of the distance by which each quantity falls.
FALLS_AS = {
    "proton_density": 2.0,
    "nHe2": 2.0,
    "proton_temp": 0.7,
    **{f"vth{ion}": 0.35 for ion in IONS},
}
FIELD = ("Bmag", "dBrms", "sigma_B", *(name for names in B_VECTORS.values() for name in names))
# The power of a variable's own factor that scales each of its rolling statistics.
STATISTIC_POWERS = {"min": 1, "max": 1, "mean": 1, "std": 1, "range": 1, "var": 2}
# In km/s: how fast a point at 1 AU would move if it turned with the Sun.
COROTATION_SPEED = float(np.radians(CARRINGTON_RATE)) / 86400 * AU / 1e3
USUAL_SPEED = 400.0
MARK = "scaled_to"


def spiral_pitch(ds: xr.Dataset) -> xr.Variable:
    """Return the tangent of the angle between Parker's spiral and the radial, at 1 AU."""
    pitch = xr.Variable((), np.float32(COROTATION_SPEED / USUAL_SPEED))
    if "proton_speed" in ds:
        require(ds, ["proton_speed"], "Parker's spiral")
        speed = ds.variables["proton_speed"]
        pitch = COROTATION_SPEED / speed.where(speed > 0, USUAL_SPEED)
    if "observer_latitude" in ds and not near_earth(ds):
        pitch = pitch * np.cos(np.radians(ds.variables["observer_latitude"].fillna(0)))
    return pitch


def _unscaled(ds: xr.Dataset) -> dict[str, tuple[str, int]]:
    """Return each variable still to scale, with whose factor it takes, and to what power."""
    found = {}
    for base in (*FALLS_AS, *FIELD):
        found[base] = (base, 1)
        found |= {f"{base}_{stat}": (base, power) for stat, power in STATISTIC_POWERS.items()}
    return {name: how for name, how in found.items() if name in ds and MARK not in ds[name].attrs}


def _turned(field: Mapping[str, xr.Variable], angle: xr.Variable) -> dict[str, xr.Variable]:
    """Turn the field about the normal, from T towards R."""
    cos, sin = np.cos(angle), np.sin(angle)
    return {
        "Br": field["Br"] * cos + field["Bt"] * sin,
        "Bt": field["Bt"] * cos - field["Br"] * sin,
    }


def to_1au(ds: xr.Dataset) -> xr.Dataset:
    """Return what the same wind would measure at 1 AU.

    Density falls as the square of the distance, and temperature as its power 0.7. The field is
    scaled and turned as Parker's spiral is, for each sample's speed and latitude: a pure spiral's
    `Br` falls as the square of the distance and its `Bt` as the distance, and swings about it
    keep their angles. Speeds, composition, times and the observer's place stay as they are.

    Parameters
    ----------
    ds : xarray.Dataset
        A wind cube. If it is lazy, so is the result. Away from Earth it needs
        `observer_distance`.

    Returns
    -------
    xarray.Dataset
        Near Earth, the same cube. Otherwise each variable that changed has the attribute
        ``scaled_to``, and a second call leaves it alone. Derived quantities are derived again.

    Examples
    --------
    >>> import xarray as xr
    >>> import heliocube as hc
    >>> inner = xr.Dataset({"proton_density": 20.0}, {"observer_distance": 0.5})
    >>> float(inner.wind.to_1au().proton_density)
    5.0
    """
    unscaled = _unscaled(ds)
    if near_earth(ds) or not unscaled:
        return ds
    require_place(ds, ["observer_distance"], "scaling to 1 AU")
    distance = ds.variables["observer_distance"]
    distance = distance.where(distance > 0)
    pitch = spiral_pitch(ds)
    factors = {name: distance**power for name, power in FALLS_AS.items()}
    spiral = distance**2 * np.hypot(1, pitch) / np.hypot(1, pitch * distance)
    factors |= dict.fromkeys(FIELD, spiral)

    scaled = {
        name: ds.variables[name] * factors[base] ** power
        for name, (base, power) in unscaled.items()
    }
    tightening = np.arctan(pitch) - np.arctan(pitch * distance)
    if "Br" in scaled and "Bt" in scaled:
        scaled |= _turned(scaled, tightening)
    if "Lambda" in ds and MARK not in ds["Lambda"].attrs:
        scaled["Lambda"] = (ds.variables["Lambda"] - np.degrees(tightening)) % 360
    for name, values in scaled.items():
        scaled[name] = values.astype(np.result_type(np.float32, ds[name].dtype))
        scaled[name].attrs = {**ds[name].attrs, MARK: "1 AU"}

    stale = [name for name in FORMULAS if name in ds and set(needs([name])) & set(scaled)]
    result = ds.drop_vars(stale).assign(scaled)
    again = [name for name in stale if not lacking(result, needs([name]))]
    return derive(result, again) if again else with_own_tasks(result)
