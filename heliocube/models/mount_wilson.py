"""The Mount Wilson estimate, trained on your own labels."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import xarray as xr

from heliocube.aliases import Attributes
from heliocube.errors import InputError
from heliocube.geometry import Images
from heliocube.models.base import Model
from heliocube.patches.counts import describe
from heliocube.patches.groups import Classes, coarsen_classes
from heliocube.sun.mount_wilson import BLANKS, CLASSES, Weights
from heliocube.sun.settings import Option
from heliocube.sun.table import as_rows
from heliocube.variables import attrs

PENALTY = 20.0
MIN_OF_EACH = 5


def fit_mount_wilson(
    source: Images,
    regions: xr.Dataset,
    classes: Classes | None = None,
    *,
    penalty: float = PENALTY,
    **options: Option,
) -> MountWilsonModel:
    """Train the model behind ``mount_wilson_estimate`` on labelled regions.

    Parameters
    ----------
    source : xarray.Dataset or xarray.DataTree
        An image cube, cutouts, or synoptic maps.
    regions : xarray.Dataset
        Rows of their region table. The reliable ones that have a class are used.
    classes : xarray.DataArray or pandas.Series, optional
        Over ``region``: Mount Wilson classes, or "alpha", "beta" and "complex". By default, the
        table's ``mount_wilson``.
    penalty : float
        On the squares of the standardised coefficients.
    **options
        Those of the masks. By default, the ones that made `regions`.

    Returns
    -------
    MountWilsonModel
    """
    if not penalty > 0:
        raise InputError(f"penalty must be above 0, not {penalty}")
    known = coarsen_classes(regions if classes is None else classes, 3)
    rows = _reliable(regions)
    rows = rows.isel(region=rows["region"].isin(known.index).to_numpy())
    counts = known[rows["region"].to_numpy()].value_counts().reindex(CLASSES, fill_value=0)
    if counts.min() < MIN_OF_EACH:
        raise InputError(
            f"training needs {MIN_OF_EACH} reliable regions of each class, "
            f"and {counts.idxmin()} has {counts.min()}"
        )
    return MountWilsonModel.fit(describe(source, rows, **options), known, penalty)


def _reliable(regions: xr.Dataset) -> xr.Dataset:
    rows = as_rows(regions, "region", "reliable")
    return rows.isel(region=rows["reliable"].to_numpy())


@dataclass(repr=False, eq=False)
class MountWilsonModel(Model, name="mount_wilson"):
    """Estimates a region's Mount Wilson class, from ``images.patches.fit_mount_wilson``."""

    weights: Weights
    n_regions: int

    @classmethod
    def fit(cls, described: xr.Dataset, classes: pd.Series, penalty: float = PENALTY) -> Self:
        """Fit to what ``patches.describe`` gave. `classes` holds one of `CLASSES` for each."""
        codes = pd.Index(CLASSES).get_indexer(classes[described["region"].to_numpy()])
        return cls(Weights.fit(_columns(described), codes, penalty), len(codes))

    def predict(self, source: Images, regions: xr.Dataset, **options: Option) -> xr.Dataset:
        """Return ``mount_wilson_estimate`` and ``complex_probability`` over `regions`.

        Both are blank in a row that is not reliable. The arguments are those of training. No limit
        is put on longitude, so pass rows that are seen as those of training were.
        """
        found = self.classify(describe(source, _reliable(regions), **options))
        return found.reindex(region=np.atleast_1d(regions["region"]), fill_value=BLANKS)

    def classify(self, described: xr.Dataset) -> xr.Dataset:
        """Estimate the class of the regions that ``patches.describe`` described."""
        found = self.weights.estimate(_columns(described))
        variables = {name: ("region", values, attrs(name)) for name, values in found.items()}
        return xr.Dataset(variables, {"region": described["region"]})

    def summary(self) -> Attributes:
        """Return the number of regions that it was fitted on, and the share of each class."""
        shares = zip(CLASSES, self.weights.shares.round(3).tolist(), strict=True)
        return {"regions": self.n_regions, **dict(shares)}

    def table(self) -> pd.DataFrame:
        """Return the coefficients."""
        return pd.DataFrame(self.weights.coefficients.T, list(self.weights.features), list(CLASSES))

    def to_tree(self) -> xr.DataTree:
        """Return the whole state."""
        arrays = {
            "coefficients": (("class", "feature"), self.weights.coefficients),
            "intercepts": ("class", self.weights.intercepts),
            "shares": ("class", self.weights.shares),
        }
        record = {"features": list(self.weights.features), "n_regions": self.n_regions}
        return xr.DataTree(xr.Dataset(arrays, attrs=record))

    @classmethod
    def from_tree(cls, tree: xr.DataTree) -> Self:
        """Rebuild the model."""
        arrays = (tree[name].to_numpy() for name in ("coefficients", "intercepts", "shares"))
        return cls(Weights(tuple(tree.attrs["features"]), *arrays), tree.attrs["n_regions"])


def _columns(described: xr.Dataset) -> dict[str, np.ndarray]:
    return {str(name): values.to_numpy() for name, values in described.items()}
