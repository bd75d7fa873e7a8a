"""Who took the data, and where."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import heliocube as hc
from heliocube import missions
from heliocube.errors import InputError
from heliocube.geometry import AU, earth_ephemeris
from heliocube.io.wind.place import with_place

PLACE = ["observer_distance", "observer_latitude", "observer_longitude"]


@pytest.fixture
def orbit(table):
    """`orbit(distance, ...)` gives a table from a circular orbit."""

    def make(distance, rows=240, start="2021-01-01", longitude=0.0):
        frame = table(rows, start=start)
        days = (frame.index - pd.Timestamp("2021")) / pd.Timedelta("1D")
        turned = longitude + (0.9856 * distance**-1.5 - 14.1844) * days
        return frame.assign(**dict(zip(PLACE, (distance, 3.0, turned % 360), strict=True)))

    return make


@pytest.mark.parametrize(("spacecraft", "share"), [(None, 0.99), ("wind", 0.99), ("OMNI", 1)])
def test_near_earth_the_place_is_earths(table, spacecraft, share):
    ds = hc.read_wind(table(3000, "173h", "1965"), spacecraft=spacecraft)
    earth = earth_ephemeris(ds.time.values)
    assert (set(ds.coords), missions.near_earth(ds)) == ({"time", *PLACE}, True)
    np.testing.assert_allclose(ds.observer_distance, share * earth.distance / AU, atol=2e-4)
    np.testing.assert_allclose(ds.observer_latitude, earth.latitude, atol=0.01)
    turned = ds.observer_longitude.values - earth.carrington_longitude
    assert np.abs((turned + 180) % 360 - 180).max() < 0.015
    assert any("taken to be near Earth" in note for note in ds.notes) == (spacecraft is None)
    assert ds.source == {None: "unknown", "wind": "Wind", "OMNI": "OMNI"}[spacecraft]


def test_a_cube_saved_as_a_table_is_where_it_was(table, orbit, save):
    for frame, near in ((table(), True), (orbit(0.96, longitude=100), False)):
        ds = hc.read_wind(frame)
        again = hc.read_wind(save("t.csv", ds.to_dataframe()))
        xr.testing.assert_equal(again, ds)
        assert missions.near_earth(ds) == missions.near_earth(again) == near


def test_a_place_that_the_user_sets_overrules_earths(table):
    ds = hc.read_wind(table(), spacecraft="ACE")
    for distance in (0.3, ds.observer_distance * 0.3):
        moved = ds.assign_coords(observer_distance=distance)
        again = hc.read_wind(moved)
        assert not missions.near_earth(moved)
        assert (again.source, missions.near_earth(again)) == ("unknown", False)


def test_ranges_fit_the_distance(table):
    frame = table(4).assign(proton_density=[5, 6, 1400, 999.9], Br=[1, 2, -800, -999.9])
    kept = lambda ds: (int(ds.proton_density.count()), int(ds.Br.count()))  # noqa: E731
    assert kept(hc.read_wind(frame)) == (2, 2)
    assert kept(hc.read_wind(frame, spacecraft="PSP")) == (3, 3)
    assert kept(hc.read_wind(frame.assign(observer_distance=0.1))) == (3, 3)
    assert kept(hc.read_wind(frame.assign(observer_distance=0.9), spacecraft="PSP")) == (2, 2)


def test_earths_frames_are_not_turned_into_a_far_spacecrafts(table):
    frame = table(names=["Bgse_x", "Bgse_y", "Bgse_z"])
    assert "Br" in hc.read_wind(frame)
    assert "Br" not in hc.read_wind(frame, spacecraft="STEREO-A")


def test_only_those_near_earth_fill_each_others_gaps(table, orbit):
    def cube(frame, name):
        return hc.read_wind(frame, spacecraft=name)

    ace, wind = cube(table().drop(table().index[5:9]), "ACE"), cube(table(seed=1), "Wind")
    for inputs in ([ace, wind], [wind, ace]):
        merged = hc.read_wind(inputs)
        assert merged.source == "ACE+Wind"
        np.testing.assert_array_equal(merged.Bmag, ace.Bmag.fillna(wind.Bmag))
    far = cube(orbit(4.7), "Ulysses")
    with pytest.raises(InputError, match=r"Ulysses at 4.7 AU .* and ACE near Earth"):
        hc.read_wind([ace, far])
    for other in (table(), orbit(4.7), cube(table(), "PSP")):
        with pytest.raises(InputError, match="cannot be merged"):
            hc.read_wind([far, other])
    assert (
        hc.read_wind([far, table()[:0:-1].shift(17, "365D")], spacecraft="uy").source == "Ulysses"
    )


def test_unnamed_tables_merge_only_along_one_path(table, orbit):
    whole = orbit(0.3, 1000)
    xr.testing.assert_equal(hc.read_wind([whole[600:], whole[:620]]), hc.read_wind(whole))
    for other in (orbit(0.7), orbit(0.3, longitude=90), orbit(0.3, start="2023"), table()):
        with pytest.raises(InputError, match="name it with the spacecraft option"):
            hc.read_wind([whole, other])


def test_a_wrong_name_is_refused(table, orbit):
    with pytest.raises(InputError, match=r"one of ACE, .*not 'Ulyses'"):
        hc.read_wind(table(), spacecraft="Ulyses")
    with pytest.raises(InputError, match="far from Earth, where ACE never is"):
        hc.read_wind(orbit(0.3), spacecraft="ACE")
    with pytest.raises(InputError, match="from PSP, not Ulysses"):
        hc.read_wind(hc.read_wind(table(), spacecraft="PSP"), spacecraft="Ulysses")
    assert hc.read_wind(orbit(5), spacecraft="Juno").source == "Juno"


def test_a_coarser_table_of_places_is_interpolated_but_not_across_its_gaps(orbit):
    whole = orbit(0.3, 24 * 30 + 1, longitude=20)
    daily = whole[PLACE][::24].drop(pd.to_datetime(["2021-01-20", "2021-01-21"]))
    ds = hc.read_wind([whole.drop(columns=PLACE), daily], spacecraft="PSP")
    gap = (whole.index > "2021-01-19T01") & (whole.index < "2021-01-21T23")
    assert (ds.observer_longitude.isnull() == gap).all()
    turned = (ds.observer_longitude.values - whole.observer_longitude + 180) % 360 - 180
    assert turned[:"2021-01-19T00"].abs().max() < 1e-3


@pytest.mark.parametrize("distance", [None, 0.3])
def test_the_place_goes_through_a_store_and_resampling(
    tmp_path, table, orbit, no_compute, distance
):
    frame = table(240) if distance is None else orbit(distance, longitude=20)
    ds, store = hc.read_wind(frame), tmp_path / "s.zarr"
    hc.ingest(frame[100:], store)
    hc.ingest(frame[:100], store)
    xr.testing.assert_equal(xr.open_zarr(store), ds)
    stored = hc.open(store)
    with no_compute():
        daily = stored.wind.resample("1D", min_samples=2)
        assert missions.near_earth(daily) == (distance is None)
    xr.testing.assert_allclose(daily, hc.read_wind(frame, cadence="1D"))


def test_a_cube_without_a_place_is_given_one_lazily(table, no_compute):
    ds = hc.read_wind(table(), spacecraft="OMNI")
    bare = ds.reset_coords(drop=True).chunk(time=7)
    with no_compute():
        placed = with_place(bare)
    xr.testing.assert_identical(placed, ds)
    assert "observer_distance" not in with_place(bare.assign_attrs(source="UY"))


def test_wind_that_is_scaled_stays_marked_and_apart(orbit):
    ds = hc.read_wind(orbit(0.3))
    scaled = ds.wind.to_1au()
    xr.testing.assert_equal(hc.read_wind(scaled).wind.to_1au(), scaled)
    with pytest.raises(InputError, match="Bmag is scaled to 1 AU in table 1 and not in table 2"):
        hc.read_wind([scaled, ds])
