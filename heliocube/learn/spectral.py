"""Spectral clustering of a similarity matrix, with the count chosen by silhouette."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from heliocube.errors import InputError

MIN_SAMPLES = 4


def gaussian_similarity(squared: NDArray) -> NDArray[np.float64]:
    """Return a Gaussian of squared distances, each point's width being its median distance."""
    others = squared[~np.eye(len(squared), dtype=bool)].reshape(len(squared), -1)
    width = np.sqrt(np.maximum(np.median(others, axis=1), 1e-3 * squared.max() or 1))
    return np.exp(-squared / np.outer(width, width))


def silhouette(distances: NDArray, labels: NDArray) -> float:
    """Return the mean silhouette width. A sample that is alone in its cluster counts as 0."""
    _, own, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    totals, samples = distances @ np.eye(len(sizes))[own], np.arange(len(labels))
    within = totals[samples, own] / np.maximum(sizes[own] - 1, 1)
    totals[samples, own] = np.inf
    between = (totals / sizes).min(axis=1)
    scale = np.maximum(within, between)
    defined = (sizes[own] > 1) & (scale > 0) & np.isfinite(scale)
    return float(((between - within)[defined] / scale[defined]).sum() / len(labels))


@dataclass
class SpectralClustering:
    """The method of Ng, Jordan and Weiss.

    Parameters
    ----------
    n_clusters : int, optional
        By default, the count from 2 to `max_clusters` with the greatest mean silhouette.
    max_clusters : int
    random_state : int, optional
        Seeds k-means.

    Attributes
    ----------
    labels_ : array
        Clusters are numbered from the largest.
    embedding_ : (sample, 3) array
        The similarity projected on the leading eigenvectors of its normalised Laplacian.
    silhouettes_ : dict
        The mean silhouette of each count tried.

    Examples
    --------
    >>> x = np.array([0, 1, 2, 20, 21.0])
    >>> distances = abs(x[:, None] - x)
    >>> SpectralClustering().fit(np.exp(-distances), distances).labels_.tolist()
    [0, 0, 0, 1, 1]
    """

    n_clusters: int | None = None
    max_clusters: int = 8
    random_state: int | None = 0

    def check(self, n: int) -> None:
        """Refuse a number of samples that cannot be clustered as asked."""
        if n < MIN_SAMPLES:
            raise InputError(f"clustering needs at least {MIN_SAMPLES} regions, and there are {n}")
        if self.n_clusters is not None and not 2 <= self.n_clusters < n:
            raise InputError(f"n_clusters must be from 2 to {n - 1}, not {self.n_clusters}")

    def fit(self, similarity: NDArray, distances: NDArray) -> Self:
        """Cluster by `similarity`. `distances` score the result, and place isolated samples."""
        from scipy.linalg import eigh

        n = len(similarity)
        self.check(n)
        most = self.n_clusters or max(2, min(self.max_clusters, n // 2))
        if not np.ptp(distances[~np.eye(n, dtype=bool)]):
            raise InputError("all the distances are equal, so there are no clusters to find")

        links = similarity - np.diag(np.diag(similarity))
        linked = links.any(axis=1)
        links = links[np.ix_(linked, linked)]
        root = np.sqrt(links.sum(axis=1))
        wanted = (len(links) - max(most, 3), len(links) - 1)
        vectors = eigh(links / np.outer(root, root), subset_by_index=wanted)[1][:, ::-1]
        vectors *= np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(vectors.shape[1])])
        self.embedding_ = similarity[:, linked] @ vectors[:, :3]
        # A sample that is like no other has no direction, so it goes with its nearest neighbour.
        vectors = vectors[(distances - np.eye(n))[:, linked].argmin(axis=1)]

        with threadpool_limits(1):
            trials = {k: self._split(vectors[:, :k]) for k in range(self.n_clusters or 2, most + 1)}
        self.silhouettes_ = {
            count: silhouette(distances, labels) for count, labels in trials.items()
        }
        labels = trials[max(self.silhouettes_, key=self.silhouettes_.__getitem__)]
        _, first, sizes = np.unique(labels, return_index=True, return_counts=True)
        self.labels_ = np.argsort(np.lexsort((first, -sizes)))[labels]
        return self

    def _split(self, vectors: NDArray) -> NDArray:
        from sklearn.cluster import KMeans

        lengths = np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
        kmeans = KMeans(vectors.shape[1], n_init=10, random_state=self.random_state)
        return kmeans.fit_predict(vectors / lengths)
