"""Reading, geometry and ingest of MDI images."""

import shutil
import tempfile
from pathlib import Path

import astropy.units as u
import dask
import numpy as np
import pandas as pd
import sunpy.map
from astropy.io import fits
from astropy.utils import iers
from harness import DATA, Row, best
from sunpy.coordinates import sun

import heliocube as hc
from heliocube.geometry import earth_ephemeris, frames
from heliocube.io.images import ingest_images, open_images

MDI = DATA / "sun" / "mdi"
EXPORT = MDI / "mdi.fd_M_96m_lev182.19991211_000000_TAI.data.fits"
STAMP = b"1999.12.10_23:59:30_TAI"


def copies(folder, count, content):
    """Write a file under `count` times, 96 minutes apart."""
    folder.mkdir()
    assert STAMP in content
    for n, time in enumerate(pd.date_range("1996-05-01", periods=count, freq="96min")):
        stamp = f"{time:%Y.%m.%d_%H:%M:%S}_TAI".encode()
        (folder / f"{n}.fits").write_bytes(content.replace(STAMP, stamp))
    return sorted(folder.iterdir())


def thumbnail(path):
    """Return the export's whole header over 16 x 16 pixels."""
    header = fits.getheader(EXPORT, 1)
    fits.CompImageHDU(np.zeros((16, 16), np.int32), header).writeto(path)
    return path.read_bytes()


def decoding():
    frame = hc.read_images(EXPORT).magnetogram
    seconds, ours = best(lambda: frame.compute(scheduler="sync"))
    peer, theirs = best(lambda: fits.getdata(EXPORT))
    check = f"differs by {np.nanmax(np.abs(ours.values[0] - theirs)):.0e} G"
    yield Row("Read one Rice frame, one core", seconds, "astropy", peer, 2, check)


def geometry():
    (frame,), image = frames(hc.read_images(EXPORT)), sunpy.map.Map(EXPORT)
    seconds, ours = best(frame.locate)
    every_pixel, surface = sunpy.map.all_coordinates_from_map, "heliographic_stonyhurst"
    peer, theirs = best(lambda: every_pixel(image).transform_to(surface), repeat=1)
    error = np.abs(ours.latitude - theirs.lat.to_value(u.deg))[frame.disk(0.99)].max()
    yield Row("Coordinates of one frame", seconds, "sunpy", peer, 2, f"within {error:.0e} deg")
    later = frames(hc.read_images(MDI))[1]
    yield Row("Rotation map of one frame", best(lambda: frame.rotate_pixels(later))[0])
    times = np.datetime64("1998", "ns") + np.arange(7_000_000) * np.timedelta64(64, "s")
    yield Row("Earth's ephemeris, 7M times", best(lambda: earth_ephemeris(times), 1, False)[0])
    few = times[::7000]
    seconds, ours = best(lambda: earth_ephemeris(few).carrington_longitude)
    peer, theirs = best(lambda: sun.L0(few).deg, repeat=1)
    error = np.abs((ours - theirs + 180) % 360 - 180).max()
    yield Row("Earth's L0, 1,000 times", seconds, "sunpy", peer, 2, f"within {error:.0e} deg")


def opening(scratch, count=5000):
    files = copies(scratch / "small", count, thumbnail(scratch / "thumbnail.fits"))
    seconds, ds = best(lambda: hc.read_images(scratch / "small"), repeat=1, warm=False)
    peer = best(lambda: [fits.getheader(path, 1) for path in files[:200]], 1)[0] * count / 200
    name = "astropy's getheader, scaled from 200"
    yield Row(f"Open {count:,} files", seconds, name, peer, 2, f"{ds.sizes['time']:,} frames")


def ingest(scratch, count=100):
    files, store = copies(scratch / "large", count, EXPORT.read_bytes()), scratch / "mdi.zarr"
    for workers in (1, 2):
        shutil.rmtree(store, ignore_errors=True)
        with dask.config.set(num_workers=workers):
            seconds, _ = best(lambda: ingest_images(files, store), repeat=1, warm=False)
        size = sum(path.stat().st_size for path in store.rglob("*")) / count / 1e6
        check = f"{size:.1f} MB a frame"
        yield Row(f"Ingest {count} Rice frames, {workers} threads", seconds, check=check)
    seconds, _ = best(lambda: open_images(store).magnetogram.max().compute(), repeat=1)
    yield Row(f"Open and read those {count} stored frames", seconds)


def rows():
    with tempfile.TemporaryDirectory() as scratch, iers.conf.set_temp("auto_download", False):
        yield from decoding()
        yield from geometry()
        yield from opening(Path(scratch))
        yield from ingest(Path(scratch))
