"""What a simulated group looks like from above. Lengths are in Mm, and fields in gauss."""

from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from heliocube.geometry import SOLAR_RADIUS
from heliocube.simulate.sun_groups import Group

HALF_SIZE = (60.0, 110.0)  # north and west of a group's centre that its picture covers
STEP = 0.7  # a pixel of that picture

_MILLIONTH = 2 * np.pi * (SOLAR_RADIUS / 1e6) ** 2 / 1e6  # of the hemisphere, in Mm²
_UMBRA = 0.45  # of a spot's radius
_CLEARANCE = 6.0  # between the penumbrae of opposite spots that are no delta
_PLAGE_FIELD = 220.0  # the median
_KNOTS = 6.0  # the median number of spotless knots of the wrong polarity
# A group's vigour scales both. It is normal with these means, so the classes overlap widely in
# flux and R, as real ones do.
_VIGOUR = {"": -1.0, "alpha": -1.5, "beta": -0.3, "beta-gamma": 1.0, "beta-gamma-delta": 1.0}
_REACH = {"": 0, "alpha": 0, "beta": 0, "beta-gamma": 9, "beta-gamma-delta": 11}  # more plage


class Picture(NamedTuple):
    """A full-grown group, with north up and west to the right."""

    continuum: np.ndarray
    magnetogram: np.ndarray
    true_stara: np.ndarray
    true_noaa: np.ndarray


class Spot(NamedTuple):
    """A round spot. Its place is west + i north, and its sign is 1 for the leader's polarity."""

    place: complex
    radius: float
    sign: int


def _spots(group: Group, rng: np.random.Generator) -> list[Spot]:
    """Lay out the spots: a leader, a follower unless the group is unipolar, and satellites."""
    if not group.spot_area:
        return []
    is_complex = "gamma" in group.mount_wilson
    mains = [1.0] if group.mount_wilson == "alpha" else [1.0, rng.uniform(0.4, 0.9)]
    if is_complex:
        satellites = rng.uniform(0.12, 0.3, rng.integers(2, 5))
    else:
        satellites = rng.uniform(0.04, 0.12, rng.integers(0, 4))
    areas = np.concatenate([mains, satellites])
    radii = np.sqrt(areas / areas.sum() * group.spot_area * _MILLIONTH / np.pi).tolist()

    # Joy's law: the leader lies nearer the equator.
    axis = complex(np.exp(1j * np.radians(-0.4 * group.latitude + rng.normal(0, 6))))
    if len(mains) == 1:
        spots = [Spot(0j, radii[0], 1)]
    else:
        apart = (radii[0] + rng.uniform(5, 20)) * axis
        spots = [Spot(apart, radii[0], 1), Spot(-apart, radii[1], -1)]
    for number, radius in enumerate(radii[len(mains) :]):
        lap, host = number // len(mains), spots[number % len(mains)]
        # Satellites go to the north and south of their host, away from the other main spot.
        direction = 1j * host.sign * complex(np.exp(1j * (np.pi * lap + rng.uniform(-0.4, 0.4))))
        touching = host.radius + radius
        if not is_complex:
            reach, sign = touching * rng.uniform(1.1, 1.4), host.sign
        elif "delta" in group.mount_wilson and number == 0:
            reach, sign = touching * rng.uniform(0.66, 0.76), -host.sign
        else:
            reach, sign = touching + _CLEARANCE + rng.uniform(0, 7), -host.sign
        spots.append(Spot(host.place + reach * direction, radius, sign))
    return spots


def _ripples(rng: np.random.Generator, shape: tuple[int, ...], length: float) -> np.ndarray:
    """Return noise of about unit variance that varies over `length`."""
    coarse = rng.standard_normal([int(n * STEP / length) + 2 for n in shape], np.float32)
    return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)


