"""Distances between regions or classes, from the distributions of their coefficients."""

from collections.abc import Sequence
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd
import xarray as xr

from heliocube.errors import InputError
from heliocube.learn.hellinger import MIN_POINTS, Estimator, hellinger_matrix
from heliocube.patches.groups import Classes, classes_of, count_patches, per_patch, sample_groups
from heliocube.store import provenance
from heliocube.variables import attrs

MAX_REGIONS = 5000
type Elements = Sequence[int] | Literal["magnetogram", "continuum"] | None


def coefficients_of(scores: xr.Dataset | xr.DataArray, elements: Elements = None) -> xr.DataArray:
    """Return the (patch, element) coefficients, of all elements or those chosen."""
    values = per_patch(scores, "coefficients", "basis.transform")
    if elements is None:
        return values
    if isinstance(elements, str):
        known = values.coords.get("dominant", xr.DataArray([])).to_numpy()
        if elements not in known.tolist():
            raise InputError(f"no element lies mainly in {elements!r}")
        return values.isel(element=known == elements)
    known = values["element"].to_numpy()
    chosen = np.isin(known, elements)
    if not chosen.any() or not np.isin(elements, known).all():
        raise InputError(f"elements must be among {known.tolist()}, not {elements}")
    return values.isel(element=chosen)


def hellinger(
    scores: xr.Dataset,
    estimator: Estimator = "corrected",
    *,
    elements: Elements = None,
    by: Classes | None = None,
    k: int = 5,
    min_patches: int = MIN_POINTS,
    max_patches: int = 5000,
    random_state: int | None = 0,
) -> xr.DataArray:
    """Estimate the Hellinger distance between every two regions, or classes.

    It is ``1 - integral(sqrt(f * g))``: 0 for equal distributions and 1 for disjoint ones. The
    work grows as the square of the number of regions, of which there may be 5,000.

    Parameters
    ----------
    scores : xarray.Dataset
        From ``basis.transform``.
    estimator : {"corrected", "ensemble"}
        The bias-corrected k-nearest-neighbour estimator, or the ensemble of Moon et al. (2016).
    elements : list of int, "magnetogram" or "continuum", optional
        Use only these elements, numbered from 1, or those that lie mainly in one observable.
    by : xarray.DataArray or xarray.Dataset, optional
        Pool regions by this class, or by a region table's ``mount_wilson`` (Table 4). The
        diagonal then compares two random halves of each class.
    k : int
        The neighbour that the corrected estimator uses.
    min_patches : int
        A region with fewer is left out, and listed in the attribute ``too_few_patches``.
    max_patches : int
        A region with more is sampled evenly.
    random_state : int, optional
        Seeds any split into halves.

    Returns
    -------
    xarray.DataArray
        Over ``(region, other_region)``, or ``(group, other_group)``, and clipped to [0, 1]. The
        coordinates hold ``n_patches`` and the ``unclipped`` estimates.

    Examples
    --------
    >>> import heliocube as hc
    >>> patches = hc.simulate.sun(1).patches.extract()
    >>> patches.patches.factorize().transform(patches).patches.hellinger().dims
    ('region', 'other_region')
    """
    values = coefficients_of(scores, elements)
    counts = count_patches(values, by)
    needed = max(min_patches, k + 1) * (1 if by is None else 2)
    if max_patches < needed:
        raise InputError(f"max_patches must be at least {needed}, not {max_patches}")
    if (many := int((counts >= needed).sum())) > MAX_REGIONS:
        raise InputError(
            f"{many:,} regions are more than the {MAX_REGIONS:,} that can be compared in pairs; "
            "choose some, as with regions.sun.select(per_track=1)"
        )
    samples = sample_groups(values, counts[counts >= needed], max_patches, by)
    samples = {key: sample for key, sample in samples.items() if len(sample) >= needed}
    if not samples:
        raise InputError(f"no region has the {needed} patches that a distance needs")
    points = full_rank(list(samples.values()))
    between = partial(hellinger_matrix, estimator=estimator, k=k, random_state=random_state)
    estimates = between(points)
    if by is not None:
        rng = np.random.default_rng(random_state)
        halves = (np.array_split(rng.permutation(each), 2) for each in points)
        np.fill_diagonal(estimates, [between(pair)[0, 1] for pair in halves])

    dims = ("region", "other_region") if by is None else ("group", "other_group")
    kept = counts.index.isin(list(samples))
    coords = {
        **{dim: xr.Variable(dim, counts.index[kept].to_numpy()) for dim in dims},
        "n_patches": xr.Variable(dims[0], counts[kept].to_numpy(), attrs("n_patches")),
        "unclipped": xr.Variable(dims, estimates),
    }
    options = {
        "estimator": estimator,
        "k": k,
        "random_state": random_state,
        "elements": values[values.dims[1]].to_numpy().tolist(),
        "max_patches": max_patches,
    }
    record = provenance(options, scores.attrs.get("inputs", ()))
    record["too_few_patches"] = counts.index[~kept].tolist()
    return xr.DataArray(
        estimates.clip(0, 1), coords, dims, "hellinger", attrs("hellinger") | record
    )


