"""The figures of a fitted map."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes

from heliocube import variables
from heliocube.errors import choose
from heliocube.models.table import Data
from heliocube.plot import latent, maps, style
from heliocube.plot.layout import Panels

if TYPE_CHECKING:
    from heliocube.models.som import SelfOrganizingMap

MAX_PLANES = 48
_WIDE = 3  # a quantity with units gets a logarithmic scale once it spans this factor


@dataclass
class SomPlots:
    """The figures of a map, as ``som.plot``. Figure numbers are those of Amaya et al. (2020)."""

    som: "SelfOrganizingMap"

    @property
    def _classes(self) -> xr.DataArray | None:
        return self.som.labels if self.som.n_classes else None

    def _plane(self, name: str) -> maps.Plane:
        inputs = self.som.inputs
        index = inputs.names.index(choose("each feature", name, inputs.names))
        weights = self.som.weights.to_numpy()[:, index]
        units, values = inputs.physical(name, weights)
        known = variables.lookup(name)
        spans_decades = not np.array_equal(values, weights) or (known is not None and known.log)
        # A ratio's halving is as large a step as its doubling, however narrow its range.
        least_span = _WIDE if units else 1
        log = spans_decades and 0 < least_span * values.min() < values.max()
        return maps.Plane(style.label(name, units), values, bool(log))

    def _latent(self, block: np.ndarray) -> xr.DataArray:
        inputs = self.som.inputs
        names = np.arange(block.shape[1]) if inputs.reducer else inputs.names
        return xr.DataArray(block, {"component": names}, ("sample", "component"))

    def hits(self, data: Data | None = None, ax: Axes | None = None) -> Axes:
        """Draw the hits of `data`, or of training, with neighbour distances (Figure 3C)."""
        som = self.som
        hits = som.hits(data).to_numpy()
        return maps.hit_map(som.lattice, hits, som.estimator.weights_, self._classes, ax)

    def rgb(self, components: Sequence[int] = (0, 1, 2), ax: Axes | None = None) -> Axes:
        """Colour the nodes by three components of their code words (Figure 3D)."""
        weights = pd.DataFrame(self._latent(self.som.estimator.weights_).to_pandas())
        channels = weights.iloc[:, list(components)[: weights.shape[1]]]
        named = channels.add_prefix("component ") if self.som.inputs.reducer else channels
        return maps.rgb_map(self.som.lattice, named, self._classes, ax)

    def components(
        self, features: Sequence[str] | None = None, ax: Panels | None = None
    ) -> list[Axes]:
        """Draw `features`, by default the first 48, over the map in their own units (Figure 7)."""
        planes = [self._plane(str(name)) for name in features or self.som.inputs.names[:MAX_PLANES]]
        return maps.component_planes(self.som.lattice, planes, self._classes, ax)

    def subsets(
        self, data: Data, labels: xr.DataArray, shade: str | None = None, ax: Panels | None = None
    ) -> list[Axes]:
        """Draw the hits of each class of `labels`, coloured by the feature `shade` (Figure 10)."""
        som = self.som
        nodes = som.predict(data)["node"].compute()
        subsets = {}
        for value, name in variables.meanings(labels).items():
            if value >= 0:
                own = nodes.where(labels == value, -1).to_numpy()
                title = f"{labels.name or ''} {name}".replace("_", " ")
                subsets[title] = np.bincount(own[own >= 0], minlength=som.lattice.size)
        plane = self._plane(shade or som.inputs.names[0])
        return maps.subset_hits(som.lattice, subsets, plane, self._classes, ax)

    def codebook(
        self, data: Data, components: latent.Pair = (0, 1), ax: Axes | None = None
    ) -> Axes:
        """Draw the code words over the density of `data`, in the map's own space (Figure 3A)."""
        som = self.som
        points = self._latent(som.inputs.rows(data).sample(5 * latent.POINTS))
        return latent.codebook(
            points, som.estimator.weights_, som.lattice, self._classes, components, ax
        )

    def convergence(self, ax: Panels | None = None) -> list[Axes]:
        """Draw the training history (Figure 6)."""
        return maps.convergence(self.som.history, ax)
