import numpy as np
import pandas as pd
import pytest
import xarray as xr
from sklearn.metrics import adjusted_rand_score, f1_score

import heliocube as hc


@pytest.fixture(scope="module")
def model(simulated_wind):
    return simulated_wind.wind.fit(random_state=0)


def inside(time, events):
    return np.any(
        [(time >= a) & (time <= b) for a, b in zip(events.start, events.end, strict=True)], axis=0
    )


@pytest.mark.parametrize("table", ["2002_2004", "1999_2010"])
def test_real_classes_repeat_and_beat_z09(data, icmes, table):
    ace = hc.read_wind(data / f"wind/tables/ace_{table}.csv")
    model = ace.wind.fit(random_state=0)
    result = model.predict(ace)
    ok = result.label.values >= 0

    def labels(part, seed=0):
        return part.wind.fit(random_state=seed).predict(ace).label[ok]

    odd = ace.time.dt.month % 2 == 1
    assert adjusted_rand_score(result.label[ok], labels(ace, 1)) >= 0.9
    assert adjusted_rand_score(labels(ace.where(odd)), labels(ace.where(~odd))) >= 0.75
    assert model.topographic_error(ace) <= 0.1
    truth = inside(ace.time.to_index()[ok], icmes)
    ours = f1_score(truth, result.family[ok] == 2)
    assert ours > f1_score(truth, ace.wind.scheme("Z09")[ok] == 2)
    assert hc.skill(result, icmes).f1["family"] == pytest.approx(ours)
    assert ace.O7to6[ok].groupby(result.label[ok]).median().to_series().is_monotonic_increasing


def test_the_flag_holds_on_years_it_has_not_seen(data, icmes):
    ace = hc.read_wind(data / "wind/tables/ace_1999_2010.csv")
    odd = ace.time.dt.year % 2 == 1
    flags = [
        part.wind.fit(random_state=0).calibrate(part, icmes).predict(ace).icme
        for part in (ace.sel(time=odd), ace.sel(time=~odd))
    ]
    flag = xr.where(odd, flags[1], flags[0]).to_series().loc[lambda flag: flag >= 0]
    assert f1_score(inside(flag.index, icmes), flag) >= 0.7


@pytest.mark.parametrize("dropped", [[], ["O7to6"]])
def test_the_planted_families_are_found(simulated_wind, dropped):
    ds = simulated_wind.drop_vars(dropped)
    model = ds.wind.fit(random_state=0)
    family = model.predict(ds).family
    assert (family == ds.true_family)[family >= 0].mean() > 0.85
    assert model.record["ordered_by"] == ("falling median Sp" if dropped else "rising median O7to6")
    assert any("O7to6 is left out" in note for note in model.record["notes"]) == bool(dropped)


@pytest.mark.parametrize("clusterer", ["som", "kmeans", "bgm"])
@pytest.mark.parametrize("reducer", ["pca", "kpca", "autoencoder", "none"])
def test_any_reducer_joins_any_clusterer(simulated_wind, tmp_path, no_compute, reducer, clusterer):
    ds = simulated_wind.isel(time=slice(3000))
    model = ds.wind.fit(
        reducer=reducer,
        clusterer=clusterer,
        n_classes=4,
        reducer_options={"epochs": 3} if reducer == "autoencoder" else {},
        clusterer_options={"epochs": 5} if clusterer == "som" else {"n_init": 3},
        random_state=0,
    ).calibrate(ds, hc.simulate.wind_events())
    result = model.predict(ds)
    assert set(np.unique(result.label)) == {-1, 0, 1, 2, 3}
    assert hc.skill(result, hc.simulate.wind_events()).f1["icme"] > 0.8
    assert model.nodes.proton_speed.median() == pytest.approx(500, abs=100)
    model.save(tmp_path)
    loaded = hc.load_model(tmp_path)
    with no_compute():
        lazy = loaded.predict(ds.chunk(time=701))
    xr.testing.assert_allclose(lazy.compute(), result)
    assert repr(loaded) == repr(model)


