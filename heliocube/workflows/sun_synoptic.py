"""The ``sun`` job on synoptic maps. A whole cycle takes seconds, so a cut job starts again."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr
import zarr

from heliocube import store
from heliocube.errors import InputError
from heliocube.geometry import Images
from heliocube.io.cubes import open_if_store
from heliocube.io.events import read_events
from heliocube.io.images import DamagedFileError
from heliocube.io.images.scan import ImageInputs
from heliocube.io.paths import Paths, listed
from heliocube.io.srs import read_srs
from heliocube.io.synoptic import KIND, is_maps, is_synoptic, meridian_time, read_synoptic
from heliocube.io.synoptic.stored import readable
from heliocube.notes import Remarks, collecting, counted, first_few
from heliocube.report.findings import Record, SunFindings
from heliocube.report.sun_page import sun_report
from heliocube.summary import Summary, summarize
from heliocube.sun import export, flare_counts, synoptic
from heliocube.sun.catalogs import Groups
from heliocube.sun.settings import Option
from heliocube.sun.synoptic import MapSurvey
from heliocube.sun.synoptic_scene import MapScene
from heliocube.variables import attrs
from heliocube.variables.sun import KINDS
from heliocube.workflows.progress import step, track
from heliocube.workflows.run import Run, start
from heliocube.workflows.sun_clusters import Clustered, Clustering, ClusterSummary, Sampling

PRODUCTS = ("result.zarr", "model.zarr", "regions.csv", "columns.csv", "report.html")


class MapSummary(Summary, ClusterSummary):
    """The ``summary.json`` of a job on maps. `frames` counts the maps."""

    frames: int
    regions: int
    reliable_regions: int
    spot_groups: int
    tracks: int
    missed_groups: list[int]


def open_maps(inputs: ImageInputs | Images) -> xr.Dataset | None:
    """Return a job's input as a cube of synoptic maps, or None if it is anything else."""
    if isinstance(inputs, xr.Dataset | xr.DataTree):
        return inputs if is_maps(inputs) else None
    # A sunpy MapSequence has `maps`, and a Map has `meta`.
    items = [each for item in listed(inputs) for each in getattr(item, "maps", [item])]
    locations = [item for item in items if not hasattr(item, "meta")]
    if any(store.kind_of(location) == KIND for location in locations):
        return open_if_store(inputs, KIND)
    if any(store.root_attrs(location) is not None for location in locations):
        return None
    with collecting():  # The summary lists what was skipped.
        return read_synoptic(items) if is_synoptic(items) else None


@dataclass(frozen=True)
class MapJob:
    """The arguments of `heliocube.run_sun`, whose `inputs` gave `maps`."""

    inputs: ImageInputs | Images
    maps: xr.Dataset
    srs: Groups
    model: store.Location | None
    flares: Paths | pd.DataFrame | None
    preset: str
    sampling: Sampling
    options: Mapping[str, Option]

    def run(self, out: store.Location, restart: bool) -> Summary:
        """Find, measure and cluster the regions, and publish the results in `out`."""
        srs, flares = self.srs, self.flares
        if flares is not None and srs is None:
            raise InputError(
                "flares are joined by NOAA number, so they need region summaries (srs)"
            )
        clustering = Clustering.plan(
            [self.maps], self.sampling, self.model, self.preset, self.options
        )
        groups = srs if srs is None or isinstance(srs, pd.DataFrame) else read_srs(srs)
        events = (
            flares if flares is None or isinstance(flares, pd.DataFrame) else read_events(flares)
        )
        survey = MapSurvey.of(self.maps, clustering.settings, groups)
        if not survey.maps.sizes["rotation"]:
            raise InputError("the input holds no maps")
        given = {"images": self.inputs, "srs": srs, "flares": flares, "model": self.model}

        with start(
            out, "sun", clustering.parameters(), given, products=PRODUCTS, restart=restart
        ) as run:
            if run.published is not None:
                return run.published
            remarks = Remarks()
            survey, table = _survey(run, survey, remarks)
            if events is not None:
                table = flare_counts.flares(table, events)
                remarks.note("A map's classes can be from a report up to 18 h after a row's time.")
            with step("Clustering regions"):
                clustered = clustering.run(survey.maps, table)
            with step("Writing the results"):
                _write(run, clustered)
            summary = self._summarize(survey.maps, clustered, [groups, events], remarks)
            with step("Drawing the report"):
                findings = _findings(run, survey.maps, summary, clustered, events)
                run.write_text("report.html", sun_report(findings))
            return run.publish(summary)

    def _summarize(
        self,
        maps: xr.Dataset,
        clustered: Clustered,
        catalogs: list[pd.DataFrame | None],
        remarks: Remarks,
    ) -> MapSummary:
        table, count = clustered.table, maps.sizes["rotation"]
        regions, missed = table.sizes["region"], table.attrs.get("missed_groups", [])
        spot_groups = int((table["kind"] == KINDS.index("spot_group")).sum())
        lines = [
            f"{counted(count, 'map')}: {counted(regions, 'region')}, {spot_groups:,} with spots"
        ]
        if not regions:
            lines.append("These maps are too coarse, or too quiet, to show a strong field")
        elif missed:
            lines.append(f"NOAA groups in view that got no row: {first_few(missed, 5)}")
        if regions and table["complex_probability"].isnull().all():
            remarks.note("These maps are too coarse for the Mount Wilson estimate.")
        if credit := maps.attrs.get("credit"):
            remarks.note(f"{credit}.")
        common = summarize(
            maps,
            meridian_time(maps["rotation"].to_numpy()[:, None], [360, 0]),
            headline=lines + clustered.headline(),
            model=None if self.model is None else str(self.model),
            others=catalogs,
            notes=remarks.notes,
            skipped=remarks.skipped,
        )
        return MapSummary(
            **common,
            **clustered.summary(),
            frames=count,
            regions=regions,
            reliable_regions=int(table["reliable"].sum()),
            spot_groups=spot_groups,
            tracks=regions,
            missed_groups=missed,
        )


