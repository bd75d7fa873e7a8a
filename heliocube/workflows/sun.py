"""The ``sun`` job: from images to masks, a tracked region table, clusters and a report."""

from collections.abc import Iterator
from dataclasses import asdict
from statistics import mode
from typing import Any

import astropy.units as u
import numpy as np
import pandas as pd
import xarray as xr

from heliocube import store
from heliocube.errors import InputError, choose
from heliocube.geometry import frames
from heliocube.io.cubes import open_if_store
from heliocube.io.events import read_events
from heliocube.io.images import read_any
from heliocube.io.paths import reusable
from heliocube.io.srs import read_srs
from heliocube.learn.rows import even_ranks
from heliocube.models.base import load_model
from heliocube.models.region_classifier import Recipe, RegionClassifier
from heliocube.patches.clustering import agreement
from heliocube.patches.cutting import Source, kind_of, require_same_kind, same_kind
from heliocube.patches.distances import MAX_REGIONS
from heliocube.patches.groups import coarsen_classes
from heliocube.report.sun import Findings, sun_report
from heliocube.sun import tracking
from heliocube.sun.apply import has, require
from heliocube.sun.catalogs import Catalog
from heliocube.sun.flare_counts import flares as join_flares
from heliocube.sun.settings import Settings
from heliocube.variables import attrs, flag_attrs
from heliocube.workflows.progress import step
from heliocube.workflows.run import Run, start
from heliocube.workflows.sun_survey import Survey

# Only these columns are held for the whole mission: tracking, selection and the report need them.
_HELD = (
    *("region", "time", "latitude", "longitude", "carrington_longitude", "area", "spot_area"),
    *("unsigned_flux", "log_r", "noaa", "mount_wilson", "split"),
)
_ENOUGH_TRACKS = 12


def run_sun(
    inputs: Any,
    out: store.Location,
    *,
    srs: Any = None,
    model: store.Location | None = None,
    flares: Any = None,
    restart: bool = False,
    preset: str = "default",
    max_longitude: float | None = None,
    per_track: int = 1,
    max_regions: int = 1000,
    batch: int = 256,
    **options: Any,
) -> dict[str, Any]:
    """Find, measure, track and cluster the active regions of a set of images.

    It writes ``report.html``, ``result.zarr``, ``model.zarr``, ``regions.csv`` and
    ``summary.json``. The same call resumes a job that was cut short.

    Parameters
    ----------
    inputs : paths, a store, xarray.Dataset or xarray.DataTree
        Full disks or cutouts.
    out : str or path
        The output folder.
    srs : paths or pandas.DataFrame, optional
        NOAA's region summaries, for numbers and Mount Wilson classes.
    model : str or path, optional
        An earlier job's ``model.zarr``, whose dictionaries and clusters are applied.
    flares : paths or pandas.DataFrame, optional
        GOES flare lists, joined by NOAA number.
    restart : bool
        Discard an unfinished job in `out`.
    preset : {"default", "moon2016"}
    max_longitude : float, optional
        Cluster regions within this many degrees of the central meridian. By default 30, or 70 if
        that leaves fewer than 12 tracks.
    per_track : int
        Cluster this many frames of each track: those nearest the central meridian.
    max_regions : int
        Beyond this many, at most 5,000, the regions to cluster are sampled evenly in time.
    batch : int
        Frames between the points from which a job can resume.
    **options
        Fields of `heliocube.models.region_classifier.Recipe` and `heliocube.sun.settings.Settings`.

    Returns
    -------
    dict
        The content of ``summary.json``.
    """
    if not (1 <= max_regions <= MAX_REGIONS and per_track >= 1 and batch >= 1):
        raise InputError(
            f"max_regions must be from 1 to {MAX_REGIONS}, and per_track and batch at least 1"
        )
    if max_longitude is not None and not max_longitude > 0:
        raise InputError(f"max_longitude must be above 0 degrees, not {max_longitude}")
    if flares is not None and srs is None:
        raise InputError("flares are joined by NOAA number, so they need region summaries (srs)")
    inputs, srs, flares = map(reusable, (inputs, srs, flares))
    source = _open(inputs)
    cubes = Survey.cubes_of(source)
    require(list(cubes.values()), "magnetogram", "finding active regions")
    saved = None if model is None else _load(model)
    poolable = _poolable_times(cubes, saved)
    recipe, settings = _split_options(preset, options, saved)
    choice = {"max_longitude": max_longitude, "per_track": per_track, "max_regions": max_regions}
    parameters = asdict(recipe) | settings | choice | {"batch": batch}
    given = {"images": inputs, "srs": srs, "flares": flares, "model": model}
    srs = srs if srs is None or isinstance(srs, pd.DataFrame) else read_srs(srs)
    flares = flares if flares is None or isinstance(flares, pd.DataFrame) else read_events(flares)

    with start(out, "sun", parameters, given, restart=restart) as run:
        survey = Survey(run, cubes, batch, Settings.of(**settings), Catalog.of_groups(srs))
        survey.make()
        with step("Tracking regions"):
            table = tracking.track(xr.concat(list(survey.tables(_HELD)), "region"))
            table = table if flares is None else join_flares(table, flares)
            chosen, how = _choose(table, poolable, max_longitude, per_track, max_regions)
        with step("Clustering regions"):
            patches = recipe.cutter.collect(survey.source, chosen)
            fitted = saved or RegionClassifier.fit(patches, recipe)
            scores = fitted.transform(patches)
            table["label"] = _labels(fitted, scores if saved else None, table)
        with step("Writing the results"):
            fitted.save(run.product("model.zarr"))
            _write_table(run, survey, table, source.attrs.get("inputs", ()))
        summary = _summarize(source, survey, table, chosen, fitted)
        for catalog in srs, flares:
            summary["skipped"] += [] if catalog is None else catalog.attrs.get("skipped", [])
        summary |= {"selection": how, "model": model and str(model)}
        with step("Drawing the report"):
            findings = Findings(survey.source, table, patches, scores, fitted, settings, summary)
            run.write_text("report.html", sun_report(findings))
        return run.publish(summary)


