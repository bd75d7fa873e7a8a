"""Cluster regions by their distances, and score the clusters against Mount Wilson classes."""

from collections.abc import Hashable, Sequence
from typing import Literal, get_args

import numpy as np
import pandas as pd
import xarray as xr

from heliocube.errors import InputError, choose
from heliocube.learn.agreement import adjusted_rand
from heliocube.learn.eacdc import dual_rooted_similarity
from heliocube.learn.spectral import SpectralClustering, gaussian_similarity
from heliocube.patches.distances import MAX_REGIONS, mix, square, untied
from heliocube.patches.groups import Classes, classes_of, coarsen_classes
from heliocube.store import provenance
from heliocube.variables import attrs, flag_attrs

type Method = Literal["spectral", "eacdc"]
METHODS = get_args(Method.__value__)
WEIGHTS = tuple(np.arange(11) / 10)


def cluster(
    distances: xr.DataArray,
    method: Method,
    n_clusters: int | None = None,
    max_clusters: int = 8,
    random_state: int | None = 0,
) -> xr.Dataset:
    """Return the labels, similarity, embedding and silhouettes of a matrix of distances."""
    choose("method", method, METHODS)
    if max(distances.sizes.values(), default=0) > MAX_REGIONS:
        raise InputError(f"this clusters a matrix of distances of at most {MAX_REGIONS:,} regions")
    distances = square(distances)
    values = distances.to_numpy().astype(float)
    if not (np.isfinite(values).all() and np.allclose(values, values.T, atol=1e-6)):
        raise InputError("the distances must be finite and symmetric")
    np.fill_diagonal(values, 0)
    estimator = SpectralClustering(n_clusters, max_clusters, random_state)
    estimator.check(len(values))
    if method == "eacdc":
        similarity = dual_rooted_similarity(untied(distances))
    else:
        similarity = gaussian_similarity(values.clip(0))
    estimator.fit(similarity, values.clip(0))

    dim, scores = distances.dims[0], estimator.silhouettes_
    options = {"n_clusters": n_clusters, "max_clusters": max_clusters, "random_state": random_state}
    return xr.Dataset(
        {
            "label": label_variable(dim, estimator.labels_, estimator.labels_.max() + 1),
            "similarity": (distances.dims, similarity, attrs("similarity")),
            "embedding": ((dim, "component"), estimator.embedding_, attrs("embedding")),
            "silhouette": ("n_clusters", list(scores.values()), attrs("silhouette")),
        },
        {name: c.variable for name, c in distances.coords.items() if c.ndim == 1}
        | {"component": [1, 2, 3], "n_clusters": list(scores)},
        provenance({"method": method, **options}, distances.attrs.get("inputs", ())),
    )


def label_variable(dim: Hashable, labels: np.ndarray, count: int) -> xr.Variable:
    """Return cluster numbers as a labelling with `count` clusters."""
    meanings = [f"cluster_{number}" for number in range(count)]
    return xr.Variable((dim,), labels.astype(np.int16), attrs("label") | flag_attrs(meanings))


def agreement(labels: xr.DataArray, classes: Classes) -> float:
    """Return the adjusted Rand index over the regions that have both; NaN with fewer than two."""
    ours, theirs = classes_of(labels).align(classes_of(classes), join="inner")
    return (
        adjusted_rand(pd.factorize(ours)[0], pd.factorize(theirs)[0]) if len(ours) > 1 else np.nan
    )


def sweep(
    sunspot: xr.DataArray,
    neutral_line: xr.DataArray,
    classes: Classes,
    *,
    weights: Sequence[float] = WEIGHTS,
    method: Method = "eacdc",
    random_state: int | None = 0,
) -> xr.DataArray:
    """Score each mix of two distances against Mount Wilson classes (Figures 10 and 11).

    Parameters
    ----------
    sunspot, neutral_line : xarray.DataArray
        Distances from `hellinger`.
    classes : xarray.DataArray or xarray.Dataset
        Mount Wilson classes, or a region table with them.
    weights : list of float
        The neutral line's share of the distance.
    method : {"eacdc", "spectral"}
    random_state : int, optional

    Returns
    -------
    xarray.DataArray
        The adjusted Rand index over ``(weight, n_clusters)``: 2, 3 and 4 clusters, each against
        as many merged classes.
    """
    counts: tuple[Literal[2, 3, 4], ...] = (2, 3, 4)
    truths: dict[int, Classes] = {count: coarsen_classes(classes, count) for count in counts}

    def score(distances: xr.DataArray, count: int) -> float:
        found = cluster(distances, method, n_clusters=count, random_state=random_state)
        return agreement(found["label"], truths[count])

    mixes = (mix(sunspot, neutral_line, weight) for weight in weights)
    return xr.DataArray(
        [[score(distances, count) for count in truths] for distances in mixes],
        {"weight": list(weights), "n_clusters": list(truths)},
        name="ari",
        attrs={"long_name": "adjusted Rand index", "method": method},
    )
