"""Redo the comparison of Amaya et al. (2020): its numbers, six categorisations and figures.

python examples/amaya2020.py                              # simulated wind
python examples/amaya2020.py ace.csv --events icmes.csv   # your own, with all 15 features
python examples/amaya2020.py omni2/ --features auto       # or with those that you have
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

import heliocube as hc
from heliocube.report.page import Report

# What the paper reports, in its sections 2.1, 2.2.6 and 3.1.
PAPER = {
    "samples with every feature": "51,374",
    "features": "15",
    "latent units": "10",
    "lattice": "10 x 10",
    "classes": "6",
    "coronal-hole classes": "2",
    "slow classes": "2",
    "transient classes": "2",
    "relative error of the autoencoder": "a variance of about 1%",
}
# A latent unit has collapsed if it spreads over less than this share of the widest one's range.
COLLAPSED_BELOW = 0.1
# The classes follow polarity if knowing the class removes this share of the errors in guessing it.
FOLLOWS_ABOVE = 0.5


def beside_the_paper(model, result, sample):
    """Return the paper's numbers and ours."""
    error = abs(sample.rebuilt / sample.scaled.where(sample.scaled > 0) - 1).median()
    families = [name.split("_", 1)[1] for name in model.class_names]
    ours = [
        f"{int((result.node >= 0).sum()):,}",
        sample.sizes["feature"],
        sample.sizes["component"],
        " x ".join(map(str, model.som.lattice.shape)),
        model.n_classes,
        *(families.count(name) for name in ("coronal_hole", "slow", "transient")),
        f"a median size of {float(error):.1%}",
    ]
    table = pd.DataFrame({"the paper": PAPER, "here": dict(zip(PAPER, ours, strict=True))})
    return table.astype(str).rename_axis("number")


def collapse(sample):
    """Say how many latent units carry next to nothing."""
    spread = sample.scores.std("sample")
    collapsed = int((spread < COLLAPSED_BELOW * spread.max()).sum())
    if not collapsed:
        return "No latent unit collapses."
    return (
        f"{collapsed} of {spread.size} latent units collapse, to under a tenth of the widest one's "
        "spread. Scaling the latent space to [0, 1] gives them the weight of the others."
    )


def polarity(ace, labels):
    """Say whether the classes tell the magnetic sector, which is no kind of wind."""
    try:
        counts = hc.matching_matrix(labels, (ace.wind.polarity() + 1) / 2)
    except hc.InputError as error:
        return f"The classes were not set against magnetic polarity: {error}."
    by_class = counts.max(axis=1).sum() / counts.sum(axis=None)
    by_chance = counts.sum().max() / counts.sum(axis=None)
    verdict = "follow" if 1 - by_class < (1 - FOLLOWS_ABOVE) * (1 - by_chance) else "do not follow"
    return (
        f"The classes {verdict} magnetic polarity: the class gives the sector of {by_class:.0%} of "
        f"the samples, where always guessing the commoner gives {by_chance:.0%}."
    )


def show_numbers(page, ace, features, model, result):
    page.section("Beside the paper")
    sample = model.embedding.sample(features)
    table = beside_the_paper(model, result, sample)
    findings = [collapse(sample), polarity(ace, result.label)]
    page.table(table, "The paper's numbers, from ACE in 1998-2011, and those of these data.")
    page.bullets(findings)
    print(table.to_string(), *findings, sep="\n")


def search(page, features, trials):
    """Return the autoencoder's settings and the lattice that the paper's searches choose."""
    layers = features.embed.search(trials, max_width=10, random_state=0)
    page.table(layers.trials.head(), "The best autoencoders (the paper's section 2.2.6).")
    scores = features.embed.autoencoder(**layers.best, random_state=0).transform(features)
    lattice = scores.som.search(trials, method="dynamic", random_state=0)
    page.table(lattice.trials.head(), "The best lattices, by the paper's equation 22.")
    return layers.best | {"init": "pca"}, lattice.best


def show_spaces(page, features, labels, models):
    page.section("The three spaces")
    titles = {name: f"{name}, {features[name].attrs.get('units', '1')}" for name in features}
    spaces = {"features": features.rename(titles).to_dataarray("feature").T}
    for name in ("KPCA", "AE"):
        spaces[name] = models[f"k-means ({name})"].embedding.transform(features)
    for name, points in spaces.items():
        page.figure(
            hc.plot.class_densities(points, labels["X15"]), f"X15 in {name} (the paper's Figure 1)."
        )
    for method in ("k-means (KPCA)", "BGM (AE)"):
        points = models[method].embedding.transform(features)
        page.figure(hc.plot.projection(points, labels[method]), f"{method} (the paper's Figure 2).")
    page.figure(
        models["DSOM"].embedding.plot.violins(features), "The autoencoder (the paper's Figure 5)."
    )


