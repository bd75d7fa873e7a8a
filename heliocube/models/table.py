"""The one adapter between labelled data and (sample, feature) arrays."""

import math
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import DTypeLike

from heliocube import variables
from heliocube.aliases import Attributes
from heliocube.errors import InputError
from heliocube.learn.coverage import Coverage
from heliocube.learn.gaps import GapFiller
from heliocube.learn.kpca import KernelPCA
from heliocube.learn.moments import Scale, Scaler
from heliocube.learn.protocols import Reducer
from heliocube.learn.rows import Array, BlockFunction, Rows
from heliocube.models.base import child
from heliocube.models.registry import REDUCERS
from heliocube.models.saved import SavedFields
from heliocube.notes import first_few
from heliocube.variables.wind_measured import INDEX_NAMES, PLACE_NAMES

Labelled = xr.Dataset | xr.DataArray
#: Samples in any form. A table or an array is (sample, feature).
type Data = Labelled | pd.DataFrame | np.ndarray
type Dims = str | Sequence[str] | None
SCALER = SavedFields(
    Scaler, parameters=("method",), fitted=("offset_", "span_", "n_samples_", "n_skipped_")
)
FILLER = SavedFields(GapFiller, parameters=(), fitted=("mean_", "covariance_"))
MAX_FEATURES = 4096
# Unless features are named, one is left out if it would leave less than this share of the rows.
LEAST_SHARE = 0.1
# These say where and in what weather the wind was measured, and nothing of the wind itself.
CONTEXT = frozenset([*PLACE_NAMES, *INDEX_NAMES])


def as_labelled(data: Data) -> Labelled:
    """Return a DataFrame as a Dataset over its rows, and an array as (sample, feature)."""
    if isinstance(data, Labelled):
        return data
    if isinstance(data, pd.DataFrame):
        return _from_frame(data)
    if np.ndim(data) != 2:
        raise InputError(f"an array must be (sample, feature), not of shape {np.shape(data)}")
    return xr.DataArray(data, dims=("sample", "feature"))


def _from_frame(frame: pd.DataFrame) -> xr.Dataset:
    names = pd.Index(map(str, frame.columns))
    if names.has_duplicates:
        raise InputError(f"two columns are called {names[names.duplicated()][0]}")
    dim = "sample" if frame.index.name in (None, *names) else str(frame.index.name)
    arrays = {}
    for name, (_, column) in zip(names, frame.items(), strict=True):
        numeric = column.dtype.kind in "biuf"
        arrays[name] = (dim, column.to_numpy(float, na_value=np.nan) if numeric else column.array)
    return xr.Dataset(arrays, {dim: frame.index.to_flat_index().rename(dim)})


def _is_measurement(name: Hashable, array: xr.DataArray) -> bool:
    known = variables.lookup(str(name))
    flag = "flag_values" in array.attrs or (known is not None and known.kind == "flag")
    count = array.attrs.get("standard_name") == "number_of_observations"
    return array.ndim > 0 and array.dtype.kind in "biuf" and not (flag or count or name in CONTEXT)


def _sample_dims(data: Labelled, dim: Dims) -> list[str]:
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


def _columns(
    data: Labelled, dims: list[str], wanted: Sequence[str] | None
) -> tuple[list[str], Rows]:
    """Return the names and rows of the `wanted` features, or of all.

    A variable with a further dimension gives features such as ``B[0]`` and ``B[1]``.
    """
    if isinstance(data, xr.DataArray):
        names, matrix = _matrix(data, dims)
        if wanted is None or list(wanted) == names:
            return names, Rows(matrix)
        found = dict(zip(names, matrix, strict=True))
    else:
        found = {}
        for name in data.data_vars if wanted is None else data.variables:
            if wanted is None or any(f"{w}[".startswith(f"{name}[") for w in wanted):
                parts, matrix = _matrix(data[name], dims)
                labels = [f"{name}[{part}]" if part else str(name) for part in parts]
                found.update(zip(labels, matrix, strict=True))
    names = list(found if wanted is None else wanted)
    if missing := [name for name in names if name not in found]:
        raise InputError(f"the data lack the feature {first_few(missing, 20)}")
    return names, Rows.stack([found[name] for name in names])


