"""STARA beside its peers on one core, then the other `sun` calls."""

import contextlib
import io
from functools import partial

import astropy.units as u
import cv2
import dask
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from harness import DATA, Row, best

import heliocube as hc
from heliocube.geometry import cube_coords, view_from_earth
from heliocube.plot import sun as plot

PAIR = [DATA / "sun/mdi" / name for name in ("fd_Ic_6h_01d.fits", "fd_M_96m_01.fits")]
SAME_WORK = {"spot_radius": 50 * u.arcsec, "reject_faculae": False}


@contextlib.contextmanager
def one_core():
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    with dask.config.set(num_workers=1):
        yield
    cv2.setNumThreads(threads)


def repeated(cube, count):
    """Show one frame again each minute, so that every frame but the first has a predecessor."""
    times = cube.time.values[0] + np.arange(count) * np.timedelta64(1, "m")
    return cube.isel(time=[0] * count).assign_coords(time=times)


def stara(pair):
    from sunkit_image.stara import stara as peer

    image = pair.sun.to_map("continuum")
    # The peer takes its "radius" as a diameter, and its threshold in counts.
    image.data[~np.isfinite(image.data)] = 0
    counts = 0.10 * np.median(image.data[412:612, 412:612])
    options = {"circle_radius": 101 * u.arcsec, "median_box": 6 * u.arcsec, "threshold": counts}
    peer_seconds, theirs = best(lambda: peer(image, **options), 2, warm=False)
    seconds, ours = best(lambda: pair.sun.stara(**SAME_WORK)[0].values, 7)
    theirs, ours = theirs & (ours >= 0), ours > 0
    found, ratio = ours[theirs].mean(), ours.sum() / theirs.sum()
    check = f"finds {found:.0%} of the peer's spot pixels, and {ratio:.2f} times as many"
    work = "STARA, one MDI frame, same median and disk"
    yield Row(work, seconds, "sunkit-image", peer_seconds, 40, check)

    pixels = image.data.astype("f4")
    disk = (np.hypot(*np.mgrid[-25:26, -25:26]) <= 25).astype(np.uint8)

    def by_opencv():
        filtered = cv2.medianBlur(pixels, 3)
        return filtered < 0.9 * cv2.morphologyEx(filtered, cv2.MORPH_CLOSE, disk)

    peer_seconds, theirs = best(by_opencv, 3)
    check = f"{theirs[ours].mean():.0%} of its spot pixels are the peer's"
    yield Row(work, seconds, "OpenCV's closing", peer_seconds, 2, check)


def smart(pair):
    """No other library does this work, so it has no peer."""
    seconds, table = best(repeated(pair.drop_vars("continuum"), 16).sun.regions)
    check = f"{table.sizes['region'] // 16} regions a frame; 16 frames of solar maximum"
    yield Row("SMART with transient test and properties, per frame", seconds / 16, check=check)


def at_two_sizes(work, call, cubes, dim):
    """Time a call for each frame or map: of a cube and of a tenth of it, in memory and on Dask."""
    call(cubes[0])
    few, few_lazy, many, many_lazy = (
        best(partial(call, each), 1, warm=False)[0] / cube.sizes[dim]
        for cube in cubes
        for each in (cube, cube.chunk({dim: 1}))
    )
    check = f"on Dask {many_lazy:.2g} s; of a tenth as many {few:.2g} s, on Dask {few_lazy:.2g} s"
    return Row(f"{work}, each of {cubes[1].sizes[dim]}", many, check=check)


def computed(name, cube):
    return getattr(cube.sun, name)().compute()


