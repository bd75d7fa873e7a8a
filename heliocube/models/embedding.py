"""PCA, kernel PCA and the autoencoder on labelled data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd
import xarray as xr

from heliocube.aliases import Attributes
from heliocube.errors import InputError
from heliocube.learn.autoencoder import Autoencoder, Optimizer
from heliocube.learn.kpca import Kernel, KernelPCA
from heliocube.learn.moments import Scale
from heliocube.learn.pca import PCA, Start
from heliocube.learn.protocols import Reducer
from heliocube.learn.rows import Rows
from heliocube.models.base import Model, child
from heliocube.models.table import Data, Dims, Labelled, Table, on_samples

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PLOT_ROWS = 20_000


@dataclass(repr=False, eq=False)
class Embedding(Model, name="embedding"):
    """A fitted dimension reduction, with its scaling."""

    inputs: Table

    @property
    def estimator(self) -> Reducer:
        """The estimator on arrays."""
        if self.inputs.reducer is None:
            raise InputError("this model has no reduction")
        return self.inputs.reducer

    @property
    def n_components(self) -> int:
        """The number of components."""
        return int(self.estimator.n_components_)

    @property
    def explained_variance_ratio(self) -> xr.DataArray:
        """Each component's share of the variance, for PCA and kernel PCA."""
        if not isinstance(self.estimator, PCA | KernelPCA):
            raise InputError("only PCA and kernel PCA share out the variance")
        return xr.DataArray(self.estimator.explained_variance_ratio_, dims="component")

    @property
    def history(self) -> pd.DataFrame:
        """An autoencoder's mean squared error on the training and the test rows, by epoch."""
        if not isinstance(self.estimator, Autoencoder):
            raise InputError("only an autoencoder has a history of training")
        losses = pd.DataFrame(self.estimator.history_, columns=["train_loss", "test_loss"])
        return losses.set_axis(pd.RangeIndex(1, len(losses) + 1, name="epoch"))

    def transform(self, data: Data) -> xr.DataArray:
        """Return (sample, component) scores: NaN for a row with a gap, and lazy if `data` is."""
        scores = self.inputs.rows(data).apply(np.transpose, self.n_components, np.float32)
        array = self.inputs.labelled(data, scores, "component")
        return array.assign_coords(component=np.arange(self.n_components)).rename("scores")

    def inverse_transform(self, scores: xr.DataArray) -> Labelled:
        """Return data in their own units, and of the type that was fitted, from `scores`."""
        inputs = self.inputs
        if scores.sizes.get("component") != self.n_components:
            raise InputError(f"scores need a `component` dimension of {self.n_components}")
        columns = scores.transpose("component", ...).data.reshape(self.n_components, -1)
        values = Rows(columns).then(inputs.decode).apply(np.transpose, len(inputs.names), float)
        dims = [str(dim) for dim in scores.dims if dim != "component"]
        along = inputs.feature_dim or "feature"
        array = on_samples(scores, dims, values, along).assign_coords({along: inputs.labels})
        if inputs.feature_dim:
            return array
        data = array.to_dataset(along)
        for name in inputs.units.keys() & data.keys():
            data[name].attrs["units"] = inputs.units[str(name)]
        return data

    def sample(self, data: Data, limit: int = PLOT_ROWS) -> xr.Dataset:
        """Return an even sample of `data` as `scaled`, its `scores`, and `rebuilt` from those."""
        scaled = self.inputs.scaled(data).sample(limit)
        scores = self.estimator.transform(scaled)
        arrays = {
            "scaled": (("sample", "feature"), scaled),
            "scores": (("sample", "component"), scores),
            "rebuilt": (("sample", "feature"), self.estimator.inverse_transform(scores)),
        }
        return xr.Dataset(arrays, {"feature": self.inputs.names})

    def reconstruction_error(self, data: Data) -> float:
        """Return the mean squared error of the round trip, in scaled units, on an even sample."""
        sample = self.sample(data, 100_000)
        return float(((sample.scaled - sample.rebuilt) ** 2).mean())

    @property
    def plot(self) -> EmbeddingPlots:
        """The figures of this model."""
        return EmbeddingPlots(self)

    def summary(self) -> Attributes:
        """Return the few facts that describe the model."""
        facts: Attributes = {"method": type(self.estimator).__name__, **self.inputs.summary()}
        facts["components"] = self.n_components
        if isinstance(self.estimator, Autoencoder):
            best = self.history.sort_values("test_loss").iloc[0]
            facts["layers"] = self.estimator.sizes_
            facts["loss"] = f"{best.train_loss:.3g} training, {best.test_loss:.3g} test"
        elif isinstance(self.estimator, PCA | KernelPCA):
            facts["variance kept"] = f"{self.estimator.explained_variance_ratio_.sum():.1%}"
        return facts

    def to_tree(self) -> xr.DataTree:
        """Return the saved form."""
        return xr.DataTree(children={"inputs": self.inputs.to_tree()})

    @classmethod
    def from_tree(cls, tree: xr.DataTree) -> Self:
        """Rebuild from the saved form."""
        return cls(Table.from_tree(child(tree, "inputs")))


