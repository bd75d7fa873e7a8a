"""Find the sunspot groups that the transients in the wind may have left.

python examples/wind_sources.py                             # a simulated mission
python examples/wind_sources.py omni2/ --srs catalogs/srs   # your own wind and NOAA's reports
"""

import argparse
import sys
from pathlib import Path

import heliocube as hc


def main(args):
    if args.inputs:
        wind, groups = hc.read_wind(args.inputs), hc.read_srs(args.srs)
    else:
        print("These data are simulated.")
        days = 120 if args.quick else 730
        groups = hc.simulate.sun_regions(days, cadence="1D")
        wind = hc.simulate.wind(days, regions=groups)
    family = wind.wind.fit(random_state=0).predict(wind).family
    linked = hc.link(wind, groups).assign(family=family).to_dataframe()
    transient = family.flag_values[family.flag_meanings.split().index("transient")]
    near = linked[(linked.family == transient) & (linked.source_distance < 30)]
    candidates = near.groupby("noaa").agg(
        samples=("family", "size"),
        launch=("launch_time", "median"),
        degrees_away=("source_distance", "median"),
    )
    print(candidates.nlargest(10, "samples"))
    args.out.mkdir(parents=True, exist_ok=True)
    hc.plot.carrington_stack(wind, family, groups).figure.savefig(args.out / "sources.png")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("inputs", nargs="*", help="wind files; by default, simulated wind")
    parser.add_argument("--srs", default="catalogs/srs", help="NOAA's region summaries")
    parser.add_argument("--quick", action="store_true", help="a short run")
    parser.add_argument("--out", type=Path, default=Path("out"))
    try:
        main(parser.parse_args())
    except hc.InputError as error:
        sys.exit(f"error: {error}")
