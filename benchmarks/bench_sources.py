"""Footpoints, against a plain sunkit-magex script that gives the same outputs.

python benchmarks/bench_sources.py --start 1998 --end 2011    # another span of OMNI, on WSO's maps
python benchmarks/bench_sources.py --gong                     # agreement on all the GONG maps
"""

import argparse
import warnings

import astropy.units as u
import numpy as np
import sunpy.map
from astropy.coordinates import SkyCoord
from astropy.utils import iers
from harness import DATA, HEADER, Row, best
from sunkit_magex import pfss

import heliocube as hc
from heliocube.geometry import angular_distance
from heliocube.io.synoptic import to_map
from heliocube.sources.corona import EDGE_SPACING, RADIAL_CELLS, lattice

iers.conf.auto_download = False
sunpy.log.setLevel("ERROR")


def trace(solution, latitude, longitude, radius):
    frame = solution.coordinate_frame
    seeds = SkyCoord(longitude * u.deg, latitude * u.deg, radius * u.R_sun, frame=frame)
    with warnings.catch_warnings(action="ignore"):  # A few lines near the poles run out of steps.
        return pfss.tracing.PerformanceTracer().trace(seeds, solution)


def feet_of(lines):
    """Return latitude and longitude, by the library's quickest way; NaN for a closed line."""
    feet = np.full((2, len(lines)), np.nan)
    found = lines.open_field_lines.solar_feet
    feet[:, lines.connectivities.astype(bool)] = found.lat.deg, found.lon.deg
    return feet


def plain_rotation(field, latitude, longitude, spread):
    solution = pfss.pfss(pfss.Input(field, RADIAL_CELLS, 2.5))
    lines = trace(solution, latitude, longitude, 2.49)
    feet = feet_of(lines)
    expansion = [float(line.expansion_factor) for line in lines]

    everywhere = np.array(lattice()[:2])
    closed = everywhere[:, trace(solution, *everywhere, 1.0001).connectivities == 0]
    known = np.nan_to_num(feet)
    _, edge, _ = SkyCoord(*known[::-1], unit="deg").match_to_catalog_sky(
        SkyCoord(*closed[::-1], unit="deg")
    )

    others = [trace(solution, latitude, longitude + sign * spread, 2.49) for sign in (-1, 1)]
    for top in (2.0, 3.0):
        other = pfss.pfss(pfss.Input(field, RADIAL_CELLS, top))
        others.append(trace(other, latitude, longitude, top - 0.01))
    moves = np.ma.masked_invalid([angular_distance(*feet, *feet_of(other)) for other in others])
    error = np.sqrt((moves**2).mean(axis=0).filled(np.nan))
    return [*feet, lines.polarities, expansion, (edge.deg - EDGE_SPACING / 2).clip(0), error]


def plain(wind, maps):
    mapped = wind.wind.backmap()
    names = "carrington_latitude", "carrington_longitude", "carrington_longitude_error"
    found = np.full((6, wind.sizes["time"]), np.nan)
    for rotation in np.intersect1d(mapped.carrington_rotation, maps.rotation):
        chosen = (mapped.carrington_rotation == rotation).values
        starts = (mapped[name].values[chosen] for name in names)
        found[:, chosen] = plain_rotation(to_map(maps, rotation=rotation), *starts)
    return [*found, found[2] != np.sign(wind.Br - wind.Bt).values]


def rows(start="2003-01-22", end="2003-04-11"):
    years = range(int(start[:4]), int(end[:4]) + 1)
    wind = hc.read_wind([DATA / f"wind/omni2/omni2_{year}.dat" for year in years])
    wind, maps = wind.sel(time=slice(start, end)), hc.read_synoptic(DATA / "sun/synoptic/wso")
    # Both sides use the solver, which compiles on its first call.
    wind.isel(time=slice(9)).wind.footpoints(maps).compute()
    seconds, ours = best(lambda: wind.wind.footpoints(maps).compute(), 1, warm=False)
    peer_seconds, theirs = best(lambda: plain(wind, maps), 1, warm=False)
    apart = angular_distance(ours.footpoint_latitude, ours.footpoint_longitude, *theirs[:2])
    gaps = {
        "footpoint": apart,
        "edge": abs(ours.edge_distance - theirs[4]),
        "error": abs(ours.footpoint_error - theirs[5]),
    }
    medians = ", ".join(f"{name} {np.nanmedian(gap):.2f}" for name, gap in gaps.items())
    work = f"`footpoints`, {wind.sizes['time']:,} hours on WSO's maps"
    yield Row(work, seconds, "sunkit-magex", peer_seconds, 2, f"median degrees apart: {medians}")


def agreement_on_gong(cells=(30, 35, 40, 50)):
    """The plain script reads the files itself, so the maps' reader is checked too."""
    wind = hc.read_wind([DATA / f"wind/omni2/omni2_{year}.dat" for year in (2006, 2007)])
    apart = {count: [] for count in cells}
    for path in sorted((DATA / "sun/synoptic/gong").iterdir()):
        ours = wind.wind.footpoints(path).compute().dropna("time", subset=["model_polarity"])
        starts = ours.carrington_latitude.values, ours.carrington_longitude.values
        feet = ours.footpoint_latitude.values, ours.footpoint_longitude.values
        for count in cells:
            solution = pfss.pfss(pfss.Input(sunpy.map.Map(path), count, 2.5))
            theirs = feet_of(trace(solution, *starts, 2.49))
            apart[count].extend(angular_distance(*feet, *theirs))
    for count, angles in apart.items():
        within, lost = np.less(angles, 1).mean(), np.isnan(angles).mean()
        print(f"{count} radial cells: {within:.1%} of {len(angles):,} hours within 1 degree;")
        print(f"  {lost:.1%} have no footpoint on one side, and count against that")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--start", default="2003-01-22")
    parser.add_argument("--end", default="2003-04-11")
    parser.add_argument("--gong", action="store_true")
    args = parser.parse_args()
    if args.gong:
        agreement_on_gong()
    else:
        print(HEADER, *rows(args.start, args.end), sep="\n")
