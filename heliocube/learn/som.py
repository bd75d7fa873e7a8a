"""Self-organizing maps: dynamic, online and batch."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from heliocube.errors import InputError, choose
from heliocube.learn import som_kernels
from heliocube.learn.estimator import Estimator
from heliocube.learn.lattice import Lattice, Topology
from heliocube.learn.moments import Moments, moments
from heliocube.learn.nearest import (
    alike_together,
    cell_totals,
    nearest,
    nearest_two,
    worth_bounding,
)
from heliocube.learn.pca import Start, principal_axes
from heliocube.learn.rows import Rows, require_rows

SAMPLE_LIMIT = 250_000
MIN_STEPS = 200_000
RECORDS = 50
LONGEST_STRETCH = 2**17
HISTORY = ("step", "displacement", "travel", "quantization_error")
type Method = Literal["online", "batch", "dynamic"]


def _shuffled(count: int, steps: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Yield `steps` row numbers, in stretches, from one fresh permutation after another.

    Each stretch is a record of the history. They are of one length, as a short one would be noise.
    """
    stretches = min(max(RECORDS, -(-steps // LONGEST_STRETCH)), steps)
    waiting = np.empty(0, int)
    for wanted in np.diff(np.linspace(0, steps, stretches + 1).round().astype(int)):
        if (short := wanted - len(waiting)) > 0:
            epochs = np.tile(np.arange(count), (-(-short // count), 1))
            waiting = np.append(waiting, rng.permuted(epochs, axis=1))
        yield waiting[:wanted]
        waiting = waiting[wanted:]


def _far_pairs(block: np.ndarray, weights: np.ndarray, lattice: Lattice) -> tuple[int, int]:
    first, second = nearest_two(block, weights)
    valid = first >= 0
    return int((~lattice.touching(first[valid], second[valid])).sum()), int(valid.sum())


@dataclass
class SOM(Estimator):
    """A self-organizing map, as a scikit-learn estimator on arrays and DataFrames.

    It works in pipelines and searches, and does no scaling of its own. Rows with a gap are
    skipped in training. `heliocube.models.som.fit` describes the parameters, and gives a model
    that also scales, plots and saves.

    Attributes
    ----------
    weights_ : numpy.ndarray
        The (node, feature) code words.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn.preprocessing import StandardScaler
    >>> x = np.random.default_rng(0).random((200, 3))
    >>> make_pipeline(StandardScaler(), SOM((4, 4), random_state=0)).fit_predict(x).shape
    (200,)
    """

    measure: ClassVar[str] = "distance"

    shape: tuple[int, int] = (10, 10)
    topology: Topology = "hexagonal"
    method: Method = "online"
    epochs: int | None = None
    learning_rate: float | None = None
    elasticity: float = 3.0
    sigma: float | None = None
    final_sigma: float = 0.7
    init: Start = "pca"
    random_state: int | None = None

    @property
    def lattice(self) -> Lattice:
        """The geometry of the nodes."""
        return Lattice(self.shape, self.topology)

    @property
    def centres(self) -> np.ndarray:
        """The (node, feature) code words."""
        return self.weights_

    def check(self) -> None:
        """Refuse parameters that make no map."""
        Lattice(self.shape, self.topology)
        choose("method", self.method, ("online", "dynamic", "batch"))
        choose("init", self.init, ("pca", "random"))
        if self.epochs is not None and self.epochs < 0:
            raise InputError(f"epochs must not be negative, not {self.epochs}")
        if self.learning_rate is not None and not 0 < self.learning_rate <= 1:
            raise InputError(f"learning_rate must be in (0, 1], not {self.learning_rate}")
        if min(self.elasticity, self.final_sigma, self.sigma or 1) <= 0:
            raise InputError("elasticity, sigma and final_sigma must be positive")

    def fit(self, data: Rows | ArrayLike, y: ArrayLike | None = None) -> Self:
        """Train a new map on the complete rows of `data`. `y` is ignored."""
        self.check()
        rows, rng = self._training_rows(data), np.random.default_rng(self.random_state)
        rows = rows.kept() if self.method == "batch" else Rows.of(rows.sample(SAMPLE_LIMIT, 2))
        self.diameter_, self.history_ = 0.0, np.empty((0, len(HISTORY)))
        stats = moments(rows, extremes=False)
        self.start_ = self._start(rows, stats, rng)
        self.weights_ = self.start_.copy()
        if self.method == "batch":
            if worth_bounding(self.weights_):
                rows = rows.kept(partial(alike_together, stats=stats))
            self._train_batch(rows, 10 if self.epochs is None else self.epochs)
        else:
            steps = (
                max(10 * len(rows), MIN_STEPS) if self.epochs is None else self.epochs * len(rows)
            )
            self._train_steps(rows, steps, rng, settled=False)
        self.hits_, self.quantization_error_ = self.hits(rows)
        return self

    def partial_fit(
        self, data: Rows | ArrayLike, y: ArrayLike | None = None, *, epochs: int = 1
    ) -> Self:
        """Go on training on new rows, a step at a time, at the width that the fit ended with."""
        if not hasattr(self, "weights_"):
            return self.fit(data)
        seed = None if self.random_state is None else [self.random_state, len(self.history_)]
        rows = Rows.of(self._rows(data).sample(SAMPLE_LIMIT))
        self._train_steps(rows, epochs * len(rows), np.random.default_rng(seed), settled=True)
        hits, self.quantization_error_ = self.hits(rows)
        self.hits_ = self.hits_ + hits
        return self

    def _start(self, rows: Rows, stats: Moments, rng: np.random.Generator) -> np.ndarray:
        lattice = self.lattice
        if self.init == "random":
            sample = rows.sample(SAMPLE_LIMIT)
            return rng.choice(sample, lattice.size, len(sample) < lattice.size).astype(np.float32)
        variances, axes = principal_axes(stats.covariance)
        centred = lattice.positions - lattice.positions.mean(axis=0)
        reach = np.abs(centred).max(axis=0)
        # The long side of the lattice lies along the widest direction, out to two deviations.
        plane = (centred / np.maximum(reach, 1e-9))[:, np.argsort(-reach, kind="stable")]
        span = 2 * np.sqrt(variances[:2, None]) * axes[:2]
        return np.asarray(stats.mean + plane[:, : len(span)] @ span, dtype=np.float32)

    def _sigma(self, progress: np.ndarray) -> np.ndarray:
        first = max(self.sigma or max(self.shape) / 4, self.final_sigma)
        return np.asarray(first * (self.final_sigma / first) ** progress)

    def _train_batch(self, rows: Rows, epochs: int) -> None:
        lattice = self.lattice
        for sigma in self._sigma(np.linspace(1, 0, epochs)[::-1]):
            totals = np.sum(rows.map(partial(cell_totals, centres=self.weights_)), axis=0)
            smooth = lattice.smooth(totals[:, :-1], sigma)
            reached = smooth[:, -1] > 1e-200
            old = self.weights_.copy()
            self.weights_[reached] = smooth[reached, :-1] / smooth[reached, -1:]
            count, distance = totals[:, -2:].sum(axis=0)
            travel = np.linalg.norm(self.weights_ - old, axis=1).mean()
            self._record(count, travel / count, distance / count)

    def _train_steps(self, rows: Rows, steps: int, rng: np.random.Generator, settled: bool) -> None:
        samples = np.ascontiguousarray(np.transpose(rows.columns), np.float32)
        dynamic, positions, done = self.method == "dynamic", self.lattice.positions, 0
        for order in _shuffled(len(samples), steps, rng):
            if dynamic:
                rates = np.full(len(order), self.learning_rate or 0.005, dtype=float)
                widths = np.full(len(order), 2 * np.pi * self.elasticity**2)
            else:
                progress = np.minimum((done + np.arange(len(order))) / steps + settled, 1)
                rates = (self.learning_rate or 0.5) * 0.01**progress
                widths = 2 * self._sigma(progress) ** 2
            batch = samples.take(order, axis=0)
            self.diameter_, error, travel = som_kernels.train(
                self.weights_, positions, batch, rates, widths, dynamic, self.diameter_
            )
            done += len(order)
            self._record(len(order), travel / len(order), error / len(order))

    def _record(self, steps: float, travel: float, error: float) -> None:
        steps += self.history_[-1, 0] if len(self.history_) else 0
        displacement = np.linalg.norm(self.weights_ - self.start_, axis=1).mean()
        self.history_ = np.vstack([self.history_, [steps, displacement, travel, error]])

    def assign(self, block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's winning node and its distance; -1 and NaN for a row with a gap."""
        return nearest(block, self.weights_)

    def predict(self, data: Rows | ArrayLike) -> np.ndarray:
        """Return each row's winning node; -1 for a row with a gap."""
        rows = self._rows(data)
        return np.asarray(rows.apply(lambda block: self.assign(block)[:1], 1, np.int32)[0])

    def transform(self, data: Rows | ArrayLike) -> np.ndarray:
        """Return the (sample, node) distances; NaN for a row with a gap."""
        from scipy.spatial.distance import cdist

        return np.vstack(self._rows(data).map(lambda block: cdist(block, self.weights_)))

    def score(self, data: Rows | ArrayLike, y: ArrayLike | None = None) -> float:
        """Return minus the quantization error, so that more is better. `y` is ignored."""
        return -self.hits(data)[1]

    def hits(self, data: Rows | ArrayLike) -> tuple[np.ndarray, float]:
        """Return how many rows each node wins, and their mean distance to the winner."""
        totals = np.sum(self._rows(data).map(partial(cell_totals, centres=self.weights_)), axis=0)
        count, distance = totals[:, -2:].sum(axis=0)
        return totals[:, -2].astype(int), float(distance / count) if count else np.nan

    def topographic_error(self, data: Rows | ArrayLike) -> float:
        """Return the share of rows whose two nearest nodes do not touch."""
        count_far = partial(_far_pairs, weights=self.weights_, lattice=self.lattice)
        far, count = np.sum(self._rows(data).map(count_far), axis=0)
        require_rows(count, 1)
        return float(far / count)
