"""The report of the ``sun`` job."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from heliocube.models.region_classifier import RegionClassifier
from heliocube.models.region_clusters import RegionClusters
from heliocube.patches.cutting import Source
from heliocube.patches.dictionaries import intrinsic_dimension, pixels_of
from heliocube.patches.groups import classes_of, count_patches
from heliocube.plot import patches as figures
from heliocube.plot import sun as sun_figures
from heliocube.report.page import Report
from heliocube.sun.partition import belongs

FEW_REGIONS = 30
_COLUMNS = {
    "time": "Time (UTC)",
    "track": "Track",
    "noaa": "NOAA",
    "mount_wilson": "Class",
    "latitude": "Latitude (°)",
    "longitude": "Longitude (°)",
    "spot_area": "Spot area (MSH)",
    "unsigned_flux": "Flux (Mx)",
    "log_r": "log R",
    "flare_class": "Flare",
}


@dataclass
class Findings:
    """All that the job found. `table` has a row for every region, with its track and label."""

    source: Source
    table: xr.Dataset
    patches: dict[str, xr.Dataset]
    scores: dict[str, xr.Dataset]
    model: RegionClassifier
    settings: dict[str, Any]
    summary: dict[str, Any]


def sun_report(found: Findings) -> str:
    """Return the page."""
    summary = found.summary
    span = " to ".join(
        dict.fromkeys(summary[end][:16].replace("T", " ") for end in ("start", "end"))
    )
    page = Report("Sunspots and active regions", f"{span} UTC", simulated=summary["simulated"])
    facts = {name.capitalize(): summary[name] for name in ("frames", "regions", "tracks")}
    facts |= {"Regions clustered": summary["regions_clustered"]}
    page.facts(facts | {"Clusters": summary.get("clusters", "none")})
    for section in _inputs, _regions, _patches, _clusters, _methods:
        section(page, found)
    return page.render()


def _inputs(page: Report, found: Findings) -> None:
    summary = found.summary
    page.section("Data")
    lines = [f"Input: {name}" for name in summary["inputs"][:5]]
    lines += [f"and {len(summary['inputs']) - 5} more inputs"] * (len(summary["inputs"]) > 5)
    if count := summary["frames_without_continuum"]:
        lines.append(f"Frames with no continuum, so no data on spots and no patches: {count:,}.")
    if count := summary["frames_without_magnetogram"]:
        lines.append(f"Frames with no magnetogram, so no regions: {count:,}.")
    page.bullets(lines + summary["notes"] or ["Every frame has both observables."])
    if summary["skipped"]:
        page.text(f"Left out ({len(summary['skipped']):,}):")
        page.bullets(summary["skipped"])


def _regions(page: Report, found: Findings) -> None:
    table = found.table
    page.section("Regions")
    if not table.sizes["region"]:
        page.text("No frame holds an active region.")
        return
    page.text(
        "A region is a patch of strong field in one frame, and a track follows it across the disk. "
        "Where two NOAA groups share one patch, it is split between them."
    )
    size = table["spot_area"].fillna(0).to_numpy()
    order = np.lexsort((table["unsigned_flux"].fillna(0), size))[::-1]
    _example_frame(page, found, table.isel(region=order[0]))

    first = np.sort(np.unique(table["track"].to_numpy()[order], return_index=True)[1])
    rows = table.isel(region=order[first[:12]]).to_dataframe()
    if "noaa" in rows:
        rows["noaa"] = rows["noaa"].astype(object).where(rows["noaa"] > 0)
    page.table(
        rows[[name for name in _COLUMNS if name in rows]]
        .rename(columns=_COLUMNS)
        .reset_index(drop=True),
        "The tracks with the largest spots, each at its peak. West is positive, and MSH is "
        "millionths of the hemisphere. A dash means no data. regions.csv has every row."
        + " The flare is the largest of the next 24 hours."
        * ("flare_class" in rows),
    )
    if np.unique(table["time"]).size > 1:
        shade = "spot_area" if table["spot_area"].notnull().all() else "unsigned_flux"
        page.figure(sun_figures.butterfly(table, shade), "Where and when the regions appeared.")
    lengths = np.bincount(table["track"].to_numpy())
    if lengths.max() >= 3:
        tracks = table["track"].to_numpy()[order]
        number = int(tracks[(lengths[tracks] >= max(3, lengths.max() // 2)).argmax()])
        caption = f"The history of track {number}, the largest of the longer tracks."
        page.figure(sun_figures.track_history(table, number), caption)


def _example_frame(page: Report, found: Findings, row: xr.Dataset) -> None:
    source, time, key = found.source, row["time"].values, row["region"].values
    cubes = [source] if isinstance(source, xr.Dataset) else [n.to_dataset() for n in source.leaves]
    for cube in cubes:
        cutout = int(np.max(cube.coords.get("cutout_number", 0)))
        if time in cube["time"].to_numpy() and belongs(key, cutout):
            rows = found.table.isel(region=belongs(found.table["region"].to_numpy(), cutout))
            page.figure(
                sun_figures.masks(cube, time, regions=rows, **found.settings),
                "The frame of the first row of the table below, with its masks.",
            )
            return


def _patches(page: Report, found: Findings) -> None:
    recipe, basis = found.model.recipe, found.model.bases.get("sunspot")
    counts = count_patches(pixels_of(found.patches["sunspot"]))
    page.section("Patches")
    page.text(found.summary["selection"])
    if basis is None:
        page.text("They hold too few sunspot patches to learn a dictionary.")
        return
    text = (
        f"Their spots give {counts.sum():,} patches of {recipe.size} x {recipe.size} pixels in "
        f"both observables, at most {recipe.max_patches:,} from a region."
    )
    if (counts >= 50).any():
        estimate = intrinsic_dimension(found.patches["sunspot"], max_regions=40)
        text += (
            f" Within a region, {float(estimate['linear'].mean()):.1f} principal components hold "
            f"97% of the variance on average; the dictionary has {len(basis.elements)} elements."
        )
    page.text(text)
    origin = "from the saved model" if found.summary["model"] else "learned from these patches"
    page.figure(
        basis.plot(),
        f"The {basis.method.upper()} dictionary of sunspot patches, {origin}. The continuum is in "
        "units of the quiet Sun, and the field in units of 2500 G. North is up.",
    )


def _clusters(page: Report, found: Findings) -> None:
    summary, model = found.summary, found.model
    page.section("Clusters")
    if model.clusters is None:
        page.text(f"The regions were not clustered: {model.why_not}.")
        return
    rows = found.table.isel(region=found.table["label"].to_numpy() >= 0)
    if summary["model"]:
        page.text(f"Each region takes the cluster of the nearest region in {summary['model']}.")
    else:
        tried = model.clusters["n_clusters"].to_numpy()
        how = "as asked" if model.recipe.n_clusters else "the most that so few regions support"
        if len(tried) > 1:
            how = f"the count from 2 to {tried.max()} with the best mean silhouette"
        page.text(
            f"There are {summary['clusters']} clusters, {how}. The silhouette is "
            f"{summary['silhouette']:.2f}, where 1 is a clean split and 0 is none."
        )
    if short := summary["regions_chosen"] - summary["regions_clustered"]:
        page.text(f"Chosen regions left unclassified for too few sunspot patches: {short:,}.")
    if not rows.sizes["region"]:
        return
    if rows.sizes["region"] < FEW_REGIONS:
        page.text(f"With only {rows.sizes['region']} regions, take these clusters as a trial.")

    by_cluster = rows.to_dataframe().groupby("label")
    described = (
        by_cluster[["spot_area", "unsigned_flux", "log_r"]].median().rename(columns=_COLUMNS)
    )
    described.insert(0, "Regions", by_cluster.size())
    page.table(described.rename_axis("Cluster"), "The size of each cluster, and its medians.")
    page.figure(
        figures.gallery(found.source, rows, rows["label"]),
        "Regions of each cluster, from small spots to large: the field, with the spots outlined. "
        "Under each is its width.",
    )
    classes = rows if "mount_wilson" in rows and len(classes_of(rows)) else None
    if classes is not None:
        ari = summary["ari_simple_complex"]
        caption = "Mount Wilson classes by cluster. The clustering did not see them."
        if np.isfinite(ari):
            caption += (
                " The adjusted Rand index against simple (alpha, beta) and complex classes is "
                f"{ari:.2f}, where 1 is full agreement and 0 is chance."
            )
        page.figure(figures.classes_by_cluster(rows["label"], classes), caption)
    page.figure(
        figures.coefficient_histograms(found.scores["sunspot"], rows["label"], model.elements),
        "The sunspot coefficients on which regions are compared, pooled by cluster.",
    )
    if not summary["model"] and model.distances is not None:
        _geometry(page, model.clusters, model.distances, classes)


def _geometry(page: Report, clusters: RegionClusters, distances: xr.DataArray, by: Any) -> None:
    page.figure(
        clusters.plot.embedding(by),
        "Each region's similarity to all the others, projected on three eigenvectors.",
    )
    page.figure(
        figures.distance_matrix(distances, clusters.labels),
        "Distances between regions: 0 if their patches are distributed alike, 1 if disjoint.",
    )


def _methods(page: Report, found: Findings) -> None:
    recipe = found.model.recipe
    page.section("Methods")
    page.bullets(
        [
            "Spots: STARA (Watson et al. 2011). Regions: SMART (Higgins et al. 2011).",
            f"R-value: the '{found.settings['r_method']}' recipe, summed in gauss over MDI-sized "
            "pixels. A log R of 0 means no strong neutral line.",
            "Patches and clusters follow Moon et al. (2016). Regions are compared by the "
            f"{recipe.estimator} Hellinger distance on "
            f"{'the magnetogram elements' if found.model.elements else 'all elements'}"
            f"{', without regard to polarity' * recipe.mirror}. The neutral line has a weight of "
            f"{recipe.neutral_line_weight:g} and the spots the rest. "
            f"Clustering is {'spectral' if recipe.clustering == 'spectral' else 'by EAC-DC'}.",
        ]
    )