@dataclass
class EmbeddingPlots:
    """The figures of an `Embedding`, as ``model.plot``."""

    model: Embedding

    def violins(self, data: Data, ax: "Sequence[Axes] | None" = None) -> "list[Axes]":
        """Draw the features, the scores and the reconstruction error (Figure 5)."""
        from heliocube.plot.latent import violins

        return violins(self.model.sample(data), ax)

    def loss(self, ax: "Axes | None" = None) -> "Axes":
        """Draw an autoencoder's training and test loss."""
        from heliocube.plot.layout import axes

        return self.model.history.plot(ax=axes(ax), logy=True, ylabel="mean squared error")


def _fit(
    data: Data, reducer: Reducer, dim: Dims, features: Sequence[str] | None, scale: Scale
) -> Embedding:
    inputs, _ = Table.fit(data, dim, features, scale, reducer)
    return Embedding(inputs)


def pca(
    data: Data,
    n_components: float = 0.95,
    *,
    dim: Dims = None,
    features: Sequence[str] | None = None,
    scale: Scale = "minmax",
) -> Embedding:
    """Fit principal components, streaming over every complete row.

    Parameters
    ----------
    data : xarray.Dataset, xarray.DataArray, pandas.DataFrame or numpy.ndarray
        The samples.
    n_components : int or float
        A count, or below 1 the share of the variance to keep.
    dim, features, scale
        As in `heliocube.models.som.fit`.

    Returns
    -------
    Embedding

    Examples
    --------
    >>> import heliocube as hc
    >>> features = hc.simulate.wind(days=30).wind.features("amaya2020")
    >>> features.embed.pca(3).transform(features).shape
    (720, 3)
    """
    return _fit(data, PCA(n_components), dim, features, scale)


def kpca(
    data: Data,
    n_components: float = 0.95,
    *,
    kernel: Kernel = "poly",
    degree: int = 8,
    gamma: float | None = None,
    n_landmarks: int = 400,
    dim: Dims = None,
    features: Sequence[str] | None = None,
    scale: Scale = "minmax",
) -> Embedding:
    """Fit kernel PCA on an even sample of up to 100,000 rows. It then transforms any number.

    Parameters
    ----------
    data : xarray.Dataset, xarray.DataArray, pandas.DataFrame or numpy.ndarray
        The samples.
    n_components : int or float
        A count, or below 1 the share of the variance to keep.
    kernel : {"poly", "rbf"}
        ``(gamma x.y + 1) ** degree``, or ``exp(-gamma |x - y| ** 2)``.
    degree : int
        The polynomial's order.
    gamma : float, optional
        By default, one over the number of features.
    n_landmarks : int
        The most rows on which the Nystroem approximation rests. With this many rows or fewer,
        the result is exact.
    dim, features, scale
        As in `heliocube.models.som.fit`.

    Returns
    -------
    Embedding
    """
    reducer = KernelPCA(n_components, kernel, degree, gamma, n_landmarks)
    return _fit(data, reducer, dim, features, scale)


def autoencoder(
    data: Data,
    n_components: int = 10,
    *,
    hidden: Sequence[int] = (),
    epochs: int = 500,
    learning_rate: float = 0.003,
    optimizer: Optimizer = "adam",
    batch_size: int = 512,
    init: Start = "pca",
    polish: int = 500,
    test_share: float = 0.2,
    device: str = "cpu",
    random_state: int | None = None,
    dim: Dims = None,
    features: Sequence[str] | None = None,
) -> Embedding:
    """Train an autoencoder, with PyTorch, on an even sample of up to 100,000 rows scaled to [0, 1].

    Parameters
    ----------
    data : xarray.Dataset, xarray.DataArray, pandas.DataFrame or numpy.ndarray
        The samples.
    n_components : int
        The width of the bottleneck, cut to the number of features.
    hidden : sequence of int
        The widths of any encoder layers before it. The decoder mirrors them.
    epochs : int
        The most passes. The rate drops, and then training stops, when the test loss levels off.
    learning_rate : float
        The first rate.
    optimizer : {"adam", "sgd", "rmsprop"}
        The optimiser.
    batch_size : int
        The rows in a step.
    init : {"pca", "random"}
        Start from the principal components, which makes the result repeatable, or at random.
    polish : int
        The most steps of L-BFGS after the last epoch. They count as one more in the history.
    test_share : float
        The share of the rows held out for the test loss.
    device : str or torch.device
        Where to train. The fitted model runs on the CPU.
    random_state : int, optional
        The seed.
    dim, features
        As in `heliocube.models.som.fit`.

    Returns
    -------
    Embedding
        Its `history` has the training and test loss.
    """
    reducer = Autoencoder(
        n_components,
        tuple(hidden),
        epochs,
        learning_rate,
        optimizer.lower(),  # type: ignore[arg-type]  # PyTorch spells it "Adam".
        batch_size,
        init,
        test_share,
        str(device),
        random_state,
        polish,
    )
    return _fit(data, reducer, dim, features, "minmax")