def _plage(
    group: Group, spots: list[Spot], y: np.ndarray, x: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return the field around the spots, and where it lies.

    It is mottled, of the leader's polarity to the west and the other to the east.
    """
    leader = spots[0] if spots else Spot(complex(rng.uniform(15, 45)), rng.uniform(4, 12), 1)
    reach = _REACH[group.mount_wilson]
    length = max(leader.place.real, leader.radius + 8) + 20 + reach
    width = leader.radius + 16 + reach
    extent = (x / length) ** 2 + (y / width) ** 2
    divide = -leader.radius - 6 if group.mount_wilson == "alpha" else 0.0
    line = x - divide + 2 * _ripples(rng, x.shape, 10)
    mottle = np.maximum(0.8 + 0.9 * _ripples(rng, x.shape, 4), 0)
    vigour = rng.normal(_VIGOUR[group.mount_wilson])
    strength = np.clip(_PLAGE_FIELD * np.exp(0.3 * vigour), 160, 480)
    field = float(strength) * np.exp(-np.minimum(extent**2, 50)) * np.tanh(line / 2) * mottle

    knots = _KNOTS * np.exp(0.5 * vigour + rng.normal(0, 0.6))
    for _ in range(int(np.clip(knots, 4, 30))):
        west, north = rng.uniform(-0.7, 0.7) * length, rng.uniform(-0.6, 0.6) * width
        square = ((x - west) ** 2 + (y - north) ** 2) / rng.uniform(2.2, 3.2) ** 2
        peak = rng.uniform(450, 900) * (-1 if west > divide else 1)
        field += (peak - field) * np.exp(-np.minimum(square, 50))
    # A spot of the wrong polarity has a moat, which weakens the neutral line around it.
    moat = rng.uniform(4, 12)
    for place, radius, sign in spots[2:]:
        if sign * (place.real - divide) < 0:
            field *= np.clip(
                (np.hypot(x - place.real, y - place.imag) - radius - moat) / 4 + 1, 0, 1
            )
    return field, extent < 1


@lru_cache(maxsize=48)
def picture(group: Group, resolution: float) -> Picture:
    """Draw a group, blurred as by an instrument with pixels of `resolution`."""
    rng = np.random.default_rng([group.seed, group.noaa, 1])
    north, west = (np.arange(-half, half, STEP, dtype=np.float32) for half in HALF_SIZE)
    shape = (len(north), len(west))
    # Warping the plane makes every outline irregular.
    y = north[:, None] + 0.7 * _ripples(rng, shape, 7)
    x = west + 0.7 * _ripples(rng, shape, 7)

    field, nearest = np.zeros(shape, np.float32), np.full(shape, np.inf, np.float32)
    spots = _spots(group, rng)
    for place, radius, sign in spots:
        square = ((x - place.real) ** 2 + (y - place.imag) ** 2) / radius**2
        strength = sign * group.peak_field * min(1, radius / 9) ** 0.3
        field += strength * np.exp(-np.minimum(1.7 * square, 50))
        nearest = np.minimum(nearest, square)
    nearest = np.sqrt(nearest)  # in the radii of the nearest spot

    plage, in_plage = _plage(group, spots, y, x, rng)
    field += plage * np.clip(2 * (nearest - 0.9), 0, 1)
    field *= group.leading_polarity * (1 + 0.05 * _ripples(rng, shape, 3))

    penumbra = 0.24 * (1 + 0.12 * _ripples(rng, shape, 2.5)) * (nearest < 1)
    umbra = (0.2 + group.peak_field / 9000) * np.clip((_UMBRA - nearest) / 0.2 + 0.5, 0, 1)
    continuum, magnetogram = (
        cv2.GaussianBlur(image.astype(np.float32), (0, 0), 0.55 * resolution / STEP)
        for image in (1 - penumbra - umbra, field)
    )
    stara = (nearest < 1).astype(np.float32) + (nearest < _UMBRA)
    noaa = np.float32(group.noaa) * (in_plage | (nearest < 1))
    return Picture(continuum, magnetogram, stara, noaa)
