import astropy.units as u
import dask
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from astropy.coordinates import SkyCoord
from astropy.time import Time
from astropy.utils import iers
from sunpy.coordinates import HeliocentricInertial, HeliographicCarrington, get_earth, sun

import heliocube as hc
from heliocube.plot.carrington import stack


@pytest.mark.parametrize(("source", "place"), [("OMNI", 1), ("ACE", 0.99)])
def test_backmap_agrees_with_sunpy(source, place):
    time = pd.date_range("1998-02-01", "2011-08-01", periods=25).round("h")
    speed = np.linspace(280, 900, 25)
    found = xr.Dataset(
        {"proton_speed": ("time", speed)}, {"time": time}, {"source": source}
    ).wind.backmap()
    with iers.conf.set_temp("auto_download", False):
        earth = get_earth(Time(time)).transform_to(HeliocentricInertial)
        launch = Time(time) - (place * earth.distance - 2.5 * u.R_sun) / (speed * u.km / u.s)
        parcel = SkyCoord(
            earth.lon, earth.lat, 2.5 * u.R_sun, frame=HeliocentricInertial(obstime=launch)
        )
        expected = parcel.transform_to(HeliographicCarrington(obstime=launch, observer="earth"))
        turns = sun.carrington_rotation_number(launch)
    assert np.abs((found.carrington_longitude - expected.lon.deg + 180) % 360 - 180).max() < 0.05
    np.testing.assert_allclose(found.carrington_latitude, expected.lat.deg, atol=0.05)
    assert np.abs(found.launch_time - launch.datetime64).max() < np.timedelta64(1, "m")
    place_in_turn = found.carrington_rotation + 1 - found.carrington_longitude / 360
    np.testing.assert_allclose(place_in_turn, turns, atol=0.02)


def test_transients_link_to_the_regions_they_left(no_compute):
    groups = hc.simulate.sun_regions(400, cadence="1D")
    wind = hc.simulate.wind(400, regions=groups, chunk=1000)
    events = hc.simulate.wind_events(400, regions=groups)
    with no_compute():
        lazy = hc.link(wind, groups)
    (linked,) = dask.compute(lazy)
    xr.testing.assert_identical(linked, hc.link(wind.compute(), groups))
    middle = linked.sel(
        time=(events.start + (events.end - events.start) / 2).values, method="nearest"
    )
    seen = middle.launch_time.notnull().values
    assert seen.sum() > 25
    assert (middle.noaa.values == events.noaa)[seen].mean() >= 0.9
    assert np.median(
        np.abs(middle.launch_time.values - events.launch_time.values)[seen]
    ) < pd.Timedelta("1h")


def test_the_link_is_the_nearest_region_and_none_without_a_frame():
    wind = hc.simulate.wind(12, gaps=False)
    rng = np.random.default_rng(0)
    regions = xr.Dataset(
        {
            "time": ("region", np.full(9, np.datetime64("2002-01-04", "ns"))),
            "latitude": ("region", rng.uniform(-30, 30, 9)),
            "carrington_longitude": ("region", rng.uniform(0, 360, 9)),
            "track": ("region", np.arange(9) + 50),
        },
        {"region": 10**15 + np.arange(9)},
    )
    linked = hc.link(wind, regions).compute()
    covered = abs(linked.launch_time - regions.time[0].values) <= np.timedelta64(12, "h")
    assert covered.any()
    assert ((linked.track >= 0) == covered).all()
    assert linked.source_distance[~covered].isnull().all()
    hour = linked.sel(time=covered).isel(time=0)
    source = SkyCoord(hour.carrington_longitude.item(), hour.carrington_latitude.item(), unit="deg")
    apart = source.separation(
        SkyCoord(regions.carrington_longitude.values, regions.latitude.values, unit="deg")
    ).deg
    assert (hour.region, hour.track) == (10**15 + apart.argmin(), 50 + apart.argmin())
    assert hour.source_distance == pytest.approx(apart.min(), abs=0.3)


def test_real_reports_link_without_images(data):
    omni = hc.read_wind(data / "wind/omni2/omni2_2011.dat")
    linked = hc.link(omni, data / "catalogs/SRS_2008-2011.tar.gz")
    assert (linked.noaa > 11_000).mean() > 0.9
    # NOAA 11158 had its X2 flare on 2011-02-15, facing Earth; the ICME came on the 18th.
    assert 11158 in linked.noaa.sel(time=slice("2011-02-17", "2011-02-19"))


def test_the_streams_of_2008_stand_as_columns(data):
    omni = hc.read_wind(data / "wind/omni2/omni2_2008.dat")
    grid = stack(omni, omni.proton_speed, bins=36).to_pandas().iloc[1:-1]
    following = grid.corrwith(grid.shift(), axis=1).dropna()
    assert following.median() > 0.75
    assert grid.median().max() > 570 > 380 > grid.median().min()
