"""Estimates of how many dimensions a sample really fills."""

import numpy as np
from numpy.typing import NDArray

from heliocube.learn.neighbours import Queries

_NEIGHBOURS = np.arange(1, 5)


def linear_dimension(X: NDArray, share: float = 0.97) -> int:
    """Return the number of principal components that hold `share` of the variance.

    Examples
    --------
    >>> linear_dimension(np.random.default_rng(0).normal(size=(200, 4)) * [1, 1, 0.01, 0.01])
    2
    """
    variances = np.linalg.eigvalsh(np.atleast_2d(np.cov(X.T)))[::-1]
    if not variances[0] > 0:
        return 0
    return int(np.searchsorted(np.cumsum(variances), share * variances.sum())) + 1


def graph_dimension(X: NDArray, repeats: int = 5, random_state: int | None = 0) -> float:
    """Return the dimension of the curved surface on which at least 20 points lie.

    Among n points that fill m dimensions, the mean edge of the nearest-neighbour graph falls as
    ``n ** (-1 / m)`` (Costa and Hero). The slope is taken from the whole sample to random
    quarters of it. It is NaN if the points mostly coincide.

    Examples
    --------
    >>> turn = np.random.default_rng(0).uniform(0, 6, 1000)
    >>> round(graph_dimension(np.column_stack([np.cos(turn), np.sin(turn), turn])))
    1
    """
    rng = np.random.default_rng(random_state)
    X = X - X.mean(axis=0)
    queries, size = Queries(X), len(X) // 4

    def mean_edge(chosen: NDArray) -> float:
        return float(
            np.sqrt(queries.squared_distances(X[chosen], _NEIGHBOURS + 1)[:, chosen]).mean()
        )

    whole = mean_edge(np.arange(len(X)))
    part = np.mean([mean_edge(rng.permutation(len(X))[:size]) for _ in range(repeats)])
    if not part > whole > 0:
        return np.nan
    return min(float(np.log(len(X) / size) / np.log(part / whole)), X.shape[1])
