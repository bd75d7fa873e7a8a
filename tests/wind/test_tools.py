import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import heliocube as hc
from heliocube.wind.picking import at_rows

ZERO = pd.Timestamp("2003")
SPANS = st.lists(st.tuples(st.integers(0, 60), st.integers(1, 20)), max_size=8)


def listing(spans, **columns):
    hours = np.reshape([(start, start + length) for start, length in spans], (-1, 2))
    start, end = (ZERO + pd.to_timedelta(column, "h") for column in hours.T)
    return pd.DataFrame({"start": start, "end": end, **columns}, 10 + np.arange(len(spans)))


@given(SPANS, SPANS)
def test_matching_agrees_with_brute_force(ours, theirs):
    found, listed = listing(ours), listing(theirs)
    expected = {
        (a.Index, b.Index)
        for a in found.itertuples()
        for b in listed.itertuples()
        if a.start < b.end and b.start < a.end
    }
    match = hc.match_events(found, listed)
    assert set(zip(match.pairs.found, match.pairs.listed, strict=True)) == expected
    if ours and theirs:
        assert match.precision == len({a for a, _ in expected}) / len(ours)
        assert match.recall == len({b for _, b in expected}) / len(theirs)
    once = hc.match_events(found, listed, one_to_one=True).pairs
    assert once.found.is_unique
    assert once.listed.is_unique
    assert all(a in once.found.values or b in once.listed.values for a, b in expected)


def test_a_worked_match():
    found = listing([(0, 10), (12, 10), (40, 5), (50, 5)], kind=["icme"] * 3 + ["stream"])
    listed = listing([(2, 30), (50, 5)], kind="icme")
    listed["start"] = listed.start.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
    match = hc.match_events(found, listed)
    assert (match.precision, match.recall, match.f1) == pytest.approx((2 / 3, 1 / 2, 4 / 7))
    (pair,) = hc.match_events(found, listed, one_to_one=True).pairs.itertuples(index=False)
    assert pair == (11, 10, 10, 10, -10)
    with pytest.raises(hc.InputError, match="`start` and `end`"):
        hc.match_events(found, listed.start)


def test_superposed_epochs_are_slices(simulated_wind, no_compute):
    ds = simulated_wind[["proton_speed", "true_family"]].drop_isel(time=[100, 101])
    epochs = pd.Series(["2002-01-05T03:40", "2002-01-01T01:00", None], [7, 8, 9])
    found = ds.wind.superpose(epochs, before="2h", after="3h")
    assert found.proton_speed.dims == ("event", "lag")
    expected = ds.proton_speed.reindex(time=pd.date_range("2002-01-05T01", periods=6, freq="h"))
    np.testing.assert_array_equal(found.proton_speed.sel(event=7), expected)
    assert found.true_family.dtype == np.int8
    assert (found.true_family.sel(event=8) < 0).values.tolist() == [True] + [False] * 5
    assert found.proton_speed.sel(event=9).isnull().all()
    with no_compute():
        lazy = ds.chunk(time=50).wind.superpose(epochs, before="2h", after="3h")
    xr.testing.assert_identical(lazy.compute(), found)
    assert ds.wind.superpose(epochs[:0], "0h", "1D").sizes == {"event": 0, "lag": 25}


@given(st.lists(st.integers(0, 29), max_size=40), st.integers(1, 30))
def test_picked_rows_are_those_of_plain_indexing(rows, chunk):
    values, rows = np.arange(90).reshape(3, 30), np.array(rows, int)
    ds = xr.Dataset(
        {"wide": (("axis", "time"), values), "one": ("time", values[1]), "fixed": 1},
        {"time": pd.date_range("2003", periods=30), "place": ("time", values[2])},
    )
    lazy = ds.chunk(time=chunk, axis=2).assign(one=ds.one.variable.chunk((7,)))
    xr.testing.assert_identical(at_rows(lazy, rows).compute(), ds.isel(time=rows))


def test_polarity_follows_the_field_in_any_frame(data):
    omni = hc.read_wind(data / "wind/omni2/omni2_2007.dat")
    polarity = omni.wind.polarity()
    assert (polarity == np.sign(omni.Br - omni.Bt)).mean() > 0.96
    assert (polarity.isnull() >= omni.Br.isnull()).all()
    assert (omni[["proton_speed", "Bgse_x", "Bgse_y"]].wind.polarity() == polarity).mean() > 0.98
    changes = [(abs(p.diff("time")) == 2).sum() for p in (polarity, omni.wind.polarity("1D"))]
    assert changes[1] < changes[0] / 4


def in_tokyo(ds):
    return ds.assign_coords(time=ds.indexes["time"].tz_localize("UTC").tz_convert("Asia/Tokyo"))


def big_endian(ds):
    return ds.map(lambda array: array.copy(data=array.values.astype(array.dtype.newbyteorder())))


CALLS = {
    "derive": lambda ds: ds.wind.derive().Va,
    "rolling": lambda ds: ds.wind.rolling("Bmag").Bmag_std,
    "helicity": lambda ds: ds.wind.cross_helicity().sigmac,
    "scheme": lambda ds: ds.wind.scheme("X15"),
    "features": lambda ds: ds.wind.features().Sp,
    "backmap": lambda ds: ds.wind.backmap().carrington_longitude,
    "polarity": lambda ds: ds.wind.polarity(),
    "classify": lambda ds: ds.wind.classify().wind_type,
    "events": lambda ds: ds.wind.events().start,
    "shares": lambda ds: ds.wind.type_shares(),
    "superpose": lambda ds: ds.wind.superpose("2002-01-09").Bmag,
    "resample": lambda ds: ds.wind.resample("2h").Bmag,
    "fit": lambda ds: ds.wind.fit(random_state=0).predict(ds).label,
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_other_forms_of_a_cube_work_or_name_the_cause(simulated_wind, call):
    ds = simulated_wind.isel(time=slice(600))
    expected = np.ravel(call(ds))
    for form in (in_tokyo(ds), big_endian(ds), ds.expand_dims(probe=1)):
        np.testing.assert_array_equal(np.ravel(call(form)), expected)
    try:
        found = call(ds.expand_dims(probe=2))
    except hc.InputError as error:
        message = str(error)
    else:
        message = str(found.dims)
        np.testing.assert_array_equal(np.ravel(found.isel(probe=1)), expected)
    assert "probe" in message
