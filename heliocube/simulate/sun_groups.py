"""Simulated sunspot groups: when and where each appears, and what it looks like."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

from heliocube.geometry import SOLAR_RADIUS, rotation_rate

CLASSES = ("alpha", "beta", "beta-gamma", "beta-gamma-delta")
SLOT_DAYS = 1.8  # each hemisphere has room for one group in this time, so none overlap
HALF_LIFE = 8.0  # days either side of the central meridian; by then it is behind the limb
HALF_SIZE = (60.0, 110.0)  # Mm north and west of a group's centre that its picture covers
STEP = 0.7  # Mm per pixel of that picture

_SHARES = np.cumsum([50, 192, 130, 52]) / 424  # as in the sample of Moon et al. (2016)
_MEDIAN_AREAS = (190, 230, 290, 350)
_MILLIONTH = 2 * np.pi * (SOLAR_RADIUS / 1e6) ** 2 / 1e6  # of the hemisphere, in Mm²
_CYCLE_START, _CYCLE_DAYS = 9709, 4100  # August 1996, in days since 1970
_UMBRA = 0.45  # of a spot's radius


@dataclass(frozen=True)
class Group:
    """One group, on its one passage across the disk. Times are in days since 1970."""

    seed: int
    noaa: int
    mount_wilson: str
    meridian_day: float
    birth_day: float
    latitude: float
    spot_area: float
    peak_field: float
    leading_polarity: int

    def longitude(self, day: ArrayLike) -> np.ndarray:
        """Return the Stonyhurst longitude."""
        return rotation_rate(self.latitude) * np.subtract(day, self.meridian_day)

    def growth(self, day: ArrayLike) -> np.ndarray:
        """Return the size as a share of the greatest: a quick rise, then a slow decay."""
        age = np.maximum(np.subtract(day, self.birth_day), 0)
        return np.sqrt(np.minimum(age / 3, 1) * np.exp(-np.maximum(age - 6, 0) / 40))


class Picture(NamedTuple):
    """A full-grown group seen from above, with north up and west to the right."""

    continuum: np.ndarray
    magnetogram: np.ndarray
    true_stara: np.ndarray
    true_noaa: np.ndarray


def groups(first_day: float, last_day: float, per_day: float, seed: int) -> list[Group]:
    """List the groups that can be seen between two days. No group depends on the span."""
    first, last = (int(day // SLOT_DAYS) for day in (first_day - HALF_LIFE, last_day + HALF_LIFE))
    drawn = (_group(number, per_day, seed) for number in range(2 * first, 2 * last + 2))
    return [group for group in drawn if group]


@lru_cache(maxsize=256)
def _group(number: int, per_day: float, seed: int) -> Group | None:
    rng = np.random.default_rng([seed, number])
    if rng.random() >= per_day * SLOT_DAYS / 2:
        return None
    slot, south = divmod(number, 2)
    hemisphere = -1 if south else 1
    day = (slot + 0.5) * SLOT_DAYS + rng.uniform(-0.12, 0.12)
    cycle, phase = divmod((day - _CYCLE_START) / _CYCLE_DAYS, 1)
    kind = int(np.searchsorted(_SHARES, rng.random()))
    return Group(
        seed=seed,
        noaa=number,
        mount_wilson=CLASSES[kind],
        meridian_day=day,
        birth_day=day - rng.uniform(5.5, 14),
        latitude=hemisphere * max(7, 26 - 18 * phase + rng.normal(0, 4)),  # Spörer's law
        spot_area=min(_MEDIAN_AREAS[kind] * rng.lognormal(0, 0.45), 900),
        peak_field=rng.uniform(1900, 2700),
        leading_polarity=hemisphere * (-1) ** int(cycle % 2),  # Hale's law
    )


def _spots(group: Group, rng: np.random.Generator) -> list[tuple[complex, float, int]]:
    """Lay out the spots, as (west + i north, radius, polarity against the leader's)."""
    kind = CLASSES.index(group.mount_wilson)
    mains = [1.0] if kind == 0 else [1.0, rng.uniform(0.4, 0.9)]
    complex_group = kind >= 2
    satellites = rng.integers(4, 8) if complex_group else rng.integers(0, 4)
    shares = rng.uniform(*((0.2, 0.45) if complex_group else (0.04, 0.12)), satellites)
    areas = np.concatenate([mains, shares])
    radii = np.sqrt(areas / areas.sum() * group.spot_area * _MILLIONTH / np.pi)

    # Joy's law: the leader lies nearer the equator.
    axis = np.exp(1j * np.radians(-0.4 * group.latitude + rng.normal(0, 6)))
    apart = (radii[0] + rng.uniform(12, 22)) * axis * (kind > 0)
    spots = [(sign * apart, radii[i], sign) for i, sign in enumerate((1, -1)[: len(mains)])]
    for i, radius in enumerate(radii[len(mains) :]):
        centre, host_radius, sign = spots[i % len(mains)]
        turn = np.exp(1j * (2.1 * (i // len(mains)) + rng.uniform(-0.4, 0.4)))
        # A simple group's satellites share their host's polarity. A complex group's oppose it,
        # and in a delta they lie within its penumbra.
        reach = rng.uniform(*[(1.1, 1.4), (1.1, 1.4), (0.8, 0.9), (0.6, 0.72)][kind])
        place = centre + reach * (host_radius + radius) * turn * 1j * sign
        spots.append((place, radius, -sign if complex_group else sign))
    return spots


def _ripples(rng: np.random.Generator, shape: tuple[int, ...], length: float) -> np.ndarray:
    """Return noise of about unit variance that varies over `length` Mm."""
    coarse = rng.standard_normal([int(n * STEP / length) + 2 for n in shape], np.float32)
    return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)


@lru_cache(maxsize=24)
def picture(group: Group, resolution: float) -> Picture:
    """Draw a group, blurred as by an instrument with pixels of `resolution` Mm."""
    rng = np.random.default_rng([group.seed, group.noaa, 1])
    north, west = (np.arange(-half, half, STEP, dtype=np.float32) for half in HALF_SIZE)
    shape = (len(north), len(west))
    # Warping the plane makes every outline irregular.
    y = north[:, None] + 0.7 * _ripples(rng, shape, 7)
    x = west + 0.7 * _ripples(rng, shape, 7)

    field, nearest = np.zeros(shape, np.float32), np.full(shape, np.inf, np.float32)
    spots = _spots(group, rng)
    for centre, radius, sign in spots:
        square = ((x - float(centre.real)) ** 2 + (y - float(centre.imag)) ** 2) / float(radius**2)
        strength = sign * group.peak_field * min(1, radius / 9) ** 0.3
        field += float(strength) * np.exp(-np.minimum(1.7 * square, 50))
        nearest = np.minimum(nearest, square)
    nearest = np.sqrt(nearest)

    # Plage: mottled field, of the leader's polarity to the west and the other to the east.
    length = max(abs(spots[0][0].real), spots[0][1] + 8) + 20
    extent = (x / float(length)) ** 2 + (y / float(spots[0][1] + 16)) ** 2
    divide = 0 if group.mount_wilson != "alpha" else -float(spots[0][1]) - 6
    plage = np.exp(-np.minimum(extent**2, 50)) * np.tanh((x - divide) / 4)
    mottle = np.maximum(1 + 0.7 * _ripples(rng, shape, 4), 0)
    field += 260 * plage * mottle * np.clip(nearest - 0.8, 0, 1)
    field *= group.leading_polarity * (1 + 0.05 * _ripples(rng, shape, 3))

    penumbra = 0.24 * (1 + 0.12 * _ripples(rng, shape, 2.5)) * (nearest < 1)
    umbra = (0.2 + group.peak_field / 9000) * np.clip((_UMBRA - nearest) / 0.2 + 0.5, 0, 1)
    continuum, magnetogram = (
        cv2.GaussianBlur(image.astype(np.float32), (0, 0), 0.55 * resolution / STEP)
        for image in (1 - penumbra - umbra, field)
    )
    stara = (nearest < 1).astype(np.float32) + (nearest < _UMBRA)
    return Picture(
        continuum, magnetogram, stara, np.float32(group.noaa) * ((extent < 1) | (nearest < 1))
    )
