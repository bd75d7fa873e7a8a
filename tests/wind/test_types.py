import sys
from pathlib import Path
from unittest.mock import Mock, patch

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import heliocube as hc
from heliocube.wind.types import survey
from heliocube.wind.types.inputs import MEASURED, network_inputs
from heliocube.wind.types.network import SHIPPED


@pytest.fixture(scope="module")
def omni(data):
    return hc.read_wind(data / "wind/omni2/omni2_200[01].dat")


@pytest.fixture(scope="module")
def types(omni):
    return omni.wind.classify()


@pytest.fixture(scope="module")
def events(omni):
    return omni.wind.events()


def test_the_model_is_small_and_finds_the_listed_icmes(events, icmes):
    assert SHIPPED.stat().st_size < 2e6
    assert hc.match_events(events, icmes).f1 > 0.84


def test_the_storm_of_march_2001_is_not_quiet(types):
    storm = hc.meanings(types.wind_type.sel(time=slice("2001-03-31T03", "2001-03-31T16")))
    assert set(storm.values) <= {"sheath", "ejecta"}


def test_every_sample_with_speed_and_field_has_a_type(omni, types):
    measured = omni.proton_speed.notnull() & omni.Bmag.notnull()
    assert not measured.all()
    assert ((types.wind_type >= 0) == measured).all()
    for name in ("confidence", "ejecta_probability"):
        assert (((types[name] >= 0) & (types[name] <= 1)) == measured).all()
    assert set(np.unique(types.wind_type)) == set(range(-1, 6))


def test_events_agree_with_the_types_and_the_data(omni, types, events):
    table = omni.to_pandas().assign(word=hc.meanings(types.wind_type).values)

    def during(start, end):
        return table[(start <= table.index) & (table.index < end)]

    for event in events[events.end < table.index[-1]].itertuples():
        first = event.disturbance if event.kind == "icme" else event.start
        whole, body = during(first, event.end), during(event.start, event.end)
        assert (event.v_max, event.dst) == (whole.proton_speed.max(), whole.Dst.min())
        assert event.bz_min == pytest.approx(whole.Bgsm_z.min())
        assert event.b == pytest.approx(body.Bmag.mean(), abs=1e-3)
        assert event.gap_share == pytest.approx((whole.word == "unclassified").mean(), abs=1e-3)
        if event.kind == "icme":
            assert event.v_icme == pytest.approx(body.proton_speed.mean(), abs=0.06)
            assert set(body.word) <= {"ejecta", "unclassified"}
            assert set(during(first, event.start).word) <= {"sheath", "unclassified"}
        else:
            assert event.start <= event.interface < event.end
            assert table.word[event.interface] in ("compression", "unclassified")
            assert not {"sheath", "ejecta"} & set(body.word)
    assert (table.word == "ejecta").sum() <= sum(
        (events.end - events.start).dt.total_seconds()
    ) / 3600


def test_streams_match_the_list_and_the_flow_swings_at_their_interfaces(data):
    omni = hc.read_wind(data / "wind/omni2/omni2_200[5-7].dat")
    found = omni.wind.events()
    # The rule never sees the flow's direction, which turns from west to east there.
    flow = omni.wind.superpose(found.interface.dropna(), "4h", "4h").y_dot_RTN.median("event")
    assert flow[0] > 10
    assert flow[-1] < -10
    listed = hc.read_events(data / "catalogs/streams/collin_hss_list.csv")
    assert hc.match_events(found, listed).f1 > 0.78


@given(st.lists(st.integers(0, 400), min_size=1, max_size=6).filter(any))
def test_chunks_change_nothing(no_compute, sizes):
    ds = FINE.isel(time=slice(sum(sizes)))
    lazy = ds.chunk(time=tuple(sizes))
    with no_compute():
        found = lazy.wind.classify()
    assert found.wind_type.chunks
    xr.testing.assert_identical(found.compute(), ds.wind.classify())


FINE = hc.simulate.wind(12, cadence="7min").compute()


def test_a_lazy_cube_is_read_and_judged_once():
    reads = Mock(side_effect=np.asarray)
    lazy = FINE.chunk(time=500)
    lazy["Bmag"].data = lazy.Bmag.data.map_blocks(lambda block: reads(block), meta=np.float32([]))
    with patch.object(survey, "judge", wraps=survey.judge) as judge:
        lazy.wind.classify().compute()
    assert (reads.call_count, judge.call_count) == (lazy.Bmag.data.npartitions, 1)


