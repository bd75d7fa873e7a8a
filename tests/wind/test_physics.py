import numpy as np
import pandas as pd
import pytest
import xarray as xr

import heliocube as hc
from heliocube.variables import meanings


@pytest.fixture(scope="module")
def expected(data):
    table = pd.read_csv(data / "wind/tables/ace_2002_2004_expected.csv", parse_dates=["time"])
    return table.set_index("time")


def words(labels):
    return labels.to_series().map(meanings(labels))


def one_hour(**values):
    return xr.Dataset(values)


def whole(ace, hours):
    present = ace.proton_speed.to_series().rolling(f"{hours}h").count() == hours
    return present.index[present]


def test_derived_quantities_match_amaya(ace, expected):
    found = ace.wind.derive().to_dataframe().loc[expected.index]
    for name, tolerance in {
        "Sp": 1e-5,
        "Texp": 1e-5,
        "Tratio": 1e-5,
        "Va": 1e-3,
        "Ma": 1e-3,
    }.items():
        np.testing.assert_allclose(found[name], expected[name], rtol=tolerance)


@pytest.mark.parametrize("name", ["X15", "Z09"])
def test_schemes_match_amaya(ace, expected, name):
    assert (words(ace.wind.scheme(name))[expected.index] == expected[name]).mean() >= 0.999


@pytest.mark.parametrize(("name", "share"), [("vS15", 13.6), ("B20", 16.7)])
def test_coronal_hole_shares(ace, expected, name, share):
    found = words(ace.wind.scheme(name))[expected.index]
    assert 100 * (found == "coronal_hole").mean() == pytest.approx(share, abs=0.05)


def test_rolling_matches_amaya(ace, expected):
    rows = whole(ace, 4)
    assert len(rows) == 1300
    found = ace.wind.rolling(["proton_speed", "Bmag"], "4h").to_dataframe().loc[rows]
    for name in ("proton_speed_range", "Bmag_mean", "Bmag_std", "Bmag_acor"):
        np.testing.assert_allclose(found[name], expected.loc[rows, name], atol=2e-3)


def test_cross_helicity_follows_amaya(ace, expected):
    rows = whole(ace, 7)
    found = ace.wind.cross_helicity("4h", center=False).sigmac.to_series()[rows]
    assert len(rows) == 266
    assert found.corr(expected.sigmac[rows]) == pytest.approx(0.997, abs=5e-4)


def test_omni_matches_the_reference(data):
    omni = hc.read_wind(data / "wind/omni2")
    assert omni.proton_speed.count() == 122_520
    assert omni.proton_speed.astype(float).mean() == pytest.approx(438.56, abs=0.005)
    found = words(omni.wind.scheme("X15"))
    found = found[found != "unclassified"]
    assert len(found) == 121_433
    shares = {
        "streamer_belt": 39.9,
        "coronal_hole": 26.5,
        "sector_reversal": 20.8,
        "transient": 12.8,
    }
    assert (100 * found.value_counts(normalize=True)).to_dict() == pytest.approx(shares, abs=0.1)


@pytest.mark.parametrize(
    ("table", "z09", "x15"), [("2002_2004", 0.62, 0.47), ("1999_2010", 0.58, 0.43)]
)
def test_skill_of_the_schemes(data, icmes, table, z09, x15):
    ds = hc.read_wind(data / f"wind/tables/ace_{table}.csv")
    found = hc.skill(
        xr.merge([ds.wind.scheme("Z09"), ds.wind.scheme("X15")], combine_attrs="drop_conflicts"),
        icmes,
    )
    assert list(found.f1) == pytest.approx([z09, x15], abs=0.006)


def test_the_papers_features_are_finite_logarithms(ace):
    features = ace.wind.features("amaya2020")
    assert len(features) == 15
    assert np.isfinite(features.to_dataarray()).all("variable").sum() == 5145
    np.testing.assert_allclose(features.O7to6, np.log10(ace.O7to6), atol=1e-6)
    assert features.FetoO_range.min() == pytest.approx(-3, abs=1e-3)
    assert features.sigmac.min() < -0.9


@pytest.mark.parametrize("sign", [1, -1])
def test_a_pure_alfven_wave_has_unit_helicity(sign):
    b = np.random.default_rng(0).normal(size=(3, 50))
    v = sign * 21.812 * b / np.sqrt(4) + [[400], [0], [0]]
    names = ["x_dot_GSE", "y_dot_GSE", "z_dot_GSE", "Bgse_x", "Bgse_y", "Bgse_z", "proton_density"]
    arrays = {name: ("time", x) for name, x in zip(names, [*v, *b, np.full(50, 4.0)], strict=True)}
    found = xr.Dataset(
        arrays, {"time": pd.date_range("2003", periods=50, freq="10min")}
    ).wind.cross_helicity()
    np.testing.assert_allclose(found.sigmac, sign, atol=1e-6)
    np.testing.assert_allclose(found.sigmar, 0, atol=1e-4)


def test_worked_examples():
    assert one_hour(Bmag=5, proton_density=5).wind.derive().Va.item() == pytest.approx(
        48.8, abs=0.05
    )
    plasma = one_hour(Bmag=5, proton_density=5, proton_temp=1e5, proton_speed=400).wind.derive()
    assert (plasma.beta.item(), plasma.Pdyn.item()) == pytest.approx((0.694, 1.338), abs=1e-3)
    assert one_hour(proton_density=3, proton_temp=2.5e5, O7to6=0.03).wind.scheme("B20") == 0
    assert one_hour(proton_density=8, proton_temp=5e4, O7to6=0.25).wind.scheme("B20") == 1
    assert one_hour(O7to6=np.nan, proton_speed=400).wind.scheme("Z09") == -1


def test_unknown_units_are_refused_by_name(simulated_wind):
    odd = simulated_wind.assign(Bmag=simulated_wind.Bmag.assign_attrs(units="furlongs"))
    with pytest.raises(hc.InputError, match=r"Bmag in nT, not 'furlongs'"):
        odd.wind.scheme("X15")


def test_a_replaced_variable_is_seen(simulated_wind):
    ds = simulated_wind.wind.derive()
    before = ds.wind.features(["Va"]).Va
    ds["Bmag"] = 10 * ds.Bmag
    np.testing.assert_allclose(ds.wind.features(["Va"]).Va, before + 1, rtol=1e-5)


@pytest.mark.parametrize("chunk", [5, 1000])
@pytest.mark.parametrize(
    "call",
    [
        lambda ds: ds.wind.derive(),
        lambda ds: ds.wind.cross_helicity("4h"),
        lambda ds: ds.wind.scheme("X15").to_dataset(),
        lambda ds: ds.wind.features(),
        lambda ds: ds.wind.features("amaya2020", smooth="3h"),
        lambda ds: ds.wind.features(["abs_sigmac", "beta_std", "Bmag_acor"]),
        lambda ds: ds.wind.backmap(),
    ],
)
def test_lazy_calls_compute_nothing_and_agree(simulated_wind, no_compute, call, chunk):
    ds = simulated_wind.isel(time=slice(300 * 5 if chunk > 5 else 200))
    with no_compute():
        lazy = call(ds.chunk(time=chunk))
    assert all(array.chunks for array in lazy.values())
    xr.testing.assert_allclose(lazy.compute(), call(ds), atol=1e-6)
