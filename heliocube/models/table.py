"""The one adapter between labelled data and (sample, feature) arrays."""

import math
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self, TypeVar

import numpy as np
import xarray as xr
from numpy.typing import DTypeLike

from heliocube import variables
from heliocube.aliases import Attributes
from heliocube.errors import InputError
from heliocube.learn.coverage import Coverage
from heliocube.learn.kpca import KernelPCA
from heliocube.learn.moments import Scale, Scaler
from heliocube.learn.protocols import Reducer
from heliocube.learn.rows import Array, BlockFunction, Rows
from heliocube.models.base import child
from heliocube.models.registry import REDUCERS
from heliocube.models.saved import SavedFields
from heliocube.notes import first_few

Data = xr.Dataset | xr.DataArray
Dims = str | Sequence[str] | None
Values = TypeVar("Values", np.ndarray, xr.DataArray)
SCALER = SavedFields(
    Scaler, parameters=("method",), fitted=("offset_", "span_", "n_samples_", "n_skipped_")
)
MAX_FEATURES = 4096
# Unless features are named, one is left out if it would leave less than this share of the rows.
LEAST_SHARE = 0.1


def _is_measurement(name: Hashable, array: xr.DataArray) -> bool:
    known = variables.lookup(str(name))
    flag = "flag_values" in array.attrs or (known is not None and known.kind == "flag")
    count = array.attrs.get("standard_name") == "number_of_observations"
    return array.ndim > 0 and array.dtype.kind in "biuf" and not (flag or count)


def _sample_dims(data: Data, dim: Dims) -> list[str]:
    if dim is not None:
        dims = [dim] if isinstance(dim, str) else list(dim)
        if absent := [name for name in dims if name not in data.dims]:
            raise InputError(f"there is no dimension {absent[0]!r}, only {list(data.dims)}")
        return dims
    arrays = [data] if isinstance(data, xr.DataArray) else list(data.data_vars.values())
    if not arrays or not arrays[0].ndim:
        raise InputError("there is no numeric variable to learn from")
    if len(arrays) > 1 and all(array.dims == arrays[0].dims for array in arrays):
        return list(map(str, arrays[0].dims))
    leading = Counter(array.dims[0] for array in arrays if array.ndim).most_common(1)[0][0]
    return ["time" if "time" in data.dims else str(leading)]


def _matrix(array: xr.DataArray, dims: list[str]) -> tuple[list[str], Array]:
    """Return an array's feature names, and its values as (feature, sample)."""
    if not set(dims) <= set(array.dims) or array.dtype.kind not in "biuf":
        raise InputError(f"{array.name or 'the array'} must hold numbers along {', '.join(dims)}")
    others = [name for name in array.dims if name not in dims]
    if (width := math.prod(array.sizes[name] for name in others)) > MAX_FEATURES:
        raise InputError(
            f"{width:,} features is past the limit of {MAX_FEATURES:,}; "
            "name more sample dimensions in `dim`"
        )
    axes = [array[name].values for name in others]
    names = [
        ",".join(str(axis[i]) for axis, i in zip(axes, index, strict=True))
        for index in np.ndindex(*map(len, axes))
    ]
    samples = math.prod(array.sizes[name] for name in dims)
    return names, array.variable.transpose(*others, *dims).data.reshape(width, samples)


def _columns(data: Data, dims: list[str], wanted: Sequence[str] | None) -> tuple[list[str], Rows]:
    """Return the names and rows of the `wanted` features, or of all."""
    if isinstance(data, xr.DataArray):
        names, matrix = _matrix(data, dims)
        if wanted is None or list(wanted) == names:
            return names, Rows(matrix)
        found = dict(zip(names, matrix, strict=True))
    else:
        found = {}
        for name, array in data.data_vars.items():
            if wanted is None or any(f"{w}[".startswith(f"{name}[") for w in wanted):
                parts, matrix = _matrix(array, dims)
                labels = [f"{name}[{part}]" if part else str(name) for part in parts]
                found.update(zip(labels, matrix, strict=True))
    names = list(found if wanted is None else wanted)
    if missing := [name for name in names if name not in found]:
        raise InputError(f"the data lack the feature {', '.join(missing)}")
    return names, Rows.stack([found[name] for name in names])


