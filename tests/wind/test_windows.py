import astropy.units as u
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import heliocube as hc


def series(values, minutes=None):
    minutes = np.arange(len(values)) if minutes is None else np.asarray(minutes)
    time = np.datetime64("2003-01-01", "ns") + minutes * np.timedelta64(1, "m")
    return xr.Dataset({"x": ("time", np.asarray(values))}, {"time": time})


def test_a_window_is_a_duration():
    ds = series([1.0, 2, 3, 4, 5], [0, 1, 2, 10, 11])
    result = ds.wind.rolling("x", 3 * u.min, ["mean", "count"], center=True)
    assert result.x_mean.values.tolist() == [1.5, 2, 2.5, 4.5, 4.5]
    assert result.x_count.values.tolist() == [2, 3, 2, 2, 2]
    strict = ds.wind.rolling("x", "3min", "mean", center=True, min_samples=3).x_mean
    np.testing.assert_array_equal(strict, [np.nan, 2, np.nan, np.nan, np.nan])


@given(
    st.integers(0, 999), st.integers(1, 40), st.booleans(), st.integers(1, 4), st.integers(20, 90)
)
def test_rolling_equals_pandas_in_any_chunks(seed, minutes, center, least, chunk):
    rng = np.random.default_rng(seed)
    values = np.where(rng.random(120) < 0.2, np.nan, rng.normal(size=120))
    ds = series(values, rng.choice([1, 1, 1, 2, 30] if seed % 2 else [1], 120).cumsum())
    window = ds.x.to_series().rolling(f"{minutes}min", center=center, min_periods=least)
    for source in (ds, ds.chunk(time=chunk)):
        result = source.wind.rolling(
            "x", f"{minutes}min", center=center, min_samples=least
        ).compute()
        for stat in ("min", "max", "mean", "std", "var"):
            np.testing.assert_allclose(result[f"x_{stat}"], getattr(window, stat)(), atol=1e-6)
        np.testing.assert_allclose(result.x_range, window.max() - window.min())


def test_autocorrelation_equals_pandas():
    values = np.random.default_rng(0).normal(size=200).cumsum()
    values[[17, 60, 61]] = np.nan
    ds = series(values)
    expected = ds.x.to_series().rolling("12min", min_periods=6).apply(pd.Series.autocorr)
    np.testing.assert_allclose(ds.wind.rolling("x", "12min", "acor").x_acor, expected, atol=1e-9)


@pytest.mark.parametrize("chunks", [1, 7, 50, 999, (3, 600, 1, 396)])
def test_rolling_is_lazy_and_ignores_chunks(chunks, no_compute):
    ds = series(np.random.default_rng(0).normal(size=1000))
    with no_compute():
        lazy = ds.chunk(time=chunks).wind.rolling("x", "51min", center=True)
    assert lazy.x_std.chunks
    xr.testing.assert_allclose(lazy.compute(), ds.wind.rolling("x", "51min", center=True))


def test_a_spike_leaves_no_trace():
    ds = series([9.54e8, 0.6225, np.nan, 0, 1.14, 0])
    assert ds.wind.rolling("x", "5min", "std", min_samples=3).x_std[-1] == pytest.approx(
        0.55091, abs=1e-5
    )


def test_an_offset_costs_no_precision_across_pieces():
    values = (700 + np.random.default_rng(0).normal(0, 0.01, 80_000)).astype("f4")
    windows = np.lib.stride_tricks.sliding_window_view(values.astype(float), 30)
    found = series(values).wind.rolling("x", "30min", "std").x_std[29:]
    np.testing.assert_allclose(found, windows.std(axis=1, ddof=1), rtol=1e-7)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(("y",), "one of 'x'"), (("x", 6), "duration"), (("x", "1h", "mode"), "'range'")],
)
def test_mistakes_list_the_choices(arguments, message):
    with pytest.raises(hc.InputError, match=message):
        series([1.0, 2]).wind.rolling(*arguments)


def test_unsorted_times_are_refused_and_empty_ones_pass():
    with pytest.raises(hc.InputError, match="must rise"):
        series([1.0, 2], [1, 0]).wind.rolling("x")
    assert series(np.empty(0)).wind.rolling("x").x_mean.size == 0