def _open(inputs: Any) -> Source:
    source = inputs if isinstance(inputs, Source) else open_if_store(inputs, "images")
    if source is None:
        source = read_any(inputs)
    if not any(cube.sizes["time"] for cube in Survey.cubes_of(source).values()):
        raise InputError("the input holds no frames")
    return source


def _load(path: store.Location) -> RegionClassifier:
    """Load a model, and refuse it before the long pass if it cannot serve."""
    model = load_model(path)
    if not isinstance(model, RegionClassifier):
        raise InputError(f"{path} is a {model.model_type} model, not one of the sun job")
    if model.clusters is None:
        raise InputError(f"{path} has no clusters to apply: {model.why_not}")
    return model


def _poolable_times(cubes: dict[str, xr.Dataset], saved: RegionClassifier | None) -> np.ndarray:
    """Return the times of the frames with a continuum, and of the commonest kind."""
    found = [
        (frame.time, kind_of(frame))
        for cube in cubes.values()
        for frame in frames(cube.isel(time=has(cube, "continuum")))
    ]
    if not found:
        return np.empty(0, "datetime64[ns]")
    kind = dict(mode(tuple(kind.items()) for _, kind in found))
    if saved is not None:
        require_same_kind(kind, saved.bases["sunspot"].record)
    return np.array([time for time, other in found if same_kind(kind, other)])


def _split_options(
    preset: str, options: dict[str, Any], saved: RegionClassifier | None
) -> tuple[Recipe, dict[str, Any]]:
    """Return the recipe and the masks' settings. A saved model brings its own of both."""
    names = list(asdict(Recipe()))
    for name in options:
        choose("an option", name, [*names, *Settings._fields])
    ours = {name: value for name, value in options.items() if name in names}
    masks = {name: value for name, value in options.items() if name not in names}
    if saved is None:
        return Recipe.of(preset, **ours), Settings.of(preset, **masks).record()
    if ours:
        raise InputError(f"a saved model fixes {', '.join(ours)}; leave out one or the other")
    return saved.recipe, Settings.recorded(saved.bases["sunspot"].record, preset, **masks).record()


