"""The variables that a file lacks, from those that it has."""

from collections.abc import Iterator

import numpy as np

from heliocube.io.times import HOUR, SECOND
from heliocube.io.wind import earth
from heliocube.io.wind.records import Remark
from heliocube.variables.wind_measured import B_VECTORS, V_VECTORS

type Values = dict[str, np.ndarray]
# What some variables came from, and the variables.
type Step = tuple[str, Values]

# The proton's mass over twice Boltzmann's constant, in K per (km/s) squared.
KELVIN_PER_SPEED_SQUARED = 60.574


def _scalars(values: Values, time: np.ndarray) -> Iterator[Step]:
    if "thermal_speed" in values:
        temperature = KELVIN_PER_SPEED_SQUARED * values["thermal_speed"] ** 2
        yield "the thermal speed", {"proton_temp": temperature}
    estimates = [values[n] for n in ("lower_temperature", "upper_temperature") if n in values]
    if len(estimates) == 2:
        mean = np.sqrt(estimates[0] * estimates[1])
        yield "two estimates, as their geometric mean", {"proton_temp": mean}
    elif estimates:
        yield "the only one of two estimates", {"proton_temp": estimates[0]}
    if values.keys() >= {"alpha_density", "proton_density"}:
        ratio = values["alpha_density"] / values["proton_density"]
        yield "the two densities", {"He4toprotons": ratio}
    if "inertial_longitude" in values:
        longitude = earth.carrington_longitude(time, values["inertial_longitude"])
        yield "the inertial longitude", {"observer_longitude": longitude}


def _from_flow_angles(values: Values) -> Iterator[Step]:
    # A longitude in GSE is positive towards +Y from -X, and one in RTN towards +T from +R.
    for frame, sign in (("GSE", -1), ("RTN", 1)):
        needed = ("proton_speed", f"flow_{frame.lower()}_longitude", "flow_latitude")
        if values.keys() >= set(needed):
            speed = values[needed[0]]
            longitude, latitude = np.radians(values[needed[1]]), np.radians(values[needed[2]])
            level = speed * np.cos(latitude)
            parts = sign * level * np.cos(longitude), level * np.sin(longitude)
            components = zip(V_VECTORS[frame], (*parts, speed * np.sin(latitude)), strict=True)
            yield "the flow speed and angles", dict(components)


def _rotations(values: Values, time: np.ndarray, cadence: int) -> Iterator[Step]:
    """Turn vectors from GSM to GSE to RTN, for an observer on the Sun-Earth line."""
    middle = time + cadence // 2
    for vectors in (B_VECTORS, V_VECTORS):
        rtn, gse, gsm = vectors["RTN"], vectors["GSE"], vectors["GSM"]
        if values.keys() >= {gse[0], *gsm[1:]}:
            yield "GSE", {gsm[0]: values[gse[0]]}
        # The dipole swings daily, so a mean over many hours cannot be turned.
        if values.keys() >= set(gsm) and not values.keys() >= set(gse) and cadence <= 2 * HOUR:
            (cos, sin), (x, y, z) = earth.turn("GSM", middle), (values[name] for name in gsm)
            yield "GSM", dict(zip(gse, (x, y * cos + z * sin, z * cos - y * sin), strict=True))
        if values.keys() >= set(gse) and not values.keys() >= set(rtn):
            (cos, sin), (x, y, z) = earth.turn("RTN", middle), (values[name] for name in gse)
            yield "GSE", dict(zip(rtn, (-x, z * sin - y * cos, y * sin + z * cos), strict=True))


def _sizes(values: Values, cadence: int) -> Iterator[Step]:
    sizes = {"proton_speed": V_VECTORS}
    # The field turns so fast that over minutes its mean vector understates its strength.
    if 0 < cadence <= 64 * SECOND:
        sizes["Bmag"] = B_VECTORS
    for size, vectors in sizes.items():
        for vector in vectors.values():
            if size not in values and values.keys() >= set(vector):
                yield "the components", {size: np.sqrt(sum(values[name] ** 2 for name in vector))}


def _add(values: Values, steps: Iterator[Step]) -> list[Remark]:
    """Add what is new, and list it by what it came from. Later steps see what earlier ones add."""
    added = []
    for basis, computed in steps:
        if new := {name: array for name, array in computed.items() if name not in values}:
            values.update(new)
            added.append((f"Computed from {basis}", tuple(new)))
    return added


def add_scalars(values: Values, time: np.ndarray) -> list[Remark]:
    """Add the temperature, the share of alphas and the longitude, and return remarks on them."""
    return _add(values, _scalars(values, time))


def add_vectors(values: Values, time: np.ndarray, cadence: int, near_earth: bool) -> list[Remark]:
    """Add vector components and their sizes, and return remarks on them."""
    added = _add(values, _from_flow_angles(values))
    if near_earth:
        added += _add(values, _rotations(values, time, cadence))
    return added + _add(values, _sizes(values, cadence))
