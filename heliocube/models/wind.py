"""A fitted solar-wind classifier."""

import warnings
from copy import deepcopy
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr

from heliocube import store, variables
from heliocube.errors import HeliocubeWarning, InputError
from heliocube.models.base import Model, child, pack, unpack
from heliocube.models.clusters import Clusters, label_attrs
from heliocube.models.embedding import Embedding
from heliocube.models.saved import SavedFields
from heliocube.models.som import SelfOrganizingMap
from heliocube.variables.wind_measured import SWICS, SWICS_ANOMALY
from heliocube.wind.calibration import Calibration
from heliocube.wind.families import FAMILIES
from heliocube.wind.feature_sets import FeatureSet

CALIBRATION = SavedFields(
    Calibration, parameters=("window",), fitted=("shares_", "threshold_", "f1_")
)


def swics_versions(ds: xr.Dataset, features: FeatureSet) -> list[str]:
    """Return the versions of SWICS behind the features, by the dates and the reader's note."""
    used = {variable.name for variable in SWICS}.intersection(features.inputs(ds))
    if not used or ds.attrs.get("simulated") or not ds.sizes["time"]:
        return []
    first, last = ds["time"].values[[0, -1]].astype("M8[ns]").astype(np.int64)
    by_date = ["1.1"] * int(first < SWICS_ANOMALY) + ["2.0"] * int(last >= SWICS_ANOMALY)
    found = ds.attrs["swics_version"].split("+") if "swics_version" in ds.attrs else by_date
    # Processing version 3.0 agrees with 1.1 in the charge states, but not in Fe/O.
    return sorted({"1.1" if v == "3.0" and "FetoO" not in used else v for v in found})


