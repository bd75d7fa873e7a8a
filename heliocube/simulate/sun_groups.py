"""Simulated sunspot groups and plages: when and where each appears."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from heliocube.geometry import rotation_rate

CLASSES = ("alpha", "beta", "beta-gamma", "beta-gamma-delta")
SLOT_DAYS = 1.8  # each hemisphere has room for one group in this time, so none overlap
HALF_LIFE = 8.0  # days either side of the central meridian; by then it is behind the limb

_SHARES = np.cumsum([50, 192, 130, 52]) / 424  # as in the sample of Moon et al. (2016)
_MEDIAN_AREAS = (190, 230, 290, 350)
_CYCLE_START, _CYCLE_DAYS = 9709, 4100  # August 1996, in days since 1970
_PLAGE_SHARE = 0.5  # of the groups, which have a plage on their poleward side


@dataclass(frozen=True)
class Group:
    """One group, on its one passage across the disk. Times are in days since 1970.

    A plage, the remnant of an older group, has no spots and no class.
    """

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


def groups(first_day: float, last_day: float, per_day: float, seed: int) -> list[Group]:
    """List the groups that can be seen between two days. No group depends on the span."""
    first, last = (int(day // SLOT_DAYS) for day in (first_day - HALF_LIFE, last_day + HALF_LIFE))
    drawn = (_group(number, per_day, seed) for number in range(2 * first, 2 * last + 2))
    return [group for group in drawn if group]


def plages(beside: list[Group]) -> list[Group]:
    """List the plages that lie poleward of some groups."""
    found = []
    for group in beside:
        rng = np.random.default_rng([group.seed, group.noaa, 2])
        if rng.random() < _PLAGE_SHARE:
            latitude = group.latitude + np.sign(group.latitude) * rng.uniform(14, 18)
            found.append(replace(group, mount_wilson="", spot_area=0.0, latitude=latitude))
    return found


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
