"""The report of the ``sun`` job: what was found, then the paper's figures, then the record."""

import numpy as np
import pandas as pd
import xarray as xr

from heliocube.io.synoptic import is_maps
from heliocube.notes import counted
from heliocube.patches.groups import classes_of
from heliocube.plot import layout, pictures
from heliocube.plot import patches as cluster_plots
from heliocube.plot import sun as plots
from heliocube.report import sun_explorer, sun_pictures, sun_tracks
from heliocube.report.findings import SunFindings
from heliocube.report.page import Report
from heliocube.report.sun_saved import Saved, SavedFrames, SavedMaps
from heliocube.report.sun_tracks import FLARE_LIMIT, TRACK_LIMIT, Tracks
from heliocube.sun.cubes import Timeline, cubes_of
from heliocube.sun.mount_wilson import MAX_LONGITUDE
from heliocube.variables import labels

FEW_REGIONS = 30
LARGEST = 12
_GALLERY = 6  # regions of each cluster
_COLUMNS = {
    "noaa": "NOAA",
    "time": "Peak (UTC)",
    "latitude": "Latitude (°)",
    "longitude": "Longitude (°)",
    "carrington_longitude": "Carrington (°)",
    "spot_area": "Spot area (MSH)",
    "umbra_area": "Umbra (MSH)",
    "unsigned_flux": "Flux (Mx)",
    "log_r": "log R",
    "mount_wilson": "Most complex class",
    "mount_wilson_estimate": "Estimate",
    "goes_class": "Largest flare",
}
_HISTORY = ("spot_area", "unsigned_flux", "log_r", "mount_wilson", "complex_probability")


def sun_report(found: SunFindings) -> str:
    """Return the page."""
    record = found.record
    ends = dict.fromkeys(
        f"{pd.Timestamp(end):%Y-%m-%d %H:%M}" for end in (record.start, record.end)
    )
    page = Report(
        "Sunspots and active regions", f"{' to '.join(ends)} UTC", simulated=record.simulated
    )
    saved = _saved(found)
    page.section("What was found")
    with layout.offscreen():
        if found.table.sizes["region"]:
            tracks = Tracks.of(found.table, found.flares)
            _overview(page, found, tracks)
            _explore(page, found, tracks, saved)
            _regions(page, found, tracks, saved)
            _clusters(page, found, saved)
        else:
            page.facts(_counts(found))
            page.bullets(record.headline)
            if _has_field(found):
                page.text("No frame holds an active region.")
            _spots(page, found, saved)
    _methods(page, found)
    page.record(record)
    if found.missed_groups:
        page.text(f"NOAA groups on the disk that got no row ({len(found.missed_groups):,}):")
        page.bullets(found.missed_groups)
    return page.render()


def _saved(found: SunFindings) -> Saved | None:
    if found.masks is None:
        return None
    if found.settings is None:
        return SavedMaps(found.images, found.masks)
    return SavedFrames(found.images, found.masks, found.settings)


def _has_field(found: SunFindings) -> bool:
    if is_maps(found.images):
        return True
    return bool(Timeline(list(cubes_of(found.images).values())).has("magnetogram").any())


def _counts(found: SunFindings) -> dict[str, str]:
    counts = {"Maps" if is_maps(found.images) else "Frames": f"{found.frames:,}"}
    if found.spots is not None and found.spots.sizes["spot"]:
        counts["Spots, in all frames"] = f"{found.spots.sizes['spot']:,}"
    return counts


def _overview(page: Report, found: SunFindings, tracks: Tracks) -> None:
    table, rows = tracks.table, tracks.rows
    facts = _counts(found) | {"Tracks": f"{len(table):,}"}
    if table["kind"].notna().any():
        facts["Spot groups"] = f"{sum(table['kind'] == 'spot group'):,}"
    facts["Reliable rows"] = f"{rows['reliable'].sum():,} of {len(rows):,}"
    if table["label"].notna().any():
        facts["Clusters"] = str(table["label"].max() + 1)
    if table["peak_flux"].notna().any():
        facts["Largest flare"] = table["goes_class"][table["peak_flux"].idxmax()]
    page.facts(facts)
    largest = f"The largest: {sun_tracks.about(table.index[0], table.iloc[0])}"
    page.bullets([*found.record.headline, largest])


def _explore(page: Report, found: SunFindings, tracks: Tracks, saved: Saved | None) -> None:
    page.section("Explore")
    table, packed, thinned = tracks.table, [], []
    if saved is not None:
        allowed = sun_pictures.frames_allowed(saved, found.frames)
        keys = sun_pictures.choose_rows(tracks.rows, table, allowed)
        packed = sun_pictures.pack_rows(saved, found.table, keys)
    if len(table) > TRACK_LIMIT:
        thinned.append(f"the {TRACK_LIMIT:,} largest of {len(table):,} tracks")
    if tracks.stride() > 1:
        thinned.append(f"each track's peak and one in {tracks.stride()} of its other rows")
    if len(tracks.flares) > FLARE_LIMIT:
        thinned.append(f"the {FLARE_LIMIT:,} largest flares")
    pictured = tracks.rows["track"][[each.key for each in packed]].nunique()
    if pictured < sum(table["peak"] >= 0):
        thinned.append(f"pictures of {counted(pictured, 'track')}, the largest first")
    if thinned:
        page.text(f"Thinned: these views hold {'; '.join(thinned)}. regions.csv has every row.")
    page.explorer(sun_explorer.sun_explorer(tracks, packed, found.clusters.embedding))