def test_the_papers_preset(ace):
    model = ace.wind.fit(preset="amaya2020", reducer_options={"epochs": 20}, random_state=0)
    assert (model.predict(ace).label >= 0).sum() == 5145
    assert model.embedding.estimator.sizes_ == [15, 10]
    assert model.som.lattice.shape == (10, 10)
    assert 300 < model.nodes.proton_speed.min() < model.nodes.proton_speed.max() < 900


def test_gaps_are_unclassified(simulated_wind, model):
    needed = simulated_wind[["proton_speed", "proton_density", "proton_temp", "Bmag", "O7to6"]]
    gap = needed.to_dataarray().isnull().any("variable")
    assert gap.any()
    strict = simulated_wind.wind.fit(fill_gaps=False, compressed=False)
    for labels in strict.predict(simulated_wind).values():
        assert ((labels == -1) == gap).all()
    too_few = model.features.compute(simulated_wind).to_dataarray().count("variable") < 2
    assert 0 < too_few.sum() < gap.sum()
    assert ((model.predict(simulated_wind).node == -1) == too_few).all()


def test_sparse_composition_is_left_out_with_its_cost(simulated_wind):
    sparse = simulated_wind.O7to6.where(simulated_wind.time.dt.month < 3)
    model = simulated_wind.assign(O7to6=sparse).wind.fit(random_state=0)
    assert "O7to6" not in model.features.names
    others = simulated_wind[["proton_speed", "proton_density", "proton_temp", "Bmag"]]
    cost = int((others.to_dataarray().notnull().all("variable") & sparse.isnull()).sum())
    assert f"would cost {cost:,}" in model.record["notes"][0]


def test_a_missing_feature_is_named_with_the_presets_that_work(simulated_wind):
    with pytest.raises(hc.InputError, match=r"lack avqFe.*would work: auto$"):
        simulated_wind.drop_vars("avqFe").wind.fit("amaya2020")
    with pytest.raises(hc.InputError, match=r"lack proton_speed.*would work: none"):
        simulated_wind[["Bmag"]].wind.fit()


def test_degenerate_data(simulated_wind):
    with pytest.raises(hc.InputError, match="too few rows"):
        simulated_wind.isel(time=slice(20)).wind.fit()
    with pytest.raises(hc.InputError, match="constant"):
        xr.ones_like(simulated_wind).wind.fit()
    flat = simulated_wind.assign(O7to6=xr.full_like(simulated_wind.O7to6, 0.1))
    assert flat.wind.fit(random_state=0).n_classes >= 3
    with pytest.raises(hc.InputError, match="needs proton_speed or O7to6"):
        simulated_wind[["Bmag"]].wind.fit(["Bmag"])
    speed = simulated_wind[["proton_speed"]]
    assert speed.wind.fit(random_state=0).class_names[0] == "0_coronal_hole"


def test_two_swics_instruments_are_not_pooled_unawares(ace):
    late = ace.assign_coords(time=ace.time + pd.Timedelta(days=3100)).drop_attrs(deep=False)
    with pytest.warns(hc.HeliocubeWarning, match="SWICS anomaly"):
        late.wind.fit(random_state=0)
    with pytest.warns(hc.HeliocubeWarning, match="fitted on SWICS 1.1"):
        ace.wind.fit(random_state=0).predict(late)
    # Another spacecraft's composition did not change on that day, and a warning fails a test.
    assert late.assign_coords(observer_distance=1.0).wind.fit(random_state=0).record["swics"] == []


def test_statistics_and_matching_equal_pandas(simulated_wind, model):
    label, x15 = model.predict(simulated_wind).label, simulated_wind.wind.scheme("X15")
    ok = (label >= 0) & (x15 >= 0)
    matrix = hc.matching_matrix(label.chunk(time=999), x15)
    np.testing.assert_array_equal(
        matrix.loc[:, matrix.any()], pd.crosstab(label[ok].values, x15[ok].values)
    )
    table = simulated_wind.wind.class_statistics(label, ["Bmag"])
    assert table.equals(simulated_wind.wind.class_statistics(label, "Bmag"))
    with pytest.raises(hc.InputError, match="Bmag"):
        simulated_wind.wind.class_statistics(label, ["B"])
    assert list(table.index) == model.class_names
    assert table["Bmag", "50%"].iloc[0] == pytest.approx(
        float(simulated_wind.Bmag[label == 0].median())
    )
