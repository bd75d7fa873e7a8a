"""The singular value decomposition of uncentred data, accumulated over chunks."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from heliocube.errors import InputError
from heliocube.learn.pca import principal_axes


@dataclass
class UncentredSVD:
    """The best dictionary of a given rank, with no mean removed.

    Only ``X.T @ X`` is kept, so memory does not grow with the rows.

    Attributes
    ----------
    components_ : (element, feature) array
        Orthonormal rows, each with its largest entry positive.
    singular_values_ : array
        All of them, falling.

    Examples
    --------
    >>> UncentredSVD(1).fit(np.array([[3.0, 4.0], [-6.0, -8.0]])).components_.round(6).tolist()
    [[0.6, 0.8]]
    """

    rank: int = 6

    def fit(self, X: NDArray) -> Self:
        """Learn the dictionary from finite (sample, feature) rows."""
        return self.fit_gram(gram(X))

    def fit_gram(self, total: NDArray) -> Self:
        """Learn the dictionary from the sum of `gram` over the chunks."""
        if not 1 <= self.rank <= len(total):
            raise InputError(f"rank must be from 1 to {len(total)}, not {self.rank}")
        values, axes = principal_axes(total)
        self.components_, self.singular_values_ = axes[: self.rank], np.sqrt(values)
        return self


def gram(X: NDArray) -> NDArray[np.float64]:
    """Return ``X.T @ X`` in double precision, without a double-precision copy of all of X."""
    total = np.zeros((X.shape[1], X.shape[1]))
    for start in range(0, len(X), 8192):
        block = X[start : start + 8192].astype(np.float64)
        total += block.T @ block
    return total