def calls(pair):
    cubes = repeated(pair, 7), repeated(pair, 70)
    names = "geometry", "stara", "smart", "neutral_line", "r_value", "segment", "regions", "spots"
    for name in names:
        yield at_two_sizes(f"`sun.{name}`, MDI frames", partial(computed, name), cubes, "time")
    maps = hc.read_synoptic(DATA / "sun/synoptic/hmi").load()
    some = [maps.isel(rotation=slice(count)) for count in (7, 70)]
    yield at_two_sizes("`sun.regions`, HMI maps", partial(computed, "regions"), some, "rotation")
    few = repeated(pair, 8)
    for method in "jsoc", "moon":
        seconds, _ = best(lambda method=method: pair.sun.r_value(method), 1)
        yield Row(f"`sun.r_value('{method}')`, one MDI frame", seconds)
    seconds, _ = best(lambda: pair.sun.neutral_line(preset="moon2016"), 1, warm=False)
    yield Row("`sun.neutral_line` by fast marching, one MDI frame", seconds)
    table = few.sun.regions()
    largest = table.isel(region=table.track == table.track[table.unsigned_flux.argmax("region")])
    yield Row("`sun.cutout`, per MDI frame", best(lambda: few.sun.cutout(largest), 1)[0] / 8)
    yield Row(f"`sun.to_table`, {table.sizes['region']} rows", best(table.sun.to_table, 1)[0])
    cutouts = hc.read_cutouts(DATA / "sun/sharp")
    yield Row("`sun.regions`, 8 SHARP cutouts from their files", best(cutouts.sun.regions, 1)[0])
    yield Row("`plot.masks`, one MDI frame, saved", best(lambda: saved(plot.masks(pair)), 1)[0])


def saved(ax):
    ax.figure.savefig(io.BytesIO(), format="png")
    plt.close(ax.figure)


def large():
    fine = hc.simulate.sun(1).compute().isel(x=np.arange(4096) // 4, y=np.arange(4096) // 4)
    fine = fine.assign_coords(cube_coords(view_from_earth(fine.time.values, 4096)))
    yield Row("`sun.segment`, one simulated 4096 x 4096 frame", best(fine.sun.segment, 1)[0])
    seconds, _ = best(hc.simulate.sun(80_000).sun.segment, 1, warm=False)
    yield Row("`sun.segment`, building the graph of 80,000 frames", seconds)

    # Fifteen regions at a time, each seen for 200 frames.
    rng = np.random.default_rng(0)
    frame, slot = np.divmod(np.arange(1_000_000), 15)
    group = (frame + 13 * slot) // 200 * 15 + slot
    columns = {
        "time": np.datetime64("1997-01-01", "ns") + frame * np.timedelta64(96, "m"),
        "latitude": slot * 5.0 - 35 + rng.normal(0, 0.3, frame.size),
        "longitude": (frame + 13 * slot) % 200 * 0.88 - 88,
        "carrington_longitude": group * 11.0 % 360,
        "noaa": group + 1,
        **dict.fromkeys(("area", "spot_area"), rng.lognormal(6, 0.2, frame.size)),
        "unsigned_flux": rng.lognormal(50, 0.1, frame.size),
    }
    table = pd.DataFrame(columns).rename_axis("region").to_xarray()
    seconds, table = best(table.sun.track, 1)
    check = f"{table.track.max().item()} tracks of {np.unique(group).size} planted"
    yield Row("`sun.track`, 1M simulated rows", seconds, check=check)
    yield Row("`sun.select`, 1M rows", best(lambda: table.sun.select(per_track=1), 1)[0])
    flares = table[["time", "noaa"]].isel(region=slice(None, None, 40)).to_dataframe()
    flares = flares.assign(start=flares.time, peak_flux=1e-6, goes_class="C1.0")
    yield Row("`sun.flares`, 1M rows, 25,000 flares", best(lambda: table.sun.flares(flares), 1)[0])
    yield Row("`plot.butterfly`, 1M rows, saved", best(lambda: saved(plot.butterfly(table)), 1)[0])


def rows():
    pair = hc.read_images(PAIR).compute()
    with one_core():
        yield from stara(pair)
        yield from smart(pair)
    yield from calls(pair)
    yield from large()
