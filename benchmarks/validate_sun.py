"""Score the Mount Wilson estimate and the region clusters against NOAA's classes, on real data.

It prints the tables of docs/methods-patches.md.
"""

import argparse

import numpy as np
import pandas as pd
import xarray as xr
from harness import DATA
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score, balanced_accuracy_score, roc_auc_score

import heliocube as hc
from heliocube.learn.rows import even_ranks
from heliocube.models.mount_wilson import MountWilsonModel
from heliocube.models.region_classifier import Recipe, RegionClassifier
from heliocube.models.region_types import RegionTypes
from heliocube.patches.groups import coarsen_classes
from heliocube.sun import mount_wilson
from heliocube.sun.synoptic_grid import Cells

PAPERS_SAMPLE = 424


def show(title, table):
    print(f"\n{title}\n{table.round(3).to_string()}", flush=True)


def classed(table):
    """Return the reliable rows that have a class, with its three-way `truth`."""
    table = table.isel(region=table.reliable.values)
    truth = coarsen_classes(table, 3)
    return table.sel(region=truth.index.to_numpy()).assign(truth=("region", truth.to_numpy(str)))


def by_years(groups, fit_and_apply):
    """Join what `fit_and_apply(others, year)` gives for each year, in the order of `groups`."""
    years = groups.time.dt.year.values
    parts = [fit_and_apply(years != year, years == year) for year in np.unique(years)]
    return xr.concat(parts, "region").sel(region=groups.region)


def estimate_scores(found, truth):
    return {
        "groups": truth.size,
        "balanced accuracy": balanced_accuracy_score(truth, found.mount_wilson_estimate),
        "AUC for complex": roc_auc_score(truth == "complex", found.complex_probability),
    }


def score_estimate(maps, groups):
    described, truth = maps.patches.describe(groups), groups.truth.to_series()
    inputs = {
        "Flux alone": np.log(groups[["unsigned_flux"]]),
        "Region properties": described[list(mount_wilson.properties(Cells.empty()))],
        "Patch sums": described[list(mount_wilson.patch_sums(Cells.empty()))],
        "Both, as shipped": described,
    }
    rows = {}
    for name, columns in inputs.items():

        def left_out(others, year, columns=columns):
            model = MountWilsonModel.fit(columns.isel(region=others), truth)
            return model.classify(columns.isel(region=year))

        found = by_years(groups, left_out)
        rows[name] = estimate_scores(found, truth)
    show("The estimate, each year left out", pd.DataFrame(rows).T)
    found = found.to_dataframe().assign(observed=truth == "complex")
    show("Its confusion", pd.crosstab(truth, found.mount_wilson_estimate))
    bins = pd.cut(found.complex_probability, [0, 0.05, 0.2, 0.5, 0.8, 1])
    means = found.groupby(bins, observed=True)[["complex_probability", "observed"]].mean()
    show("Its calibration", means.assign(groups=bins.value_counts()))


def cluster_scores(groups, labels, axes):
    groups = groups.sel(region=labels.region)
    columns = axes.values.reshape(len(labels), -1).T
    return {
        "groups": labels.size,
        "ARI": adjusted_rand_score(groups.truth, labels),
        "best axis with log R": max(
            abs(np.corrcoef(c, groups.log_r_coarse)[0, 1]) for c in columns
        ),
    }


def score_clusters(maps, groups, densities):
    counts, flux = maps.patches.count(groups), np.log10(groups.unsigned_flux)

    def by_counts(others, year):
        model, new = RegionTypes.fit(counts.isel(region=others)), counts.isel(region=year)
        return model.classify(new).assign(embedding=model.embed(new))

    def by_flux(others, year):
        fitted = KMeans(3, n_init=10, random_state=0).fit(flux.values[others, None])
        centres = np.sort(fitted.cluster_centers_[:, 0])
        return abs(flux[year] - xr.DataArray(centres, dims="centre")).argmin("centre")

    found, whole = by_years(groups, by_counts), RegionTypes.fit(counts).clusters
    rows = {
        "Flux alone, each year left out": cluster_scores(groups, by_years(groups, by_flux), flux),
        "Counts, each year left out": cluster_scores(groups, found.label, found.embedding),
        "Counts, all at once": cluster_scores(groups, whole.labels, whole["embedding"]),
    }
    shares = RegionTypes.fit(counts.assign(counts=counts.counts / groups.area)).clusters
    rows["Counts over area"] = cluster_scores(groups, shares.labels, shares["embedding"])
    sample = even_ranks(groups.sizes["region"], PAPERS_SAMPLE)
    few = RegionTypes.fit(counts.isel(region=sample)).clusters
    rows["Counts, the paper's number"] = cluster_scores(groups, few.labels, few["embedding"])
    for preset in ("default", "moon2016") if densities else ():
        recipe = Recipe.of(preset, roi="strong_field", grid="coarse", n_clusters=3)
        patches = recipe.cutter.collect(maps, groups.isel(region=sample))
        fitted = RegionClassifier.fit(patches, recipe).clusters
        rows[f"Densities, {preset}"] = cluster_scores(groups, fitted.labels, fitted["embedding"])
    show("Three clusters", pd.DataFrame(rows).T)
    show("Classes by cluster", pd.crosstab(groups.truth.values, whole.labels.values))


