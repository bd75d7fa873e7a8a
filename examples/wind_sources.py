"""Where on the Sun does each type of wind, and each fitted class, come from?

python examples/wind_sources.py omni2/ --synoptic wso/ --srs catalogs/srs --flares catalogs/goes
python examples/wind_sources.py             # simulated wind and a dipole: the steps, not the answer

It needs the extra "corona". docs/sources.md has what it finds on OMNI.
"""

import argparse
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import xarray as xr
from sklearn.metrics import roc_auc_score

import heliocube as hc

ROTATION = pd.Timedelta("27.2753D")
MEASURES = {
    "expansion_factor": "expansion factor",
    "edge_distance": "distance to the edge (deg)",
    "abs_latitude": "|latitude| of the footpoint (deg)",
}


def simulated(days):
    regions = hc.simulate.sun_regions(days, cadence="1D")
    wind = hc.simulate.wind(days, regions=regions).compute()
    sine, longitude = np.linspace(-29 / 30, 29 / 30, 30), np.arange(0, 360, 5.0)
    dipole = sine[:, None] + np.outer(np.sqrt(1 - sine**2), np.cos(np.radians(longitude)))
    rotations = np.unique(wind.wind.backmap().carrington_rotation)
    maps = xr.Dataset(
        {"Br": (("latitude", "longitude"), dipole)},
        {"latitude": np.degrees(np.arcsin(sine)), "longitude": longitude},
    )
    return wind, maps.expand_dims(rotation=rotations[rotations > 0]), regions


def score_sectors(wind, linked):
    """The model has to beat the simplest forecast: that the last rotation repeats."""
    sector = np.sign(wind.Br - wind.Bt).to_series().replace(0, np.nan)
    before = sector.reindex(sector.index - ROTATION, method="nearest", tolerance="1h")
    guesses = pd.DataFrame({"model": linked.model_polarity, "last rotation": before.to_numpy()})
    known = guesses.notna().all(axis=1).to_numpy() & sector.notna().to_numpy()
    right = guesses[known].eq(sector.to_numpy()[known], axis=0)
    print(f"\nShare of {known.sum():,} samples whose sector is right:")
    by_year = right.groupby(sector.index.year[known]).mean()
    print(pd.concat([by_year, right.mean().to_frame("all").T]).T.round(3).to_string())


def describe(table, by):
    """Summarise each class's footpoints, where the model has the measured sector."""
    trusted = table[table.sector_mismatch != 1].groupby(by)
    shares = trusted.source.value_counts(normalize=True).unstack(fill_value=0)
    summary = pd.DataFrame(
        {
            "samples": table.groupby(by).size(),
            "sector right": 1
            - table[table.sector_mismatch >= 0].groupby(by).sector_mismatch.mean(),
            **{name: trusted[name].median() for name in ("speed", *MEASURES)},
        }
    ).join(shares.rename(columns=lambda name: name.removeprefix("coronal_")))
    summary["region by chance"] = trusted.by_chance.mean()
    print(f"\nMedians and shares by {by}:\n{summary.round(2).to_string()}")


def separation(table):
    """Tell how well each measure alone parts coronal-hole wind from slow wind."""
    ambient = table[table.wind_type.isin(["coronal_hole", "streamer_belt", "sector_reversal"])]
    ambient = ambient[ambient.sector_mismatch != 1].dropna(subset=list(MEASURES))
    print(
        "\nAUC for coronal-hole against slow wind (0.5 is none), and rank correlation with speed:"
    )
    for name in MEASURES:
        auc = roc_auc_score(ambient.wind_type == "coronal_hole", ambient[name])
        correlation = ambient[name].corr(ambient.speed, method="spearman")
        print(f"  {name:<18}{max(auc, 1 - auc):.2f}  {correlation:+.2f}")


def draw(table, path):
    figure, rows = plt.subplots(2, 3, figsize=(12, 7), sharey="row", layout="constrained")
    trusted = table[table.sector_mismatch != 1]
    for by, axes in zip(("wind_type", "fitted_class"), rows, strict=True):
        for ax, (name, label) in zip(axes, MEASURES.items(), strict=True):
            groups = {key: values.dropna() for key, values in trusted.groupby(by)[name]}
            ax.boxplot(groups.values(), whis=(5, 95), showfliers=False, orientation="horizontal")
            ax.set_yticks(range(1, len(groups) + 1), groups)
            ax.set(xlabel=label, xscale="log" if name == "expansion_factor" else "linear")
    figure.savefig(path)


def main(args):
    if args.inputs:
        wind, maps = hc.read_wind(args.inputs), hc.read_synoptic(args.synoptic)
        regions = hc.read_srs(args.srs)
        print(maps.attrs.get("credit", ""))
    else:
        print("These data are simulated, and the map has nothing to do with the wind.")
        wind, maps, regions = simulated(40 if args.quick else 365)
    footpoints = wind.wind.footpoints(maps).compute()
    linked = hc.link(footpoints, regions)
    # How often would a region lie beside a footpoint if they had nothing to do with each other?
    turned = [
        regions.assign(carrington_longitude=regions.carrington_longitude + angle)
        for angle in (-60, -30, 30, 60)
    ]
    by_chance = np.mean([hc.link(footpoints, other).region >= 0 for other in turned], axis=0)
    types = wind.wind.classify().wind_type
    classes = wind.wind.fit(random_state=0).predict(wind).label
    table = linked[["expansion_factor", "edge_distance", "sector_mismatch"]].to_dataframe()
    table = table.assign(
        abs_latitude=abs(linked.footpoint_latitude),
        speed=wind.proton_speed,
        source=hc.meanings(linked.source_type),
        by_chance=by_chance,
        wind_type=hc.meanings(types),
        fitted_class=hc.meanings(classes),
    ).dropna(subset=["abs_latitude"])
    if table.empty:
        raise hc.InputError("the maps cover none of the wind")

    if "Br" in wind and "Bt" in wind:
        score_sectors(wind, linked)
    describe(table, "wind_type")
    describe(table, "fitted_class")
    separation(table)
    if args.flares:
        first = hc.find_sources(wind.wind.events(), regions, args.flares).query("rank == 1")
        likely = first[first.probability > 0.5]
        print(f"\nOf {len(first)} ICMEs, {len(likely)} have a likely source. The likeliest:")
        shown = ["noaa", "flare_start", "goes_class", "angle", "transit_hours", "probability"]
        print(likely.nlargest(10, "probability")[shown].to_string(float_format="{:.2f}".format))

    args.out.mkdir(parents=True, exist_ok=True)
    draw(table, args.out / "sources.png")
    hc.plot.corona_map(maps, footpoints, types).figure.savefig(args.out / "corona.png")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("inputs", nargs="*", help="wind files; by default, simulated wind")
    parser.add_argument("--synoptic", default="catalogs/synoptic", help="synoptic maps")
    parser.add_argument("--srs", default="catalogs/srs", help="NOAA's region summaries")
    parser.add_argument("--flares", help="GOES flare lists")
    parser.add_argument("--quick", action="store_true", help="a short run")
    parser.add_argument("--out", type=Path, default=Path("out"))
    try:
        main(parser.parse_args())
    except hc.InputError as error:
        sys.exit(f"error: {error}")
