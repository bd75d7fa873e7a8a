"""Redo the study of Moon et al. (2016): every table and figure, in one report.

python examples/moon2016.py maps/ --srs catalogs/srs   # real synoptic maps
python examples/moon2016.py mdi/ --srs catalogs/srs    # your own images
python examples/moon2016.py                            # 424 simulated regions

Maps have no continuum, so their strong field stands for each of the paper's regions of interest.
"""

import argparse
import sys
from pathlib import Path

import pandas as pd

import heliocube as hc
from heliocube.io.images import read_any
from heliocube.io.synoptic import is_maps, is_synoptic
from heliocube.learn.rows import even_ranks
from heliocube.patches.groups import coarsen_classes, count_patches
from heliocube.report.page import Report, plus_minus

METHODS = ("svd", "nmf")
# The numbers that the paper's text gives.
PAPER = {
    "Regions": 424,
    "Clusters that the silhouette favours, SVD": 2,
    "Adjusted Rand index between the SVD and NMF clusters": 0.27,
    "Correlation with R: SVD, all": 0.09,
    "Correlation with R: SVD, magnetogram": 0.30,
    "Correlation with R: SVD, field gradients": 0.34,
    "Correlation with log R: SVD, field gradients": 0.45,
    "Correlation with R: NMF, all": 0.15,
    "Correlation with log R: NMF, all": 0.08,
}


def load_groups(args, count):
    """Return the images, and one row for each labelled group, near the central meridian."""
    if args.inputs:
        read = hc.read_synoptic if is_synoptic(args.inputs) else read_any
        images, srs = read(args.inputs), hc.read_srs(args.srs)
        for line in images.attrs["skipped"]:
            print("Skipped", line)
    else:
        mission = {"frames": round(count / 1.65), "cadence": "2D"}
        images, srs = hc.simulate.sun(**mission), hc.simulate.sun_regions(**mission)
    options = {"preset": "moon2016"} if args.paper else {"r_method": "moon"}
    regions = images.sun.regions(srs, **options)
    regions = regions.sel(region=coarsen_classes(regions).index.to_numpy())
    spotted = not is_maps(images)
    regions = regions.sun.select(f"{args.max_longitude} deg", per_track=1, spotted=spotted)
    if regions.sizes["region"] < 5:
        raise hc.InputError(f"the study needs 5 labelled regions, not {regions.sizes['region']}")
    return images, regions.assign(mount_wilson=coarsen_classes(regions, 4).to_xarray())


def cut(images, roi, regions, **options):
    if is_maps(images):
        return images.patches.extract("strong_field", regions, mirror=True, **options)
    return images.patches.extract(roi, regions, grid="working", **options)


def with_spread(result):
    return plus_minus(result["mean"].to_pandas(), result["std"].to_pandas())


def describe_sample(page, images, regions, patches):
    page.section("The sample")
    counts = count_patches(patches.pixels, regions).to_frame("patches")
    counts.insert(0, "regions", regions.mount_wilson.to_series().value_counts())
    page.table(counts, "Regions and patches by class (the paper's Table 1).")
    if "time" in images.dims:
        time = regions.time[regions.spot_area.argmax("region")].values
        drawn = hc.plot.masks(images, time, regions=regions)
        page.figure(drawn, "One frame's masks (the paper's Figure 1).")
    page.figure(
        hc.plot.patch_counts(patches, regions), "Patches per region (the paper's Figure 2)."
    )
    found = patches.patches.intrinsic_dimension()
    page.text(
        f"The mean intrinsic dimension is {float(found.linear.mean()):.1f} by principal components "
        f"and {float(found.graph.mean()):.1f} by neighbour graphs, which suggests a rank of "
        f"{found.suggested_rank}."
    )


def compare_classes(page, regions, patches, method, args):
    ranks = {"svd": (5, 6), "nmf": (8, 9)}[method]
    repeats = 100 if method == "svd" or args.paper else 5
    if args.quick:
        ranks, repeats = ranks[1:], 2
    for rank in ranks:
        found = patches.patches.compare_dictionaries(regions, method, rank, repeats=repeats)
        caption = f"Grassmann distances at rank {rank}, over {repeats} draws (the paper's Table 3)."
        page.table(with_spread(found), caption)


def cluster_sunspots(page, regions, scores, options):
    pooled = scores.patches.hellinger(options["estimator"], by=regions)
    page.table(
        pooled.to_pandas(),
        "Hellinger distances between pooled classes (the paper's Table 4). An estimate below 0, "
        "as those of like classes often are, is shown as 0.",
    )
    distances = scores.patches.hellinger(**options)
    means = distances.patches.mean_by(regions)
    page.table(
        with_spread(means), "Mean Hellinger distances between regions (the paper's Table 5)."
    )

    clusters, simple = distances.cluster.eacdc(2), coarsen_classes(regions)
    page.text(
        f"The silhouette favours {distances.cluster.eacdc().n_clusters} clusters; the paper takes "
        f"2. Against simple and complex classes, their adjusted Rand index is "
        f"{clusters.agreement(simple):.2f} by EAC-DC, and "
        f"{distances.cluster.spectral(2).agreement(simple):.2f} by plain spectral clustering."
    )
    page.figure(clusters.plot.embedding(regions), "The embedding (the paper's Figure 6).")
    page.figure(
        clusters.plot.similarity(), "Mean similarity of each region (the paper's Figure 7)."
    )
    page.table(clusters.similarities(), "Mean similarity between clusters (the paper's Table 8).")
    page.figure(clusters.plot.classes(regions), "Classes by cluster (the paper's Figure 8).")
    page.table(
        clusters.sizes(regions), "Patches per region, by class and cluster (the paper's Table 9)."
    )
    page.figure(
        clusters.plot.coefficients(scores, [2]), "Element 2 by cluster (the paper's Figure 9)."
    )
    return distances, clusters