def full_rank(samples: list[np.ndarray]) -> list[np.ndarray]:
    """Turn coefficients that sum to one into coordinates on their plane, one dimension fewer."""
    from scipy.linalg import helmert

    rank = samples[0].shape[1]
    if rank > 1 and all(np.abs(sample.sum(axis=1) - 1).max() < 1e-5 for sample in samples):
        return [sample @ helmert(rank).T for sample in samples]
    return samples


def square(matrix: xr.DataArray) -> xr.DataArray:
    """Return a matrix over pairs with both axes in one order, or refuse what is none."""
    if isinstance(matrix, xr.DataArray) and matrix.ndim == 2:
        first, second = (matrix[dim].to_numpy() for dim in matrix.dims)
        if len(first) == len(second) == len(set(first) & set(second)):
            order = pd.Index(second).get_indexer(first)
            return matrix.isel({matrix.dims[1]: order}).assign_coords({matrix.dims[0]: first})
    raise InputError("this needs a matrix with the same regions on both axes, as hellinger gives")


def untied(distances: xr.DataArray) -> np.ndarray:
    """Return values in the order of the distances, with the ties that clipping made broken."""
    estimates = distances.coords.get("unclipped", distances).to_numpy()
    return distances.to_numpy().astype(float) + 1e-9 * estimates


def mix(sunspot: xr.DataArray, neutral_line: xr.DataArray, weight: float = 0.5) -> xr.DataArray:
    """Return ``weight * neutral_line + (1 - weight) * sunspot``, over the regions of `sunspot`.

    A pair of which one has no neutral line keeps its sunspot distance.
    """
    if not 0 <= weight <= 1:
        raise InputError(f"weight must be from 0 to 1, not {weight}")
    sunspot, neutral_line = square(sunspot), square(neutral_line)

    def blend(name: str | None) -> np.ndarray:
        first, second = (each.coords.get(name, each) for each in (sunspot, neutral_line))
        a, b = first.to_numpy(), second.reindex_like(first).to_numpy()
        return np.where(np.isnan(b), a, weight * b + (1 - weight) * a)

    mixed = sunspot.copy(data=blend(None)).assign_attrs(neutral_line_weight=weight)
    return mixed.assign_coords(unclipped=(sunspot.dims, blend("unclipped")))


def mean_by(matrix: xr.DataArray, by: Classes) -> xr.Dataset:
    """Average a matrix over the pairs of different regions in every two classes (Table 5).

    Parameters
    ----------
    matrix : xarray.DataArray
        Distances or similarities.
    by : xarray.DataArray or xarray.Dataset
        A class for each region, or a region table for its ``mount_wilson``.

    Returns
    -------
    xarray.Dataset
        ``mean`` and ``std`` over ``(group, other_group)``; NaN within a class of one region.
    """
    matrix = square(matrix)
    codes, names = pd.factorize(classes_of(by).reindex(matrix[matrix.dims[0]].values), sort=True)
    member = (codes[:, None] == np.arange(len(names))).astype(float)
    others = 1 - np.eye(len(codes))
    count, total, squares = (member.T @ (others * matrix.values**p) @ member for p in range(3))
    count[count == 0] = np.nan
    mean, dims = total / count, ("group", "other_group")
    spread = np.sqrt(np.maximum(squares / count - mean**2, 0))
    groups = names.astype(classes_of(by).dtype).to_numpy()
    return xr.Dataset({"mean": (dims, mean), "std": (dims, spread)}, dict.fromkeys(dims, groups))