def _regions(page: Report, found: SunFindings, tracks: Tracks, saved: Saved | None) -> None:
    page.section("Regions")
    region = "in one frame, and a track follows it across the disk"
    left_out = "carrington_longitude"
    if is_maps(found.images):
        region = "in one map, where it is seen once, on the central meridian, as a track of its own"
        left_out = "longitude"
    page.text(
        f"A region is a patch of strong field {region}. Where two NOAA groups share one patch, it "
        "is split between them. Peaks and figures use only the reliable rows: those that are well "
        "seen, in a sound frame."
    )
    largest = tracks.table[tracks.table["peak"] >= 0].head(LARGEST)
    if largest.empty:
        page.text("No row is reliable.")
        return
    names = [name for name in _COLUMNS if name in largest and name != left_out]
    shown = largest[names].dropna(axis=1, how="all")
    page.table(
        shown.rename(columns=_COLUMNS | {"log_r": labels.short_name(tracks.r_name)}).rename_axis(
            "Track"
        ),
        "The largest tracks. Place and size are those at the peak, which is sought within 45° of "
        "the disk's centre; log R, the classes and the flare are the greatest of the whole "
        "passage. A line-of-sight field gives an estimate of the class only within "
        f"{MAX_LONGITUDE}° of the central meridian. West is positive, MSH is millionths of the "
        "hemisphere, and a dash means no data.",
    )
    if saved is not None:
        _largest_region(page, found, largest, saved)
    if largest["frames"].max() >= 3:
        _history(page, found, tracks, largest)
    if len(largest) > 1 and tracks.rows["time"].nunique() > 1:
        page.figure(plots.butterfly(found.table), "Where and when the spot groups were seen.")


def _largest_region(page: Report, found: SunFindings, largest: pd.DataFrame, saved: Saved) -> None:
    """Show the largest region; of those with a continuum image, if there are any."""
    with_continuum = largest[largest["spot_area"].notna()]
    track, row = next((with_continuum if len(with_continuum) else largest).iterrows())
    peak = found.table.sel(region=[row["peak"]])
    name = sun_tracks.name_of(track, row)
    ((_, picture),) = saved.of_regions(peak)
    page.figure(
        plots.region_picture(picture, name),
        f"{name} at its peak, {row['time']:%Y-%m-%d %H:%M} UTC, with its masks. The field's scale "
        f"runs from -{pictures.FIELD_LIMIT} G (black) to +{pictures.FIELD_LIMIT} G.",
    )
    if isinstance(saved, SavedFrames) and not np.any(peak.get("harp", 0)):
        _frame(page, found, saved, peak["time"].values[0], 0, "The whole of that frame")


def _frame(
    page: Report, found: SunFindings, saved: SavedFrames, time: np.datetime64, harp: int, what: str
) -> None:
    ((whole, frame),) = saved.whole([(time, harp)])
    width, height = plots.size_for(frame)
    ax = layout.axes(None, (width, height - 0.6), layout.Margins(0.1, 0.1, 0.7))
    observable: plots.Observable = "continuum" if whole.field is None else "magnetogram"
    keys = plots.whole_frame(ax, whole, frame, observable, plots.rows_in(frame, found.table))
    plots.legend_below(ax, keys, 0.3)
    ax.set_axis_off()
    page.figure(ax, f"{what}, with north up and west to the right.")


