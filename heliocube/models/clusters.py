"""k-means and the Bayesian Gaussian mixture on labelled data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import xarray as xr

from heliocube import variables
from heliocube.aliases import Attributes
from heliocube.errors import InputError
from heliocube.learn.kmeans import KMeans
from heliocube.learn.mixture import BayesianMixture
from heliocube.learn.moments import Scale
from heliocube.learn.protocols import Clusterer
from heliocube.models.base import Model, child
from heliocube.models.registry import CLUSTERERS
from heliocube.models.table import Data, Dims, Table


def label_attrs(count: int, names: Sequence[str] = ()) -> Attributes:
    """Return the attributes of `count` classes, numbered unless they have `names`."""
    meanings = names or [f"class_{number}" for number in range(count)]
    return {**variables.attrs("label"), **variables.flag_attrs(meanings)}


@dataclass(repr=False, eq=False)
class Clusters(Model, name="clusters"):
    """Fitted clusters, with their scaling."""

    inputs: Table
    estimator: Clusterer

    @property
    def method(self) -> str:
        """The clusterer's name, such as ``"kmeans"`` or ``"bgm"``."""
        return CLUSTERERS.name_of(self.estimator)

    @property
    def n_clusters(self) -> int:
        """The number of clusters."""
        return len(self.estimator.centres)

    @property
    def centres(self) -> xr.DataArray:
        """The (label, feature) means, in the data's own units."""
        coords = {"label": np.arange(self.n_clusters), "feature": self.inputs.labels}
        return xr.DataArray(self.inputs.decode(self.estimator.centres), coords, list(coords))

    def predict(self, data: Data) -> xr.Dataset:
        """Return each sample's `label`, with its `distance` (k-means) or `probability` (mixture).

        A row with a gap gets -1 and NaN. If `data` is lazy, so is the result.
        """
        outputs = {"label": np.int16, self.estimator.measure: np.float32}
        inputs, estimator = self.inputs, self.estimator
        result = inputs.predict(data, lambda block: estimator.assign(inputs.encode(block)), outputs)
        result["label"].attrs = label_attrs(self.n_clusters)
        return result

    def summary(self) -> Attributes:
        """Return the few facts that describe the model."""
        return {"method": self.method, **self.inputs.summary(), "clusters": self.n_clusters}

    def table(self) -> pd.DataFrame:
        """Return the centres' first few features."""
        return pd.DataFrame(self.centres[:, :8].to_pandas())

    def to_tree(self) -> xr.DataTree:
        """Return the saved form."""
        state = CLUSTERERS[self.method].to_tree(self.estimator)
        return xr.DataTree(children={"inputs": self.inputs.to_tree(), self.method: state})

    @classmethod
    def from_tree(cls, tree: xr.DataTree) -> Self:
        """Rebuild from the saved form."""
        inputs = Table.from_tree(child(tree, "inputs"))
        for method, entry in CLUSTERERS.items():
            if method in tree.children:
                return cls(inputs, entry.from_tree(child(tree, method)))
        raise InputError("the saved model holds no known clusterer; a later heliocube may know it")


def kmeans(
    data: Data,
    n_clusters: int | None = None,
    *,
    n_init: int = 100,
    random_state: int | None = None,
    dim: Dims = None,
    features: Sequence[str] | None = None,
    scale: Scale = "minmax",
) -> Clusters:
    """Fit k-means.

    The restarts run on an even sample of 4,096 rows, the best four converge on one of 100,000,
    and a last pass takes in every row.

    Parameters
    ----------
    data : xarray.Dataset, xarray.DataArray, pandas.DataFrame or numpy.ndarray
        The samples.
    n_clusters : int, optional
        By default, the knee of the inertia curve.
    n_init : int
        The number of restarts.
    random_state, dim, features, scale
        As in `heliocube.models.som.fit`.

    Returns
    -------
    Clusters

    Examples
    --------
    >>> import heliocube as hc
    >>> features = hc.simulate.wind(days=30).wind.features()
    >>> list(features.cluster.kmeans(3, random_state=0).predict(features))
    ['label', 'distance']
    """
    inputs, rows = Table.fit(data, dim, features, scale)
    return Clusters(inputs, KMeans(n_clusters, n_init, random_state).fit(rows))


def bgm(
    data: Data,
    n_clusters: int | None = None,
    *,
    n_init: int = 30,
    random_state: int | None = None,
    dim: Dims = None,
    features: Sequence[str] | None = None,
    scale: Scale = "minmax",
) -> Clusters:
    """Fit a Bayesian Gaussian mixture, with full covariances and scikit-learn's default priors.

    The restarts run on an even sample of 4,096 rows, the best four converge on one of 50,000,
    and a last pass takes in every row.

    Parameters
    ----------
    data : xarray.Dataset, xarray.DataArray, pandas.DataFrame or numpy.ndarray
        The samples, with up to 40 features.
    n_clusters : int, optional
        The most components; the prior may empty some. By default, the count that `kmeans` finds.
    n_init : int
        The number of restarts.
    random_state, dim, features, scale
        As in `heliocube.models.som.fit`.

    Returns
    -------
    Clusters
    """
    inputs, rows = Table.fit(data, dim, features, scale)
    return Clusters(inputs, BayesianMixture(n_clusters, n_init, random_state).fit(rows))
