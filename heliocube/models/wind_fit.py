"""Fitting a solar-wind classifier."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
import xarray as xr

from heliocube import store
from heliocube.errors import HeliocubeWarning, InputError, choose
from heliocube.learn.kmeans import count_by_knee
from heliocube.learn.knee import NoKneeError
from heliocube.learn.moments import Scaler
from heliocube.learn.nearest import nearest
from heliocube.learn.rows import Rows
from heliocube.models.clusters import Clusters
from heliocube.models.registry import CLUSTERERS, REDUCERS, unfitted
from heliocube.models.som import SelfOrganizingMap
from heliocube.models.table import Table
from heliocube.models.wind import WindClassifier, swics_versions
from heliocube.wind import families
from heliocube.wind.feature_sets import FeatureSet, best_covered

SAMPLE_LIMIT = 100_000
MIN_ROWS = 50
MAX_CLASSES = 100


@dataclass(frozen=True)
class Settings:
    """Everything that decides a classifier, but the data. `fit` describes each."""

    features: str | Sequence[str] = "auto"
    reducer: str = "pca"
    clusterer: str = "som"
    n_classes: int | None = None
    by_family: bool = True
    scale: str = "standard"
    rescale: bool = False
    window: str = "6h"
    smooth: str | None = None
    random_state: int | None = None
    #: For each reducer and clusterer, the settings of its estimator.
    options: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)

    def estimator(self, name: str, **given: Any) -> Any:
        """Return the named reducer or clusterer, unfitted."""
        options = {**given, **self.options.get(name, {})}
        return unfitted({**REDUCERS, **CLUSTERERS}[name], options, self.random_state)


PRESETS = {
    "default": Settings(options={"som": {"shape": (20, 20)}}),
    "amaya2020": Settings(
        features="amaya2020",
        reducer="autoencoder",
        by_family=False,
        scale="minmax",
        rescale=True,
        options={
            "autoencoder": {
                "learning_rate": 0.042,
                "init": "random",
                "test_share": 0.5,
                "polish": 0,
            },
            "som": {"shape": (10, 10), "learning_rate": 0.005, "elasticity": 3.0},
        },
    ),
}


def settings_for(
    preset: str = "default",
    *,
    reducer_options: Mapping[str, Any] | None = None,
    clusterer_options: Mapping[str, Any] | None = None,
    **changes: Any,
) -> Settings:
    """Return a preset with those of `changes` that are not None."""
    settings = PRESETS[choose("preset", preset, PRESETS)]
    settings = replace(settings, **{k: v for k, v in changes.items() if v is not None})
    options = dict(settings.options)
    for name, given in (
        (choose("reducer", settings.reducer, [*REDUCERS, "none"]), reducer_options),
        (choose("clusterer", settings.clusterer, CLUSTERERS), clusterer_options),
    ):
        options[name] = {**options.get(name, {}), **(given or {})}
    if settings.n_classes is not None and not 1 <= settings.n_classes <= MAX_CLASSES:
        raise InputError(f"n_classes must be from 1 to {MAX_CLASSES}, not {settings.n_classes}")
    return replace(settings, options=options)


@dataclass
class Training:
    """An even sample of a cube's complete rows, in memory: their features and their physics."""

    feature_set: FeatureSet
    features: xr.Dataset
    signs: xr.Dataset
    record: dict[str, Any]

    @classmethod
    def of(cls, ds: xr.Dataset, settings: Settings) -> "Training":
        """Draw the sample."""
        chosen = FeatureSet.of(ds, settings.features, settings.window, settings.smooth)
        chosen, notes = best_covered(ds, chosen) if settings.features == "auto" else (chosen, [])
        parts = chosen.compute(ds), families.signatures(ds)
        rows = Rows.stack([array.data for part in parts for array in part.values()])
        sample, whole = rows.counted_sample(SAMPLE_LIMIT, MIN_ROWS)
        columns, used = iter(sample.T.copy()), len(sample)
        features, signs = (
            xr.Dataset({name: ("time", next(columns), v.attrs) for name, v in part.items()})
            for part in parts
        )
        counted = f"{whole:,} complete of {len(rows):,}"
        counted += f"; fitted on an even sample of {used:,}" * (used < whole)
        if len(versions := swics_versions(ds, chosen)) > 1:
            warnings.warn(
                "the data span the SWICS anomaly of 2011-08-23, after which composition is not "
                "comparable; fit each side on its own",
                HeliocubeWarning,
                stacklevel=3,
            )
        return cls(chosen, features, signs, {"rows": counted, "notes": notes, "swics": versions})

    def subset(self, keep: np.ndarray) -> "Training":
        """Return some of the rows."""
        return replace(
            self, features=self.features.isel(time=keep), signs=self.signs.isel(time=keep)
        )

    def reduce(self, settings: Settings) -> tuple[Table, Rows]:
        """Fit the scaling and the reduction."""
        names, reducer = list(self.feature_set.names), None
        if all(np.ptp(self.features[name].values) == 0 for name in names):
            raise InputError("every feature is constant, so there is nothing to classify")
        if settings.reducer != "none":
            # The auto features span a plane, on which a map lies without folding.
            flat = settings.features == "auto" and settings.by_family
            width = {"n_components": min(2, len(names))} if flat else {}
            reducer = settings.estimator(settings.reducer, **width)
        scale = "minmax" if settings.reducer in ("kpca", "autoencoder") else settings.scale
        inputs, rows = Table.fit(self.features, "time", names, scale, reducer)
        if settings.rescale and settings.reducer == "autoencoder":
            inputs.rescaler = Scaler().fit(rows)
        return inputs, Rows.of(inputs.rows(self.features).sample(SAMPLE_LIMIT))

    def fit(self, settings: Settings) -> WindClassifier:
        """Fit a classifier."""
        inputs, rows = self.reduce(settings)
        notes = list(self.record["notes"])
        try:
            core, classes, family = self._cluster(inputs, rows, settings)
        except NoKneeError:
            count = len(families.FAMILIES)
            notes.append(f"The inertia curve has no knee, so {count} classes were asked for.")
            core, classes, family = self._cluster(inputs, rows, replace(settings, n_classes=count))
        units = core.estimator.assign(rows.columns.T)[0]
        order, ordered_by = families.rank(classes[units], self.signs)
        # A unit whose class won no sample joins the nearest one that did.
        centres = core.estimator.means_ if isinstance(core, Clusters) else core.estimator.weights_
        used = np.isin(classes, order)
        closest = np.where(
            used, np.arange(len(used)), np.flatnonzero(used)[nearest(centres, centres[used])[0]]
        )
        renumbered = (classes[closest][:, None] == order).argmax(axis=1).astype(np.int16)
        labels = renumbered[units]
        if family is None:
            family = families.majority(families.tally(labels, len(order), self.signs))
        else:
            family = np.array([family[classes == old][0] for old in order])
        record = {**self.record, "notes": notes, "ordered_by": ordered_by}
        record.update(settings=asdict(settings), medians=self._medians(labels))
        return WindClassifier(self.feature_set, core, renumbered, family, store.plain(record))

    def _cluster(
        self, inputs: Table, rows: Rows, settings: Settings
    ) -> tuple[SelfOrganizingMap | Clusters, np.ndarray, np.ndarray | None]:
        """Return the model, each unit's class and, if the classes follow them, its family."""
        count = settings.n_classes
        if settings.clusterer != "som":
            found = Clusters(
                inputs, settings.estimator(settings.clusterer, n_clusters=count).fit(rows)
            )
            return found, np.arange(found.n_clusters), None
        som = settings.estimator("som").fit(rows)
        core = SelfOrganizingMap(inputs, som)
        if not settings.by_family or (count and count < len(families.FAMILIES)):
            return core, core.cluster(count).labels.to_numpy(), None
        tallies = families.tally(som.assign(rows.columns.T)[0], som.lattice.size, self.signs)
        family = families.majority(som.lattice.smooth(tallies, 1.0))
        rng = np.random.default_rng(settings.random_state)
        count = count or count_by_knee(som.weights_, 10, rng, som.hits_ + 1e-6)
        return core, families.split(som.weights_, som.hits_, family, count, rng), family

    def _medians(self, labels: np.ndarray) -> dict[str, list[float]]:
        table = self.signs[list(families.DESCRIBED)].to_pandas()
        medians = table.where(table != families.MISSING).groupby(labels).median().dropna(axis=1)
        return {"share": list(np.bincount(labels) / len(labels)), **medians.to_dict("list")}

    def stability(self, settings: Settings, model: WindClassifier) -> dict[str, float]:
        """Return the ARI between `model` and another seed's, and between alternate months' fits."""
        from sklearn.metrics import adjusted_rand_score

        def agreement(*models: WindClassifier) -> float:
            return float(adjusted_rand_score(*(m.assign(self.features)["label"] for m in models)))

        reseeded = replace(settings, random_state=(settings.random_state or 0) + 1)
        scores = {"seeds": agreement(model, self.fit(reseeded))}
        odd = self.signs["month"].values % 2 == 1
        if min(odd.sum(), (~odd).sum()) >= MIN_ROWS:
            scores["months"] = agreement(*(self.subset(half).fit(settings) for half in (odd, ~odd)))
        return scores


