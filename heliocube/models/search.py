"""Hyperparameter searches on labelled data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import pandas as pd

from heliocube.aliases import Json
from heliocube.learn import search
from heliocube.learn.moments import Scale
from heliocube.models.registry import AUTOENCODER, MAP, unfitted
from heliocube.models.table import Data, Dims, Table


@dataclass
class Search:
    """The outcome of a search.

    Attributes
    ----------
    best : dict
        The best settings, as keyword arguments for the fit.
    trials : pandas.DataFrame
        Each distinct setting tried and its `objective`, best first.
    """

    best: dict[str, Json]
    trials: pd.DataFrame

    @classmethod
    def of(cls, trials: Sequence[tuple[object, float]], varied: Sequence[str]) -> Self:
        """Tabulate the `varied` settings of estimators that are sorted best first."""
        settings = [{name: getattr(tried, name) for name in varied} for tried, _ in trials]
        objectives = [objective for _, objective in trials]
        return cls(settings[0], pd.DataFrame(settings).assign(objective=objectives))


def search_autoencoder(
    data: Data,
    n_trials: int = 100,
    *,
    max_width: int | None = None,
    random_state: int | None = None,
    dim: Dims = None,
    features: Sequence[str] | None = None,
    **options: Json,
) -> Search:
    """Search an autoencoder's layers, optimiser and rate for the least test loss.

    As in Amaya et al. (2020), there are 2 to 6 layers, each narrower than the last and wider than
    3, trained on ``4 sqrt(m)`` k-means centres of the `m` rows. It needs the ``search`` extra.

    Parameters
    ----------
    data : xarray.Dataset, xarray.DataArray, pandas.DataFrame or numpy.ndarray
        The samples.
    n_trials : int
        The number of trials. The paper ran 1,000.
    max_width : int, optional
        The widest layer after the input. The loss alone always favours a wide bottleneck.
    random_state, dim, features
        As in `heliocube.models.som.fit`.
    **options
        Further settings of every trial, such as `epochs` or `device`.

    Returns
    -------
    Search
        Pass its `best` to ``ds.embed.autoencoder``.
    """
    sample = Table.fit(data, dim, features, "minmax")[1].sample(search.SAMPLE_LIMIT, minimum=16)
    options = {"epochs": 100, "test_share": 0.5, "polish": 0, **options}
    template = unfitted(AUTOENCODER, options, random_state)
    trials = search.autoencoder_trials(sample, template, n_trials, max_width)
    return Search.of(trials, ["hidden", "n_components", "optimizer", "learning_rate"])


def search_lattice(
    data: Data,
    n_trials: int = 50,
    *,
    min_side: int = 5,
    max_shape: tuple[int, int] = (20, 20),
    penalties: tuple[float, float, float] = (0.08, 0.08, 0.6),
    random_state: int | None = None,
    dim: Dims = None,
    features: Sequence[str] | None = None,
    scale: Scale = "minmax",
    **options: Json,
) -> Search:
    """Search the size of a map by equation 22 of Amaya et al. (2020).

    Trials run on k-means centres, one for every 20 rows. It needs the ``search`` extra.

    Parameters
    ----------
    data : xarray.Dataset, xarray.DataArray, pandas.DataFrame or numpy.ndarray
        The samples.
    n_trials : int
        The number of trials. The paper ran 500.
    min_side : int
        The shortest side. The equation would otherwise favour a strip, which is no use as a map.
    max_shape : (int, int)
        The largest lattice.
    penalties : (float, float, float)
        The equation's alpha, beta and gamma: the cost of rows, of columns and of nodes.
    random_state, dim, features, scale
        As in `heliocube.models.som.fit`.
    **options
        Further settings of every trial, such as `method` or `elasticity`.

    Returns
    -------
    Search
        Pass its `best` to ``ds.som.fit``.
    """
    sample = Table.fit(data, dim, features, scale)[1].sample(search.SAMPLE_LIMIT, minimum=4)
    template = unfitted(MAP, options, random_state)
    trials = search.lattice_trials(sample, template, n_trials, min_side, max_shape, penalties)
    return Search.of(trials, ["shape"])
