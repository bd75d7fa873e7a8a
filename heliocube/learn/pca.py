"""Principal components from a streamed covariance."""

from dataclasses import dataclass
from typing import ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from heliocube.errors import InputError
from heliocube.learn.moments import moments
from heliocube.learn.rows import Rows

#: Where training begins: on the principal components, or at random.
type Start = Literal["pca", "random"]


def principal_axes(covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the variances, largest first, and their axes as rows with a repeatable sign."""
    variances, vectors = np.linalg.eigh(covariance)
    axes = vectors.T[::-1]
    largest = np.take_along_axis(axes, np.abs(axes).argmax(axis=1)[:, None], axis=1)
    return np.maximum(variances[::-1], 0), axes * np.sign(largest)


def count_components(wanted: float, ratios: np.ndarray) -> int:
    """Turn a count, or a share of the variance below 1, into a count."""
    if 0 < wanted < 1:
        return min(int(np.searchsorted(np.cumsum(ratios), wanted)) + 1, len(ratios))
    if wanted != int(wanted) or not 1 <= wanted <= len(ratios):
        raise InputError(
            f"n_components must be a share below 1 or a count up to {len(ratios)}, not {wanted}"
        )
    return int(wanted)


@dataclass
class PCA:
    """Principal component analysis.

    Parameters
    ----------
    n_components : int or float
        A count, or the share of the variance to keep.
    """

    needs_unit_range: ClassVar[bool] = False

    n_components: float = 0.95

    def fit(self, data: Rows | ArrayLike) -> Self:
        """Find the components in one pass over the complete rows."""
        stats = moments(data, extremes=False)
        variances, axes = principal_axes(stats.covariance)
        ratios = variances / (variances.sum() or 1)
        self.n_components_ = count_components(self.n_components, ratios)
        self.mean_ = stats.mean
        self.components_ = axes[: self.n_components_]
        self.explained_variance_ratio_ = ratios[: self.n_components_]
        return self

    def transform(self, block: np.ndarray) -> np.ndarray:
        """Return the scores of the rows."""
        return np.asarray(self.components_ @ (block - self.mean_).T).T

    def inverse_transform(self, scores: np.ndarray) -> np.ndarray:
        """Return the rows that have these scores."""
        return np.asarray(scores @ self.components_ + self.mean_)
