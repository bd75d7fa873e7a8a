"""Fitting a solar-wind classifier."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import xarray as xr

from heliocube.aliases import Duration, Json
from heliocube.errors import InputError
from heliocube.learn.agreement import adjusted_rand
from heliocube.learn.gaps import GapFiller, fillable
from heliocube.learn.knee import NoKneeError
from heliocube.learn.moments import Scale, Scaler
from heliocube.learn.rows import Rows, require_rows
from heliocube.learn.som import SOM
from heliocube.models import wind_swics
from heliocube.models.clusters import Clusters
from heliocube.models.registry import (
    CLUSTERERS,
    MAP,
    REDUCERS,
    ClustererName,
    ReducerName,
    unfitted,
)
from heliocube.models.som import SelfOrganizingMap
from heliocube.models.table import Table
from heliocube.models.wind import Record, WindClassifier
from heliocube.models.wind_classes import Experience, Grouping, majority, split, tally
from heliocube.models.wind_settings import SETTINGS, Preset, Settings, settings_for
from heliocube.wind import families
from heliocube.wind.feature_sets import Features, FeatureSet, Smoothing, best_covered

SAMPLE_LIMIT = 100_000
MIN_ROWS = 50
# The families that nodes can have: all but the compressed.
NODE_FAMILIES = len(families.FAMILIES) - 1


def _usable(block: np.ndarray, width: int, fill_gaps: bool) -> np.ndarray:
    """Return the rows that have enough of their first `width` columns, which are the features."""
    features = block[:, :width]
    return block[fillable(features) if fill_gaps else np.isfinite(features).all(axis=1)]


@dataclass
class Training:
    """An even sample of a cube's usable rows, in memory: their features and their physics."""

    feature_set: FeatureSet
    features: xr.Dataset
    #: The `families.signatures`, and the `pressure`.
    signs: xr.Dataset
    rows: str
    notes: list[str]
    swics: list[str]

    @classmethod
    def of(cls, ds: xr.Dataset, settings: Settings) -> Training:
        """Draw the sample."""
        chosen = FeatureSet.of(ds, settings.features, settings.window, settings.smooth)
        chosen, notes = best_covered(ds, chosen) if settings.auto else (chosen, [])
        features, signs = chosen.compute(ds), families.signatures(ds)
        pressure = families.pressure_of(ds)
        signs["pressure"] = signs["hole"] * np.nan if pressure is None else pressure.variable
        parts = {name: features[name] for name in chosen.names}, dict(signs.data_vars)
        rows = Rows.stack([array.data for part in parts for array in part.values()])
        keep = partial(_usable, width=len(chosen.names), fill_gaps=settings.fill_gaps)
        sample, usable = rows.counted_sample(SAMPLE_LIMIT, MIN_ROWS, keep)
        columns = iter(sample.T.copy())
        features, signs = (
            xr.Dataset({name: ("time", next(columns), v.attrs) for name, v in part.items()})
            for part in parts
        )
        counted = f"{usable:,} usable of {len(rows):,}"
        if len(sample) < usable:
            counted += f"; fitted on an even sample of {len(sample):,}"
        versions = wind_swics.versions(ds, chosen.inputs(ds))
        wind_swics.warn_if_pooled(versions)
        chosen = replace(chosen, optional=settings.fill_gaps)
        return cls(chosen, features, signs, counted, notes, versions)

    def subset(self, keep: np.ndarray) -> Training:
        """Return some of the rows."""
        return replace(
            self, features=self.features.isel(time=keep), signs=self.signs.isel(time=keep)
        )

    def _complete(self) -> np.ndarray:
        return np.asarray(np.isfinite(self.features.to_dataarray().values).all(axis=0))

    def _reduce(self, settings: Settings) -> tuple[Table, Rows]:
        """Fit the preprocessing on the complete rows, and return it with all the rows."""
        names, complete = list(self.feature_set.names), self._complete()
        require_rows(int(complete.sum()), MIN_ROWS)
        if all(np.ptp(self.features[name].values[complete]) == 0 for name in names):
            raise InputError("every feature is constant, so there is nothing to classify")
        reducer = None
        if settings.reducer != "none":
            options = settings.options.get(settings.reducer, {})
            if settings.auto and settings.by_family:
                # The auto features span a plane, on which a map lies without folding.
                options = {"n_components": min(2, len(names)), **options}
            reducer = unfitted(REDUCERS[settings.reducer], options, settings.random_state)
        scale = "minmax" if reducer and reducer.needs_unit_range else settings.scale
        inputs, rows = Table.fit(self.features, "time", names, scale, reducer)
        if settings.rescale and settings.reducer == "autoencoder":
            inputs.rescaler = Scaler().fit(rows)
        if settings.fill_gaps:
            inputs.filler = GapFiller().fit(inputs.scaled(self.features))
        return inputs, Rows.of(np.vstack(inputs.rows(self.features).map(np.asarray)))

    def fit(self, settings: Settings) -> WindClassifier:
        """Fit a classifier."""
        inputs, rows = self._reduce(settings)
        notes, count = list(self.notes), settings.n_classes
        pressure = self.signs["pressure"].values
        compressed = settings.compressed and bool(np.isfinite(pressure).any())
        if compressed and count is not None:
            if count > NODE_FAMILIES:
                count -= 1
            else:
                compressed = False
                notes.append(f"{count} classes leave none for compressed wind.")
        try:
            core, grouping = self._cluster(inputs, rows, settings, count)
        except NoKneeError:
            notes.append(f"The inertia curve has no knee, so {NODE_FAMILIES} groups were made.")
            core, grouping = self._cluster(inputs, rows, settings, NODE_FAMILIES)

        units = _units(core, rows)
        grouping = grouping.without_idle(units, core.estimator.centres)
        if compressed:
            grouping = grouping.with_compressed()
        grouping, ordered_by = grouping.ranked(grouping.labels(units, pressure), self.signs)
        record = Record(
            settings=SETTINGS.arguments(settings),
            rows=self.rows,
            notes=notes,
            swics=self.swics,
            ordered_by=ordered_by,
            medians=self._medians(grouping.labels(units, pressure), len(grouping.families)),
        )
        model = WindClassifier(self.feature_set, core, grouping, record, Experience(0.0, 0.0))
        model.remember(self.features, self.signs["pressure"])
        return model

    def _cluster(
        self, inputs: Table, rows: Rows, settings: Settings, count: int | None
    ) -> tuple[SelfOrganizingMap | Clusters, Grouping]:
        """Fit the map or the clusters, and gather their units into `count` classes."""
        options, seed = settings.options.get(settings.clusterer, {}), settings.random_state
        # Estimated features have no scatter, so rows with gaps would draw a cluster to themselves.
        measured = Rows.of(np.transpose(rows.columns)[self._complete()])
        core: SelfOrganizingMap | Clusters
        if settings.clusterer == "som":
            core = SelfOrganizingMap(inputs, unfitted(MAP, options, seed).fit(measured))
            if settings.by_family and (count is None or count >= NODE_FAMILIES):
                return core, self._by_family(core, rows, settings, count or 0)
            classes = core.cluster(count).labels.to_numpy()
        else:
            options = {"n_clusters": count, **options}
            core = Clusters(
                inputs, unfitted(CLUSTERERS[settings.clusterer], options, seed).fit(measured)
            )
            classes = np.arange(core.n_clusters)
        tallies = tally(classes[_units(core, rows)], classes.max() + 1, self.signs)
        return core, Grouping(classes, majority(tallies))

    def _by_family(
        self, core: SelfOrganizingMap, rows: Rows, settings: Settings, count: int
    ) -> Grouping:
        """Give each node the family of most of its samples, and divide the families."""
        som, units = core.estimator, _units(core, rows)
        tallies = tally(units, som.lattice.size, self.signs)
        family = majority(som.lattice.smooth(tallies, 1.0))
        speed = self.signs["proton_speed"].values
        # Composition and field drift with the solar cycle, so they would divide the years.
        by_speed = settings.auto and np.isfinite(speed).any()
        traits = _node_means(som, units, np.log(speed)) if by_speed else som.weights_
        rng = np.random.default_rng(settings.random_state)
        classes = split(traits, tallies[:, -1], family, count, rng)
        of_class = [family[classes == number][0] for number in range(classes.max() + 1)]
        return Grouping(classes, np.array(of_class))

    def _medians(self, labels: np.ndarray, count: int) -> dict[str, list[float | None]]:
        table = self.signs[list(families.DESCRIBED)].to_dataframe()
        medians = table.groupby(labels).median().reindex(range(count)).dropna(axis=1, how="all")
        medians.insert(0, "share", np.bincount(labels, minlength=count) / len(labels))
        return {
            str(name): [None if np.isnan(value) else float(value) for value in column]
            for name, column in medians.items()
        }

    def stability(self, settings: Settings) -> dict[str, float]:
        """Return as `months` the ARI between fits on alternate months, with different seeds.

        It is empty if either half is too short to fit.
        """
        odd, complete = self.signs["month"].values % 2 == 1, self._complete()
        if min(complete[odd].sum(), complete[~odd].sum()) < MIN_ROWS:
            return {}
        labels = []
        for offset, half in enumerate((odd, ~odd)):
            seeded = replace(settings, random_state=(settings.random_state or 0) + offset)
            fitted = self.subset(half).fit(seeded)
            labels.append(fitted.assign(self.features, self.signs["pressure"])["label"].values)
        return {"months": adjusted_rand(*labels)}


