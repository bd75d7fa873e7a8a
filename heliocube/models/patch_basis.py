"""A dictionary of patches."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd
import xarray as xr

from heliocube import plot
from heliocube.aliases import Attributes
from heliocube.errors import InputError
from heliocube.learn.grassmann import grassmann_distance
from heliocube.learn.nmf import simplex_coefficients
from heliocube.learn.rows import Array, Rows
from heliocube.models.base import Model
from heliocube.patches.cutting import observables
from heliocube.patches.dictionaries import NMF_PATCHES, Factorization, learn_dictionary, pixels_of
from heliocube.patches.distances import coefficients_of
from heliocube.patches.kinds import (
    PatchKind,
    factor_to_common_scale,
    parameters_of,
    require_same_kind,
)
from heliocube.store import provenance
from heliocube.variables import attrs

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def factorize(
    patches: xr.Dataset,
    method: Factorization = "svd",
    rank: int | None = None,
    *,
    max_patches: int = NMF_PATCHES,
) -> PatchBasis:
    """Learn a dictionary of which each patch is a mix. Neither method draws random numbers.

    Parameters
    ----------
    patches : xarray.Dataset
        From `extract`, in memory or lazy.
    method : {"svd", "nmf"}
        The uncentred SVD of all the patches, or the mixed-sign NMF: its continuum is not
        negative, and its coefficients are not negative and sum to one.
    rank : int, optional
        The number of elements; by default 6 for the SVD and 8 for NMF, as in Moon et al. (2016).
    max_patches : int
        NMF learns from at most this many, evenly spread.

    Returns
    -------
    PatchBasis

    Examples
    --------
    >>> import heliocube as hc
    >>> basis = hc.simulate.sun(1).patches.extract().patches.factorize("svd", rank=6)
    >>> basis.dictionary.shape
    (6, 18)
    """
    pixels = pixels_of(patches)
    elements, count = learn_dictionary(pixels.data, method, rank, max_patches)
    record = {name: value for name, value in patches.attrs.items() if name != "heliocube_kind"}
    parameters = parameters_of(record) | {"method": method, "rank": len(elements)}
    record |= provenance(parameters, record.get("inputs", ())) | {"n_patches": count}
    return PatchBasis(elements, record)


def _coefficients(dictionary: np.ndarray, method: str, block: np.ndarray) -> np.ndarray:
    whole = np.isfinite(block).all(axis=1)
    block = block if whole.all() else np.where(whole[:, None], block, 0)
    found = block @ dictionary.T if method == "svd" else simplex_coefficients(dictionary, block)
    found[~whole] = np.nan
    return found.T


@dataclass(repr=False, eq=False)
class PatchBasis(Model, name="patch_basis"):
    """A dictionary of patches, from ``patches.patches.factorize``."""

    elements: np.ndarray
    record: Attributes

    @property
    def method(self) -> str:
        """The factorization, "svd" or "nmf"."""
        return str(parameters_of(self.record)["method"])

    @property
    def dictionary(self) -> xr.DataArray:
        """The elements, numbered from 1, each with the observable that is ``dominant`` in it."""
        table = self.table()
        coords = {
            "element": xr.Variable("element", table.index),
            "dominant": xr.Variable("element", table["dominant"].to_numpy(str)),
            "observable": observables(self.elements.shape[1]),
        }
        dims = ("element", "feature")
        return xr.DataArray(self.elements, coords, dims, "dictionary", attrs("dictionary"))

    def transform(self, patches: xr.Dataset) -> xr.Dataset:
        """Return each patch's ``coefficients``, with its ``region``; lazily if it is lazy.

        The field is first brought to the scale on which the dictionary was learned.
        """
        pixels, (rank, width) = pixels_of(patches), self.elements.shape
        if pixels.shape[1] != width:
            raise InputError(f"this basis is for patches of {width} pixels, not {pixels.shape[1]}")
        require_same_kind(PatchKind.recorded(patches.attrs), PatchKind.recorded(self.record))
        factor = factor_to_common_scale(patches.attrs) / factor_to_common_scale(self.record)
        if factor != 1 and PatchKind.recorded(patches.attrs) is not None:
            is_field = observables(width) == "magnetogram"
            factors = np.where(is_field, factor, 1).astype(pixels.dtype)
            pixels = pixels.copy(data=pixels.data * factors)
        solve = partial(_coefficients, self.elements, self.method)
        found = Rows.of(pixels.data).apply(solve, rank, np.result_type(pixels.dtype, np.float32)).T
        return self._over_patches(pixels, "coefficients", "element", found)

    def inverse_transform(self, scores: xr.Dataset) -> xr.Dataset:
        """Return the ``pixels`` that coefficients stand for."""
        values = coefficients_of(scores)
        elements = self.dictionary.sel(element=values["element"].to_numpy()).to_numpy()
        return self._over_patches(values, "pixels", "feature", values.data @ elements)

    def distance(self, other: PatchBasis) -> float:
        """Return the Grassmann distance to another basis: 0 for the same subspace, at most 1."""
        if self.elements.shape[1] != other.elements.shape[1]:
            raise InputError("the two bases are for patches of different sizes")
        return grassmann_distance(self.elements, other.elements)

    def plot(self, ax: "Sequence[Axes] | None" = None) -> "list[Axes]":
        """Draw the dictionary (Figures 4 and 5 of Moon et al. 2016)."""
        return plot.dictionary(self.dictionary, ax)

    def _over_patches(self, like: xr.DataArray, name: str, dim: str, data: Array) -> xr.Dataset:
        coords = {
            key: coordinate.variable
            for source, axis in ((like, "patch"), (self.dictionary, dim))
            for key, coordinate in source.coords.items()
            if coordinate.dims == (axis,)
        }
        return xr.Dataset({name: (("patch", dim), data, attrs(name))}, coords, self.record)

    def table(self) -> pd.DataFrame:
        """Return the share of each element's square that is field, uniform, or a plain gradient."""
        n_observables = np.unique(observables(self.elements.shape[1])).size
        parts = self.elements.reshape(len(self.elements), n_observables, -1)
        side = round(parts.shape[2] ** 0.5)
        ramp = np.arange(side) - (side - 1) / 2
        ramp /= np.linalg.norm(ramp) * side**0.5 or 1
        ramps = np.resize([np.tile(ramp, side), np.repeat(ramp, side)], (2, parts.shape[2]))
        total = np.maximum((parts**2).sum(axis=(1, 2)), np.finfo(float).tiny)
        field = (parts[:, -1] ** 2).sum(axis=1) / total
        columns = {
            "dominant": np.where(field > 0.5, "magnetogram", "continuum"),
            "field": field,
            "uniform": (parts.sum(axis=2) ** 2).sum(axis=1) / parts.shape[2] / total,
            "gradient": ((parts @ ramps.T) ** 2).sum(axis=(1, 2)) / total,
        }
        return pd.DataFrame(columns, pd.RangeIndex(1, len(parts) + 1, name="element")).round(4)

    def summary(self) -> Attributes:
        """Return the method, and what the dictionary was learned from."""
        facts = parameters_of(self.record) | self.record
        names = "method", "rank", "n_patches", "roi", "size", "instrument", "pixel_size"
        return {name: facts[name] for name in names if name in facts}

    def to_tree(self) -> xr.DataTree:
        """Return the whole state."""
        return xr.DataTree(self.dictionary.to_dataset().assign_attrs(record=self.record))

    @classmethod
    def from_tree(cls, tree: xr.DataTree) -> Self:
        """Rebuild the basis."""
        return cls(tree["dictionary"].to_numpy(), tree.attrs["record"])
