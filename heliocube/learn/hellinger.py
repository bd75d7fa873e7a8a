"""Hellinger distances between samples, from nearest-neighbour density ratios."""

from collections.abc import Sequence
from functools import cache
from math import exp, lgamma
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from heliocube.errors import InputError, choose
from heliocube.learn.neighbours import Queries
from heliocube.parallel import threaded

type Estimator = Literal["corrected", "ensemble"]
ESTIMATORS = get_args(Estimator.__value__)
MIN_POINTS = 20  # the ensemble's largest k must fit in half a sample
_LEVELS = np.linspace(0.3, 3, 30)  # the ensemble's k, in units of the root of the sample size


def hellinger_matrix(
    samples: Sequence[NDArray],
    estimator: Estimator = "corrected",
    *,
    k: int = 5,
    random_state: int | None = 0,
) -> NDArray[np.float64]:
    """Estimate ``1 - integral(sqrt(f_i * f_j))`` for every pair of samples.

    Both directions are averaged. Estimates are not clipped, so they can fall below 0.

    Parameters
    ----------
    samples : sequence of (point, feature) arrays
        Finite points that fill all their dimensions.
    estimator : {"corrected", "ensemble"}
        The bias-corrected estimator of Poczos and Schneider, or the weighted ensemble of Moon
        and Hero.
    k : int
        The neighbour that the corrected estimator uses.
    random_state : int, optional
        Seeds the ensemble's split of each sample into halves.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> near, far = rng.normal(0, 1, (500, 2)), rng.normal(50, 1, (500, 2))
    >>> hellinger_matrix([near, far]).round(2).tolist()
    [[0.0, 1.0], [1.0, 0.0]]
    """
    choose("estimator", estimator, ESTIMATORS)
    if k < 1:
        raise InputError(f"k must be at least 1, not {k}")
    needed = k + 1 if estimator == "corrected" else MIN_POINTS
    if min(map(len, samples), default=0) < needed:
        raise InputError(f"the {estimator} estimator needs {needed} points in every sample")
    pooled = np.concatenate(samples, dtype=np.float64)
    if not np.isfinite(pooled).all():
        raise InputError("the samples hold values that are not finite")
    # Density ratios ignore a shift and a common scale, and single precision needs both gone.
    pooled -= pooled.mean(axis=0)
    pooled /= np.abs(pooled).max() or 1
    parts = np.split(pooled.astype(np.float32), np.cumsum([len(s) for s in samples])[:-1])

    if estimator == "corrected":
        overlap = _corrected(parts, k)
    else:
        overlap = _ensemble(parts, np.random.default_rng(random_state))
    distance = 1 - (overlap + overlap.T) / 2
    np.fill_diagonal(distance, 0)
    return distance


def _corrected(samples: list[NDArray], k: int) -> NDArray:
    ranks = np.array([k])
    own = threaded(lambda x: _log_root_density(Queries(x), x, ranks, inside=True), samples)
    overlaps = _Overlaps(samples, own)
    correction = exp(2 * lgamma(k) - lgamma(k + 0.5) - lgamma(k - 0.5))
    rows = threaded(lambda sample: overlaps.of(sample, ranks)[0], samples)
    return correction * np.array(rows)


def _ensemble(samples: list[NDArray], rng: np.random.Generator) -> NDArray:
    halves = [np.array_split(rng.permutation(sample), 2) for sample in samples]
    probes, references = [half[0] for half in halves], [half[1] for half in halves]
    sizes = np.array([len(reference) for reference in references])
    ranks = [np.rint(_LEVELS * np.sqrt(size)).astype(int) for size in sizes]
    own = threaded(
        lambda i: _log_root_density(Queries(probes[i]), references[i], ranks[i]),
        range(len(samples)),
    )
    overlaps = _Overlaps(probes, own)
    # The weights vary slowly with the size, so one solution serves each half octave.
    rounded = np.rint(2 ** (np.rint(2 * np.log2(sizes)) / 2)).astype(int)
    weights = np.array([ensemble_weights(samples[0].shape[1], size) for size in rounded])

    def row(j: int) -> NDArray:
        smaller = np.where(sizes < sizes[j], np.arange(len(sizes)), j)
        return (overlaps.of(references[j], ranks[j]) * weights[smaller].T).sum(axis=0)

    return np.array(threaded(row, range(len(samples))))


@cache
def ensemble_weights(dimension: int, size: int) -> NDArray[np.float64]:
    """Return the weights that sum to 1, have a norm of at most 1, and leave the least bias."""
    from scipy.optimize import minimize

    count = len(_LEVELS)
    equal = np.full(count, 1 / count)
    if dimension == 1:
        return equal
    power = np.arange(1, dimension)[:, None] / dimension
    bias = _LEVELS**power * size ** (-power / 2)
    # The unknowns are the weights, then the bound on each term of the bias.
    bounded = np.column_stack([np.vstack([bias, -bias]), np.ones(2 * len(bias))])
    last = np.eye(count + 1)[-1]
    return minimize(
        lambda x: (x[-1], last),
        np.append(equal, (bias @ equal).max()),
        jac=True,
        method="SLSQP",
        constraints=[
            {"type": "eq", "fun": lambda x: x[:-1].sum() - 1},
            {"type": "ineq", "fun": lambda x: bounded @ x},
            {"type": "ineq", "fun": lambda x: 1 - x[:-1] @ x[:-1]},
        ],
        options={"maxiter": 500, "ftol": 1e-9},
    ).x[:-1]


def _log_root_density(
    queries: Queries, sample: NDArray, ranks: NDArray, inside: bool = False
) -> NDArray[np.float32]:
    """Return half the log of the k-NN density, less a constant; infinite on a repeated point."""
    itself = 1 if inside else 0  # A point of the sample is not its own neighbour.
    with np.errstate(divide="ignore"):
        result = np.log(queries.squared_distances(sample, ranks + itself))
    result *= -sample.shape[1] / 4
    result += np.log(ranks / (len(sample) - itself), dtype=np.float32)[:, None] / 2
    return result


class _Overlaps:
    """The mean of sqrt(another density / its own) over the points of each sample."""

    def __init__(self, probes: list[NDArray], own: list[NDArray]) -> None:
        self.queries = Queries(np.concatenate(probes))
        self.own = np.concatenate(own, axis=1)
        self.sizes = np.array([len(probe) for probe in probes])
        # No one point may count for more than the whole overlap, which also bars overflow.
        self.ceiling = np.repeat(np.log(self.sizes, dtype=np.float32), self.sizes)

    def of(self, sample: NDArray, ranks: NDArray) -> NDArray[np.float64]:
        ratio = _log_root_density(self.queries, sample, ranks)
        # A repeated point has no density. It overlaps only the same point repeated in the other.
        repeated = np.isinf(ratio)
        with np.errstate(invalid="ignore"):
            ratio -= self.own
        if repeated.any():
            ratio[repeated] = np.where(np.isinf(self.own[repeated]), 0, -np.inf)
        np.exp(np.minimum(ratio, self.ceiling, out=ratio), out=ratio)
        starts = np.cumsum(self.sizes) - self.sizes
        return np.add.reduceat(ratio, starts, axis=1, dtype=np.float64) / self.sizes
