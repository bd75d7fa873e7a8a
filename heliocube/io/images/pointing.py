"""Where a header's standard keywords say that its image looks, and from where."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TypedDict

import numpy as np

from heliocube.errors import InputError
from heliocube.geometry import AU, SOLAR_RADIUS, Frame, earth_ephemeris, stonyhurst_longitude
from heliocube.geometry.frame import ARCSEC
from heliocube.io.images.cards import Cards

_ARCSECONDS = {"arcsec": 1.0, "arcmin": 60.0, "deg": 3600.0, "degree": 3600.0, "rad": 1 / ARCSEC}


class Pointing(TypedDict):
    """The fields of `Frame` that place the pixels on the sky, or on a CEA map."""

    projection: str
    scale_x: float
    scale_y: float
    reference_x: float
    reference_y: float
    reference_longitude: float
    reference_latitude: float
    roll_angle: float


class Observer(TypedDict):
    """The fields of `Frame` on the observer, with NaN for what the header leaves out."""

    solar_radius: float
    observer_distance: float
    observer_latitude: float
    observer_carrington_longitude: float
    observer_longitude: float


def refuse_whole_sun(cards: Cards, columns: int) -> None:
    """Refuse a map that spans more longitude than one observer can see at one time."""
    is_map = "-CEA" in cards.text("CTYPE1").upper() or "-CAR" in cards.text("CTYPE1").upper()
    if is_map and abs(cards.number("CDELT1")) * _unit(cards, 1, "CEA") * columns > 181 * 3600:
        raise InputError("is a map of the whole Sun, not a cutout; read it with read_synoptic")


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


def _matrix(cards: Cards, prefix: str, factors: list[float], diagonal: float) -> list[float]:
    """Return the elements of the PC or CD matrix in arcseconds, row by row."""
    return [
        factors[0] * cards.number(f"{prefix}1_1", default=diagonal),
        factors[0] * cards.number(f"{prefix}1_2", default=0.0),
        factors[1] * cards.number(f"{prefix}2_1", default=0.0),
        factors[1] * cards.number(f"{prefix}2_2", default=diagonal),
    ]


def _scales_and_roll(cards: Cards, units: list[float]) -> tuple[float, float, float]:
    """Return the arcseconds per pixel on each axis, and the roll that follows the scaling."""
    scales = [cards.number("CDELT1") * units[0], cards.number("CDELT2") * units[1]]
    if "PC1_1" in cards or "PC1_2" in cards:
        a, b, c, d = _matrix(cards, "PC", scales, diagonal=1.0)
    elif "CD1_1" in cards or "CD1_2" in cards:
        a, b, c, d = _matrix(cards, "CD", units, diagonal=0.0)
    else:
        return scales[0], scales[1], cards.number("CROTA2", "CROTA", default=0.0)
    across, area = math.hypot(a, c), a * d - b * c
    if not area or abs(a * b + c * d) > 1e-5 * abs(area):
        raise InputError("has sheared pixels; reproject it first")
    return across, area / across, math.degrees(math.atan2(c, a))


def pointing(cards: Cards, unstated_roll: float) -> Pointing:
    """Read the pointing. `unstated_roll` is what the imager knows and the keywords leave out."""
    projection = _projection(cards)
    units = [_unit(cards, axis, projection) for axis in (1, 2)]
    scale_x, scale_y, roll = _scales_and_roll(cards, units)
    roll += unstated_roll
    x, y = cards.number("CRPIX1") - 1, cards.number("CRPIX2") - 1
    if not (math.isfinite(x + y) and 1e-3 < abs(scale_x) < 1e5 and 1e-3 < abs(scale_y) < 1e5):
        raise InputError("has no usable pointing: CRPIX or CDELT is missing or absurd")
    if cards.text("REFLECT") in ("T", "True"):
        raise InputError("is mirrored (REFLECT = T) along an axis that it does not name")
    west = cards.number("CRVAL1", default=0.0) * units[0]
    north = cards.number("CRVAL2", default=0.0) * units[1]
    if projection == "TAN":
        # The reference becomes the centre of the disk.
        cos, sin = math.cos(math.radians(roll)), math.sin(math.radians(roll))
        x -= (cos * west + sin * north) / scale_x
        y -= (cos * north - sin * west) / scale_y
        west = north = 0.0
    return {
        "projection": projection,
        "scale_x": scale_x,
        "scale_y": scale_y,
        "reference_x": x,
        "reference_y": y,
        "reference_longitude": west / 3600,
        "reference_latitude": north / 3600,
        "roll_angle": roll,
    }


def observer(cards: Cards) -> Observer:
    """Read what a header says of its observer."""
    radius = cards.number("RSUN_REF", default=SOLAR_RADIUS)
    distance = cards.number("DSUN_OBS")
    if math.isnan(distance) and 0 < (seen := cards.number("RSUN_OBS")) < 1e5:
        distance = radius / math.sin(seen * ARCSEC)
    latitude = cards.number("CRLT_OBS", "HGLT_OBS", "SOLAR_B0")
    if not 6e8 < radius < 8e8 or distance < 2 * radius or distance > 10 * AU or abs(latitude) > 90:
        raise InputError(
            f"has an absurd observer: at {distance:g} m and latitude {latitude:g}, "
            f"for a solar radius of {radius:g} m"
        )
    return {
        "solar_radius": radius,
        "observer_distance": distance,
        "observer_latitude": latitude,
        "observer_carrington_longitude": cards.number("CRLN_OBS"),
        "observer_longitude": cards.number("HGLN_OBS"),
    }


def has_observer(frame: Frame) -> bool:
    """Tell whether a frame, as its header gave it, has a latitude and either longitude."""
    longitudes = (frame.observer_carrington_longitude, frame.observer_longitude)
    return math.isfinite(frame.observer_latitude) and any(map(math.isfinite, longitudes))


def with_observers(series: Sequence[Frame]) -> list[Frame]:
    """Complete each frame's observer. One with no place is put between the Sun and Earth."""

    def filled(name: str, default: np.ndarray | float) -> np.ndarray:
        given = np.array([getattr(frame, name) for frame in series])
        return np.where(np.isnan(given), default, given)

    times = np.array([frame.time for frame in series], "M8[ns]")
    earth = earth_ephemeris(times)
    shares = np.array([frame.imager.distance_over_earths for frame in series])
    distances = filled("observer_distance", earth.distance * shares)
    latitudes = filled("observer_latitude", earth.latitude)
    origin = stonyhurst_longitude(times, 0, distances)
    carrington = filled("observer_carrington_longitude", filled("observer_longitude", 0) - origin)
    stonyhurst = stonyhurst_longitude(times, carrington, distances)
    return [
        replace(
            frame,
            observer_distance=float(distances[i]),
            observer_latitude=float(latitudes[i]),
            observer_carrington_longitude=float(carrington[i] % 360),
            observer_longitude=float(stonyhurst[i]),
        )
        for i, frame in enumerate(series)
    ]
