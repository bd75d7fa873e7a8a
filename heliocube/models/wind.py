"""A fitted solar-wind classifier."""

from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, NotRequired, Self, TypedDict

import numpy as np
import pandas as pd
import xarray as xr

from heliocube import store, variables
from heliocube.aliases import Attributes, Duration
from heliocube.errors import InputError
from heliocube.learn.protocols import Clusterer
from heliocube.models import wind_swics
from heliocube.models.base import Model, child, pack, unpack
from heliocube.models.clusters import Clusters, label_attrs
from heliocube.models.embedding import Embedding
from heliocube.models.saved import SavedFields
from heliocube.models.som import SelfOrganizingMap
from heliocube.models.table import Table
from heliocube.models.wind_classes import Experience, Grouping
from heliocube.notes import warn
from heliocube.parallel import with_own_tasks
from heliocube.wind.calibration import Calibration
from heliocube.wind.families import pressure_of
from heliocube.wind.feature_sets import FeatureSet, duration_text
from heliocube.wind.place import near_earth, with_source

if TYPE_CHECKING:
    from heliocube.models.som_plots import SomPlots

FEATURES = SavedFields(FeatureSet, parameters=("names", "window", "smooth", "optional", "at_1au"))
EXPERIENCE = SavedFields(Experience, parameters=("distance", "pressure"))
CALIBRATION = SavedFields(
    Calibration, parameters=("window",), fitted=("shares_", "threshold_", "f1_")
)


class Record(TypedDict):
    """What a fit says of itself and of its training data. The keys are part of the format."""

    settings: Attributes
    #: How many samples there were, in words.
    rows: str
    notes: list[str]
    #: The versions of SWICS behind the features.
    swics: list[str]
    #: What the classes are numbered by.
    ordered_by: str
    #: Each class's `share` and medians; None where it had no sample.
    medians: dict[str, list[float | None]]
    #: The adjusted Rand index between fits on alternate `months`, if a job measured it.
    stability: NotRequired[dict[str, float]]


