"""The Bayesian Gaussian mixture, by variational inference (Bishop 2006, section 10.2).

The priors are scikit-learn's defaults: a Dirichlet process on the weights, and a normal-Wishart
prior centred on the data. A log density is linear in the terms (1, x, x x), and so are the
statistics that the update needs. Each half-step is thus one matrix product, and the statistics of
blocks simply add.
"""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import digamma

from heliocube.errors import InputError
from heliocube.learn.kmeans import FINALISTS, RESTART_ROWS, KMeans, best_centres
from heliocube.learn.nearest import nearest
from heliocube.learn.rows import Rows, complete, even_ranks
from heliocube.parallel import spans

SAMPLE_LIMIT = 50_000
MAX_FEATURES = 40
JITTER = 1e-6


def _terms(block: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """Return (term, sample): 1, the centred features, and their products in pairs."""
    x = (block - centre).T
    products = [x[index] * x[index:] for index in range(len(x))]
    return np.concatenate([np.ones((1, len(block))), x, *products])


def _responsibilities(coefficients: np.ndarray, terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return (component, sample) shares, and each sample's log likelihood."""
    shares = coefficients @ terms
    peak = shares.max(axis=0)
    shares -= peak
    # The floor avoids denormal numbers, which are slow.
    np.exp(np.maximum(shares, -60, out=shares), out=shares)
    total = shares.sum(axis=0)
    shares /= total
    return shares, peak + np.log(total)


def _statistics(block: np.ndarray, centre: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    terms = _terms(complete(block), centre)
    return np.asarray(_responsibilities(coefficients, terms)[0] @ terms.T)


@dataclass
class BayesianMixture:
    """A Gaussian mixture. `heliocube.models.clusters.bgm` describes the parameters."""

    measure: ClassVar[str] = "probability"

    n_clusters: int | None = None
    n_init: int = 30
    random_state: int | None = None

    @property
    def centres(self) -> np.ndarray:
        """The (cluster, feature) means."""
        return self.means_

    def fit(self, data: Rows | ArrayLike) -> Self:
        """Restart on a small even sample, converge on a large one, then pass over all rows."""
        rows, rng = Rows.of(data), np.random.default_rng(self.random_state)
        sample = rows.sample(SAMPLE_LIMIT, minimum=max(self.n_clusters or 3, 2)).astype(float)
        if sample.shape[1] > MAX_FEATURES:
            raise InputError(f"a mixture takes up to {MAX_FEATURES} features; reduce them first")
        few = sample[even_ranks(len(sample), RESTART_ROWS)]
        counter = KMeans(self.n_clusters, min(self.n_init, 10), self.random_state)
        self.n_clusters_ = counter.fit(few).n_clusters_
        self.centre_ = sample.mean(axis=0)
        self.prior_ = np.atleast_2d(np.cov(sample.T)) + JITTER * np.eye(sample.shape[1])

        terms, runs = _terms(few, self.centre_), []
        for _ in range(self.n_init):
            labels, _ = nearest(few, best_centres(few, self.n_clusters_, 1, rng)[0])
            start = self._update(np.eye(self.n_clusters_)[labels].T @ terms.T)
            runs.append(self._converge(start, terms, 1e-4))
        runs.sort(key=lambda run: -run[0])
        terms = _terms(sample, self.centre_)
        finalists = [self._converge(run[1], terms, 2e-5) for run in runs[:FINALISTS]]
        best = max(finalists, key=lambda run: run[0])[1]
        gather = partial(_statistics, centre=self.centre_, coefficients=best)
        self.coefficients_ = self._update(np.sum(rows.map(gather), axis=0))
        return self

    def _converge(
        self, coefficients: np.ndarray, terms: np.ndarray, tolerance: float
    ) -> tuple[float, np.ndarray]:
        previous = score = -np.inf
        for _ in range(500):
            statistics, score = np.zeros_like(coefficients), 0.0
            for part in spans(terms.shape[1], 1024):  # Both products then find it in cache.
                shares, likelihood = _responsibilities(coefficients, terms[:, part])
                statistics += shares @ terms[:, part].T
                score += likelihood.sum() / terms.shape[1]
            coefficients = self._update(statistics)
            if abs(score - previous) < tolerance:
                break
            previous = score
        return score, coefficients

    def _update(self, statistics: np.ndarray) -> np.ndarray:
        """Set the posterior from summed terms, and return its log density's coefficients."""
        width = len(self.centre_)
        i, j = np.triu_indices(width)
        count, first = statistics[:, 0], statistics[:, 1 : width + 1]
        second = np.empty((len(count), width, width))
        second[:, i, j] = second[:, j, i] = statistics[:, width + 1 :]

        strength, freedom = 1 + count, width + count
        means = first / strength[:, None]
        scatter = self.prior_ + second - first[:, :, None] * means[:, None, :]
        scatter += JITTER * count[:, None, None] * np.eye(width)
        self.means_ = means + self.centre_
        self.covariances_ = scatter / freedom[:, None, None]

        taken, left = 1 + count, 1 / len(count) + count.sum() - np.cumsum(count)
        whole = digamma(taken + left)
        passed = digamma(left) - whole
        log_weight = digamma(taken) - whole + np.cumsum(passed) - passed
        stick = taken / (taken + left) * np.cumprod([1, *(left / (taken + left))[:-1]])
        self.weights_ = stick / stick.sum()

        precision = np.linalg.inv(self.covariances_)
        linear = np.einsum("kij,kj->ki", precision, means)
        log_det = digamma((freedom[:, None] - np.arange(width)) / 2).sum(axis=1)
        log_det -= np.linalg.slogdet(scatter)[1]
        offset = width * np.log(np.pi) + width / strength + (linear * means).sum(axis=1)
        quadratic = -precision[:, i, j] * np.where(i == j, 0.5, 1)
        return np.column_stack([log_weight + (log_det - offset) / 2, linear, quadratic])

    def _posterior(self, block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        with np.errstate(invalid="ignore"):
            return _responsibilities(self.coefficients_, _terms(block, self.centre_))

    def assign(self, block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's cluster and its probability; -1 and NaN for a row with a gap."""
        shares, _ = self._posterior(block)
        valid = np.isfinite(block).all(axis=1)
        return np.where(valid, shares.argmax(axis=0), -1), np.where(valid, shares.max(0), np.nan)

    def score_samples(self, block: np.ndarray) -> np.ndarray:
        """Return each row's expected log likelihood."""
        return self._posterior(block)[1]
