"""Cluster regions by their distances, and score the clusters against Mount Wilson classes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from sklearn.metrics import adjusted_rand_score

from heliocube.errors import InputError, choose
from heliocube.learn.eacdc import dual_rooted_similarity
from heliocube.learn.spectral import SpectralClustering, gaussian_similarity
from heliocube.patches.distances import MAX_REGIONS, mix, square, untied
from heliocube.patches.groups import classes_of, coarsen_classes
from heliocube.store import provenance
from heliocube.variables import attrs, flag_attrs

METHODS = ("spectral", "eacdc")
WEIGHTS = tuple(np.arange(11) / 10)


def cluster(distances: xr.DataArray, method: str, **options: Any) -> xr.Dataset:
    """Return the labels, similarity, embedding and silhouettes of a matrix of distances.

    `options` are those of `heliocube.learn.spectral.SpectralClustering`.
    """
    choose("method", method, METHODS)
    if max(distances.sizes.values(), default=0) > MAX_REGIONS:
        raise InputError(f"this clusters a matrix of distances of at most {MAX_REGIONS:,} regions")
    distances = square(distances)
    values = distances.to_numpy().astype(float)
    if not (np.isfinite(values).all() and np.allclose(values, values.T, atol=1e-6)):
        raise InputError("the distances must be finite and symmetric")
    np.fill_diagonal(values, 0)
    estimator = SpectralClustering(**options)
    estimator.check(len(values))
    if method == "eacdc":
        similarity = dual_rooted_similarity(untied(distances))
    else:
        similarity = gaussian_similarity(values.clip(0))
    estimator.fit(similarity, values.clip(0))

    dim, scores = distances.dims[0], estimator.silhouettes_
    meanings = [f"cluster_{number}" for number in range(estimator.labels_.max() + 1)]
    return xr.Dataset(
        {
            "label": (
                dim,
                estimator.labels_.astype(np.int16),
                attrs("label") | flag_attrs(meanings),
            ),
            "similarity": (distances.dims, similarity, attrs("similarity")),
            "embedding": ((dim, "component"), estimator.embedding_, attrs("embedding")),
            "silhouette": ("n_clusters", list(scores.values()), attrs("silhouette")),
        },
        {name: c.variable for name, c in distances.coords.items() if c.ndim == 1}
        | {"component": [1, 2, 3], "n_clusters": list(scores)},
        provenance({"method": method, **options}, distances.attrs.get("inputs", ())),
    )


def agreement(labels: xr.DataArray, classes: Any) -> float:
    """Return the adjusted Rand index over the regions that have both; NaN with fewer than two."""
    ours, theirs = classes_of(labels).align(classes_of(classes), join="inner")
    return float(adjusted_rand_score(ours, theirs)) if len(ours) > 1 else np.nan


def sweep(
    sunspot: xr.DataArray,
    neutral_line: xr.DataArray,
    classes: Any,
    *,
    weights: Sequence[float] = WEIGHTS,
    method: str = "eacdc",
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
    truths = {count: coarsen_classes(classes, count) for count in (2, 3, 4)}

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
