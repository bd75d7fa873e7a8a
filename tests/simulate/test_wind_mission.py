import astropy.units as u
import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import heliocube as hc

NAMES = [
    "proton_speed",
    "proton_density",
    "proton_temp",
    "Bmag",
    "O7to6",
    "C6to5",
    "FetoO",
    "avqFe",
]


@given(st.integers(20, 200), st.integers(0, 5), st.integers(0, 9))
def test_a_sample_depends_only_on_its_time(chunk, day, seed):
    whole = hc.simulate.wind(12, cadence="30min", random_state=seed).compute()
    part = hc.simulate.wind(
        6, start=f"2002-01-0{day + 1}", chunk=chunk, random_state=seed
    ).compute()
    xr.testing.assert_allclose(part, whole.sel(time=part.time))


def test_a_whole_mission_is_lazy(no_compute):
    with no_compute():
        assert hc.simulate.wind(14 * 365, cadence="64s").sizes["time"] == 6_898_500


def test_it_resembles_the_real_table(ace, simulated_wind):
    real, ours = (np.log10(ds[NAMES].to_dataframe()[NAMES]) for ds in (ace, simulated_wind))
    assert ((ours.median() - real.median()).abs() < 0.5 * real.std()).all()
    np.testing.assert_allclose(ours.std(), real.std(), rtol=0.35)
    np.testing.assert_allclose(
        ours.corr().proton_speed[:-1], real.corr().proton_speed[:-1], atol=0.2
    )


def test_streams_recur_and_icmes_are_listed(simulated_wind):
    speed = simulated_wind.proton_speed.to_series()
    assert speed.autocorr(655) > 0.5
    assert 0 < speed.isna().mean() < 0.1
    found = hc.skill(simulated_wind[["true_family"]], hc.simulate.wind_events())
    assert found.f1.item() == pytest.approx(1, abs=0.02)


def test_times_and_cadences_are_taken_as_other_calls_take_them():
    expected = np.array(["2002-04-01T00:00", "2002-04-01T12:00"], "M8[ns]")
    given = {"start": "2002-04-01T02:00+02:00", "cadence": 12 * u.h}
    np.testing.assert_array_equal(hc.simulate.wind(1, **given).time, expected)
    np.testing.assert_array_equal(hc.simulate.sun(2, size=64, **given).time, expected)
    for simulate in hc.simulate.wind, hc.simulate.sun:
        with pytest.raises(hc.InputError, match="cadence must be a positive duration"):
            simulate(2, cadence="often")