def _units(core: SelfOrganizingMap | Clusters, rows: Rows) -> np.ndarray:
    return np.concatenate(rows.map(lambda block: core.estimator.assign(block)[0]))


def _node_means(som: SOM, units: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return as one column the mean of the values around each node."""
    known, size = np.isfinite(values), som.lattice.size
    sums = [np.bincount(units[known], weights, size) for weights in (values[known], None)]
    total, count = som.lattice.smooth(np.column_stack(sums), 1.0).T
    return np.asarray(total / np.maximum(count, np.finfo(float).tiny))[:, None]


def fit(
    ds: xr.Dataset,
    features: Features | None = None,
    *,
    preset: Preset = "default",
    reducer: ReducerName | None = None,
    clusterer: ClustererName | None = None,
    n_classes: int | None = None,
    by_family: bool | None = None,
    compressed: bool | None = None,
    fill_gaps: bool | None = None,
    scale: Scale = None,
    window: Duration | None = None,
    smooth: Smoothing = None,
    reducer_options: Mapping[str, Json] | None = None,
    clusterer_options: Mapping[str, Json] | None = None,
    random_state: int | None = None,
) -> WindClassifier:
    """Fit a solar-wind classifier: features, scaling, reduction, map and classes.

    It trains on an even sample of up to 100,000 rows of the wind as it would be at 1 AU, and uses
    no catalog. An argument left as None takes the preset's value.

    Parameters
    ----------
    ds : xarray.Dataset
        A wind cube.
    features : {"auto", "amaya2020"} or sequence of str, optional
        As in `heliocube.wind.features`. Here ``"auto"`` also leaves out what would cost
        too many rows, and says so in ``model.record["notes"]``.
    preset : {"default", "amaya2020"}
        The default is the ``auto`` features, two principal components, a 20 x 20 batch map and
        classes within families. The paper's is its 15 features, its autoencoder, a 10 x 10 dynamic
        map and plain k-means on the nodes.
    reducer : {"pca", "kpca", "autoencoder", "none"}, optional
        The dimension reduction.
    clusterer : {"som", "kmeans", "bgm"}, optional
        A map whose nodes are then grouped, or clusters of the samples themselves.
    n_classes : int, optional
        By default, one for each family; or where the classes are found freely, the knee of the
        inertia curve. From 4 up, one of them is the compressed wind.
    by_family : bool, optional
        First give each node of a map the family of most of its samples, by published signatures,
        and then divide the families: by speed for the ``auto`` features, and otherwise by k-means
        on the nodes. If False, a class gets its family afterwards.
    compressed : bool, optional
        Give a class of its own to wind whose pressure is over 70 pPa, unless it is a transient.
        The paper's preset does not.
    fill_gaps : bool, optional
        Classify a sample that has at least two of the features, estimating the rest from those.
        The paper's preset needs them all.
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
        compressed=compressed,
        fill_gaps=fill_gaps,
        scale=scale,
        window=window,
        smooth=smooth,
        reducer_options=reducer_options,
        clusterer_options=clusterer_options,
        random_state=random_state,
    )
    return Training.of(ds, settings).fit(settings)