def score_without_summaries(maps, groups):
    """Score the unsplit region nearest each group. The shipped model saw these groups' classes."""
    alone = maps.sun.regions().to_dataframe().query("reliable").reset_index()
    pairs = groups.to_dataframe().reset_index().merge(alone, on="rotation", suffixes=("_noaa", ""))
    west = pairs.carrington_longitude - pairs.carrington_longitude_noaa
    pairs["apart"] = np.hypot(west, pairs.latitude - pairs.latitude_noaa)
    nearest = pairs.loc[pairs.groupby("noaa").apart.idxmin()]
    show("With no summaries to split groups", pd.Series(estimate_scores(nearest, nearest.truth)))


def score_transfer(srs):
    folder = DATA / "sun"
    sources = {
        "MDI": hc.read_images(folder / "mdi"),
        "SHARP": hc.read_cutouts(folder / "sharp"),
        "radial SHARP": hc.read_cutouts(folder / "sharp_radial"),
    }
    for name, images in sources.items():
        rows = classed(images.sun.regions(srs)).to_dataframe()
        show(f"Transfer to {name}", pd.crosstab(rows.truth, rows.mount_wilson_estimate))
    mid_sized = srs[srs.spot_area.between(100, 400) & (srs.longitude.abs() <= 10)]
    era = np.where(mid_sized.time < "2009", "before 2009", "since")
    is_complex = mid_sized.mount_wilson.str.contains("gamma|delta")
    show("NOAA's share of complex groups, of 100 to 400 millionths", is_complex.groupby(era).mean())
    passage = hc.read_cutouts(folder / "harp377").sun.regions(srs).to_dataframe().query("reliable")
    days = passage.groupby(passage.time.dt.date)
    columns = {
        "mount_wilson": "last",
        "mount_wilson_estimate": "last",
        "complex_probability": "last",
    }
    show("NOAA 11158, in each day's last frame", days.agg(columns))


def score_thresholds(name, groups, log_r):
    """Show how well the best single threshold parts simple from complex groups."""
    is_complex, rows = groups.truth == "complex", {}
    for column in "unsigned_flux", log_r:
        values = groups[column].values
        cuts = np.quantile(values, np.linspace(0.3, 0.95, 40))
        rows[column] = {
            "AUC": roc_auc_score(is_complex, values),
            "best ARI": max(adjusted_rand_score(is_complex, values > cut) for cut in cuts),
        }
    show(f"One threshold, on {len(values):,} {name} groups", pd.DataFrame(rows).T)
    print(
        "Beta groups with log R of 0:", float((groups[log_r][groups.truth == "beta"] == 0).mean())
    )


def score_simulator():
    mission = {"frames": 50, "cadence": "5D", "random_state": 11}
    images = hc.simulate.sun(**mission)[["magnetogram"]]
    table = images.sun.regions(hc.simulate.sun_regions(**mission)).sun.select(per_track=1)
    score_thresholds("simulated", classed(table), "log_r")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--densities", action="store_true", help="add the paper's slower method")
    args = parser.parse_args()
    srs = hc.read_srs(DATA / "catalogs/mount_wilson_1996_2026.csv")
    maps = hc.read_synoptic(DATA / "sun/synoptic/hmi").load()
    table = maps.sun.regions(srs)
    groups = classed(table)
    listed = int((table.noaa > 0).sum()) + len(table.missed_groups)
    print(f"{groups.sizes['region']:,} of {listed:,} groups have a reliable row and a class")
    score_estimate(maps, groups)
    score_without_summaries(maps, groups)
    score_clusters(maps, groups, args.densities)
    score_transfer(srs)
    score_thresholds("real", groups, "log_r_coarse")
    score_simulator()


if __name__ == "__main__":
    main()
