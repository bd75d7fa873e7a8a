"""Train the Mount Wilson estimate that ships, and write heliocube/sun/mount_wilson.json.

python training/mount_wilson.py MAPS SRS

MAPS are HMI's small radial synoptic maps, and SRS is NOAA's region summaries. The fit is convex
and draws no random numbers, so the same inputs give the same weights.
"""

import argparse
from pathlib import Path

import heliocube as hc

SHIPPED = Path(__file__).parents[1] / "heliocube" / "sun" / "mount_wilson.json"


def main() -> None:
    """Fit to every reliable group that NOAA classed near the central meridian."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("maps", help="a folder of synoptic maps")
    parser.add_argument("srs", help="NOAA's region summaries, or a table made from them")
    parser.add_argument("--out", type=Path, default=SHIPPED)
    args = parser.parse_args()

    maps = hc.read_synoptic(args.maps)
    model = maps.patches.fit_mount_wilson(maps.sun.regions(args.srs))
    args.out.write_text(model.weights.to_json(), encoding="utf-8")
    print(model)


if __name__ == "__main__":
    main()
