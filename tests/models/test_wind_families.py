"""The fitted classes on real wind: storms, gaps, novelty, epochs and other spacecraft."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import heliocube as hc
from heliocube.wind import families

PLASMA = ["proton_speed", "proton_density", "proton_temp", "Bmag"]
QUIET = [families.HOLE, families.SLOW]


@pytest.fixture(scope="module")
def omni(data):
    return hc.read_wind(data / "wind/omni2")


@pytest.fixture(scope="module")
def long(data):
    return hc.read_wind(data / "wind/tables/ace_1999_2010.csv")


@pytest.fixture(scope="module")
def omni_model(omni):
    return omni.wind.fit()


@pytest.fixture(scope="module")
def ace_model(long):
    return long.wind.fit()


def measured(ds):
    return ds[PLASMA].to_dataarray().notnull().all("variable")


@pytest.mark.parametrize("fitted", ["omni_model", "ace_model"])
def test_shocked_plasma_is_neither_quiet_nor_lost(request, omni, fitted):
    family = request.getfixturevalue(fitted).predict(omni).family
    assert family.flag_meanings == "unclassified coronal_hole slow transient compressed"
    strong = family[omni.Bmag > 20]
    assert strong.isin(QUIET).mean() <= 0.1
    assert (strong >= 0).all()
    assert (family.sel(time=slice("2001-03-31T03", "2001-03-31T16")) >= families.TRANSIENT).all()
    assert (family[measured(omni)] >= 0).mean() >= 0.99


def test_the_pressure_is_that_of_the_field_and_the_protons():
    values = {"Bmag": [10, 10, np.nan], "proton_density": [5, np.nan, 5], "proton_temp": [1e5] * 3}
    ds = pd.DataFrame(values, pd.date_range("2001", periods=3, freq="h", name="time")).to_xarray()
    np.testing.assert_allclose(families.pressure_of(ds), [39.79 + 6.90, 39.79, np.nan], rtol=1e-3)


def test_hours_without_composition_are_classified_like_those_with_it(omni, long, ace_model):
    both = omni.assign(O7to6=long.O7to6).sel(time=slice("2001", "2009"))
    assert (measured(both) & both.O7to6.isnull()).sum() > 27_000
    assert (both.wind.fit().predict(both).family[measured(both)] >= 0).mean() >= 0.99
    whole, without = (ace_model.predict(ds).family for ds in (long, long.drop_vars("O7to6")))
    assert (whole == without)[whole >= 0].mean() > 0.9


def unfamiliar(result):
    return (result.node >= 0) & (result.label < 0)


@pytest.mark.parametrize("month", ["2007-08", "2008-10", "2009-03"])
def test_what_a_quiet_month_never_saw_is_unclassified(omni, month, tmp_path):
    quiet, storm = omni.sel(time=month), omni.sel(time="2003-11")
    quiet.wind.fit().save(tmp_path / "model")
    model = hc.load_model(tmp_path / "model")
    assert not unfamiliar(model.predict(quiet)).any()
    result = model.predict(storm)
    assert (result.family.sel(time=slice("2003-11-20T10", "2003-11-20T23")) == -1).all()
    assert unfamiliar(result).sum() >= 14
    assert not unfamiliar(model.partial_fit(storm).predict(storm)).any()


def test_classes_within_a_family_are_kinds_of_wind_and_not_years(long):
    result = long.wind.fit(n_classes=5, random_state=0).predict(long)
    holes = result.assign(speed=long.proton_speed).to_dataframe().query("family == 0")
    first = holes.label == holes.label.min()
    assert 0 < first.mean() < 1
    # Some years do have faster streams, so a plain cut in speed is the measure.
    fastest = holes.speed > holes.speed.quantile(1 - first.mean())
    by_year = (first.astype(int) - fastest).groupby(holes.index.year).mean()
    assert by_year.abs().max() < 0.15


def test_a_model_of_omni_finds_the_polar_holes_at_ulysses(data, omni_model):
    ulysses = hc.read_wind(data / "wind/spacecraft/ulysses_1990_2001.parquet")
    ulysses = ulysses.sel(time=slice("1993", "1997"))
    polar = (abs(ulysses.observer_latitude) > 50) & measured(ulysses)
    result = omni_model.predict(ulysses)
    assert (result.family[polar] == families.HOLE).mean() >= 0.95
    xr.testing.assert_equal(omni_model.predict(ulysses.wind.to_1au()), result)


def test_the_simple_rule_equals_pandas(long):
    table = long.wind.derive(["oxygen_excess", "Tratio"]).to_dataframe()
    votes = ((table.oxygen_excess > 1) | (table.Tratio > 2)).where(table.Tratio.notna())
    most = votes.astype(float).rolling(13, center=True, min_periods=1).mean() > 0.5
    expected = most.astype(int).where(votes.notna(), -1)
    np.testing.assert_array_equal(families.icme_rule(long.chunk(time=30_000)), expected)


def test_training_moves_the_default_map(long, ace_model):
    untrained = long.wind.fit(clusterer_options={"epochs": 0})
    assert ace_model.quantization_error(long) < untrained.quantization_error(long)
    moved = ace_model.predict(long).node != untrained.predict(long).node
    assert moved[measured(long)].mean() > 0.9
