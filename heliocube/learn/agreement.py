"""How well two labellings agree."""

import numpy as np


def _pairs(counts: np.ndarray) -> float:
    return float((counts * (counts - 1.0)).sum() / 2)


def adjusted_rand(first: np.ndarray, second: np.ndarray) -> float:
    """Return the adjusted Rand index of two arrays of small integers: 1 if alike, 0 by chance.

    scikit-learn's takes longer to import than a short job takes to fit.

    Examples
    --------
    >>> adjusted_rand(np.array([0, 0, 1, 1]), np.array([1, 1, -1, -1]))
    1.0
    """
    first, second = first.astype(int) - first.min(), second.astype(int) - second.min()
    together = _pairs(np.bincount(first * (second.max() + 1) + second))
    in_first, in_second = _pairs(np.bincount(first)), _pairs(np.bincount(second))
    if in_first == in_second == together:
        return 1.0
    chance = in_first * in_second / _pairs(np.array(len(first)))
    return (together - chance) / ((in_first + in_second) / 2 - chance)
