"""Patches gathered by region or by class, in bounded memory."""

from collections.abc import Hashable
from typing import Literal

import numpy as np
import pandas as pd
import xarray as xr

from heliocube.errors import InputError, choose
from heliocube.parallel import spans

CLASSES = ("alpha", "beta", "beta-gamma", "beta-gamma-delta")
_BLOCK = 2**18

type Classes = xr.Dataset | xr.DataArray | pd.Series
"""A class for each region, or a region table for its ``mount_wilson``."""


def per_patch(ds: xr.Dataset | xr.DataArray, name: str, maker: str) -> xr.DataArray:
    """Return the variable `name` with ``patch`` first, or say which call makes it."""
    array = ds.get(name) if isinstance(ds, xr.Dataset) else ds
    if not isinstance(array, xr.DataArray) or array.ndim != 2 or "patch" not in array.dims:
        raise InputError(f"this needs {name} for each patch, which {maker} gives")
    return array.transpose("patch", ...)


def classes_of(classes: Classes) -> pd.Series:
    """Return a class for each region that has one.

    `classes` is a DataArray or Series over ``region``, or a region table for its ``mount_wilson``.
    Empty text and negative numbers mean no class.
    """
    if isinstance(classes, xr.Dataset):
        if "mount_wilson" not in classes:
            raise InputError("the region table has no mount_wilson: pass srs= to regions()")
        classes = classes["mount_wilson"]
    series = (classes.to_series() if isinstance(classes, xr.DataArray) else classes).dropna()
    return series[series >= 0 if pd.api.types.is_numeric_dtype(series) else series != ""]


def coarsen_classes(classes: Classes, count: Literal[2, 3, 4] = 2) -> pd.Series:
    """Merge Mount Wilson classes into the 2, 3 or 4 labels of Table 7 of Moon et al. (2016).

    Of the rarer classes, any with a delta counts as beta-gamma-delta, and gamma as beta-gamma.

    Examples
    --------
    >>> coarsen_classes(pd.Series(["alpha", "beta-delta", "", "beta"])).to_dict()
    {0: 'simple', 1: 'complex', 3: 'simple'}
    """
    names = {
        2: ("simple", "simple", "complex", "complex"),
        3: ("alpha", "beta", "complex", "complex"),
        4: CLASSES,
    }[choose("count", count, (2, 3, 4))]

    def label(name: str) -> str | None:
        for word, merged in zip(("delta", "gamma", "beta", "alpha"), names[::-1], strict=True):
            if word in str(name).lower():
                return merged
        return "complex" if name == "complex" and count < 4 else None

    return classes_of(classes).map(label).dropna()


def count_patches(values: xr.DataArray, by: Classes | None = None) -> pd.Series:
    """Return the number of patches of each region, or of each class of `by`, in sorted order."""
    if "region" not in values.coords:
        raise InputError("the patches have no region coordinate")
    region = values["region"].variable
    parts = [pd.Series(region[s].to_numpy()).value_counts() for s in spans(len(region), _BLOCK)]
    counts = pd.concat(parts or [pd.Series([], dtype=int)]).groupby(level=0).sum()
    return counts if by is None else counts.groupby(classes_of(by).reindex(counts.index)).sum()


def sample_groups(
    values: xr.DataArray, counts: pd.Series, limit: int, by: Classes | None = None
) -> dict[Hashable, np.ndarray]:
    """Return at most `limit` finite patches, evenly spread, of each group in `counts`."""
    totals, seen = counts.to_numpy(), np.zeros(len(counts), int)
    classes = None if by is None else classes_of(by)
    kept, owners = [], []
    for span in spans(len(values), _BLOCK):
        keys = values["region"].variable[span].to_numpy()
        group = counts.index.get_indexer(keys if classes is None else classes.reindex(keys))
        rows = np.flatnonzero(group >= 0)
        group = group[rows]
        rank = seen[group] + pd.Series(group).groupby(group).cumcount().to_numpy()
        seen += np.bincount(group, minlength=len(seen))
        # A patch is taken each time that its share of the limit passes a whole number.
        take = (rank + 1) * limit // totals[group] > rank * limit // totals[group]
        block = values.variable[span].to_numpy()[rows[take]]
        finite = np.isfinite(block).all(axis=1)
        kept.append(block[finite])
        owners.append(group[take][finite])
    if not kept:
        return {}
    owner = np.concatenate(owners)
    edges = np.cumsum(np.bincount(owner, minlength=len(counts)))
    parts = np.split(np.concatenate(kept)[owner.argsort(kind="stable")], edges)
    return dict(zip(counts.index, parts, strict=False))
