import sys

import astropy.units as u
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from astropy.coordinates import SkyCoord
from astropy.utils import iers

import heliocube as hc
from heliocube.errors import InputError
from heliocube.geometry import angular_distance, earth_ephemeris
from heliocube.io.synoptic import meridian_time
from heliocube.plot.corona import corona_map
from heliocube.sources import ambient
from heliocube.sources.charts import chart_of
from heliocube.sources.corona import Corona

ROTATIONS = (2066, 2067, 2068)
AXIS = (40, 100)


def foot_of_dipole(colatitude, top=2.5):
    """Return where a dipole's line lands: it keeps sin^2 (2 / r + r^2 / top^3)."""
    return np.degrees(np.arcsin(np.sin(np.radians(colatitude)) * np.sqrt(3 / top / (2 + top**-3))))


@pytest.fixture(scope="module")
def maps(dipole_maps):
    return dipole_maps(ROTATIONS, AXIS)


@pytest.fixture(scope="module")
def traced(steady_wind, maps):
    return steady_wind.wind.footpoints(maps)


def test_a_tilted_dipole_gives_the_analytic_footpoints(traced):
    found = traced.dropna("time")
    assert found.sizes["time"] == traced.launch_time.count()
    above = angular_distance(*AXIS, found.carrington_latitude, found.carrington_longitude)
    below = angular_distance(*AXIS, found.footpoint_latitude, found.footpoint_longitude)
    clear = abs(above - 90) > 3
    above, below, found = above[clear], below[clear], found.sel(time=clear)
    np.testing.assert_array_equal(found.model_polarity, np.sign(90 - above))
    np.testing.assert_array_equal(found.sector_mismatch, above > 90)
    above, below = 90 - abs(above - 90), 90 - abs(below - 90)
    np.testing.assert_allclose(below, foot_of_dipole(above), atol=1)
    np.testing.assert_allclose(found.edge_distance, foot_of_dipole(90) - below, atol=1.5)

    cos, sin = np.cos(np.radians(below)), np.sin(np.radians(below))
    photosphere = np.hypot((2 + 2.5**-3) * cos, (1 - 2.5**-3) * sin)
    expansion = photosphere / (3 / 2.5 * np.cos(np.radians(above)))
    np.testing.assert_allclose(found.expansion_factor, expansion, rtol=0.06)


def test_the_error_is_that_of_other_speeds_and_source_surfaces(steady_wind, maps, traced):
    maps = maps.sel(rotation=[2067])
    exact = steady_wind.wind.footpoints(maps, travel_error=0)
    place = "footpoint_latitude", "footpoint_longitude"
    others = [steady_wind.wind.footpoints(maps, source_surface=top) for top in (2, 3)]
    moves = [angular_distance(*(x[n] for x in (exact, other) for n in place)) for other in others]
    np.testing.assert_allclose(exact.footpoint_error, np.hypot(*moves) / 2, atol=1e-3)
    assert (traced.footpoint_error > exact.footpoint_error).sum() == exact.footpoint_error.count()


def test_it_is_lazy_and_solves_each_map_once(steady_wind, maps, traced, no_compute, monkeypatch):
    with no_compute():
        lazy = steady_wind.chunk(time=7).wind.footpoints(maps.chunk(rotation=2))
    assert lazy.chunksizes["time"][0] == 7
    solved = []
    monkeypatch.setattr(ambient, "Corona", lambda *given: solved.append(given) or Corona(*given))
    xr.testing.assert_identical(lazy.compute(), traced)
    assert len(solved) == 3 * len(ROTATIONS)


def test_no_map_no_footpoint(steady_wind, maps, traced):
    found = steady_wind.wind.footpoints(maps.sel(rotation=2067))
    inside = found.carrington_rotation == 2067
    for name in ambient.TRACED:
        xr.testing.assert_equal(found[name], traced[name].where(inside))
    assert (found.sector_mismatch[~inside] == -1).all()
    for useless in (maps.assign_coords(rotation=[1900, 1901, 2200]), maps.where(maps.latitude > 0)):
        assert not steady_wind.wind.footpoints(useless).model_polarity.count()


def test_unseen_poles_are_filled_and_unseen_longitudes_give_nothing(steady_wind, maps, traced):
    seen = (abs(maps.latitude) < 75) & ((maps.longitude < 80) | (maps.longitude > 120))
    found = steady_wind.wind.footpoints(maps.where(seen))
    assert not found.footpoint_latitude.where(abs(traced.carrington_longitude - 100) < 20).count()
    far = found.footpoint_latitude.where(abs(traced.carrington_longitude - 280) < 40)
    assert far.count() > 50
    assert abs(far - traced.footpoint_latitude).max() < 5


