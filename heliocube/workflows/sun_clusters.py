"""The ``sun`` job's clustering: which regions to take, and each one's label."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from statistics import mode
from typing import Self

import astropy.units as u
import numpy as np
import xarray as xr

from heliocube import store
from heliocube.aliases import Json
from heliocube.errors import InputError, choose
from heliocube.geometry import frames
from heliocube.learn.rows import even_ranks
from heliocube.models.base import load_model
from heliocube.models.region_classifier import Recipe, RegionClassifier, Scores
from heliocube.patches.clustering import agreement
from heliocube.patches.cutting import Source, kind_of, require_same_kind, same_kind
from heliocube.patches.distances import MAX_REGIONS
from heliocube.patches.groups import coarsen_classes
from heliocube.sun import tracking
from heliocube.sun.apply import has
from heliocube.sun.settings import Settings
from heliocube.variables import attrs, flag_attrs

ENOUGH_TRACKS = 12


@dataclass(frozen=True)
class Sampling:
    """Which rows of the region table are clustered. `run_sun` describes the fields."""

    max_longitude: float | None = None
    per_track: int = 1
    max_regions: int = 1000

    def __post_init__(self) -> None:
        if not (1 <= self.max_regions <= MAX_REGIONS and self.per_track >= 1):
            raise InputError(
                f"max_regions must be from 1 to {MAX_REGIONS}, and per_track at least 1"
            )
        if self.max_longitude is not None and not self.max_longitude > 0:
            raise InputError(f"max_longitude must be above 0 degrees, not {self.max_longitude}")


@dataclass(frozen=True)
class Clustered:
    """What clustering a region table gave.

    Attributes
    ----------
    table : xarray.Dataset
        The whole table, with ``label``.
    chosen : xarray.Dataset
        The rows of the sample.
    selection : str
        A sentence on how they were chosen.
    patches, scores : dict of xarray.Dataset
        Their patches and coefficients, by region of interest.
    model : RegionClassifier
    """

    table: xr.Dataset
    chosen: xr.Dataset
    selection: str
    patches: dict[str, xr.Dataset]
    scores: Scores
    model: RegionClassifier

    def summary(self) -> dict[str, Json]:
        """Return the entries for ``summary.json``."""
        labels = self.table["label"].to_numpy()
        found: dict[str, Json] = {
            "selection": self.selection,
            "regions_chosen": self.chosen.sizes["region"],
            "regions_clustered": int((labels >= 0).sum()),
            "cluster_sizes": np.bincount(labels[labels >= 0]).tolist(),
            "not_clustered_because": self.model.why_not or None,
        }
        if self.model.clusters is None:
            return found
        found |= {name: self.model.clusters.summary()[name] for name in ("clusters", "silhouette")}
        if "mount_wilson" in self.table:
            classes = coarsen_classes(self.chosen)
            found["ari_simple_complex"] = agreement(self.table["label"], classes)
        return found

    def headline(self) -> list[str]:
        """Return the lines that end the job."""
        if self.model.clusters is None:
            return [f"No clusters: {self.model.why_not}"]
        found = self.summary()
        lines = [f"{found['regions_clustered']:,} regions in {found['clusters']} clusters"]
        ari = found.get("ari_simple_complex")
        if isinstance(ari, float) and np.isfinite(ari):
            lines.append(f"Adjusted Rand index against simple and complex classes: {ari:.2f}")
        return lines


@dataclass(frozen=True)
class Clustering:
    """How a job will cluster its regions.

    Attributes
    ----------
    recipe : Recipe
    settings : Settings
        Those of the masks, which the survey must use. A saved model brings its own.
    sampling : Sampling
    saved : RegionClassifier or None
        The model to apply, if none is to be fitted.
    times : numpy.ndarray
        The times of the frames whose patches may be pooled.
    """

    recipe: Recipe
    settings: Settings
    sampling: Sampling
    saved: RegionClassifier | None
    times: np.ndarray

    @classmethod
    def plan(
        cls,
        cubes: Iterable[xr.Dataset],
        sampling: Sampling,
        model: store.Location | None,
        preset: str,
        options: Mapping[str, Json | u.Quantity],
    ) -> Self:
        """Check a job's options and its saved model, before the long pass over the frames."""
        saved = None if model is None else _load(model)
        times = _poolable_times(cubes, saved)
        names = list(asdict(Recipe()))
        for name in options:
            choose("an option", name, [*names, *Settings().record()])
        ours = {name: value for name, value in options.items() if name in names}
        masks = {name: value for name, value in options.items() if name not in names}
        if saved is None:
            recipe, settings = Recipe.of(preset, **ours), Settings.of(preset, **masks)
        elif ours:
            raise InputError(f"a saved model fixes {', '.join(ours)}; leave out one or the other")
        else:
            recipe = saved.recipe
            settings = Settings.recorded(saved.bases["sunspot"].record, preset, **masks)
        return cls(recipe, settings, sampling, saved, times)

    def parameters(self) -> dict[str, Json]:
        """Return the options that the job records, those of the masks included."""
        return asdict(self.recipe) | self.settings.record() | asdict(self.sampling)

    def run(self, source: Source, table: xr.Dataset) -> Clustered:
        """Choose a sample of the tracked `table`, and cluster it or apply the saved model."""
        chosen, selection = _choose(table, self.times, self.sampling)
        patches = self.recipe.cutter.collect(source, chosen)
        model = self.saved or RegionClassifier.fit(patches, self.recipe)
        scores = model.transform(patches)
        labels = _labels(model, scores if self.saved else None, table)
        return Clustered(table.assign(label=labels), chosen, selection, patches, scores, model)


