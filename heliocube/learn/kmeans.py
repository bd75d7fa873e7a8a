"""k-means with restarts, and a k-means summary of many rows."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from heliocube.errors import InputError
from heliocube.learn import kmeans_kernels as kernels
from heliocube.learn.knee import knee
from heliocube.learn.nearest import cell_totals, nearest
from heliocube.learn.rows import Rows, even_ranks
from heliocube.parallel import threaded

SAMPLE_LIMIT = 100_000
RESTART_ROWS = 4096
FINALISTS = 4
MAX_CLASSES = 15


def best_centres(
    points: np.ndarray,
    n_clusters: int,
    n_init: int,
    rng: np.random.Generator,
    weights: np.ndarray | None = None,
) -> tuple[np.ndarray, float]:
    """Return the centres and inertia of the best of `n_init` runs of k-means on `points`.

    The restarts run on an even subset of the points, and the best few go on with all of them.
    """
    weights = np.ones(len(points)) if weights is None else weights.astype(float)
    columns = np.array(points.T, np.float32, order="C")
    few = even_ranks(len(points), max(RESTART_ROWS, 20 * n_clusters))
    subset = np.ascontiguousarray(columns[:, few]), weights[few]

    def restart(draws: np.ndarray) -> tuple[np.ndarray, float]:
        centres = kernels.seed(*subset, draws)
        return centres, kernels.lloyd(*subset, centres, 100, 1e-6)

    def finish(run: tuple[np.ndarray, float]) -> tuple[np.ndarray, float]:
        return run[0], kernels.lloyd(columns, weights, run[0], 300, 1e-7)

    # On a map's few nodes, threads cost more than they save.
    each = threaded if len(points) > 1000 else lambda func, items: list(map(func, items))
    runs = sorted(each(restart, rng.random((n_init, n_clusters))), key=lambda run: run[1])
    return min(each(finish, runs[:FINALISTS]), key=lambda run: run[1])


def count_by_knee(
    points: np.ndarray, n_init: int, rng: np.random.Generator, weights: np.ndarray | None = None
) -> int:
    """Return the number of clusters at the knee of the inertia curve."""
    counts = range(1, min(MAX_CLASSES, len(points)) + 1)
    return knee(counts, [best_centres(points, k, n_init, rng, weights)[1] for k in counts])


def summarize(points: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """Return `size` k-means centres that stand for `points`."""
    if size >= len(points):
        return points
    columns = np.array(points.T, np.float32, order="C")
    centres = np.array(rng.choice(points, size, replace=False), np.float32, order="C")
    kernels.lloyd(columns, np.ones(len(points)), centres, 20, 1e-3)
    return centres


@dataclass
class KMeans:
    """k-means. `heliocube.models.clusters.kmeans` describes the parameters."""

    measure: ClassVar[str] = "distance"

    n_clusters: int | None = None
    n_init: int = 100
    random_state: int | None = None

    @property
    def centres(self) -> np.ndarray:
        """The (cluster, feature) means."""
        return self.means_

    def fit(self, data: Rows | ArrayLike) -> Self:
        """Converge on an even sample of the complete rows, then make one pass over them all."""
        if self.n_init < 1 or (self.n_clusters is not None and self.n_clusters < 1):
            raise InputError("n_clusters and n_init must be at least 1")
        rows, rng = Rows.of(data), np.random.default_rng(self.random_state)
        sample = rows.sample(SAMPLE_LIMIT, minimum=self.n_clusters or 3)
        few = sample[even_ranks(len(sample), RESTART_ROWS)]
        self.n_clusters_ = self.n_clusters or count_by_knee(few, min(self.n_init, 10), rng)
        self.means_, _ = best_centres(sample, self.n_clusters_, self.n_init, rng)
        if len(sample) == SAMPLE_LIMIT:
            totals = np.sum(rows.map(partial(cell_totals, centres=self.means_)), axis=0)
            used = totals[:, -2] > 0
            self.means_[used] = totals[used, :-2] / totals[used, -2:-1]
        return self

    def assign(self, block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's cluster and its distance; -1 and NaN for a row with a gap."""
        return nearest(block, self.means_)
