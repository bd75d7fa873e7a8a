"""Self-organizing maps on labelled data."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import DTypeLike

from heliocube import variables
from heliocube.aliases import Attributes
from heliocube.errors import InputError
from heliocube.learn.kmeans import best_centres, count_by_knee
from heliocube.learn.lattice import Lattice, Topology
from heliocube.learn.moments import Scale
from heliocube.learn.nearest import nearest
from heliocube.learn.pca import Start
from heliocube.learn.som import HISTORY, SAMPLE_LIMIT, SOM, Method
from heliocube.models.base import Model, child
from heliocube.models.clusters import label_attrs
from heliocube.models.registry import MAP
from heliocube.models.table import Data, Dims, Table

if TYPE_CHECKING:
    from heliocube.models.som_plots import SomPlots


@dataclass(repr=False, eq=False)
class SelfOrganizingMap(Model, name="som"):
    """A fitted map, with its preprocessing.

    Attributes
    ----------
    classes : numpy.ndarray or None
        The class of each node, once `cluster` has grouped them.
    """

    inputs: Table
    estimator: SOM
    classes: np.ndarray | None = None
    class_names: Sequence[str] = ()

    @property
    def lattice(self) -> Lattice:
        """The geometry of the nodes."""
        return self.estimator.lattice

    @property
    def n_classes(self) -> int:
        """The number of classes; 0 before `cluster`."""
        if self.classes is None:
            return 0
        return max(int(self.classes.max()) + 1, len(self.class_names))

    @property
    def n_skipped(self) -> int:
        """The number of training rows left out for a gap."""
        return self.inputs.scaler.n_skipped_

    def _on_nodes(self, values: np.ndarray) -> xr.DataArray:
        x, y = self.lattice.positions.T
        coords = {"node": np.arange(len(x)), "x": ("node", x), "y": ("node", y)}
        return xr.DataArray(values, coords, ("node", "feature")[: values.ndim])

    @property
    def weights(self) -> xr.DataArray:
        """The (node, feature) code words, in the data's own units."""
        weights = self._on_nodes(self.inputs.decode(self.estimator.weights_))
        return weights.assign_coords(feature=self.inputs.labels).rename("weights")

    @property
    def labels(self) -> xr.DataArray:
        """The class of each node."""
        if self.classes is None:
            raise InputError("the nodes have no classes yet; use the map that cluster() returns")
        return (
            self._on_nodes(self.classes)
            .assign_attrs(label_attrs(self.n_classes, self.class_names))
            .rename("label")
        )

    @property
    def history(self) -> pd.DataFrame:
        """Convergence by training step, in scaled units.

        The columns are the nodes' mean `displacement` from their start, their mean `travel` in
        a step, and the `quantization_error` of the rows just presented.
        """
        history = pd.DataFrame(self.estimator.history_, columns=HISTORY)
        return history.astype({"step": int}).set_index("step")

    def hits(self, data: Data | None = None) -> xr.DataArray:
        """Return how many rows of `data`, by default of the training rows, each node wins."""
        hits = (
            self.estimator.hits_ if data is None else self.estimator.hits(self.inputs.rows(data))[0]
        )
        return self._on_nodes(hits).rename("hits")

    def predict(self, data: Data) -> xr.Dataset:
        """Return each sample's winning `node`, its `distance`, and after `cluster` its `label`.

        A row with a gap gets -1 and NaN. If `data` is lazy, so is the result.
        """
        outputs: dict[str, DTypeLike] = {"node": np.int16, "distance": np.float32}
        if self.classes is not None:
            outputs["label"] = np.int16
        # Bound now, so that later training cannot change a result that is still lazy.
        inputs, weights = self.inputs, self.estimator.weights_.copy()
        lookup = None if self.classes is None else np.append(self.classes, -1)

        def assign(block: np.ndarray) -> tuple[np.ndarray, ...]:
            node, distance = nearest(inputs.encode(block), weights)
            return (node, distance) if lookup is None else (node, distance, lookup[node])

        result = self.inputs.predict(data, assign, outputs)
        result["node"].attrs = variables.attrs("node")
        result["distance"].attrs = {"long_name": "distance to the winning node, in scaled units"}
        if lookup is not None:
            result["label"].attrs = label_attrs(self.n_classes, self.class_names)
        return result

    def quantization_error(self, data: Data) -> float:
        """Return the mean distance from a complete row to its winning node, in scaled units."""
        return self.estimator.hits(self.inputs.rows(data))[1]

    def topographic_error(self, data: Data) -> float:
        """Return the share of complete rows whose two nearest nodes do not touch on the lattice."""
        return self.estimator.topographic_error(self.inputs.rows(data))

    def cluster(self, n_classes: int | None = None, *, n_init: int = 100) -> Self:
        """Group the nodes by k-means, and return a copy of the map that has those classes.

        Parameters
        ----------
        n_classes : int, optional
            By default, the knee of the inertia curve.
        n_init : int
            The number of restarts.

        Returns
        -------
        SelfOrganizingMap
            With `labels` for its nodes, and `label` in its predictions.
        """
        weights, rng = self.estimator.weights_, np.random.default_rng(self.estimator.random_state)
        if n_classes is None:
            n_classes = count_by_knee(weights, n_init, rng)
        if not 1 <= n_classes <= len(weights):
            raise InputError(f"n_classes must be from 1 to {len(weights)}, not {n_classes}")
        found, _ = nearest(weights, best_centres(weights, n_classes, n_init, rng)[0])
        # Numbered as first met on the lattice, so that the numbers do not depend on the restart.
        classes = pd.factorize(found)[0].astype(np.int16)
        return replace(
            self, estimator=copy.deepcopy(self.estimator), classes=classes, class_names=()
        )

    def partial_fit(self, data: Data, epochs: int = 1) -> Self:
        """Go on training on new data, in place, and return the map. A batch map goes on online.

        The scaling and each node's class stay as they are, and `history` grows.
        """
        self.estimator.partial_fit(self.inputs.rows(data), epochs=epochs)
        return self

    @property
    def plot(self) -> "SomPlots":
        """The figures of this map."""
        from heliocube.models.som_plots import SomPlots

        return SomPlots(self)

    def summary(self) -> Attributes:
        """Return the few facts that describe the model."""
        som = self.estimator
        facts: Attributes = {"map": f"{som.shape[0]} x {som.shape[1]} {som.topology}, {som.method}"}
        facts.update(self.inputs.summary())
        if som.method != "batch" and self.inputs.scaler.n_samples_ > SAMPLE_LIMIT:
            facts["trained on"] = f"an even sample of {SAMPLE_LIMIT:,} rows"
        facts["quantization error"] = f"{som.quantization_error_:.4g}"
        if self.n_classes:
            facts["classes"] = self.n_classes
        return facts

    def to_tree(self) -> xr.DataTree:
        """Return the saved form."""
        root = xr.Dataset({} if self.classes is None else {"classes": ("node", self.classes)})
        root.attrs["class_names"] = list(self.class_names)
        state = MAP.to_tree(self.estimator)
        return xr.DataTree(root, {"inputs": self.inputs.to_tree(), "estimator": state})

    @classmethod
    def from_tree(cls, tree: xr.DataTree) -> Self:
        """Rebuild from the saved form."""
        classes = np.asarray(tree["classes"]) if "classes" in tree else None
        estimator = MAP.from_tree(child(tree, "estimator"))
        inputs = Table.from_tree(child(tree, "inputs"))
        return cls(inputs, estimator, classes, tree.attrs["class_names"])


