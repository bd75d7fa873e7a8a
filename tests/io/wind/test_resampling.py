import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

from heliocube.errors import InputError
from heliocube.io.wind import resample


def cube(seed, rows=200):
    rng = np.random.default_rng(seed)
    seconds = np.sort(rng.choice(40_000, rows, replace=False))
    seconds[rows // 2 :] += 20_000
    speed = np.where(rng.random(rows) < 0.2, np.nan, rng.normal(700, 0.01, rows))
    variables = {
        "proton_speed": ("time", speed.astype("f4"), {"units": "km/s"}),
        "Lambda": ("time", rng.normal(0, 20, rows) % 360),
        "label": ("time", rng.integers(-1, 3, rows, "i1")),
        "latent": (("time", "unit"), rng.random((rows, 2))),
        "weights": ("unit", [1, 2]),
    }
    time = np.datetime64("2003-10-29", "ns") + seconds.astype("m8[s]")
    return xr.Dataset(variables, {"time": time}, {"source": "ACE"})


@pytest.mark.parametrize("least", [1, 5])
def test_against_pandas(least):
    ds = cube(0)
    ours = resample(ds, "20min", least)
    groups = {
        name: ds[name].to_series().resample("20min") for name in ("proton_speed", "Lambda", "label")
    }
    count = groups["proton_speed"].count()
    np.testing.assert_allclose(
        ours.proton_speed, groups["proton_speed"].mean().where(count >= least), 1e-7
    )
    assert (ours.proton_speed_count == count.to_numpy()).all()
    angle = [
        np.angle(np.exp(1j * np.radians(g)).sum(), True) % 360 if len(g) >= least else np.nan
        for _, g in groups["Lambda"]
    ]
    np.testing.assert_allclose(ours.Lambda, angle, atol=1e-6)
    classes = [
        g[g >= 0].mode().min() if (g >= 0).sum() >= least else -1 for _, g in groups["label"]
    ]
    assert (ours.label.values.tolist(), ours.label.dtype) == (classes, np.int8)
    assert (ours.latent.dims, ours.proton_speed.units, ours.source) == (
        ("time", "unit"),
        "km/s",
        "ACE",
    )
    assert "weights" in ours


@settings(max_examples=15, derandomize=True, deadline=None)
@given(
    st.integers(0, 99),
    st.lists(st.integers(1, 199), max_size=12),
    st.sampled_from(["64s", "1h", "1D"]),
)
def test_lazy_and_independent_of_chunks(no_compute, seed, cuts, cadence):
    ds = cube(seed)
    chunks = tuple(np.diff([0, *sorted(set(cuts)), 200]).tolist())
    with no_compute():
        lazy = resample(ds.chunk(time=chunks), cadence, 2)
    assert lazy.proton_speed.chunks
    xr.testing.assert_identical(lazy.compute(), resample(ds, cadence, 2))


def test_twice_unsorted_and_bad_input():
    ds = cube(1)
    once = resample(ds, "10min")
    assert "proton_speed_count_count" not in resample(once, "1h")
    xr.testing.assert_identical(resample(ds.isel(time=slice(None, None, -1)), "10min"), once)
    with pytest.raises(InputError, match="time axis"):
        resample(ds.drop_vars("time"), "1h")
    with pytest.raises(InputError, match="would need"):
        resample(ds, pd.Timedelta("1us"))