@dataclass(repr=False, eq=False)
class WindClassifier(Model, name="wind"):
    """Features, scaling, reduction, a map or clusters, and the physics of its classes.

    Attributes
    ----------
    features : FeatureSet
        What it looks at.
    core : SelfOrganizingMap or Clusters
        The model of the features, with their scaling and reduction.
    classes : numpy.ndarray
        The class of each node, or of each cluster.
    families : numpy.ndarray
        The family of each class.
    record : dict
        The fit's `settings`, its `notes`, what the classes are `ordered_by`, and their `medians`.
    calibration : Calibration or None
        What `calibrate` learnt.
    """

    features: FeatureSet
    core: SelfOrganizingMap | Clusters
    classes: np.ndarray
    families: np.ndarray
    record: dict[str, Any]
    calibration: Calibration | None = None

    @property
    def n_classes(self) -> int:
        """The number of classes."""
        return len(self.families)

    @property
    def class_names(self) -> list[str]:
        """Each class's number and family, such as ``0_coronal_hole``."""
        return [f"{number}_{FAMILIES[family]}" for number, family in enumerate(self.families)]

    @property
    def som(self) -> SelfOrganizingMap:
        """The map, with these classes. It takes ``model.features.compute(ds)``."""
        if not isinstance(self.core, SelfOrganizingMap):
            raise InputError(f"this classifier has no map; its clusterer is {self.core.method}")
        return replace(self.core, classes=self.classes, class_names=self.class_names)

    @property
    def plot(self) -> Any:
        """The figures of the map."""
        return self.som.plot

    @property
    def embedding(self) -> Embedding:
        """The reduction. It takes ``model.features.compute(ds)``."""
        if self.core.inputs.reducer is None:
            raise InputError("this classifier has no reduction")
        return Embedding(replace(self.core.inputs, rescaler=None))

    @property
    def nodes(self) -> xr.Dataset:
        """Each node's, or cluster's, features in physical units, with its `label` and `family`."""
        centres = self.core.centres if isinstance(self.core, Clusters) else self.core.weights
        nodes = centres.rename({centres.dims[0]: "node"}) if "label" in centres.dims else centres
        table = nodes.to_dataset("feature")
        for name in list(table):
            units, values = self.core.inputs.physical(str(name), table[name])
            table[name] = values.assign_attrs({"units": units} if units else {})
        return table.assign(self._classes_of(table["node"].variable))

    def _classes_of(self, node: Any) -> dict[str, Any]:
        label = np.append(self.classes, -1).astype(np.int16)
        family = np.append(self.families[self.classes], -1).astype(np.int8)
        names = label_attrs(self.n_classes, self.class_names)
        found = {}
        for name, table in (("label", label), ("family", family)):
            found[name] = xr.apply_ufunc(
                table.take, node, dask="parallelized", output_dtypes=[table.dtype]
            )
            found[name].attrs = names if name == "label" else variables.attrs(name)
        return found

    def assign(self, features: xr.Dataset) -> xr.Dataset:
        """Return `label`, `family` and `node` from features already computed."""
        found = self.core.predict(features)
        node = found["node" if "node" in found else "label"].drop_attrs(deep=False)
        return xr.Dataset(
            {**self._classes_of(node), "node": node.assign_attrs(variables.attrs("node"))}
        )

    def predict(self, ds: xr.Dataset) -> xr.Dataset:
        """Classify a wind cube, lazily if it is lazy.

        Returns
        -------
        xarray.Dataset
            `label`, `family` and `node`, which are -1 where a feature is missing; and after
            `calibrate`, `icme_probability` and `icme`.
        """
        result = self.assign(self.features.compute(ds))
        fitted, found = self.record["swics"], swics_versions(ds, self.features)
        if fitted and set(found) - set(fitted):
            warnings.warn(
                f"the model was fitted on SWICS {' and '.join(fitted)}, and the data are from "
                f"SWICS {' and '.join(found)}, whose composition differs; fit each on its own",
                HeliocubeWarning,
                stacklevel=2,
            )
        return (
            result.assign(self.calibration.predict(result["node"])) if self.calibration else result
        )

    def calibrate(self, ds: xr.Dataset, events: pd.DataFrame, window: str = "12h") -> Self:
        """Return a copy that also predicts ICMEs. The classes do not change.

        Parameters
        ----------
        ds : xarray.Dataset
            A wind cube.
        events : pandas.DataFrame
            ICMEs with `start` and `end`, as `heliocube.read_events` gives.
        window : str
            The probability is each node's share of samples inside ICMEs, averaged over this
            centred window. The flag's threshold is the one with the best F1 on `ds`.
        """
        nodes = self.assign(self.features.compute(ds))["node"]
        lattice = None if isinstance(self.core, Clusters) else self.core.lattice
        learnt = Calibration(window).fit(nodes, events, len(self.classes), lattice)
        return replace(self, core=deepcopy(self.core), calibration=learnt)

    def partial_fit(self, ds: xr.Dataset, epochs: int = 1) -> Self:
        """Go on training the map on a new cube, in place, and return the model.

        Each node keeps its class. A calibration is dropped, as the nodes have moved.
        """
        self.som.partial_fit(self.features.compute(ds), epochs)
        self.calibration = None
        return self

    def quantization_error(self, ds: xr.Dataset) -> float:
        """Return the map's mean distance from a sample to its winning node."""
        return self.som.quantization_error(self.features.compute(ds))

    def topographic_error(self, ds: xr.Dataset) -> float:
        """Return the share of samples whose two nearest nodes do not touch."""
        return self.som.topographic_error(self.features.compute(ds))

    def summary(self) -> dict[str, Any]:
        """Return the few facts that describe the model."""
        facts = {**self.core.summary(), "rows": self.record["rows"]}
        if self.features.smooth:
            facts["features"] += f", each a centred {self.features.smooth} mean"
        if self.core.inputs.reducer:
            reduction = self.embedding.summary()
            shown = ("components", "variance kept", "loss")
            details = (f"{name} {reduction[name]}" for name in shown if name in reduction)
            facts["reduction"] = f"{reduction['method']}: {'; '.join(details)}"
        facts["classes"] = f"{self.n_classes}, by {self.record['ordered_by']}"
        if learnt := self.calibration:
            facts["ICME flag"] = (
                f"from probability {learnt.threshold_}; training F1 {learnt.f1_:.2f}"
            )
        return facts

    def table(self) -> pd.DataFrame:
        """Return each class's share of the training samples, and its medians."""
        return pd.DataFrame(self.record["medians"], pd.Index(self.class_names, name="class"))

    def to_tree(self) -> xr.DataTree:
        """Return the saved form."""
        arrays = {"classes": ("unit", self.classes), "families": ("label", self.families)}
        attrs = store.plain({"features": asdict(self.features), "record": self.record})
        children = {"core": pack(self.core)}
        if self.calibration:
            children["calibration"] = CALIBRATION.to_tree(self.calibration)
        return xr.DataTree(xr.Dataset(arrays, attrs=attrs), children)

    @classmethod
    def from_tree(cls, tree: xr.DataTree) -> Self:
        """Rebuild from the saved form."""
        learnt = (
            CALIBRATION.from_tree(child(tree, "calibration")) if "calibration" in tree else None
        )
        classes, families = np.asarray(tree["classes"]), np.asarray(tree["families"])
        features = FeatureSet(**tree.attrs["features"])
        return cls(features, unpack(tree["core"]), classes, families, tree.attrs["record"], learnt)
