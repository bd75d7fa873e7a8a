"""Reductions over runs of consecutive samples, along the last axis.

`sizes` gives the number of samples in each bin, and may hold zeros.
"""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from heliocube.variables import UNCLASSIFIED

_GAPS: dict[str, float | str] = {"f": np.nan, "i": UNCLASSIFIED, "M": "NaT", "m": "NaT", "b": False}


def _totals(values: np.ndarray, sizes: np.ndarray, dtype: type) -> np.ndarray:
    used = sizes > 0
    starts = np.cumsum(sizes) - sizes
    if used.all():
        return np.add.reduceat(values, starts, axis=-1, dtype=dtype)
    totals: np.ndarray = np.zeros((*values.shape[:-1], len(sizes)), dtype)
    totals[..., used] = np.add.reduceat(values, starts[used], axis=-1, dtype=dtype)
    return totals


def no_data(dtype: np.dtype) -> float | str:
    """Return what marks a gap in an array of this type."""
    return _GAPS.get(dtype.kind, "")


def _valid(values: np.ndarray) -> np.ndarray:
    return np.isfinite(values) if values.dtype.kind == "f" else ~pd.isna(values)


def count(values: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Count each bin's valid samples."""
    valid = _valid(values)
    if valid.all():
        return np.broadcast_to(sizes, (*values.shape[:-1], len(sizes))).astype(np.int32)
    return _totals(valid, sizes, np.int32)


def mean(values: np.ndarray, sizes: np.ndarray, least: int = 1) -> np.ndarray:
    """Average each bin that has at least `least` valid samples."""
    valid = _valid(values)
    if valid.all():
        totals, counts = _totals(values, sizes, np.float64), sizes
    else:
        totals = _totals(np.where(valid, values, 0), sizes, np.float64)
        counts = _totals(valid, sizes, np.int32)
    means = totals / np.where(counts >= least, counts, np.nan)
    return means.astype(np.result_type(values, np.float32))


def circular_mean(values: np.ndarray, sizes: np.ndarray, least: int = 1) -> np.ndarray:
    """Average angles in degrees. The result is in [0, 360), unless the bin has a negative one.

    Examples
    --------
    >>> circular_mean(np.array([359.0, 1.0, -170.0, 172.0]), np.array([2, 2]))
    array([   0., -179.])
    """
    radians = np.radians(np.where(_valid(values), values, np.nan), dtype=np.float64)
    angle = np.arctan2(mean(np.sin(radians), sizes, least), mean(np.cos(radians), sizes, least))
    angle = np.degrees(angle).round(9) + 0.0
    signed = _totals(values < 0, sizes, np.int32) > 0
    result = np.where(signed, angle, angle % 360).astype(np.result_type(values, np.float32))
    return np.where(result == 360, 0, result)


def mode(values: np.ndarray, sizes: np.ndarray, least: int = 1) -> np.ndarray:
    """Take each bin's commonest value, and the lowest of those that tie. -1 is no data.

    Examples
    --------
    >>> mode(np.array([0, 2, 2, -1, -1, 1]), np.array([3, 3, 0]))
    array([ 2,  1, -1])
    """
    if values.ndim > 1:
        return np.apply_along_axis(mode, -1, values, sizes, least)
    valid = values != UNCLASSIFIED if values.dtype.kind == "i" else _valid(values)
    codes, distinct = pd.factorize(values[valid], sort=True)
    width = max(1, len(distinct))
    bins = np.repeat(np.arange(len(sizes)), sizes)[valid]
    pairs, counts = np.unique(bins * width + codes, return_counts=True)
    pairs = pairs[np.lexsort((-counts, pairs // width))]
    best = pairs[np.diff(pairs // width, prepend=-1) > 0]
    result = np.full(len(sizes), no_data(values.dtype), values.dtype)
    result[best // width] = distinct[best % width]
    result[_totals(valid, sizes, np.int32) < least] = no_data(values.dtype)
    return result


def first_valid(values: np.ndarray, order: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Take each variable's first finite value, with the rows in `order`. No bin may be empty."""
    starts = np.cumsum(sizes) - sizes
    result = values.take(order[starts], axis=1)
    bins = np.flatnonzero(sizes > 1)
    for offset in range(1, sizes.max(initial=0)):
        bins = bins[sizes[bins] > offset]
        held = result[:, bins]
        result[:, bins] = np.where(np.isnan(held), values[:, order[starts[bins] + offset]], held)
    return result


REDUCTIONS = {"value": mean, "angle": circular_mean, "flag": mode}


def count_attrs(name: Hashable) -> dict[str, str]:
    """Return the attributes of the variable that counts the samples behind `name`."""
    return {"long_name": f"samples of {name} in the bin", "standard_name": "number_of_observations"}
