"""Vector components that a file lacks, from those that it has.

The Sun's place and the sidereal time follow Hapgood (1992), Planet. Space Sci. 40, 711.
"""

from collections.abc import Iterator

import numpy as np

from heliocube.io.times import DAY, SECOND
from heliocube.variables.wind_measured import B_VECTORS, V_VECTORS

Values = dict[str, np.ndarray]
_J2000 = np.datetime64("2000-01-01T12", "ns").astype(np.int64)
# IGRF-13: the year, and the dipole terms g11, h11 and g10 in nT. The last row is its forecast.
_DIPOLE = np.array(
    [
        [1960, -2169, 5791, -30421],
        [1980, -1956, 5604, -29992],
        [2000, -1728.2, 5186.1, -29619.4],
        [2010, -1586.42, 4944.26, -29496.57],
        [2020, -1450.9, 4652.5, -29404.8],
        [2030, -1376.9, 4393.5, -29347.8],
    ]
)
_KNOT = 600 * SECOND


def _sun_longitude(days: np.ndarray) -> np.ndarray:
    anomaly = np.radians(357.528 + 0.9856003 * days)
    return np.radians(
        280.460 + 0.9856474 * days + 1.915 * np.sin(anomaly) + 0.020 * np.sin(2 * anomaly)
    )


def _solar_tilt(days: np.ndarray) -> np.ndarray:
    """Return the angle of the Sun's axis from Z towards Y in GSE."""
    node = np.radians(75.76 + 1.397 * days / 36525)
    return np.arctan(-np.tan(np.radians(7.25)) * np.cos(_sun_longitude(days) - node))


def _dipole_tilt(days: np.ndarray) -> np.ndarray:
    """Return the angle of Earth's dipole from Z towards Y in GSE."""
    x, y, z = (-np.interp(2000 + days / 365.25, _DIPOLE[:, 0], c) for c in _DIPOLE.T[1:])
    sidereal = np.radians(280.46061837 + 360.98564736629 * days)
    equatorial = (x + 1j * y) * np.exp(1j * sidereal)
    ecliptic = (equatorial.imag + 1j * z) * np.exp(-1j * np.radians(23.439))
    gse = (equatorial.real + 1j * ecliptic.real) * np.exp(-1j * _sun_longitude(days))
    return np.arctan2(gse.imag, ecliptic.imag)


def _turn(frame: str, time: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the cosine and sine of the turn about X from GSE to `frame`."""
    if not len(time):
        return np.empty(0, np.float32), np.empty(0, np.float32)
    tilt = _dipole_tilt if frame == "GSM" else _solar_tilt
    # Both angles are slow, so fine samples take them from a fixed coarse grid.
    step = _KNOT if frame == "GSM" else DAY
    low, high = time[0] // step, time[-1] // step + 2
    knots = np.arange(low, high) * step if high - low < len(time) else time
    angle = np.interp(time, knots, tilt((knots - _J2000) / DAY)).astype(np.float32)
    return np.cos(angle), np.sin(angle)


def _from_flow_angles(values: Values) -> Values:
    # OMNI's longitude is positive towards +Y GSE, but its COHO product's towards +T.
    for frame, sign in (("GSE", -1), ("RTN", 1)):
        needed = ("proton_speed", f"flow_{frame.lower()}_longitude", "flow_latitude")
        if values.keys() >= set(needed):
            speed = values[needed[0]]
            longitude, latitude = np.radians(values[needed[1]]), np.radians(values[needed[2]])
            level = speed * np.cos(latitude)
            parts = sign * level * np.cos(longitude), level * np.sin(longitude)
            return dict(zip(V_VECTORS[frame], (*parts, speed * np.sin(latitude)), strict=True))
    return {}


def _steps(values: Values, time: np.ndarray, cadence: int) -> Iterator[tuple[str, Values]]:
    """Yield each way to make more variables. Later ways see what the earlier ones added."""
    middle = time + cadence // 2
    yield "the flow speed and angles", _from_flow_angles(values)
    for vectors, size in ((B_VECTORS, "Bmag"), (V_VECTORS, "proton_speed")):
        rtn, gse, gsm = vectors.values()
        if values.keys() >= {gse[0], *gsm[1:]}:
            yield "GSE", {gsm[0]: values[gse[0]]}
        # The dipole swings daily, so a mean over many hours cannot be turned.
        if values.keys() >= set(gsm) and not values.keys() >= set(gse) and cadence <= DAY // 12:
            (cos, sin), (x, y, z) = _turn("GSM", middle), (values[name] for name in gsm)
            yield "GSM", dict(zip(gse, (x, y * cos + z * sin, z * cos - y * sin), strict=True))
        if values.keys() >= set(gse) and not values.keys() >= set(rtn):
            (cos, sin), (x, y, z) = _turn("RTN", middle), (values[name] for name in gse)
            yield "GSE", dict(zip(rtn, (-x, z * sin - y * cos, y * sin + z * cos), strict=True))
        # The field turns so fast that over minutes its mean vector understates its strength.
        sound = size == "proton_speed" or 0 < cadence <= 64 * SECOND
        if size not in values and values.keys() >= set(rtn) and sound:
            yield "the components", {size: np.sqrt(sum(values[name] ** 2 for name in rtn))}


def complete(values: Values, time: np.ndarray, cadence: int) -> dict[str, list[str]]:
    """Add to `values` what can be computed, and list the new names by what they came from."""
    added: dict[str, list[str]] = {}
    for basis, computed in _steps(values, time, cadence):
        if new := {name: array for name, array in computed.items() if name not in values}:
            values.update(new)
            added.setdefault(basis, []).extend(new)
    return added
