from dataclasses import replace

import dask.array as da
import numpy as np
import pytest
import xarray as xr

import heliocube as hc
from heliocube.geometry import angular_distance, cube_coords, rotate_longitude, view_from_earth

START = np.datetime64("2002-06-06T12:00", "ns")  # B0 is 0


class Planter:
    """Make cubes with known content."""

    def frames(self, count=1, size=256, minutes=96, zoom=False, **changes):
        """Full disks, or with `zoom` the middle of the disk at MDI's scale."""
        scale = {"scale_x": 2.0, "scale_y": 2.0} if zoom else {}
        times = START + np.arange(count) * np.timedelta64(minutes, "m")
        return view_from_earth(times, size, **scale | changes)

    def disk(self, frame, latitude, longitude, radius):
        """The pixels of a circle on the Sun that turns with it; placed as at the first frame."""
        seconds = (frame.time - START) / np.timedelta64(1, "s")
        surface = frame.locate()
        centre = latitude, rotate_longitude(longitude, latitude, seconds)
        return angular_distance(surface.latitude, surface.longitude, *centre) < radius

    def bipole(self, frame, latitude, longitude, radius=2.5, gauss=800):
        west, east = (self.disk(frame, latitude, longitude + d, radius) for d in (2, -2))
        return gauss * (west.astype(float) - east)

    def cube(self, frames, magnetogram=None, continuum=None):
        has = {"has_magnetogram": magnetogram is not None, "has_continuum": continuum is not None}
        shape = (len(frames), *frames[0].shape)
        images = {
            name: (
                ("time", "y", "x"),
                np.broadcast_to(np.nan if values is None else values, shape).astype("f4"),
            )
            for name, values in {"magnetogram": magnetogram, "continuum": continuum}.items()
        }
        return xr.Dataset(images, cube_coords([replace(frame, **has) for frame in frames]))

    def counted(self, cube, chunk=1):
        """Return a lazy copy, and the list to which it adds each (variable, frame) that is read."""
        reads = []

        def lazy(name):
            values = cube[name].to_numpy()

            def read(block_info):
                first, last = block_info[None]["array-location"][0]
                reads.extend((name, i) for i in range(first, last))
                return values[first:last]

            chunks = da.core.normalize_chunks((chunk, -1, -1), values.shape)
            meta = np.empty((0, 0, 0), "f4")
            return cube[name].dims, da.map_blocks(read, chunks=chunks, dtype="f4", meta=meta)

        return cube.assign({name: lazy(name) for name in ("continuum", "magnetogram")}), reads


@pytest.fixture(scope="session")
def plant():
    return Planter()


@pytest.fixture(scope="session")
def mission():
    """Eight simulated frames, in memory."""
    return hc.simulate.sun(8, size=256, random_state=1).compute()


@pytest.fixture(scope="session")
def pair(data):
    """The real MDI pair of 2002-03-31."""
    names = "fd_Ic_6h_01d.fits", "fd_M_96m_01.fits"
    return hc.read_images([data / "sun/mdi" / name for name in names]).compute()