def fit(
    data: Data,
    dim: Dims = None,
    shape: tuple[int, int] = (10, 10),
    *,
    topology: Topology = "hexagonal",
    method: Method = "online",
    scale: Scale = "minmax",
    epochs: int | None = None,
    learning_rate: float | None = None,
    elasticity: float = 3.0,
    sigma: float | None = None,
    final_sigma: float = 0.7,
    init: Start = "pca",
    features: Sequence[str] | None = None,
    random_state: int | None = None,
) -> SelfOrganizingMap:
    """Fit a self-organizing map. Rows with a gap are skipped and counted.

    Parameters
    ----------
    data : xarray.Dataset, xarray.DataArray, pandas.DataFrame or numpy.ndarray
        The samples. The features are a Dataset's variables, a DataArray's other dimension, or the
        columns of a table or an array. For a scikit-learn pipeline, use `heliocube.SOM`.
    dim : str or sequence of str, optional
        The sample dimensions. By default, those that all variables share, or else `time`, or
        else the first.
    shape : (int, int)
        The rows and columns of the lattice.
    topology : {"hexagonal", "rectangular"}
        The shape of a cell.
    method : {"online", "dynamic", "batch"}
        Kohonen's map, with a falling rate and width; the dynamic map of Rougier and Boniface, as
        Amaya et al. (2020) scale it; or the batch rule. The first two train on an even sample of
        up to 250,000 rows, and the batch rule streams over every row.
    scale : {"minmax", "standard", None}
        How the features are brought to one scale.
    epochs : int, optional
        The passes over the data. By default 10, or for the first two methods as many more as
        make 200,000 steps.
    learning_rate : float, optional
        By default 0.005 for the dynamic map, and 0.5 falling a hundredfold for the online one.
    elasticity : float
        How strongly the dynamic map's nodes pull their neighbours.
    sigma, final_sigma : float
        The first and last neighbourhood width of the online and batch maps, in nodes. The first
        is by default a quarter of the longer side.
    init : {"pca", "random"}
        Start on the plane of the two widest directions, or on random rows.
    features : sequence of str, optional
        By default, every numeric variable but flags, the observer's place, geomagnetic and solar
        indices, and any so sparse that it would leave under a tenth of the rows. The model's
        summary lists the sparse ones.
    random_state : int, optional
        The seed. With one, the result does not depend on chunks or threads.

    Returns
    -------
    SelfOrganizingMap

    Examples
    --------
    >>> import heliocube as hc
    >>> ace = hc.simulate.wind(days=30)
    >>> som = ace.som.fit(shape=(6, 6), random_state=0).cluster(4)
    >>> list(som.predict(ace))
    ['node', 'distance', 'label']
    """
    estimator = SOM(
        shape,
        topology,
        method,
        epochs,
        learning_rate,
        elasticity,
        sigma,
        final_sigma,
        init,
        random_state,
    )
    estimator.check()
    inputs, rows = Table.fit(data, dim, features, scale)
    return SelfOrganizingMap(inputs, estimator.fit(rows))
