"""The ``sun`` job: from images to masks, a tracked region table, clusters and a report."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr

from heliocube import store
from heliocube.aliases import Attributes
from heliocube.errors import InputError
from heliocube.geometry import Images
from heliocube.io.cubes import open_if_store
from heliocube.io.events import read_events
from heliocube.io.images import read_any
from heliocube.io.images.scan import ImageInputs
from heliocube.io.paths import Paths, reusable
from heliocube.io.srs import read_srs
from heliocube.notes import counted, first_few
from heliocube.report.findings import Record, SunFindings
from heliocube.report.sun_page import sun_report
from heliocube.summary import Summary, summarize
from heliocube.sun import export, flare_counts, tracking
from heliocube.sun.catalogs import Groups
from heliocube.sun.settings import DEFAULTS, Option, Preset
from heliocube.sun.surveying import Survey
from heliocube.sun.table import numbered
from heliocube.variables.sun import KINDS
from heliocube.workflows.progress import step
from heliocube.workflows.run import Run, settle, start
from heliocube.workflows.sun_clusters import Clustered, Clustering, ClusterSummary, Sampling
from heliocube.workflows.sun_survey import SavedSurvey
from heliocube.workflows.sun_synoptic import MapJob, open_maps

PRODUCTS = ("result.zarr", "model.zarr", "regions.csv", "spots.csv", "columns.csv", "report.html")
# Only these columns are held for the whole mission: tracking, clustering and the report need them.
_HELD = (
    *("region", "time", "instrument", "harp", "noaa", "mount_wilson", "split", "region_number"),
    *("latitude", "longitude", "carrington_longitude", "mu", "reliable", "kind"),
    *("area", "spot_area", "unsigned_flux", "log_r", "has_delta"),
    *("mount_wilson_estimate", "complex_probability"),
)


class SunSummary(Summary, ClusterSummary):
    """The ``sun`` job's ``summary.json``.

    `missed_groups` are the NOAA groups that were in view, and never got a row.
    """

    frames: int
    frames_without_continuum: int
    frames_without_magnetogram: int
    corrupt_frames: int
    regions: int
    reliable_regions: int
    spot_groups: int
    tracks: int
    spots: int
    missed_groups: list[int]
    cutouts_without_rows: list[str]


def run_sun(
    inputs: ImageInputs | Images,
    out: store.Location,
    *,
    srs: Groups = None,
    model: store.Location | None = None,
    flares: Paths | pd.DataFrame | None = None,
    restart: bool = False,
    preset: Preset = "default",
    max_longitude: float | None = None,
    per_track: int = 1,
    max_regions: int = 1000,
    batch: int = 256,
    **options: Option,
) -> Summary:
    """Find, measure, track and cluster the active regions of a set of images.

    It writes ``report.html``, ``result.zarr``, ``model.zarr``, ``regions.csv``, ``spots.csv``,
    their units in ``columns.csv``, and ``summary.json``.
    The same call resumes a job that was cut short.

    Parameters
    ----------
    inputs : paths, a store, xarray.Dataset or xarray.DataTree
        Full disks or cutouts, of any instruments; or synoptic maps. Continuum images alone give
        only spots.
    out : str or path
        The output folder.
    srs : paths, pandas.DataFrame or astropy.table.Table, optional
        NOAA's region summaries, for numbers and Mount Wilson classes.
    model : str or path, optional
        An earlier job's ``model.zarr``, whose dictionaries and clusters are applied.
    flares : paths or pandas.DataFrame, optional
        GOES flare lists, joined by NOAA number: that of `srs`, or a cutout's own.
    restart : bool
        Discard an unfinished job in `out`.
    preset : {"default", "moon2016"}
    max_longitude : float, optional
        Cluster regions within this many degrees of the central meridian. By default 30, or 60 if
        that leaves fewer than 12 tracks.
    per_track : int
        Cluster this many frames of each track: those nearest the central meridian.
    max_regions : int
        If regions are compared pair by pair: beyond this many, at most 5,000, they are sampled
        evenly in time.
    batch : int
        Frames between the points from which a job can resume.
    **options
        Fields of `heliocube.sun.settings.Settings`, and ``size`` and ``n_clusters``. Any other
        field of `heliocube.models.region_classifier.Recipe` asks for Hellinger distances.

    Returns
    -------
    dict
        The content of ``summary.json``.
    """
    settle(out)
    if batch < 1:
        raise InputError(f"batch must be at least 1, not {batch}")
    sampling = Sampling(max_longitude, per_track, max_regions)
    inputs, srs, flares = reusable(inputs), reusable(srs), reusable(flares)
    if (maps := open_maps(inputs)) is not None:
        job = MapJob(inputs, maps, srs, model, flares, preset, sampling, options)
        return job.run(out, restart)
    given = {"images": inputs, "srs": srs, "flares": flares, "model": model}
    with step("Opening the images"):
        images = _open(inputs)
        groups = srs if srs is None or isinstance(srs, pd.DataFrame) else read_srs(srs)
        survey = Survey.of(images, DEFAULTS, groups)
    if not len(survey.timeline):
        raise InputError("the input holds no frames")
    if flares is not None and "noaa" not in survey.region_columns:
        raise InputError("flares are joined by NOAA number, so they need region summaries (srs)")
    events = flares if flares is None or isinstance(flares, pd.DataFrame) else read_events(flares)
    clustering = Clustering.plan(survey.timeline.cubes, sampling, model, preset, options)
    survey = replace(survey, settings=clustering.settings)
    parameters = clustering.parameters() | {"batch": batch}

    with start(out, "sun", parameters, given, products=PRODUCTS, restart=restart) as run:
        if run.published is not None:
            return run.published
        saved = SavedSurvey(run, survey, batch)
        saved.make()
        sound = saved.without_damaged(images)
        with step("Tracking regions"):
            table = tracking.track(xr.concat(list(saved.regions(_HELD)), "region"))
            if events is not None:
                table = flare_counts.flares(table, events)
        with step("Clustering regions"):
            clustered = clustering.run(sound, table)
        with step("Writing the results"):
            clustered.model.save(run.product("model.zarr"))
            _write_tables(run, saved, clustered.table)
        spots = store.read(run.product("result.zarr"), "spots")
        summary = _summarize(images, saved, clustered, spots, [groups, events], model)
        with step("Drawing the report"):
            findings = _findings(summary, sound, saved, clustered, spots, events)
            run.write_text("report.html", sun_report(findings))
        return run.publish(summary)


def _open(inputs: ImageInputs | Images) -> Images:
    if isinstance(inputs, xr.Dataset | xr.DataTree):
        return inputs
    stored = open_if_store(inputs, "images")
    return read_any(inputs) if stored is None else stored


def _write_tables(run: Run, saved: SavedSurvey, held: xr.Dataset) -> None:
    """Write every column of every row of both tables, a part at a time."""
    added = held.drop_vars(set(_HELD) - {"region"}, errors="ignore")

    def regions() -> Iterator[xr.Dataset]:
        return (part.merge(added, join="left") for part in saved.regions())

    def spots() -> Iterator[xr.Dataset]:
        written = 0
        for part in saved.spots():
            yield numbered(part, written)
            written += part.sizes["spot"]

    url = run.product("result.zarr")
    # A resumed job may have got this far.
    if "heliocube_kind" not in (store.root_attrs(url) or {}):
        record = store.provenance(run.record["parameters"], saved.survey.inputs)
        with store.transaction(url) as target:
            for part in spots():
                store.append(part.assign_attrs(record), target, "spot", "spots")
            for part in regions():
                store.append(part.assign_attrs(record, heliocube_kind="regions"), target, "region")
    tables = {"regions.csv": regions, "spots.csv": spots}
    for name, parts in tables.items():
        run.write_csv(name, map(export.to_frame, parts()))
    first_parts = {name: next(parts()) for name, parts in tables.items()}
    run.write_csv("columns.csv", [export.describe_columns(first_parts)])


def _summarize(
    images: Images,
    saved: SavedSurvey,
    clustered: Clustered,
    spots: xr.Dataset,
    catalogs: list[pd.DataFrame | None],
    model: store.Location | None,
) -> SunSummary:
    timeline, table = saved.survey.timeline, clustered.table
    numbers = np.asarray(table.get("noaa", []))
    summary = SunSummary(
        **summarize(
            images,
            timeline.time,
            headline=[],
            model=None if model is None else str(model),
            others=catalogs,
            skipped=[message for _, _, message in saved.record.damaged],
        ),
        **clustered.summary(),
        frames=len(timeline),
        frames_without_continuum=int((~timeline.has("continuum")).sum()),
        frames_without_magnetogram=int((~timeline.has("magnetogram")).sum()),
        corrupt_frames=int(timeline.corrupt.sum()),
        regions=table.sizes["region"],
        reliable_regions=int(table["reliable"].sum()),
        spot_groups=int((table["kind"] == KINDS.index("spot_group")).sum()),
        tracks=np.unique(table["track"]).size,
        spots=spots.sizes["spot"],
        missed_groups=np.setdiff1d(saved.record.in_view, numbers).astype(int).tolist(),
        cutouts_without_rows=saved.record.empty_cutouts,
    )
    summary["headline"] = _headline(summary, clustered)
    summary["notes"] += _notes(summary, saved.survey.record)
    return summary


def _headline(summary: SunSummary, clustered: Clustered) -> list[str]:
    frames, spots = counted(summary["frames"], "frame"), counted(summary["spots"], "spot")
    if summary["frames_without_magnetogram"] == summary["frames"]:
        return [f"{frames}: {spots}. There is no magnetogram, so there are no regions"]
    regions, tracks = counted(summary["regions"], "region"), counted(summary["tracks"], "track")
    lines = [f"{frames}: {regions} in {tracks}, {summary['reliable_regions']:,} of them reliable"]
    if summary["spots"]:
        lines.append(spots)
    if summary["corrupt_frames"]:
        lines.append(f"{counted(summary['corrupt_frames'], 'frame')} flagged as corrupt")
    if empty := summary["cutouts_without_rows"]:
        lines.append(f"{counted(len(empty), 'cutout')} gave no row")
    if missed := summary["missed_groups"]:
        lines.append(f"NOAA groups in view that got no row: {first_few(missed, 5)}")
    return lines + clustered.headline()


def _notes(summary: SunSummary, record: Attributes) -> list[str]:
    notes = [str(record["comment"])] if "comment" in record else []
    if count := summary["frames_without_continuum"]:
        notes.append(f"Frames with no continuum, so no data on spots: {count:,}.")
    if count := summary["frames_without_magnetogram"]:
        notes.append(f"Frames with no magnetogram, so no regions: {count:,}.")
    if count := summary["corrupt_frames"]:
        notes.append(f"Frames that the archive flags as corrupt, so not reliable: {count:,}.")
    if empty := summary["cutouts_without_rows"]:
        notes.append(f"Cutouts with no lasting strong field, so no row: {first_few(empty, 5)}.")
    return notes


def _findings(
    summary: SunSummary,
    images: Images,
    saved: SavedSurvey,
    clustered: Clustered,
    spots: xr.Dataset,
    flares: pd.DataFrame | None,
) -> SunFindings:
    return SunFindings(
        record=Record.of(summary),
        frames=summary["frames"],
        images=images,
        masks=saved.masks.open(),
        settings=saved.survey.settings,
        table=clustered.table,
        spots=spots,
        flares=flares,
        missed_groups=[str(number) for number in summary["missed_groups"]],
        clusters=clustered.findings(),
    )
