"""Tracking, selection and flares, on tables."""

import astropy.units as u
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import heliocube as hc

START = pd.Timestamp("2002-01-10")
DEFAULTS = {"latitude": 10.0, "longitude": 0.0, "carrington_longitude": 100.0, "area": 1000.0}


def table(hours, **columns):
    rows = pd.DataFrame(DEFAULTS | {"unsigned_flux": 1e22, "hours": hours} | columns)
    rows["time"] = START + pd.to_timedelta(rows.pop("hours"), "h")
    return rows.rename_axis("region").to_xarray()


@pytest.mark.parametrize(
    ("hours", "columns", "tracks"),
    [
        ([0, 2, 4], {"carrington_longitude": [358.0, 1, 359]}, [1, 1, 1]),
        ([0, 47, 96], {}, [1, 1, 2]),
        ([4, 0, 2], {"latitude": [10.0, 20, 10]}, [2, 1, 2]),
        ([0, 2], {"carrington_longitude": [100.0, 107]}, [1, 2]),
        ([0, 2], {"carrington_longitude": [100.0, 107], "longitude": 60.0}, [1, 1]),
        ([0, 2], {"carrington_longitude": [100.0, 107], "area": 20000.0}, [1, 1]),
        ([0, 2, 2], {"latitude": [10.0, 10, 12], "unsigned_flux": [1e22, 1e20, 9e21]}, [1, 2, 1]),
        ([0, 2, 4], {"latitude": [10.0, 18, 18], "noaa": [7, 7, 8]}, [1, 1, 2]),
        ([0, 2, 4], {"noaa": [0, 7, -1]}, [1, 1, 1]),
        ([0, 200, 202], {"noaa": [7, 7, 8]}, [1, 1, 2]),
        ([0, 2, 4], {"noaa": [7, 0, 8]}, [1, 1, 2]),
        ([0, 2, 200], {"harp": [7, 8, 7], "noaa": [0, 0, 5]}, [1, 2, 1]),
        ([0, 2], {"harp": 7, "instrument": ["MDI", "HMI"], "latitude": [10.0, -20]}, [1, 2]),
        ([0, 2, 2], {"unsigned_flux": [1e22, np.nan, np.nan], "area": [999.0, 50, 900]}, [1, 2, 1]),
        ([], {}, []),
    ],
)
def test_tracks(hours, columns, tracks):
    assert table(hours, **columns).sun.track().track.values.tolist() == tracks


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 2**31))
def test_tracks_ignore_row_order_and_later_frames(seed):
    rng = np.random.default_rng(seed)
    rows = table(np.sort(rng.integers(0, 12, 60)) * 10, latitude=rng.uniform(0, 30, 60))
    whole = rows.sun.track()
    assert not whole.to_dataframe().duplicated(["time", "track"]).any()
    shuffled = rows.isel(region=rng.permutation(60)).sun.track()
    assert shuffled.track.sortby("region").equals(whole.track)
    early = rows.isel(region=rows.time < START + pd.Timedelta("60h")).sun.track()
    assert early.track.equals(whole.track.sel(region=early.region))


def test_the_compiled_loop_links_as_the_interpreted_one(monkeypatch):
    rng = np.random.default_rng(0)
    columns = {"latitude": rng.uniform(0, 30, 150), "noaa": rng.integers(-20, 5, 150)}
    rows = table(np.sort(rng.integers(0, 30, 150)) * 10, **columns)
    interpreted = rows.sun.track()
    monkeypatch.setattr("heliocube.sun.linking.INTERPRETED_ROWS", 0)
    assert rows.sun.track().equals(interpreted)


def test_selection():
    rows = table(
        range(6),
        longitude=[-40.0, -20, 5, 25, -29, 31],
        track=[1, 1, 1, 1, 2, 3],
        spot_area=[9, 9, np.nan, 9, 0, 9],
    )

    def kept(**options):
        return rows.sun.select(**options).region.values.tolist()

    assert kept() == [1, 2, 3, 4]
    assert kept(per_track=1) == [2, 4]
    assert kept(per_track=1, spotted=True) == [1]
    assert kept(max_longitude=None, per_track=2) == [1, 2, 4, 5]
    assert kept(max_longitude=0.1 * u.rad) == [2]
    with pytest.raises(hc.InputError, match="per_track"):
        kept(per_track=0)
    with pytest.raises(hc.InputError, match="needs a region table with track"):
        rows.drop_vars("track").sun.select(per_track=1)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 2**31), st.sampled_from([0, 6, 24, 100]))
def test_flares_match_brute_force(seed, window):
    rng = np.random.default_rng(seed)
    flux = rng.uniform(1, 9, 40)
    events = pd.DataFrame(
        {
            "start": START + pd.to_timedelta(np.r_[0, rng.integers(0, 240, 38), 239], "h"),
            "noaa": pd.array(rng.choice([1, 2, 3, None], 40), "Int64"),
            "peak_flux": flux * 1e-6,
            "goes_class": [f"C{value}" for value in flux],
        }
    )
    rows = table(rng.integers(-50, 300, 30), noaa=rng.integers(-1, 5, 30))
    for row in rows.sun.flares(events, pd.Timedelta(hours=window)).to_dataframe().itertuples():
        since = (events.start - row.time) / pd.Timedelta("1h")
        own = events[(events.noaa == row.noaa).fillna(False) & (since >= 0) & (since < window)]
        if row.noaa <= 0 or not START <= row.time < START + pd.Timedelta("10D"):
            assert (row.flare_count, row.flare_class) == (-1, "")
            assert np.isnan(row.flare_peak_flux)
        else:
            assert (row.flare_count, row.flare_peak_flux) == (len(own), max([0, *own.peak_flux]))
            assert row.flare_class == max(["", *own.goes_class])


def test_flares_need_numbers_and_a_flare_list():
    icmes = pd.DataFrame({"start": [START], "end": [START]})
    with pytest.raises(hc.InputError, match="pass srs="):
        table([0]).sun.flares(icmes)
    with pytest.raises(hc.InputError, match="must be a flare list"):
        table([0], noaa=1).sun.flares(icmes)