def test_a_fine_map_is_averaged_to_a_degree():
    field = np.random.default_rng(0).normal(size=(360, 720))
    chart = chart_of(field, 0.25)
    np.testing.assert_allclose(chart.field, field.reshape(180, 2, 360, 2).mean((1, 3)), atol=1e-6)
    assert chart.origin == 0


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize(("distance", "ahead"), [(0.2, 170), (5.0, -100)])
def test_any_spacecraft_takes_the_map_nearest_its_launch(dipole_maps, distance, ahead, lazy):
    time = pd.date_range("2008-02-10", periods=60, freq="1D")
    place = {
        "observer_distance": np.full(60, distance),
        "observer_latitude": np.full(60, 50.0),
        "observer_longitude": (earth_ephemeris(time).carrington_longitude + ahead) % 360,
    }
    wind = xr.Dataset(
        {"proton_speed": ("time", np.full(60, 400.0))},
        {"time": time, **{name: ("time", values) for name, values in place.items()}},
    )
    rotations = np.arange(2064, 2070)
    maps = dipole_maps(rotations, shape=(20, 36))
    maps = maps * (-1.0) ** maps.rotation
    found = (wind.chunk(time=25) if lazy else wind).wind.footpoints(maps).compute()
    crossings = meridian_time(rotations[:, None], found.carrington_longitude.values)
    nearest = rotations[abs(crossings - found.launch_time.values).argmin(axis=0)]
    np.testing.assert_array_equal(found.model_polarity, (-1.0) ** nearest)
    np.testing.assert_allclose(found.footpoint_latitude, 90 - foot_of_dipole(40), atol=1.5)
    assert list(wind.isel(time=slice(0)).wind.footpoints(maps)) == list(found)


def test_mistakes_are_named(steady_wind, maps, monkeypatch):
    with pytest.raises(InputError, match="maps of the whole Sun"):
        steady_wind.wind.footpoints(maps.sel(latitude=slice(-60, 60)))
    with pytest.raises(InputError, match="proton_speed"):
        steady_wind[["Br"]].wind.footpoints(maps)
    monkeypatch.setitem(sys.modules, "sunkit_magex.pfss", None)
    with pytest.raises(InputError, match="'corona' extra"):
        steady_wind.wind.footpoints(maps)


def test_a_region_is_named_only_beside_the_footpoint(steady_wind, maps, traced):
    agreeing = traced.sel(time=traced.sector_mismatch == 0).isel(time=40)
    days = pd.date_range("2008-01-25", "2008-04-15")
    regions = pd.DataFrame({"time": days, "noaa": 10980}).assign(
        latitude=float(agreeing.footpoint_latitude),
        carrington_longitude=float(agreeing.footpoint_longitude),
    )
    linked = hc.link(steady_wind, regions, maps=maps, edge=5 * u.deg)
    xr.testing.assert_identical(linked, hc.link(traced, regions, edge=5 * u.deg))
    apart = angular_distance(
        linked.footpoint_latitude,
        linked.footpoint_longitude,
        *regions.iloc[0][["latitude", "carrington_longitude"]],
    )
    np.testing.assert_allclose(linked.source_distance, apart, atol=0.5)
    expected = np.select(
        [linked.sector_mismatch != 0, linked.source_distance <= 10, linked.edge_distance <= 5],
        ["unknown", "active_region", "coronal_hole_edge"],
        "coronal_hole_interior",
    )
    assert len(set(expected)) == 4
    np.testing.assert_array_equal(hc.meanings(linked.source_type), expected)
    np.testing.assert_array_equal(linked.noaa, np.where(expected == "active_region", 10980, -1))
    assert "active_region" not in hc.meanings(hc.link(traced, None).source_type)


def test_the_figure_shows_the_footpoints_of_one_rotation(maps, traced):
    ax = corona_map(maps, traced, traced.sector_mismatch)
    assert ax.get_title() == "Carrington rotation 2067"
    names = [text.get_text() for text in ax.get_legend().get_texts()]
    assert names == ["open, outward", "open, inward", "current sheet", "agrees", "disagrees"]
    drawn = np.vstack([dots.get_offsets() for dots in ax.collections[-2:]])
    shown = traced.footpoint_longitude[traced.carrington_rotation == 2067]
    np.testing.assert_allclose(np.sort(drawn[:, 0]), np.sort(shown))


def test_real_footpoints_agree_with_sunkit_magex_used_plainly(data):
    import sunpy.map
    from sunkit_magex import pfss

    path = sorted((data / "sun/synoptic/gong").iterdir())[5]
    wind = hc.read_wind(data / "wind/omni2/omni2_2007.dat").isel(time=slice(None, None, 3))
    found = wind.wind.footpoints(path).compute().dropna("time")
    assert found.sizes["time"] > 200
    with iers.conf.set_temp("auto_download", False):
        solution = pfss.pfss(pfss.Input(sunpy.map.Map(path), 40, 2.5))
        above = found.carrington_longitude.values * u.deg, found.carrington_latitude.values * u.deg
        seeds = SkyCoord(*above, 2.49 * u.R_sun, frame=solution.coordinate_frame)
        lines = list(pfss.tracing.PerformanceTracer().trace(seeds, solution))
        feet = np.array([(f.lat.deg, f.lon.deg) for f in (line.solar_footpoint for line in lines)])
    apart = angular_distance(*feet.T, found.footpoint_latitude, found.footpoint_longitude)
    assert (apart < 1).mean() >= 0.95
    assert (found.model_polarity == [line.polarity for line in lines]).mean() >= 0.95


def test_the_model_gets_the_real_sectors(data):
    wind = hc.read_wind(data / "wind/omni2/omni2_2003.dat").sel(time=slice("2003-02", "2003-04"))
    found = wind.wind.footpoints(data / "sun/synoptic/wso").compute()
    assert found.footpoint_latitude.count() == wind.proton_speed.count()
    assert (found.model_polarity == np.sign(wind.Br - wind.Bt)).mean() > 0.85
