"""Estimating the features that a row lacks from those that it has."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from heliocube.learn.moments import moments
from heliocube.learn.rows import Rows

LEAST_FEATURES = 2
# Features may be exact functions of each other. This share of their variance is taken as noise.
RIDGE = 1e-3


def fillable(block: np.ndarray) -> np.ndarray:
    """Tell which rows have enough features for the rest to be estimated."""
    return np.asarray(np.isfinite(block).sum(axis=1) >= min(LEAST_FEATURES, block.shape[1]))


@dataclass
class GapFiller:
    """Linear regression of each row's missing features on its others."""

    def fit(self, data: Rows | ArrayLike) -> Self:
        """Learn how the features vary together, from the complete rows."""
        stats = moments(data, extremes=False)
        self.mean_, self.covariance_ = stats.mean, stats.covariance
        return self

    def transform(self, block: np.ndarray) -> np.ndarray:
        """Return the rows with their gaps filled. Those that are not `fillable` keep theirs."""
        present = np.isfinite(block)
        gappy = np.flatnonzero(~present.all(axis=1) & fillable(block))
        if not len(gappy):
            return block
        filled = block.copy(order="K")
        packed = np.ascontiguousarray(np.packbits(present[gappy], axis=1))
        _, pattern = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_inverse=True)
        for number in range(pattern.max() + 1):
            rows = gappy[pattern == number]
            known = present[rows[0]]
            deviations = block[np.ix_(rows, known)] - self.mean_[known]
            filled[np.ix_(rows, ~known)] = self.mean_[~known] + deviations @ self._slopes(known)
        return filled

    def _slopes(self, known: np.ndarray) -> np.ndarray:
        """Return the (known, missing) coefficients of the regression."""
        among = self.covariance_[np.ix_(known, known)]
        among = among + RIDGE * np.diag(np.diag(among))
        return np.linalg.lstsq(among, self.covariance_[np.ix_(known, ~known)])[0]