def gradient_elements(basis):
    return basis.table().query("dominant == 'magnetogram'").gradient.nlargest(2).index.tolist()


def add_neutral_line(page, regions, patches, sunspot, method, options):
    basis = patches.patches.factorize(method)
    choices = {"all its elements (the paper's Figure 10)": None}
    if method == "svd":
        choices["its field gradients alone (the paper's Figure 11)"] = gradient_elements(basis)
    for name, elements in choices.items():
        line = basis.transform(patches).patches.hellinger(elements=elements, **options)
        ari = sunspot.patches.sweep(line, regions)
        page.figure(hc.plot.sweep(ari), f"The neutral line mixed in, with {name}.")


def correlate_with_r(page, images, regions, options):
    log_r = regions.log_r_coarse if is_maps(images) else regions.log_r
    regions = regions.isel(region=(regions.mount_wilson != "alpha") & (log_r > 0))
    patches = cut(images, "r_value", regions, max_patches=options["max_patches"])
    svd, nmf = (patches.patches.factorize(method) for method in METHODS)
    rows = {}
    for name, basis, elements in [
        ("SVD, all", svd, None),
        ("SVD, magnetogram", svd, "magnetogram"),
        ("SVD, field gradients", svd, gradient_elements(svd)),
        ("NMF, all", nmf, None),
    ]:
        distances = basis.transform(patches).patches.hellinger(elements=elements, **options)
        for method in "eacdc", "spectral":
            rows[name, method] = getattr(distances.cluster, method)(2).correlation(regions)
    table = pd.DataFrame(rows).T.rename_axis(["elements", "clustering"])
    caption = (
        f"Correlation of two clusters with R, on {len(distances)} regions (the paper's Table 10)."
    )
    page.table(table, caption)
    return {
        f"Correlation with {measure}: {name}": value
        for (name, measure), value in table.xs("eacdc", level="clustering").stack().items()
    }


def add_default_clusters(page, images, groups):
    page.section("heliocube's default clusters")
    clusters = images.patches.fit(groups).clusters
    index = clusters.agreement(coarsen_classes(groups, 3))
    page.text(
        f"These count each region's bipolar patches, where the paper compares their densities. On "
        f"all {groups.sizes['region']:,} groups, three clusters have an adjusted Rand index of "
        f"{index:.2f} against alpha, beta and complex, and a correlation of "
        f"{clusters.correlation(groups)['log R']:.2f} with log R."
    )
    page.figure(clusters.plot.embedding(groups), "The embedding of the counts.")
    page.figure(clusters.plot.classes(groups), "Classes by default cluster.")


def study(args):
    print("Finding regions")
    count = 14 if args.quick else PAPER["Regions"]
    images, groups = load_groups(args, count)
    regions = groups.isel(region=even_ranks(groups.sizes["region"], count))
    ours = {"Regions": regions.sizes["region"]}
    simulated = bool(images.attrs.get("simulated"))
    page = Report(
        "The study of Moon et al. (2016)", f"{ours['Regions']} regions", simulated=simulated
    )
    options = {"estimator": "ensemble" if args.paper else "corrected", "max_patches": 1000}

    print("Cutting patches")
    spots = cut(images, "sunspot", regions)
    describe_sample(page, images, regions, spots)
    labels = []
    for method in METHODS:
        print("Clustering with", method.upper())
        page.section(method.upper())
        basis = spots.patches.factorize(method)
        page.figure(basis.plot(), "The dictionary (the paper's Figures 4 and 5).")
        compare_classes(page, regions, spots, method, args)
        distances, clusters = cluster_sunspots(page, regions, basis.transform(spots), options)
        if not is_maps(images):
            line = cut(images, "neutral_line", regions, max_patches=options["max_patches"])
            add_neutral_line(page, regions, line, distances, method, options)
        labels.append(clusters.labels)
        favoured = distances.cluster.eacdc().n_clusters
        ours[f"Clusters that the silhouette favours, {method.upper()}"] = favoured
    ours["Adjusted Rand index between the SVD and NMF clusters"] = clusters.agreement(labels[0])

    page.section("The R-value")
    try:
        ours |= correlate_with_r(page, images, regions, options)
    except hc.InputError as error:
        page.text(f"Left out: {error}.")
    add_default_clusters(page, images, groups)

    page.section("Beside the paper")
    here = "here, simulated" if simulated else "here"
    beside = pd.DataFrame({"the paper": PAPER, here: ours}).loc[list(PAPER)]
    page.table(
        beside.rename_axis("figure"),
        "The paper's own figures, from MDI images, and the same method's here.",
    )
    print(beside.round(2).to_string())
    args.out.mkdir(parents=True, exist_ok=True)
    (args.out / "moon2016.html").write_text(page.render(), encoding="utf-8")
    print("Wrote", args.out / "moon2016.html")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "inputs", nargs="*", help="images or synoptic maps; by default, a simulation"
    )
    parser.add_argument("--srs", help="NOAA region summaries, for the classes of your own images")
    parser.add_argument("--out", type=Path, default=Path("out"), help="the output folder")
    parser.add_argument("--max-longitude", type=float, default=30, help="in degrees")
    parser.add_argument("--quick", action="store_true", help="a small sample and few repeats")
    parser.add_argument(
        "--paper",
        action="store_true",
        help="the paper's slower choices: its neutral line, its estimator, and 100 NMF draws",
    )
    args = parser.parse_args()
    if args.inputs and not args.srs:
        parser.error("your own images need --srs, for their Mount Wilson classes")
    try:
        study(args)
    except hc.InputError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
