"""How well the `sun` job parts simple from complex regions, on simulated missions.

The defaults were chosen on seeds 0 to 3. None of this is a result about the real Sun.
"""

import argparse
import tempfile

import pandas as pd

import heliocube as hc
from heliocube.models.region_classifier import Recipe, RegionClassifier
from heliocube.patches.clustering import agreement
from heliocube.patches.groups import coarsen_classes
from heliocube.workflows.sun import run_sun

VARIANTS = {
    "EAC-DC": Recipe.of(clustering="eacdc"),
    "sunspots only": Recipe.of(neutral_line_weight=0),
    "all elements": Recipe.of(field_only=False),
    "with polarity": Recipe.of(mirror=False),
    "moon2016 recipe": Recipe.of("moon2016"),
}


def scores(seed, frames, cadence, variants):
    mission = {"frames": frames, "cadence": cadence, "random_state": seed}
    cube, srs = hc.simulate.sun(**mission), hc.simulate.sun_regions(**mission)
    with tempfile.TemporaryDirectory() as out:
        summary = run_sun(cube, out, srs=srs)
        table = hc.open(f"{out}/result.zarr").load()
    table = table.isel(region=table.label >= 0)
    row = {"regions": summary["regions_clustered"], "default": summary["ari_simple_complex"]}
    cut = {}
    for name, recipe in VARIANTS.items() if variants else ():
        if (key := repr(recipe.cutter)) not in cut:
            cut[key] = recipe.cutter.collect(cube, table)
        labels = RegionClassifier.fit(cut[key], recipe).clusters.labels
        row[name] = agreement(labels, coarsen_classes(table))
    print(seed, {name: round(value, 2) for name, value in row.items()}, flush=True)
    return row


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(11, 19))
    parser.add_argument("--frames", type=int, default=56)
    parser.add_argument("--cadence", default="2D")
    parser.add_argument("--variants", action="store_true", help="also change one choice at a time")
    args = parser.parse_args()
    rows = [scores(seed, args.frames, args.cadence, args.variants) for seed in args.seeds]
    print(pd.DataFrame(rows).agg(["min", "mean", "max"]).round(2).to_string())