def _choose(
    table: xr.Dataset,
    times: np.ndarray,
    max_longitude: float | None,
    per_track: int,
    max_regions: int,
) -> tuple[xr.Dataset, str]:
    """Return the rows to cluster, and a sentence on how they were chosen."""
    poolable = np.isin(table["time"].to_numpy(), times)
    others = int(((table["spot_area"].to_numpy() > 0) & ~poolable).sum())
    for limit in (30, 70) if max_longitude is None else (max_longitude,):
        chosen = tracking.select(
            table.isel(region=poolable), limit * u.deg, per_track, spotted=True
        )
        if np.unique(chosen["track"]).size >= _ENOUGH_TRACKS:
            break
    count = chosen.sizes["region"]
    nearest = "the frame" if per_track == 1 else f"up to {per_track} frames"
    how = (
        f"The sample takes, from each track with spots within {limit:g} degrees of the central "
        f"meridian, {nearest} nearest it: {count:,} in all."
    )
    if others:
        how += f" It leaves out {others:,} of another instrument, field component or pixel scale."
    if max_longitude is None and limit > 30:
        how += f" The usual 30 degrees held fewer than {_ENOUGH_TRACKS} tracks."
    if count > max_regions:
        how += f" To keep within the limit for pairwise distances, {max_regions:,} of these were "
        how += "taken, evenly through the mission."
    return chosen.isel(region=even_ranks(count, max_regions)), how


def _labels(model: RegionClassifier, scores: Any, table: xr.Dataset) -> xr.Variable:
    """Label the table's rows: as fitted, or by applying the model to `scores`."""
    if model.clusters is None:
        empty = np.full(table.sizes["region"], -1, np.int16)
        return xr.Variable("region", empty, attrs("label") | flag_attrs([]))
    labels = model.clusters.labels if scores is None else model.classify(scores)["label"]
    return labels.reindex(region=table["region"].to_numpy(), fill_value=-1).variable


def _write_table(run: Run, survey: Survey, held: xr.Dataset, inputs: Any) -> None:
    """Write every column of every row, a part at a time."""
    added = held.drop_vars(_HELD[1:], errors="ignore")

    def parts() -> Iterator[xr.Dataset]:
        return (part.merge(added, join="left") for part in survey.tables())

    url = run.product("result.zarr")
    # A resumed job may have got this far.
    if "heliocube_kind" not in (store.root_attrs(url) or {}):
        with store.transaction(url) as target:
            for part in parts():
                record = store.provenance(run.record["parameters"], inputs)
                store.append(part.assign_attrs(record, heliocube_kind="regions"), target, "region")
    run.write_csv("regions.csv", (part.to_dataframe().reset_index() for part in parts()))


def _summarize(
    source: Source, survey: Survey, table: xr.Dataset, chosen: xr.Dataset, model: RegionClassifier
) -> dict[str, Any]:
    cubes = survey.cubes.values()
    times = np.concatenate([cube["time"].to_numpy() for cube in cubes])
    continuum, field = (
        np.concatenate([has(cube, name) for cube in cubes]) for name in ("continuum", "magnetogram")
    )
    labels = table["label"].to_numpy()
    summary: dict[str, Any] = {
        "inputs": list(source.attrs.get("inputs", [])),
        "simulated": bool(source.attrs.get("simulated")),
        "start": np.datetime_as_string(times.min(), "s"),
        "end": np.datetime_as_string(times.max(), "s"),
        "frames": len(times),
        "frames_without_continuum": int((~continuum).sum()),
        "frames_without_magnetogram": int((~field).sum()),
        "regions": table.sizes["region"],
        "tracks": np.unique(table["track"]).size,
        "regions_chosen": chosen.sizes["region"],
        "regions_clustered": int((labels >= 0).sum()),
        "cluster_sizes": np.bincount(labels[labels >= 0]).tolist(),
        "not_clustered_because": model.why_not or None,
        "skipped": [*source.attrs.get("skipped", []), *survey.skipped],
        "notes": [*source.attrs.get("notes", []), *filter(None, [table.attrs.get("comment")])],
    }
    counts = [(summary[f"{name}s"], name) for name in ("frame", "region", "track")]
    lines = ["{}: {} in {}".format(*(f"{n:,} {name}{'s' * (n != 1)}" for n, name in counts))]
    if model.clusters is None:
        lines.append(f"No clusters: {model.why_not}")
    else:
        summary |= {name: model.clusters.summary()[name] for name in ("clusters", "silhouette")}
        lines.append("{regions_clustered:,} regions in {clusters} clusters".format(**summary))
    if model.clusters is not None and "mount_wilson" in table:
        classes = coarsen_classes(chosen)
        summary["ari_simple_complex"] = ari = agreement(table["label"], classes)
        if np.isfinite(ari):
            lines.append(f"Adjusted Rand index against simple and complex classes: {ari:.2f}")
    return summary | {"headline": lines}