def _locate(
    block: np.ndarray, inputs: Table, estimator: Clusterer, expanded: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each scaled row's unit, and its distance from that unit's `expanded` centre."""
    units, _ = estimator.assign(inputs.encode(block))
    # Before the reduction, which would hide whatever lies off its plane.
    return units, np.linalg.norm(block - expanded[units], axis=1)


def _label(
    units: np.ndarray,
    distance: np.ndarray,
    pressure: np.ndarray,
    grouping: Grouping,
    experience: Experience | None,
) -> np.ndarray:
    labels = grouping.labels(units, pressure)
    if experience:
        labels[experience.exceeded(distance, pressure)] = variables.UNCLASSIFIED
    return labels


@dataclass(repr=False, eq=False)
class WindClassifier(Model, name="wind"):
    """Features, scaling, reduction, a map or clusters, and the physics of its classes.

    Attributes
    ----------
    features : FeatureSet
        What it looks at.
    core : SelfOrganizingMap or Clusters
        The model of the features, with their scaling and reduction.
    grouping : Grouping
        The class of each node or cluster, and the family of each class.
    record : dict
        The fit's `settings`, its `notes`, what the classes are `ordered_by`, and their `medians`.
    experience : Experience or None
        The extremes of the training data. A model of format 1 has none, and refuses no sample.
    calibration : Calibration or None
        What `calibrate` learnt.
    """

    features: FeatureSet
    core: SelfOrganizingMap | Clusters
    grouping: Grouping
    record: Record
    experience: Experience | None = None
    calibration: Calibration | None = None

    @property
    def classes(self) -> np.ndarray:
        """The class of each node, or of each cluster."""
        return self.grouping.classes

    @property
    def families(self) -> np.ndarray:
        """The family of each class."""
        return self.grouping.families

    @property
    def n_classes(self) -> int:
        """The number of classes."""
        return len(self.families)

    @property
    def class_names(self) -> list[str]:
        """Each class's number and family, such as ``0_coronal_hole``."""
        return self.grouping.names

    @property
    def at_1au(self) -> bool:
        """Whether it scales the wind to 1 AU first, as all but models of format 1 do."""
        return self.features.at_1au

    @property
    def som(self) -> SelfOrganizingMap:
        """The map, with these classes. It takes ``model.features.compute(ds)``."""
        if not isinstance(self.core, SelfOrganizingMap):
            raise InputError(f"this classifier has no map; its clusterer is {self.core.method}")
        return replace(self.core, classes=self.classes, class_names=self.class_names)

    @property
    def plot(self) -> "SomPlots":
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
        if isinstance(self.core, Clusters):
            table = self.core.centres.rename(label="node").to_dataset("feature")
        else:
            table = self.core.weights.to_dataset("feature")
        for name in list(table):
            units, values = self.core.inputs.physical(str(name), table[name])
            table[name] = values.assign_attrs({"units": units} if units else {})
        return table.assign(self._named(xr.DataArray(self.classes, dims="node")))

    def _named(self, label: xr.DataArray) -> dict[str, xr.DataArray]:
        """Return `label` and its `family`, each with its flags."""
        family = xr.apply_ufunc(
            self.grouping.family_of, label, dask="parallelized", output_dtypes=[np.int8]
        )
        label.attrs = label_attrs(self.n_classes, self.class_names)
        family.attrs = variables.attrs("family")
        return {"label": label, "family": family}

    def locate(self, features: xr.Dataset) -> xr.Dataset:
        """Return each sample's `node`, and the `distance` between their scaled features."""
        # Copied now, so that later training cannot change a result that is still lazy.
        inputs, estimator = self.core.inputs, deepcopy(self.core.estimator)
        expanded = inputs.expand(estimator.centres)
        locate = partial(_locate, inputs=inputs, estimator=estimator, expanded=expanded)
        return inputs.predict(features, locate, {"node": np.int16, "distance": np.float32})

    def assign(self, features: xr.Dataset, pressure: xr.DataArray | None = None) -> xr.Dataset:
        """Return `label`, `family` and `node`, from features and a pressure already computed."""
        found = self.locate(features)
        label = xr.apply_ufunc(
            partial(_label, grouping=self.grouping, experience=self.experience),
            found["node"],
            found["distance"],
            xr.full_like(found["distance"], np.nan) if pressure is None else pressure.variable,
            dask="parallelized",
            output_dtypes=[np.int16],
        )
        node = found["node"].assign_attrs(variables.attrs("node"))
        return xr.Dataset({**self._named(label), "node": node})

    def _classify(self, ds: xr.Dataset) -> xr.Dataset:
        if not self.at_1au and not near_earth(ds):
            warn("a model of format 1 does not scale the wind to 1 AU; fit it again")
        pressure = pressure_of(ds) if self.experience else None
        return self.assign(self.features.compute(ds), pressure)

    def predict(self, ds: xr.Dataset) -> xr.Dataset:
        """Classify a wind cube, as it would be at 1 AU; lazily if it is lazy.

        Returns
        -------
        xarray.Dataset
            `label`, `family` and `node`; and after `calibrate`, `icme_probability` and `icme`.
            A sample with too few features has -1 for all three, unless its field alone shows it
            to be compressed. One that is far from all that the model saw keeps its nearest `node`,
            and has -1 for the other two.
        """
        result = self._classify(ds)
        versions = wind_swics.versions(ds, self.features.inputs(ds))
        wind_swics.warn_if_new(versions, self.record["swics"])
        if self.calibration:
            result = result.assign(self.calibration.predict(_classified_nodes(result)))
        result = result.assign({name: with_source(array, ds) for name, array in result.items()})
        if "source" in ds.attrs:
            result.attrs["source"] = ds.attrs["source"]
        if absent := self.features.absent(ds):
            result.attrs["notes"] = [f"Estimated from the other features: {', '.join(absent)}."]
        return with_own_tasks(result)

    def calibrate(self, ds: xr.Dataset, events: pd.DataFrame, window: Duration = "12h") -> Self:
        """Return a copy that also predicts ICMEs. The classes do not change.

        Parameters
        ----------
        ds : xarray.Dataset
            A wind cube.
        events : pandas.DataFrame
            ICMEs with `start` and `end`, as `heliocube.read_events` gives. Those of other places
            than the cube's are left out.
        window : str
            The probability is each node's share of samples inside ICMEs, averaged over this
            centred window. The flag's threshold is the one with the best F1 on `ds`.
        """
        nodes = with_source(_classified_nodes(self._classify(ds)), ds)
        lattice = None if isinstance(self.core, Clusters) else self.core.lattice
        learnt = Calibration(duration_text(window)).fit(nodes, events, len(self.classes), lattice)
        return replace(self, core=deepcopy(self.core), calibration=learnt)

    def partial_fit(self, ds: xr.Dataset, epochs: int = 1) -> Self:
        """Go on training the map on a new cube, in place, and return the model.

        Each node keeps its class, and the new samples become familiar. A calibration and a
        measured stability are dropped, as the nodes have moved.
        """
        features = self.features.compute(ds)
        self.som.partial_fit(features, epochs)
        self.remember(features, pressure_of(ds))
        self.calibration = None
        self.record = deepcopy(self.record)
        self.record.pop("stability", None)
        return self

    def remember(self, features: xr.Dataset, pressure: xr.DataArray | None) -> None:
        """Widen the `experience` to take in these samples."""
        if self.experience:
            distance = self.locate(features)["distance"]
            self.experience = self.experience.widened(_greatest(distance), _greatest(pressure))

    def quantization_error(self, ds: xr.Dataset) -> float:
        """Return the map's mean distance from a sample to its winning node."""
        return self.som.quantization_error(self.features.compute(ds))

    def topographic_error(self, ds: xr.Dataset) -> float:
        """Return the share of samples whose two nearest nodes do not touch."""
        return self.som.topographic_error(self.features.compute(ds))

    def summary(self) -> Attributes:
        """Return the few facts that describe the model."""
        facts = self.core.summary() | {"rows": self.record["rows"]}
        if self.features.smooth:
            facts["features"] = f"{facts['features']}, each a centred {self.features.smooth} mean"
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
        index = pd.Index(self.class_names, name="class")
        return pd.DataFrame(self.record["medians"], index, dtype=float)

    def to_tree(self) -> xr.DataTree:
        """Return the saved form."""
        arrays = {"classes": ("unit", self.classes), "families": ("label", self.families)}
        attrs = {"features": FEATURES.arguments(self.features), "record": store.plain(self.record)}
        if self.experience:
            attrs["experience"] = EXPERIENCE.arguments(self.experience)
        children = {"core": pack(self.core)}
        if self.calibration:
            children["calibration"] = CALIBRATION.to_tree(self.calibration)
        return xr.DataTree(xr.Dataset(arrays, attrs=attrs), children)

    @classmethod
    def from_tree(cls, tree: xr.DataTree) -> Self:
        """Rebuild from the saved form."""
        core: Model = unpack(child(tree, "core"))
        if not isinstance(core, SelfOrganizingMap | Clusters):
            raise InputError(f"the saved classifier is damaged: its core is a {core.model_type}")
        # Format 1 had no `at_1au`, and took the wind as it was measured.
        features = FEATURES.build({"at_1au": False, **tree.attrs["features"]})
        model = cls(
            features=replace(features, names=list(features.names)),
            core=core,
            grouping=Grouping(np.asarray(tree["classes"]), np.asarray(tree["families"])),
            record=tree.attrs["record"],
        )
        if "experience" in tree.attrs:
            model.experience = EXPERIENCE.build(tree.attrs["experience"])
        if "calibration" in tree.children:
            model.calibration = CALIBRATION.from_tree(child(tree, "calibration"))
        return model


def _classified_nodes(result: xr.Dataset) -> xr.DataArray:
    """Return each sample's node, or -1 if it has no class."""
    return result["node"].where(result["label"] >= 0, variables.UNCLASSIFIED)


def _greatest(values: xr.DataArray | None) -> float:
    return 0.0 if values is None else float(values.fillna(0).max())
