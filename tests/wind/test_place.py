import dask
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import heliocube as hc
from heliocube.geometry import earth_ephemeris

OMEGA, AU_KM = 2 * np.pi / (25.38 * 86400), 1.495978707e8


def spiral(distance, speed=400.0, latitude=0.0, sector=1):
    """Parker's wind at a place, written out from its formulas."""
    radial = sector * 3 / distance**2
    tangential = -radial * OMEGA * distance * AU_KM * np.cos(np.radians(latitude)) / speed
    values = {
        "proton_speed": speed,
        "proton_density": 5 / distance**2,
        "proton_temp": 1e5 / distance**0.7,
        "Br": radial,
        "Bt": tangential,
        "Bn": 0.0,
        "Bmag": np.hypot(radial, tangential),
    }
    place = {"observer_distance": distance, "observer_latitude": latitude}
    return xr.Dataset(values, place)


@given(st.floats(0.05, 40), st.floats(200, 900), st.floats(-85, 85), st.sampled_from([1, -1]))
def test_a_spiral_anywhere_becomes_the_one_at_1_au(distance, speed, latitude, sector):
    there = spiral(distance, speed, latitude, sector)
    scaled = there.wind.derive().wind.to_1au()
    expected = spiral(1.0, speed, latitude, sector).wind.derive()
    xr.testing.assert_allclose(scaled.reset_coords(drop=True), expected.reset_coords(drop=True))
    xr.testing.assert_identical(scaled.wind.to_1au(), scaled)
    assert scaled.observer_distance == distance
    assert there.wind.polarity() == scaled.wind.polarity() == sector
    assert there.wind.scheme("X15") == expected.wind.scheme("X15")


def test_near_earth_nothing_changes(ace):
    xr.testing.assert_identical(ace.wind.to_1au(), ace)


@pytest.fixture(scope="module")
def ulysses(data):
    return hc.read_wind(data / "wind/spacecraft/ulysses_1990_2001.parquet")


def test_ulysses_polar_wind_is_coronal_hole(data, ulysses):
    years = ulysses.sel(time=slice("1993", "1997"))
    polar = (
        (abs(years.observer_latitude) > 50) & years.Bmag.notnull() & years.proton_speed.notnull()
    )
    model = hc.read_wind(data / "wind/omni2/omni2_200[3-6].dat").wind.fit(random_state=0)
    assert (hc.meanings(model.predict(years).family)[polar] == "coronal_hole").mean() >= 0.95


def test_scaling_is_lazy_and_keeps_the_vector_with_its_strength(ulysses, no_compute):
    ds = ulysses.isel(time=slice(20_000, 21_000))
    with no_compute():
        lazy = ds.chunk(time=70).wind.to_1au()
    scaled = ds.wind.to_1au()
    xr.testing.assert_identical(lazy.compute(), scaled)
    before, after = ((d.Br**2 + d.Bt**2 + d.Bn**2) / d.Bmag**2 for d in (ds, scaled))
    np.testing.assert_allclose(after, before, rtol=1e-5)


def placed(**place):
    time = pd.date_range("2021-01-17", periods=3, freq="h")
    return xr.Dataset({"proton_speed": ("time", [300.0] * 3)}, {"time": time, **place})


def test_backmap_starts_from_the_observer():
    ds = placed(observer_distance=0.1, observer_latitude=-3.0, observer_longitude=355.0)
    mapped = ds.wind.backmap()
    seconds = (0.1 * AU_KM - 2.5 * 695_700) / 300
    travel = (ds.time - mapped.launch_time) / np.timedelta64(1, "s")
    np.testing.assert_allclose(travel, seconds, 1e-4)
    np.testing.assert_allclose(mapped.carrington_longitude, np.degrees(OMEGA * seconds) - 5, 1e-3)
    assert (mapped.carrington_latitude == -3).all()
    # That longitude faced Earth within half a rotation of the launch.
    facing = mapped.carrington_rotation + 1 - mapped.carrington_longitude / 360
    assert (abs(facing - earth_ephemeris(mapped.launch_time).carrington_rotation) < 0.51).all()


@pytest.mark.parametrize("call", ["to_1au", "backmap", "classify"])
def test_an_unknown_place_is_asked_for(call):
    ds = placed().assign(Bmag=("time", [90.0] * 3)).assign_attrs(source="PSP")
    with pytest.raises(hc.InputError, match=r"place of PSP.*observer_distance"):
        getattr(ds.wind, call)()


def test_a_distance_alone_gives_the_travel_time(data):
    mapped = hc.read_wind(data / "faults/psp_near_sun.cdf").wind.backmap()
    hours = (mapped.time - mapped.launch_time) / np.timedelta64(1, "h")
    assert hours[0] == pytest.approx(12.2, abs=0.05)
    assert mapped.carrington_longitude.isnull().all()
    assert "observer_longitude" in mapped.notes[-1]


@pytest.mark.parametrize("call", ["derive", "to_1au"])
def test_dask_computes_a_result_beside_its_inputs(call):
    wind = hc.simulate.wind(3, chunk=30)[["proton_speed", "Bmag", "proton_density"]] * 1
    wind = wind.assign_coords(observer_distance=("time", wind.proton_speed.data / 1000))
    (found,) = dask.compute(getattr(wind.wind, call)())
    xr.testing.assert_identical(found, getattr(wind.compute().wind, call)())
