"""Streaming means, extremes and covariances, and the scaling that follows from them."""

from dataclasses import dataclass
from functools import partial
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from heliocube.errors import choose
from heliocube.learn.rows import Rows, complete, require_rows

type Scale = Literal["minmax", "standard"] | None


@dataclass(frozen=True)
class Moments:
    """Statistics of the complete rows. `covariance` divides by the count."""

    count: int
    mean: np.ndarray
    covariance: np.ndarray
    low: np.ndarray
    high: np.ndarray


def _block_moments(block: np.ndarray, extremes: bool) -> Moments | None:
    block = complete(block)
    if not len(block):
        return None
    mean = block.mean(axis=0, dtype=np.float64)
    centred = block - mean
    low, high = (block.min(axis=0), block.max(axis=0)) if extremes else (mean, mean)
    products = np.dot(centred.T, centred)  # `@` would hold the GIL, as the result is small.
    return Moments(len(block), mean, products / len(block), low, high)


def moments(data: Rows | ArrayLike, *, extremes: bool = True) -> Moments:
    """Return the statistics of `data` in one pass, combining blocks about their own means."""
    blocks = Rows.of(data).map(partial(_block_moments, extremes=extremes))
    parts = [part for part in blocks if part is not None]
    counts = np.array([part.count for part in parts], dtype=int)
    require_rows(counts.sum(), 2)
    shares = counts / counts.sum()
    means = np.array([part.mean for part in parts])
    mean = shares @ means
    within = np.tensordot(shares, [part.covariance for part in parts], 1)
    between = (means - mean).T * shares @ (means - mean)
    low = np.min([part.low for part in parts], axis=0)
    high = np.max([part.high for part in parts], axis=0)
    return Moments(int(counts.sum()), mean, within + between, low, high)


@dataclass
class Scaler:
    """Bring features to one scale: ``(x - offset_) / span_``.

    Parameters
    ----------
    method : {"minmax", "standard", None}
        Onto [0, 1]; to zero mean and unit variance; or only centred. A constant feature becomes 0.
    """

    method: Scale = "minmax"

    def fit(self, data: Rows | ArrayLike) -> Self:
        """Measure the complete rows of `data`."""
        choose("scale", self.method, ("minmax", "standard", None))
        rows = Rows.of(data)
        stats = moments(rows)
        self.n_samples_, self.n_skipped_ = stats.count, len(rows) - stats.count
        self.offset_ = stats.low if self.method == "minmax" else stats.mean
        span = {
            "minmax": stats.high - stats.low,
            "standard": np.sqrt(np.diag(stats.covariance)),
            None: 1.0,
        }[self.method]
        self.span_ = np.where(stats.high > stats.low, span, 1.0)
        return self

    def transform(self, data: Rows | ArrayLike) -> Rows:
        """Return the scaled rows."""
        return Rows.of(data).scaled(self.offset_, self.span_)

    def inverse_transform(self, block: np.ndarray) -> np.ndarray:
        """Return scaled rows in the data's own units."""
        return np.asarray(block * self.span_ + self.offset_)
