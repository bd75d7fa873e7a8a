"""Sums and extremes over pixels that are listed group after group."""

from typing import Self

import numpy as np


class Runs:
    """Consecutive stretches of an array, some of which may be empty.

    Parameters
    ----------
    starts : numpy.ndarray
        Where each stretch begins.
    length : int
        Where the last one ends.

    Examples
    --------
    >>> Runs(np.array([0, 2, 2]), 3).sum(np.array([1, 2, 4]))
    array([3., 0., 4.])
    """

    def __init__(self, starts: np.ndarray, length: int) -> None:
        self.starts = starts
        self.sizes = np.append(starts[1:], length) - starts
        self._filled = np.flatnonzero(self.sizes)

    @classmethod
    def of_labels(cls, labels: np.ndarray, count: int) -> Self:
        """Return the stretches of sorted labels, which run from 0 to below `count`."""
        return cls(np.searchsorted(labels, np.arange(count, dtype=labels.dtype)), labels.size)

    @classmethod
    def of_sizes(cls, sizes: np.ndarray) -> Self:
        """Return stretches of these lengths."""
        return cls(sizes.cumsum() - sizes, int(sizes.sum()))

    def within(self, chosen: np.ndarray) -> Runs:
        """Return the same groups, within the items at these sorted positions."""
        return Runs(np.searchsorted(chosen, self.starts), chosen.size)

    def sum(self, values: np.ndarray) -> np.ndarray:
        """Return each group's sum."""
        return self._reduce(np.add, values.astype(float, copy=False), 0)

    def min(self, values: np.ndarray) -> np.ndarray:
        """Return each group's least value; NaN for an empty one."""
        return self._reduce(np.minimum, values, np.nan)

    def max(self, values: np.ndarray) -> np.ndarray:
        """Return each group's greatest value; NaN for an empty one."""
        return self._reduce(np.maximum, values, np.nan)

    def mean(self, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return each group's weighted mean; NaN where there is no weight."""
        return ratio(self.sum(values * weights), self.sum(weights))

    def argmax(self, values: np.ndarray) -> np.ndarray:
        """Return the position of each group's first greatest value. None may be empty."""
        stretches = zip(self.starts.tolist(), self.sizes.tolist(), strict=True)
        return np.array([at + values[at : at + size].argmax() for at, size in stretches], np.intp)

    def spread(self, values: np.ndarray) -> np.ndarray:
        """Give each item its group's value."""
        return values.repeat(self.sizes)

    def _reduce(self, ufunc: np.ufunc, values: np.ndarray, empty: float) -> np.ndarray:
        if self._filled.size == self.starts.size:
            return ufunc.reduceat(values, self.starts).astype(float, copy=False)
        out = np.full(self.starts.size, empty, float)
        out[self._filled] = ufunc.reduceat(values, self.starts[self._filled])
        return out


def ratio(top: np.ndarray, bottom: np.ndarray, fill: np.ndarray | float = np.nan) -> np.ndarray:
    """Divide, with `fill` where `bottom` is 0."""
    return np.divide(top, bottom, out=np.full(top.shape, fill, float), where=bottom != 0)