def fit(
    ds: xr.Dataset,
    features: str | Sequence[str] | None = None,
    *,
    preset: str = "default",
    reducer: str | None = None,
    clusterer: str | None = None,
    n_classes: int | None = None,
    by_family: bool | None = None,
    scale: str | None = None,
    window: str | None = None,
    smooth: str | None = None,
    reducer_options: Mapping[str, Any] | None = None,
    clusterer_options: Mapping[str, Any] | None = None,
    random_state: int | None = None,
) -> WindClassifier:
    """Fit a solar-wind classifier: features, scaling, reduction, map and classes.

    It trains on an even sample of up to 100,000 complete rows, and uses no catalog. An argument
    left as None takes the preset's value.

    Parameters
    ----------
    ds : xarray.Dataset
        A wind cube.
    features : {"auto", "amaya2020"} or sequence of str, optional
        As in `heliocube.wind.features`. Here ``"auto"`` also leaves out what would cost
        too many rows, and says so in ``model.record["notes"]``.
    preset : {"default", "amaya2020"}
        The default is the ``auto`` features, two principal components, a 20 x 20 dynamic map and
        classes within families. The paper's is its 15 features, its autoencoder, a 10 x 10 dynamic
        map and plain k-means on the nodes.
    reducer : {"pca", "kpca", "autoencoder", "none"}, optional
        The dimension reduction.
    clusterer : {"som", "kmeans", "bgm"}, optional
        A map whose nodes are then grouped, or clusters of the samples themselves.
    n_classes : int, optional
        By default, the knee of the inertia curve.
    by_family : bool, optional
        First give each node of a map the family of most of its samples, by published signatures,
        and run k-means within each family. Otherwise a class gets its family afterwards.
    scale : {"standard", "minmax"}, optional
        The scaling. Kernel PCA and the autoencoder always take ``"minmax"``.
    window, smooth : str, optional
        As in `heliocube.wind.features`.
    reducer_options, clusterer_options : mapping, optional
        Further settings, as in ``ds.embed.*``, ``ds.som.fit`` and ``ds.cluster.*``.
    random_state : int, optional
        The seed.

    Returns
    -------
    WindClassifier

    Examples
    --------
    >>> import heliocube as hc
    >>> ace = hc.simulate.wind(days=120)
    >>> list(ace.wind.fit(random_state=0).predict(ace))
    ['label', 'family', 'node']
    """
    settings = settings_for(
        preset,
        features=features,
        reducer=reducer,
        clusterer=clusterer,
        n_classes=n_classes,
        by_family=by_family,
        scale=scale,
        window=window,
        smooth=smooth,
        reducer_options=reducer_options,
        clusterer_options=clusterer_options,
        random_state=random_state,
    )
    return Training.of(ds, settings).fit(settings)
