import numpy as np
import pandas as pd
import pytest
import xarray as xr


@pytest.fixture(scope="session")
def dipole_maps():
    """`dipole_maps(rotations, axis)` gives maps of a dipole whose north is at (lat, lon) `axis`."""

    def make(rotations, axis=(90, 0), shape=(45, 90)):
        latitude = np.degrees(np.arcsin((2 * np.arange(shape[0]) + 1) / shape[0] - 1))
        longitude = (np.arange(shape[1]) + 0.5) * 360 / shape[1]
        north, west = np.meshgrid(np.radians(latitude), np.radians(longitude), indexing="ij")
        up, along = np.radians(axis)
        field = np.sin(north) * np.sin(up) + np.cos(north) * np.cos(up) * np.cos(west - along)
        return xr.Dataset(
            {"Br": (("rotation", "latitude", "longitude"), np.stack([5 * field] * len(rotations)))},
            {"rotation": list(rotations), "latitude": latitude, "longitude": longitude},
        )

    return make


@pytest.fixture(scope="session")
def steady_wind():
    """Wind that left the Sun in rotations 2066 to 2068, with the field pointing away."""
    time = pd.date_range("2008-02-10", periods=360, freq="4h")
    speed = np.random.default_rng(0).uniform(350, 650, len(time))
    speed[::17] = np.nan
    ones = np.ones(len(time))
    columns = {"proton_speed": speed, "Br": 3 * ones, "Bt": -3 * ones}
    return xr.Dataset({name: ("time", values) for name, values in columns.items()}, {"time": time})
