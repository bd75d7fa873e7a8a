"""Rolling statistics over a duration."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Literal, NamedTuple

import numpy as np
import xarray as xr

from heliocube.aliases import Attributes, Duration
from heliocube.errors import InputError, choose
from heliocube.io.times import duration
from heliocube.wind import window_kernels as kernels
from heliocube.wind.series import Clock, Columns, along_time

type Statistic = Literal["min", "max", "mean", "std", "var", "range", "acor", "count"]
STATS: dict[str, str] = {
    "min": "minimum",
    "max": "maximum",
    "mean": "mean",
    "std": "standard deviation",
    "var": "variance",
    "range": "range",
    "acor": "lag-1 autocorrelation",
    "count": "number of samples",
}


class Bounds(NamedTuple):
    """The first row of each window, the row after its last, and the most rows in any."""

    starts: np.ndarray
    stops: np.ndarray
    longest: int


@lru_cache(maxsize=8)  # All but the first and last pieces of a series have the same.
def _regular_bounds(length: int, first: int, last: int) -> Bounds:
    """Return the bounds of windows that run from `first` to `last` rows away."""
    rows = np.arange(length)
    starts, stops = np.maximum(rows + first, 0), np.minimum(rows + last + 1, length)
    return Bounds(starts, stops, min(last + 1 - first, length))


def _totals(x: np.ndarray, bounds: Bounds, least: int) -> np.ndarray:
    """Return the count, mean, variance, minimum and maximum of each window."""
    out, scratch = np.empty((5, len(x))), np.empty((bounds.longest + 1, 5))
    kernels.statistics(x, bounds.starts, bounds.stops, least, scratch, out)
    return out


@dataclass(frozen=True)
class Window:
    """The times in ``(t - before, t + after]``, in nanoseconds, with at least `least` samples.

    `step` is that of a regular grid, and 0 for any other.
    """

    before: int
    after: int
    least: int
    step: int = 0

    @classmethod
    def of(cls, clock: Clock, window: Duration, center: bool, min_samples: int | None) -> Window:
        """Return the window that a user's arguments mean."""
        span = duration(window, "a window")
        if min_samples is not None and min_samples < 1:
            raise InputError(f"min_samples must be at least 1, not {min_samples}")
        # Rounding keeps a cadence that drifts by seconds from asking for one sample more.
        half = int(np.ceil(round(span / clock.cadence, 1) / 2))
        after = span // 2 if center else 0
        shortest, longest = clock.steps
        step = shortest if shortest == longest else 0
        return cls(span - after, after, min_samples or max(half, 1), step)

    def bounds(self, times: np.ndarray) -> Bounds:
        """Return the rows that each time's window holds."""
        if self.step:
            first, last = -self.before // self.step + 1, self.after // self.step
            return _regular_bounds(len(times), first, last)
        # An index is read-only, which numba would compile for anew.
        starts, stops = kernels.bounds(times.copy(), self.before, self.after)
        return Bounds(starts, stops, int((stops - starts).max(initial=0)))

    def mean(self, x: np.ndarray, bounds: Bounds) -> np.ndarray:
        """Return the mean of `x` over each window."""
        return self.statistics(x, bounds, ["mean"])[0]

    def statistics(self, x: np.ndarray, bounds: Bounds, stats: Sequence[str]) -> list[np.ndarray]:
        """Return each of the named `STATS` of `x`."""
        count, mean, variance, low, high = _totals(x, bounds, self.least)
        formulas = {
            "min": lambda: low,
            "max": lambda: high,
            "mean": lambda: mean,
            "std": lambda: np.sqrt(variance),
            "var": lambda: variance,
            "range": lambda: high - low,
            "acor": lambda: np.where(count < self.least, np.nan, _autocorrelation(x, bounds)),
            "count": lambda: count,
        }
        return [formulas[stat]() for stat in stats]


def _autocorrelation(x: np.ndarray, bounds: Bounds) -> np.ndarray:
    """Return Pearson's correlation over the pairs of successive rows inside each window."""
    earlier = np.append(np.nan, x[:-1])
    both = earlier + x
    unpaired = both * 0
    pairs = bounds._replace(starts=bounds.starts + 1)
    first, second, together = (
        _totals(series, pairs, 2)[2] for series in (earlier + unpaired, x + unpaired, both)
    )
    scale = np.sqrt(first * second)
    return np.where(scale > 0, (together - first - second) / (2 * scale), np.nan).clip(-1, 1)


def _kernel(
    times: np.ndarray, table: Columns, window: Window, stats: Sequence[str]
) -> list[np.ndarray]:
    bounds = window.bounds(times)
    return [result for x in table.values() for result in window.statistics(x, bounds, stats)]


def stat_attrs(name: str, units: str | None, stat: str, window: Duration) -> Attributes:
    """Return the attributes of one rolling statistic of a variable."""
    attrs: Attributes = {"long_name": f"{STATS[stat]} of {name} over {window}"}
    if units and stat not in ("acor", "count"):
        attrs["units"] = f"({units})^2" if stat == "var" else units
    return attrs


def rolling(
    ds: xr.Dataset,
    names: str | Sequence[str],
    window: Duration = "6h",
    stats: Statistic | Sequence[Statistic] = ("min", "max", "mean", "std", "var", "range", "acor"),
    *,
    center: bool = False,
    min_samples: int | None = None,
) -> xr.Dataset:
    """Return rolling statistics over a duration, counting only valid samples.

    Parameters
    ----------
    ds : xarray.Dataset
        Any series along `time`, regular or not. If it is lazy, so is the result.
    names : str or sequence of str
        The variables to use.
    window : str, timedelta or astropy.units.Quantity
        The duration. As in pandas, a window leaves out its start and includes its end.
    stats : str or sequence of str
        Any of ``min``, ``max``, ``mean``, ``std``, ``var`` (both with n - 1), ``range``,
        ``acor`` (the correlation of successive rows) and ``count``.
    center : bool
        Centre the window on each time, instead of ending it there.
    min_samples : int, optional
        With fewer valid samples the result is NaN. By default half the window, rounded up.

    Returns
    -------
    xarray.Dataset
        One variable, ``<name>_<stat>``, for each name and statistic.

    Examples
    --------
    >>> import heliocube as hc
    >>> list(hc.simulate.wind(days=5).wind.rolling("Bmag", "6h", stats=["range", "std"]))
    ['Bmag_range', 'Bmag_std']
    """
    names = list(dict.fromkeys([names] if isinstance(names, str) else names))
    stats = list(dict.fromkeys([stats] if isinstance(stats, str) else stats))
    if not names or not stats:
        raise InputError("rolling needs at least one variable and one statistic")
    for stat in stats:
        choose("each statistic", stat, STATS)
    outputs: dict[str, Attributes] = {}
    for name in names:
        units = ds[choose("each variable", name, list(ds))].attrs.get("units")
        outputs |= {f"{name}_{stat}": stat_attrs(name, units, stat, window) for stat in stats}
    clock = Clock(ds)
    span = Window.of(clock, window, center, min_samples)
    kernel = partial(_kernel, window=span, stats=stats)
    return along_time(clock, names, kernel, outputs, reach=span.before)