def _names(features: Sequence[str] | None) -> list[str] | None:
    if isinstance(features, str):
        return [features]
    return None if features is None else [str(name) for name in features] or None


def _offered(ds: xr.Dataset, dim: Dims, features: Sequence[str] | None) -> xr.Dataset:
    """Return the named variables, or else every measurement along the sample dimensions."""
    if features:
        if missing := [name for name in features if name not in ds.variables]:
            raise InputError(f"the data lack the feature {', '.join(missing)}")
        named = {name: ds.variables[name].to_base_variable() for name in features}
        if axes := [name for name in features if name in ds.dims]:
            raise InputError(f"{axes[0]} is a dimension, so it cannot be a feature")
        return ds.coords.to_dataset().drop_vars(features, errors="ignore").assign(named)[[*named]]
    ds = ds[[name for name in ds if _is_measurement(name, ds[name])]]
    dims = set(_sample_dims(ds, dim))
    return ds[[name for name in ds if dims <= set(ds[name].dims)]]


def on_samples(data: Labelled, dims: list[str], columns: Array, along: str) -> xr.DataArray:
    """Return (column, sample) values over `dims`, with the coordinates that `data` has there."""
    apart = [name for name, c in data.coords.items() if not set(c.dims) <= set(dims)]
    values = columns.reshape(len(columns), *(data.sizes[name] for name in dims))
    array = xr.DataArray(values, data.drop_vars(apart).coords, (along, *dims))
    return array.transpose(*dims, along)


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
    #: Estimates the features that a row lacks. Without it, such a row is skipped.
    filler: GapFiller | None = None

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
        data, named = as_labelled(data), _names(features)
        if isinstance(data, xr.Dataset):
            table, rows = cls._of_dataset(_offered(data, dim, named), dim, named is not None)
        else:
            table, rows = cls._of_array(data, dim, named)
        table.scaler = Scaler(scale).fit(rows)
        if scale is None and isinstance(reducer, KernelPCA):
            table.scaler.offset_[:] = 0  # A polynomial kernel depends on the origin.
        rows = table.scaler.transform(rows)
        if reducer:
            table.reducer = reducer.fit(rows)
            rows = rows.then(reducer.transform)
        return table, rows

    @classmethod
    def _of_dataset(cls, ds: xr.Dataset, dim: Dims, named: bool) -> tuple[Self, Rows]:
        dims = _sample_dims(ds, dim)
        names, rows = _columns(ds, dims, None)
        units = {str(name): str(v.attrs["units"]) for name, v in ds.items() if "units" in v.attrs}
        table = cls(names, dims, Scaler(), units=units)
        if named:
            return table, rows
        table.names = [names[i] for i in Coverage(rows).affordable(LEAST_SHARE)] or names
        table.left_out = [name for name in names if name not in table.names]
        return table, _columns(ds, dims, table.names)[1]

    @classmethod
    def _of_array(
        cls, array: xr.DataArray, dim: Dims, named: Sequence[str] | None
    ) -> tuple[Self, Rows]:
        dims = _sample_dims(array, dim)
        wanted = named or [name for name in _matrix(array, dims)[0] if name not in CONTEXT]
        if not wanted:
            raise InputError("there is no numeric variable to learn from")
        names, rows = _columns(array, dims, wanted)
        feature_dim = next((str(d) for d in array.dims if d not in dims), "feature")
        return cls(names, dims, Scaler(), feature_dim=feature_dim), rows

    @property
    def labels(self) -> list[int] | list[str]:
        """The feature coordinate: the names, or numbers if that is what they were."""
        numbered = all(name.isdecimal() for name in self.names) and self.feature_dim
        return list(map(int, self.names)) if numbered else self.names

    def _like_training(self, data: Data) -> Labelled:
        """Label new data. Columns count by place if they, or those of training, have no names."""
        labelled = as_labelled(data)
        if isinstance(data, Labelled):
            return labelled
        if isinstance(labelled, xr.Dataset):
            if self.labels != list(range(len(self.names))):
                return labelled
            labelled = labelled.to_dataarray("feature").T
        if labelled.shape[1] != len(self.names):
            raise InputError(f"the model takes {len(self.names)} columns, not {labelled.shape[1]}")
        return labelled.assign_coords(feature=self.names)

    def _dims_in(self, data: Labelled) -> list[str]:
        """Return the sample dimensions of new data: all that do not count off features."""
        if isinstance(data, xr.Dataset):
            arrays = [data.variables[name] for name in self.names if name in data.variables]
            found = list(dict.fromkeys(str(dim) for array in arrays for dim in array.dims))
        elif self.feature_dim in data.dims and not any("," in name for name in self.names):
            found = [str(dim) for dim in data.dims if dim != self.feature_dim]
        else:
            found = []
        if found and set(found) != set(self.dims):
            return found
        return self.dims if set(self.dims) <= set(data.dims) else _sample_dims(data, None)

    def _check_units(self, ds: xr.Dataset) -> None:
        for name, units in self.units.items():
            if name in self.names and name in ds and ds[name].attrs.get("units", units) != units:
                raise InputError(f"{name} is in {ds[name].units}, but was fitted in {units}")

    def scaled(self, data: Data) -> Rows:
        """Return the features of new data, scaled and filled as the training data were."""
        data = self._like_training(data)
        if isinstance(data, xr.Dataset):
            self._check_units(data)
        rows = self.scaler.transform(_columns(data, self._dims_in(data), self.names)[1])
        return rows.then(self.filler.transform) if self.filler else rows

    def rows(self, data: Data) -> Rows:
        """Return new data scaled and reduced."""
        return self.scaled(data).then(self.encode)

    def encode(self, block: np.ndarray) -> np.ndarray:
        """Return scaled rows in the estimator's space."""
        block = self.reducer.transform(block) if self.reducer else block
        return (block - self.rescaler.offset_) / self.rescaler.span_ if self.rescaler else block

    def expand(self, block: np.ndarray) -> np.ndarray:
        """Return points of the estimator's space as scaled rows."""
        block = self.rescaler.inverse_transform(block) if self.rescaler else block
        return self.reducer.inverse_transform(block) if self.reducer else block

    def decode(self, block: np.ndarray) -> np.ndarray:
        """Return points of the estimator's space in the data's own units."""
        return self.scaler.inverse_transform(self.expand(block))

    def physical[Values: (np.ndarray, xr.DataArray)](
        self, name: str, values: Values
    ) -> tuple[str, Values]:
        """Return a feature's units and `values`, with any logarithm undone."""
        units = self.units.get(name, "")
        if units.startswith("log10("):
            units, values = units[6:-1], 10**values
        return "" if units == "1" else units, values

    def labelled(self, data: Data, columns: Array, along: str) -> xr.DataArray:
        """Return (column, sample) values on the samples of `data`, with the columns last."""
        data = self._like_training(data)
        return on_samples(data, self._dims_in(data), columns, along)

    def predict(
        self, data: Data, func: BlockFunction, outputs: Mapping[str, DTypeLike]
    ) -> xr.Dataset:
        """Return what `func` gives for each block of `scaled` rows, lazily if `data` is lazy."""
        columns = self.scaled(data).apply(func, len(outputs), np.float32)
        array = self.labelled(data, columns, "output")
        results = {
            name: (array.dims[:-1], array.data[..., i].astype(kind, copy=False))
            for i, (name, kind) in enumerate(outputs.items())
        }
        return xr.Dataset(results, array.coords)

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
        if self.filler:
            steps["filler"] = FILLER.to_tree(self.filler)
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
        if "filler" in tree.children:
            table.filler = FILLER.from_tree(child(tree, "filler"))
        return table