@dataclass
class Table:
    """A model's preprocessing: which features, their scaling, and any reduction."""

    names: list[str]
    dims: list[str]
    scaler: Scaler
    reducer: Reducer | None = None
    #: Brings the reduced features onto [0, 1], as Amaya et al. (2020) do.
    rescaler: Scaler | None = None
    units: dict[str, str] = field(default_factory=dict)
    left_out: list[str] = field(default_factory=list)
    #: The feature dimension, if the model was fitted on a DataArray.
    feature_dim: str | None = None

    @classmethod
    def fit(
        cls,
        data: Data,
        dim: Dims,
        features: Sequence[str] | None,
        scale: Scale,
        reducer: Reducer | None = None,
    ) -> tuple[Self, Rows]:
        """Fit the preprocessing, and return it with the rows that come out of it."""
        wanted = [features] if isinstance(features, str) else features
        if isinstance(data, xr.Dataset):
            if missing := [name for name in wanted or () if name not in data.data_vars]:
                raise InputError(f"the data lack the feature {', '.join(missing)}")
            data = data[list(wanted or (n for n in data if _is_measurement(n, data[n])))]
            dims, wanted = _sample_dims(data, dim), None
            data = data[[n for n in data if features or set(dims) <= set(data[n].dims)]]
        else:
            dims = _sample_dims(data, dim)
        names, rows = _columns(data, dims, wanted and list(map(str, wanted)))
        table = cls(names, dims, Scaler(scale), reducer)
        if features is None and isinstance(data, xr.Dataset):
            table.names = [names[i] for i in Coverage(rows).affordable(LEAST_SHARE)] or names
            table.left_out = [name for name in names if name not in table.names]
            rows = _columns(data, dims, table.names)[1]
        if isinstance(data, xr.Dataset):
            table.units = {str(n): str(v.units) for n, v in data.items() if "units" in v.attrs}
        else:
            table.feature_dim = next((str(d) for d in data.dims if d not in dims), "feature")
        table.scaler.fit(rows)
        if scale is None and isinstance(reducer, KernelPCA):
            table.scaler.offset_[:] = 0  # A polynomial kernel depends on the origin.
        rows = table.scaler.transform(rows)
        return table, rows.then(reducer.fit(rows).transform) if reducer else rows

    @property
    def labels(self) -> list[int] | list[str]:
        """The feature coordinate: the names, or numbers if that is what they were."""
        numbered = all(name.isdecimal() for name in self.names) and self.feature_dim
        return list(map(int, self.names)) if numbered else self.names

    def _dims_in(self, data: Data) -> list[str]:
        return self.dims if set(self.dims) <= set(data.dims) else _sample_dims(data, None)

    def scaled(self, data: Data) -> Rows:
        """Return the features of new data, scaled as the training data were."""
        for name, units in self.units.items() if isinstance(data, xr.Dataset) else ():
            if (
                name in self.names
                and name in data
                and data[name].attrs.get("units", units) != units
            ):
                raise InputError(f"{name} is in {data[name].units}, but was fitted in {units}")
        return self.scaler.transform(_columns(data, self._dims_in(data), self.names)[1])

    def rows(self, data: Data) -> Rows:
        """Return new data scaled and reduced."""
        return self.scaled(data).then(self._encode)

    def _encode(self, block: np.ndarray) -> np.ndarray:
        block = self.reducer.transform(block) if self.reducer else block
        return (block - self.rescaler.offset_) / self.rescaler.span_ if self.rescaler else block

    def decode(self, block: np.ndarray) -> np.ndarray:
        """Return points of the estimator's space in the data's own units."""
        block = self.rescaler.inverse_transform(block) if self.rescaler else block
        scaled = self.reducer.inverse_transform(block) if self.reducer else block
        return self.scaler.inverse_transform(scaled)

    def physical(self, name: str, values: Values) -> tuple[str, Values]:
        """Return a feature's units and `values`, with any logarithm undone."""
        units = self.units.get(name, "")
        if units.startswith("log10("):
            units, values = units[6:-1], 10**values
        return "" if units == "1" else units, values

    def labelled(
        self, data: Data, columns: Array, along: str, **coords: Sequence[int | str]
    ) -> xr.DataArray:
        """Return (column, sample) values on the samples of `data`, with columns last."""
        dims = self._dims_in(data)
        apart = [name for name, c in data.coords.items() if not set(c.dims) <= set(dims)]
        values = columns.reshape(len(columns), *(data.sizes[name] for name in dims))
        array = xr.DataArray(values, data.drop_vars(apart).coords, (along, *dims))
        return array.assign_coords(coords).transpose(*dims, along)

    def predict(
        self, data: Data, func: BlockFunction, outputs: Mapping[str, DTypeLike]
    ) -> xr.Dataset:
        """Return what ``func(block)`` gives for each sample, lazily if `data` is lazy."""
        columns = self.rows(data).apply(func, len(outputs), np.float32)
        array = self.labelled(data, columns, "output")
        return xr.Dataset(
            {
                name: array[..., i].astype(t, copy=False)
                for i, (name, t) in enumerate(outputs.items())
            }
        )

    def summary(self) -> Attributes:
        """Return the facts that every model's summary begins with."""
        facts: Attributes = {"features": f"{len(self.names)}: {first_few(self.names, 20)}"}
        if self.left_out:
            facts["too sparse to use"] = ", ".join(self.left_out)
        facts["rows"] = f"{self.scaler.n_samples_:,} complete, {self.scaler.n_skipped_:,} skipped"
        facts["scale"] = self.scaler.method
        return facts

    def to_tree(self) -> xr.DataTree:
        """Return the saved form."""
        attrs = {
            "names": self.names,
            "dims": self.dims,
            "units": self.units,
            "left_out": self.left_out,
            "feature_dim": self.feature_dim,
        }
        steps = {"scaler": SCALER.to_tree(self.scaler)}
        if self.reducer:
            kind = REDUCERS.name_of(self.reducer)
            steps["reducer"] = REDUCERS[kind].to_tree(self.reducer)
            steps["reducer"].attrs["kind"] = kind
        if self.rescaler:
            steps["rescaler"] = SCALER.to_tree(self.rescaler)
        return xr.DataTree(xr.Dataset(attrs=attrs), steps)

    @classmethod
    def from_tree(cls, tree: xr.DataTree) -> Self:
        """Rebuild from the saved form."""
        table = cls(
            names=tree.attrs["names"],
            dims=tree.attrs["dims"],
            scaler=SCALER.from_tree(child(tree, "scaler")),
            units=tree.attrs["units"],
            left_out=tree.attrs["left_out"],
            feature_dim=tree.attrs["feature_dim"],
        )
        if "reducer" in tree.children:
            saved = child(tree, "reducer")
            table.reducer = REDUCERS[saved.attrs["kind"]].from_tree(saved)
        if "rescaler" in tree.children:
            table.rescaler = SCALER.from_tree(child(tree, "rescaler"))
        return table
