"""What a file's time stamps show: their cadence, and any that cannot be right."""

from typing import NamedTuple

import numpy as np

from heliocube.errors import InputError
from heliocube.io.times import DAY, SECOND

FIRST, LAST = np.datetime64("1959", "ns"), np.datetime64("2100", "ns")
# The cadences of the archives' products, in seconds. A drifting step is taken as the nearest.
NOMINAL = SECOND * np.array([1, 16, 60, 64, 240, 300, 600, 720, 1800, 3600, 7200, 10800, 86400])
DRIFT = 0.025
STEADY_STEPS = 12
STRAYS = 3


class Cadence(NamedTuple):
    """The usual step in nanoseconds (0 if none), and whether many steps show it."""

    step: int
    steady: bool


def lead(cadence: int, step: int) -> int:
    """Return how long before a bin starts a stamp may be, and still belong to it."""
    return 0 if cadence < step else (step - 1) // 2


def bins[Time: (int, np.ndarray)](time: Time, cadence: int, step: int) -> Time:
    """Return the bin of each stamp, counted from 1970.

    A stamp marks the start of its sample. A sample as long as a bin goes to the one that it
    overlaps most, which is what keeps drifting stamps from leaving holes and pairs.
    """
    return (time + lead(cadence, step)) // step


def written(nanoseconds: int) -> str:
    """Write a stamp to the second."""
    return str(np.datetime64(int(nanoseconds), "ns").astype("M8[s]"))


def check(time: np.ndarray) -> None:
    """Refuse sorted int64 stamps of which one is absurd, before any grid is made for it."""
    for stamp in (time[0], time[-1]):
        if not FIRST <= stamp.view("M8[ns]") < LAST:
            raise InputError(f"the time {written(stamp)} is impossible for solar-wind data")
    if len(time) >= 12 and (time[3:] == time[:-3]).mean() > 0.5:
        raise InputError(
            "most of its rows share their time with others; is the time of day in a column "
            "that needs naming with the columns option?"
        )
    for end in (time, time[::-1]):
        for count in range(1, min(STRAYS, len(time) // 3) + 1):
            gap, rest = abs(end[count] - end[count - 1]), abs(end[-1] - end[count])
            if gap > max(366 * DAY, 2 * rest):
                raise InputError(
                    f"the time {written(end[count - 1])} is {gap / 365.25 / DAY:.0f} years from "
                    "the other rows; correct or remove it"
                )


def _nominal(step: int) -> int:
    near = NOMINAL[np.abs(step / NOMINAL - 1) <= DRIFT]
    return int(near[0]) if near.size else 0


def _near(steps: np.ndarray, step: int) -> np.ndarray:
    return np.abs(steps - step) <= DRIFT * step


def _is_thinned(steps: np.ndarray, step: int, common: int) -> bool:
    """Tell whether these are steps of `common` with so many gaps that neighbours are rare."""
    if common * 6 >= step:
        return bool((steps % step).astype(bool).mean() > 0.1)
    return common > SECOND and bool(_near(steps, step).mean() < 0.05)


def _odd_step(steps: np.ndarray, short: int) -> int:
    """Return the cadence of steps that are none of the archives', given a short one of them."""
    usual = round(np.median(steps[steps < 1.5 * short]) / SECOND) * SECOND
    if _nominal(usual) or short >= (1 - DRIFT) * usual:
        return usual
    # Where steps vary, bins of the shorter ones give most samples a bin of their own.
    return short // SECOND * SECOND


def cadence(time: np.ndarray) -> Cadence:
    """Return the cadence of sorted stamps.

    Examples
    --------
    >>> cadence(SECOND * np.array([0, 3629, 7257, 18143]))
    Cadence(step=3600000000000, steady=False)
    """
    steps = np.diff(time)
    if steps.size and steps[0] > 0 and (steps == steps[0]).all() and _nominal(steps[0]):
        return Cadence(_nominal(steps[0]), len(steps) >= STEADY_STEPS)
    steps = steps[steps > 0]
    if not steps.size:
        return Cadence(0, steady=False)
    # A low quantile: gaps only lengthen steps, and a few stray short ones must not count.
    low = (len(steps) - 1) // 10
    step = int(np.partition(steps, low)[low])
    common = int(np.gcd.reduce(steps[steps != step], initial=step))
    if common < step and _is_thinned(steps, step, common):
        step = common
    elif step > SECOND and not _nominal(step):
        step = _odd_step(steps, step)
    step = _nominal(step) or step
    return Cadence(step, int(_near(steps, step).sum()) >= STEADY_STEPS)


def centred(time: np.ndarray, step: int) -> np.ndarray:
    """Put stamps that all mark the middle of their bins exactly there.

    A hair later, one would overlap the next bin most, and jitter would leave holes and pairs.
    """
    jitter = min(max(step // 100, SECOND), step // 10)
    if not step or abs(time[0] % step - step // 2) > jitter:
        return time
    offsets = time % step - step // 2
    if np.abs(offsets).max() > jitter or offsets.min() >= SECOND:
        return time
    moved = time - offsets
    # Samples with different times must keep them.
    return moved if np.count_nonzero(np.diff(moved)) == np.count_nonzero(np.diff(time)) else time


def count_uneven(time: np.ndarray, step: int) -> int:
    """Count the sorted stamps that do not keep to their cadence.

    An archive's cadence may drift, so there only a stamp that shares its bin with another counts.
    """
    if not step:
        return 0
    steps = np.diff(time)
    if not _nominal(step):
        return int(np.count_nonzero(steps % step))
    short = np.flatnonzero((steps > 0) & (steps < step))
    return int(np.count_nonzero(bins(time[short], step, step) == bins(time[short + 1], step, step)))