def show_map(page, features, schemes, model):
    page.section("The map")
    scores = model.embedding.transform(features)
    page.figure(
        model.plot.codebook(features), "Code words in the latent space (the paper's Figure 3A)."
    )
    page.figure(model.plot.hits(), "Hits and neighbour distances (the paper's Figure 3C).")
    page.figure(model.plot.rgb(), "Three components as colours (the paper's Figure 3D).")
    histories = {
        f"rate {rate}, elasticity {elasticity}": scores.som.fit(
            method="dynamic",
            learning_rate=rate,
            elasticity=elasticity,
            init="random",
            random_state=0,
        ).history
        for rate, elasticity in ((0.001, 1.0), (0.005, 3.0), (0.5, 10.0))
    }
    page.figure(hc.plot.convergence(histories), "Convergence (the paper's Figure 6).")
    page.figure(model.plot.components(), "Nodes in physical units (the paper's Figure 7).")
    for name, labels in schemes.items():
        page.figure(
            model.plot.subsets(features, labels), f"Hits of {name} (the paper's Figure 10)."
        )


def main(args):
    if args.inputs:
        ace, events = hc.read_wind(args.inputs), args.events and hc.read_events(args.events)
    else:
        days = 120 if args.quick else 730
        ace, events = hc.simulate.wind(days).compute(), hc.simulate.wind_events(days)
    page = Report("The comparison of Amaya et al. (2020)", simulated=not args.inputs)
    features = ace.wind.features(args.features)
    encoder, lattice = search(page, features, args.trials) if args.trials else ({}, {})
    encoder |= {"epochs": 10} if args.quick else {}

    paper = {"preset": "amaya2020", "features": args.features, "random_state": 0}
    models = {"DSOM": ace.wind.fit(**paper, reducer_options=encoder, clusterer_options=lattice)}
    for method, clusterer in (("k-means", "kmeans"), ("BGM", "bgm")):
        for space, reducer, options in (("AE", "autoencoder", encoder), ("KPCA", "kpca", {})):
            models[f"{method} ({space})"] = ace.wind.fit(
                **paper,
                reducer=reducer,
                reducer_options=options,
                clusterer=clusterer,
                n_classes=models["DSOM"].n_classes,
            )
    results = {name: model.predict(ace) for name, model in models.items()}
    schemes = {"X15": ace.wind.scheme("X15")}
    if "O7to6" in ace:
        schemes["Z09"] = ace.wind.scheme("Z09")
    labels = {name: result.label for name, result in results.items()} | {"X15": schemes["X15"]}

    show_numbers(page, ace, features, models["DSOM"], results["DSOM"])
    show_spaces(page, features, labels, models)
    show_map(page, features, schemes, models["DSOM"])
    page.section("The six categorisations")
    for name, number in (("O7to6", 8), ("proton_speed", 9)):
        if name in ace:
            page.figure(
                hc.plot.class_histograms(ace[name], labels),
                f"{name} (the paper's Figure {number}).",
            )
    for name, scheme in schemes.items():
        page.table(
            hc.matching_matrix(labels["DSOM"], scheme), f"DSOM and {name} (the paper's Table 3)."
        )
    middle, half = ace.time.values[ace.sizes["time"] // 2], np.timedelta64(60, "D")
    speed = ace.proton_speed.sel(time=slice(middle - half, middle + half))
    page.figure(
        hc.plot.class_series(speed, schemes | labels, events),
        "Four months (the paper's Figure 11).",
    )
    if isinstance(events, pd.DataFrame):
        families = {name: result.family for name, result in results.items()}
        skill = hc.skill(xr.Dataset(families | schemes | {"rule": ace.wind.icme_rule()}), events)
        page.table(skill, "Skill against the listed ICMEs. The rule is Z09 or cool protons.")
        print(skill.round(2))
    args.out.mkdir(parents=True, exist_ok=True)
    (args.out / "amaya2020.html").write_text(page.render(), encoding="utf-8")
    print(f"Wrote {args.out / 'amaya2020.html'}")
    if not args.inputs:
        print("The data are simulated.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("inputs", nargs="*", help="wind files; by default, simulated wind")
    parser.add_argument("--events", action="append", help="an ICME or shock list")
    parser.add_argument("--features", default="amaya2020", choices=["amaya2020", "auto"])
    parser.add_argument("--trials", type=int, default=0, help="run the two searches first")
    parser.add_argument("--quick", action="store_true", help="a short run")
    parser.add_argument("--out", type=Path, default=Path("out"))
    try:
        main(parser.parse_args())
    except hc.InputError as error:
        sys.exit(f"error: {error}")