def test_the_cadence_changes_little(omni, types, events):
    half = omni.sel(time=slice("2000-01", "2000-06"))
    times = pd.date_range("2000-01-01", "2000-06-30T23:50", freq="10min")
    fine = half.reindex(time=times, method="ffill")
    pd.testing.assert_frame_equal(
        fine.chunk(time=5000).wind.events()[:-1], half.wind.events()[:-1], atol=1e-3
    )
    coarse = omni.wind.resample("2h")
    assert hc.match_events(coarse.wind.events(), events).f1 > 0.85
    assert (coarse.wind.classify().wind_type == types.wind_type).mean() > 0.85
    with pytest.raises(hc.InputError, match="2 h or finer, not 3 h"):
        omni.wind.resample("3h").wind.classify()


@pytest.mark.parametrize(
    ("kept", "least"),
    [
        (["proton_temp", "Bgse_x", "Bgse_y", "Bgse_z"], 0.8),
        (["proton_density", "proton_temp"], 0.8),
        ([], 0.55),
    ],
)
def test_missing_inputs_cost_little(omni, icmes, types, kept, least):
    poor = omni[["proton_speed", "Bmag", *kept]]
    assert ((poor.wind.classify().wind_type >= 0) == (types.wind_type >= 0)).all()
    assert hc.match_events(poor.wind.events(), icmes).f1 > least


def test_indices_and_the_sign_of_the_field_play_no_part(omni, types):
    reversed_field = omni.assign({name: -omni[name] for name in ("Br", "Bt", "Bn")})
    found = reversed_field.drop_vars(["Dst", "Kp", "f107"]).wind.classify()
    xr.testing.assert_identical(found, types)


def test_five_days_are_enough(omni):
    (icme,) = omni.sel(time=slice("2000-08-10T20", "2000-08-15")).wind.events()[-1:].itertuples()
    assert abs(icme.start - pd.Timestamp("2000-08-12T05")) <= pd.Timedelta("3h")


@pytest.mark.parametrize("length", [1, 2, 30])
@pytest.mark.parametrize("value", [np.nan, 0.0, 400.0, np.inf])
def test_scraps_of_data_give_no_event_and_no_warning(length, value):
    time = pd.date_range("2003", periods=length, freq="h")
    ds = xr.Dataset({"proton_speed": ("time", [value] * length), "Bmag": 5.0}, {"time": time})
    assert ((ds.wind.classify().wind_type >= 0) == (value == 400)).all()
    assert ds.wind.events().empty
    assert hc.match_events(ds.wind.events(), ds.wind.events()).found == 0


def test_shares_by_year_are_plain_counts(types):
    words = hc.meanings(types.wind_type).to_series()
    known = words[words != "unclassified"]
    expected = pd.crosstab(known.index.year, known, normalize="index")
    shares = types.wind.type_shares()
    np.testing.assert_allclose(shares[expected.columns], expected)
    assert shares.coverage[2000] == (words["2000"] != "unclassified").mean()


def test_training_repeats_and_numpy_runs_the_same_network(monkeypatch, simulated_wind):
    import torch

    monkeypatch.setattr("heliocube.wind.types.network.BLOCK_HOURS", 3000)
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "training")
    import wind_types as script

    for name in ("wind_types", "wind_type_scores"):
        monkeypatch.delitem(sys.modules, name)
    icmes = hc.simulate.wind_events().assign(disturbance=lambda e: e.start - pd.Timedelta("6h"))
    parts = script.parts_of(simulated_wind, icmes)
    hours = {
        name: simulated_wind.get(name, np.nan * simulated_wind.Bmag).values for name in MEASURED
    }
    mission = script.Mission("OMNI", simulated_wind, hours, icmes, np.int8([parts] * 3), 1)
    everything = [np.ones(len(parts), bool)]
    first, again = (script.train([mission], everything, 2, np.random.default_rng(1)) for _ in "ab")
    inputs = network_inputs(hours)
    scores = script.as_model(first, [mission]).scores(hours)
    np.testing.assert_array_equal(scores, script.as_model(again, [mission]).scores(hours))
    with torch.no_grad():
        expected = first(torch.from_numpy(inputs)[None])[0, [0, 2]].flatten(0, 1).numpy()
    np.testing.assert_allclose(scores[:, 100:-100], expected[:, 100:-100], atol=1e-3)
