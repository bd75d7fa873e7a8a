"""What a file's time stamps show: their cadence, and any that cannot be right."""

import numpy as np

from heliocube.errors import InputError
from heliocube.io.times import DAY, SECOND

FIRST, LAST = np.datetime64("1959", "ns"), np.datetime64("2100", "ns")
# The cadences of the archives' products, in seconds. A drifting step is taken as the nearest.
NOMINAL = SECOND * np.array([1, 16, 60, 64, 240, 300, 600, 720, 1800, 3600, 7200, 10800, 86400])
DRIFT = 0.025
STEADY_STEPS = 12
STRAYS = 3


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


def cadence(time: np.ndarray) -> tuple[int, bool]:
    """Return the usual step of sorted stamps (0 if none), and whether many steps show it.

    Examples
    --------
    >>> cadence(SECOND * np.array([0, 3629, 7257, 18143]))
    (3600000000000, False)
    """
    steps = np.diff(time)
    steps = steps[steps > 0]
    if not steps.size:
        return 0, False
    # A low quantile: gaps only lengthen steps, and a few stray short ones must not count.
    low = (len(steps) - 1) // 10
    step = int(np.partition(steps, low)[low])
    common = int(np.gcd.reduce(steps))
    if common < step and _is_thinned(steps, step, common):
        step = common
    elif step > SECOND and not _nominal(step):
        step = round(np.median(steps[steps < 1.5 * step]) / SECOND) * SECOND
    step = _nominal(step) or step
    return step, int(_near(steps, step).sum()) >= STEADY_STEPS