def _load(path: store.Location) -> RegionClassifier:
    model = load_model(path)
    if not isinstance(model, RegionClassifier):
        raise InputError(f"{path} is a {model.model_type} model, not one of the sun job")
    if model.clusters is None:
        raise InputError(f"{path} has no clusters to apply: {model.why_not}")
    return model


def _poolable_times(cubes: Iterable[xr.Dataset], saved: RegionClassifier | None) -> np.ndarray:
    """Return the times of the frames with a continuum, and of the commonest kind."""
    found = [
        (frame.time, kind_of(frame))
        for cube in cubes
        for frame in frames(cube.isel(time=has(cube, "continuum")))
    ]
    if not found:
        return np.empty(0, "datetime64[ns]")
    kind = dict(mode(tuple(kind.items()) for _, kind in found))
    if saved is not None:
        require_same_kind(kind, saved.bases["sunspot"].record)
    return np.array([time for time, other in found if same_kind(kind, other)])


def _choose(table: xr.Dataset, times: np.ndarray, sampling: Sampling) -> tuple[xr.Dataset, str]:
    """Return the rows to cluster, and a sentence on how they were chosen."""
    per_track, max_regions = sampling.per_track, sampling.max_regions
    poolable = np.isin(table["time"].to_numpy(), times)
    others = int(((table["spot_area"].to_numpy() > 0) & ~poolable).sum())
    for limit in (30, 70) if sampling.max_longitude is None else (sampling.max_longitude,):
        chosen = tracking.select(
            table.isel(region=poolable), limit * u.deg, per_track, spotted=True
        )
        if np.unique(chosen["track"]).size >= ENOUGH_TRACKS:
            break
    count = chosen.sizes["region"]
    nearest = "the frame" if per_track == 1 else f"up to {per_track} frames"
    how = (
        f"The sample takes, from each track with spots within {limit:g} degrees of the central "
        f"meridian, {nearest} nearest it: {count:,} in all."
    )
    if others:
        how += f" It leaves out {others:,} of another instrument, field component or pixel scale."
    if sampling.max_longitude is None and limit > 30:
        how += f" The usual 30 degrees held fewer than {ENOUGH_TRACKS} tracks."
    if count > max_regions:
        how += f" To keep within the limit for pairwise distances, {max_regions:,} of these were "
        how += "taken, evenly through the mission."
    return chosen.isel(region=even_ranks(count, max_regions)), how


def _labels(model: RegionClassifier, scores: Scores | None, table: xr.Dataset) -> xr.Variable:
    """Label the table's rows: as fitted, or by applying the model to `scores`."""
    if model.clusters is None:
        empty = np.full(table.sizes["region"], -1, np.int16)
        return xr.Variable("region", empty, attrs("label") | flag_attrs([]))
    labels = model.clusters.labels if scores is None else model.classify(scores)["label"]
    return labels.reindex(region=table["region"].to_numpy(), fill_value=-1).variable
