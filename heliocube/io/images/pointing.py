"""Where a header says that its image looks, and from where.

Three families of keywords say so: the standard ones of JSOC and sunpy, the SOI's legacy ones, and
those of MDI's quick-look files.
"""

import math
from typing import Any

import numpy as np

from heliocube.errors import InputError
from heliocube.geometry import AU, SOLAR_RADIUS, earth_ephemeris, stonyhurst_longitude
from heliocube.geometry.frame import ARCSEC
from heliocube.io.images.cards import Cards
from heliocube.io.images.keywords import is_quick_look

_ARCSECONDS = {"arcsec": 1.0, "arcmin": 60.0, "deg": 3600.0, "degree": 3600.0, "rad": 1 / ARCSEC}
_L1 = 0.99  # SOHO's distance from the Sun, as a share of Earth's.


def _projection(cards: Cards) -> str:
    kinds = (cards.text("CTYPE1").upper(), cards.text("CTYPE2").upper())
    if kinds == ("CRLN-CEA", "CRLT-CEA") and cards.number("PV2_1", default=1) == 1:
        return "CEA"
    if kinds[0].replace("_", "-") in ("HPLN-TAN", "SOLAR-X", "SOLARX", "ARCSEC", ""):
        return "TAN"
    raise InputError(f"has axes {' and '.join(kinds)}; only HPLN-TAN and CRLN-CEA are read")


def _unit(cards: Cards, axis: int, projection: str) -> float:
    unit = cards.text(f"CUNIT{axis}").lower() or ("deg" if projection == "CEA" else "arcsec")
    if unit not in _ARCSECONDS:
        raise InputError(f"has an axis in {unit!r}, which is not an angle")
    return _ARCSECONDS[unit]


def _legacy_scale(cards: Cards, scale: float) -> float:
    """Correct the nominal CDELT of a legacy file by the measured radius, allowing for binning."""
    measured = cards.number("OBS_R0") / (cards.number("R_SUN") or math.nan)
    binning = scale / measured if measured > 0 else math.inf
    if abs(binning) < 1e3 and abs(binning - round(binning)) < 0.01 * abs(binning):
        return round(binning) * measured
    return scale


def _legacy_roll(cards: Cards) -> float:
    angles = (-cards.number("SOLAR_P", default=0), -cards.number("P_ANGLE", default=0))
    return next(filter(None, angles), cards.number("CROT", default=0.0))


def _scales_and_roll(cards: Cards, units: list[float]) -> tuple[float, float, float]:
    """Return the arcseconds per pixel on each axis, and the roll that follows the scaling."""
    scales = [_legacy_scale(cards, cards.number(f"CDELT{n}") * units[n - 1]) for n in (1, 2)]
    if "PC1_1" in cards or "PC1_2" in cards:
        prefix, factors, diagonal = "PC", scales, 1.0
    elif "CD1_1" in cards or "CD1_2" in cards:
        prefix, factors, diagonal = "CD", units, 0.0
    else:
        return scales[0], scales[1], cards.number("CROTA2", "CROTA", default=_legacy_roll(cards))
    a, b, c, d = (
        factors[i - 1] * cards.number(f"{prefix}{i}_{j}", default=diagonal * (i == j))
        for i in (1, 2)
        for j in (1, 2)
    )
    across, area = math.hypot(a, c), a * d - b * c
    if not area or abs(a * b + c * d) > 1e-5 * abs(area):
        raise InputError("has sheared pixels; reproject it first")
    # sunpy ignores the legacy roll, so a matrix that it wrote leaves that roll out.
    ignored = _legacy_roll(cards) if cards.text("CTYPE1").lower() == "solar-x" else 0.0
    return across, area / across, math.degrees(math.atan2(c, a)) + ignored