def _history(page: Report, found: SunFindings, tracks: Tracks, largest: pd.DataFrame) -> None:
    enough = max(3, largest["frames"].max() // 2)
    track = largest.index[largest["frames"] >= enough][0]
    names = [tracks.r_name if name == "log_r" else name for name in _HISTORY]
    flares = tracks.flares[tracks.flares["track"] == track]
    own = found.table.isel(region=found.table["track"].to_numpy() == track)
    if len(flares):
        flares = flares.assign(noaa=own["noaa"].max().item())
    page.figure(
        plots.track_history(
            own, track, [n for n in names if n in own], flares=flares if len(flares) else None
        ),
        f"The history of {sun_tracks.name_of(track, largest.loc[track])}, the largest of the "
        "longer tracks.",
    )


def _spots(page: Report, found: SunFindings, saved: Saved | None) -> None:
    """Show the spots of a job that has no regions, as with continuum images alone."""
    if found.spots is None or not plots.reliable(found.spots).any():
        return
    page.section("Spots")
    spots = found.spots.isel(spot=plots.reliable(found.spots))
    largest = spots.isel(spot=np.argsort(-spots["spot_area"].to_numpy())[:LARGEST]).to_dataframe()
    shown = largest[[name for name in _COLUMNS if name in largest]].reset_index(drop=True)
    page.table(
        shown.rename(columns=_COLUMNS | {"time": "Time (UTC)"}),
        "The largest reliable spots. spots.csv has every spot.",
    )
    if isinstance(saved, SavedFrames):
        time = largest["time"].to_numpy()[0]
        _frame(page, found, saved, time, saved.harp_at(time), "The frame of the largest spot")
    if np.unique(spots["time"]).size > 1:
        page.figure(plots.butterfly(spots, "spot_area"), "Where and when the spots were seen.")


def _clusters(page: Report, found: SunFindings, saved: Saved | None) -> None:
    page.section("Clusters and classes")
    page.bullets(found.clusters.method)
    rows = found.table.isel(region=np.flatnonzero(np.asarray(found.table.get("label", [])) >= 0))
    count = rows.sizes["region"]
    if not count:
        return
    if count < FEW_REGIONS:
        page.text(f"With only {counted(count, 'region')}, take these clusters as a trial.")
    by_cluster = sun_tracks.rows_of(rows).groupby("label")
    medians = by_cluster[["spot_area", "unsigned_flux", "log_r"]].median().dropna(axis=1, how="all")
    medians = medians.rename(
        columns=_COLUMNS | {"log_r": labels.short_name(sun_tracks.r_column(rows))}
    )
    medians.insert(0, "Regions", by_cluster.size())
    page.table(
        medians.rename_axis("Cluster"),
        "The size of each cluster, and its medians over the regions that have the measure.",
    )
    if saved is not None:
        shown = cluster_plots.gallery_rows(rows, rows["label"], _GALLERY)
        page.figure(
            cluster_plots.gallery_of(shown, dict(saved.of_regions(shown))),
            "Regions of each cluster, from small to large and all to one scale: the field, with "
            "the region outlined in grey and any spots in black.",
        )
    _agreement(page, found, rows)
    _patches(page, found, rows)


def _with_classes(rows: xr.Dataset) -> xr.Dataset | None:
    return rows if "mount_wilson" in rows and len(classes_of(rows)) else None


def _agreement(page: Report, found: SunFindings, rows: xr.Dataset) -> None:
    clusters, classes = found.clusters, _with_classes(rows)
    if classes is not None:
        caption = "NOAA's Mount Wilson classes by cluster. The clustering did not see them."
        if clusters.agreement is not None and np.isfinite(clusters.agreement):
            caption += (
                " The adjusted Rand index against alpha, beta and complex is "
                f"{clusters.agreement:.2f}, where 1 is full agreement and 0 is chance."
            )
        if found.record.simulated:
            caption += " The classes are simulated, so this says nothing of the real Sun."
        page.figure(cluster_plots.classes_by_cluster(rows["label"], classes), caption)
    if clusters.embedding is not None:
        placed = rows[["label"]].assign(embedding=clusters.embedding.transpose("region", ...))
        page.figure(cluster_plots.embedding(placed, classes), "The embedding's first axes.")
        log_r = rows[sun_tracks.r_column(rows)]
        if log_r.count() >= FEW_REGIONS:
            page.figure(
                cluster_plots.first_axis(placed, log_r),
                f"The first axis against {labels.short_name(str(log_r.name))}.",
            )


def _patches(page: Report, found: SunFindings, rows: xr.Dataset) -> None:
    """Show the steps of Moon et al., for a model that takes them."""
    model, coefficients = found.clusters.model, found.clusters.coefficients
    if model is None:
        return
    if (basis := model.bases.get(model.recipe.roi)) is not None:
        origin = "from the saved model" if found.record.model else "learned from these patches"
        page.figure(
            basis.plot(),
            f"The {basis.method.upper()} dictionary, {origin}. Any continuum is "
            "in units of the quiet Sun, and the field in units of 2500 G. North is up.",
        )
    if coefficients is not None:
        page.figure(
            cluster_plots.coefficient_histograms(coefficients, rows["label"], model.elements),
            "The coefficients on which regions are compared, pooled by cluster.",
        )
    if not found.record.model and model.distances is not None:
        page.figure(
            cluster_plots.distance_matrix(model.distances, rows["label"]),
            "Distances between regions: 0 if their patches are distributed alike, 1 if disjoint.",
        )


def _methods(page: Report, found: SunFindings) -> None:
    page.section("Methods")
    if not _has_field(found):
        page.bullets(["Spots: STARA (Watson et al. 2011)."])
        return
    if found.settings is None:
        lines = [
            "Regions are patches of strong radial field in each map, at the time when they crossed "
            "the central meridian. The coarse log R is Schrijver's sum at the maps' resolution, "
            "and cannot be set beside that of sharper images."
        ]
        if credit := found.images.attrs.get("credit"):
            lines.append(credit)
    else:
        lines = [
            "Spots: STARA (Watson et al. 2011). Regions: SMART (Higgins et al. 2011).",
            f"R-value: the '{found.settings.r_method}' recipe, summed in gauss over MDI-sized "
            "pixels. A log R of 0 means no strong neutral line.",
        ]
    page.bullets([*lines, "Patches and clusters build on Moon et al. (2016)."])