def _rows_and_mask(scene: MapScene) -> tuple[np.ndarray, np.ndarray]:
    return synoptic.rows(scene), scene.region_number()


def _survey(run: Run, survey: MapSurvey, remarks: Remarks) -> tuple[MapSurvey, xr.Dataset]:
    """Save every map's mask. Return the survey without its damaged maps, and the table."""
    groups, parts, kept = survey.groups(), [], []
    with store.transaction(run.product("result.zarr")) as target:
        zarr.open_group(target, mode="w")  # An earlier try may have left some of it.
        for span in track(survey.batches(), "Finding regions"):
            batch = survey.of_maps(survey.maps.isel(rotation=span))
            try:
                results = batch.compute(_rows_and_mask, groups)
            except DamagedFileError:
                batch = survey.of_maps(readable(batch.maps, remarks))
                results = batch.compute(_rows_and_mask, groups)
            if not results:
                continue
            rows, masks = zip(*results, strict=True)
            parts += rows
            kept += batch.maps["rotation"].to_numpy().tolist()
            numbers = batch.maps["Br"].dims, np.stack(masks), attrs("region_number")
            store.append(
                xr.Dataset({"region_number": numbers}, batch.maps.coords),
                target,
                "rotation",
                "masks",
            )
        if not kept:
            raise remarks.nothing_readable()
    survey = survey.of_maps(survey.maps.sel(rotation=kept))
    return survey, survey.table(parts)


def _write(run: Run, clustered: Clustered) -> None:
    table = clustered.table
    clustered.model.save(run.product("model.zarr"))
    record = store.provenance(run.record["parameters"], table.attrs["inputs"])
    stored = table.drop_attrs(deep=False).assign_attrs(record, heliocube_kind="regions")
    store.append(stored, run.product("result.zarr"), "region")
    run.write_csv("regions.csv", [export.to_frame(table)])
    columns = export.describe_columns({"regions.csv": table})
    columns.loc[columns["column"] == "time", "description"] = "crossing of the central meridian"
    run.write_csv("columns.csv", [columns])


def _findings(
    run: Run,
    maps: xr.Dataset,
    summary: MapSummary,
    clustered: Clustered,
    flares: pd.DataFrame | None,
) -> SunFindings:
    return SunFindings(
        record=Record.of(summary),
        frames=summary["frames"],
        images=maps,
        masks=store.read(run.product("result.zarr"), "masks"),
        table=clustered.table,
        flares=flares,
        missed_groups=[str(number) for number in summary["missed_groups"]],
        clusters=clustered.findings(),
    )