def pointing(cards: Cards) -> dict[str, Any]:
    """Return the fields of `Frame` that place the pixels on the sky, or on a CEA map."""
    projection = _projection(cards)
    units = [_unit(cards, axis, projection) for axis in (1, 2)]
    scale_x, scale_y, roll = _scales_and_roll(cards, units)
    # Quick-look files count CRPIX from zero.
    first = 0 if is_quick_look(cards) else 1
    x = cards.number("CRPIX1", default=cards.number("X0") + first) - first
    y = cards.number("CRPIX2", default=cards.number("Y0") + first) - first
    if not (math.isfinite(x + y) and 1e-3 < abs(scale_x) < 1e5 and 1e-3 < abs(scale_y) < 1e5):
        raise InputError("has no usable pointing: CRPIX or CDELT is missing or absurd")
    if cards.text("REFLECT") in ("T", "True"):
        raise InputError("is mirrored (REFLECT = T) along an axis that it does not name")
    west, north = (cards.number(f"CRVAL{n}", default=0.0) * units[n - 1] for n in (1, 2))
    fields = {"projection": projection, "scale_x": scale_x, "scale_y": scale_y}
    if projection == "CEA":
        fields |= {"reference_longitude": west / 3600, "reference_latitude": north / 3600}
    else:
        cos, sin = math.cos(math.radians(roll)), math.sin(math.radians(roll))
        x -= (cos * west + sin * north) / scale_x
        y -= (cos * north - sin * west) / scale_y
    return {**fields, "reference_x": x, "reference_y": y, "roll_angle": roll + 0.0}


def observer(cards: Cards) -> dict[str, Any]:
    """Return the fields of `Frame` on the observer, with NaN for what the header leaves out."""
    radius = cards.number("RSUN_REF", default=SOLAR_RADIUS)
    # Legacy keywords go first: older sunpy added standard ones that put SOHO at 1 AU.
    distance = cards.number("OBS_DIST") * AU
    if math.isnan(distance):
        distance = cards.number("DSUN_OBS")
    if math.isnan(distance):
        in_pixels = cards.number("RADIUS", "R_SUN") * abs(cards.number("CDELT1"))
        seen = cards.number("RSUN_OBS", "OBS_R0", default=in_pixels)
        distance = radius / math.sin(seen * ARCSEC) if 0 < seen < 1e5 else math.nan
    latitude = cards.number("OBS_B0", "CRLT_OBS", "HGLT_OBS", "SOLAR_B0")
    if not 6e8 < radius < 8e8 or distance < 2 * radius or distance > 10 * AU or abs(latitude) > 90:
        raise InputError(
            f"has an absurd observer: at {distance:g} m and latitude {latitude:g}, "
            f"for a solar radius of {radius:g} m"
        )
    return {
        "solar_radius": radius,
        "observer_distance": distance,
        "observer_latitude": latitude,
        "observer_carrington_longitude": cards.number("OBS_L0", "CRLN_OBS"),
        "observer_longitude": cards.number("HGLN_OBS"),
    }


def complete_observers(records: list[dict[str, Any]]) -> np.ndarray:
    """Give each observer both longitudes, in place, and tell which had to be assumed.

    One that the header does not place is put on the line from the Sun to Earth.
    """

    def column(name: str) -> np.ndarray:
        return np.array([record[name] for record in records])

    def filled(name: str, default: Any) -> np.ndarray:
        return np.where(np.isnan(column(name)), default, column(name))

    times = column("time")
    earth = earth_ephemeris(times)
    share = np.where(column("instrument") == "MDI", _L1, 1.0)
    distance = filled("observer_distance", earth.distance * share)
    origin = stonyhurst_longitude(times, 0, distance)
    carrington = filled("observer_carrington_longitude", filled("observer_longitude", 0) - origin)
    assumed = np.isnan(column("observer_latitude")) | np.isnan(
        filled("observer_carrington_longitude", column("observer_longitude"))
    )
    columns = {
        "observer_distance": distance,
        "observer_latitude": filled("observer_latitude", earth.latitude),
        "observer_carrington_longitude": carrington % 360,
        "observer_longitude": stonyhurst_longitude(times, carrington, distance),
    }
    for name, values in columns.items():
        for record, value in zip(records, values.tolist(), strict=True):
            record[name] = value
    return assumed
