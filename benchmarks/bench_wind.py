"""Rolling statistics, kernel PCA and start-up against their peers."""

import subprocess
import sys
import tracemalloc
from functools import partial

import numpy as np
from harness import DATA, Row, best, in_turns
from scipy.linalg import subspace_angles
from sklearn.decomposition import KernelPCA

import heliocube as hc


def rolling(wind):
    series = wind.proton_speed.to_series()

    def peer():
        window = series.rolling("6h", min_periods=169)
        return window.mean(), window.std(), window.max() - window.min()

    def ours(ds):
        return ds.wind.rolling("proton_speed", "6h", ["mean", "std", "range"]).compute()

    peer_seconds, _ = best(peer, 2, warm=False)
    tail = np.lib.stride_tricks.sliding_window_view(series.to_numpy(float)[-20_000:], 338)
    whole = np.isfinite(tail).all(axis=1)
    for where, ds in (("in memory", wind), ("on Dask", wind.chunk(time=2**19))):
        seconds, found = best(lambda ds=ds: ours(ds))
        error = np.abs(found.proton_speed_std[-len(tail) :].values / tail.std(axis=1, ddof=1) - 1)
        check = f"deviation within {error[whole].max():.0e} of two passes in float64"
        work = f"Rolling mean, deviation and range, 6 h, {len(series):,} rows, {where}"
        yield Row(work, seconds, "pandas", peer_seconds, 3 if ds is wind else None, check)


def kernel_pca():
    ace = hc.read_wind(DATA / "wind/tables/ace_1999_2010.csv")
    names = ["proton_speed", "proton_density", "O7to6", "C6to5", "FetoO", "proton_temp", "Sp", "Va"]
    names += ["Tratio", "proton_speed_range", "FetoO_range", "O7to6_range"]
    x = ace.wind.features(names).dropna("time").to_dataarray().T[:51_374]
    x = (x - x.min("time")) / (x.max("time") - x.min("time"))

    def ours(x):
        return x.embed.kpca(scale=None).transform(x)

    seconds, scores = best(lambda: ours(x))
    tracemalloc.start()
    ours(x)
    peak = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    few = x[::10][:5000]
    found = ours(few)
    peer = KernelPCA(found.shape[1], kernel="poly", degree=8, eigen_solver="arpack")
    least = np.cos(
        subspace_angles(found.values, peer.fit_transform(few.values.astype(float)))
    ).min()
    peer_seconds, _ = best(lambda: peer.fit_transform(x.values[::5][:10_000]), 1, warm=False)
    check = f"{peak:.0f} MB; least canonical correlation {least:.5f} on 5,000 rows"
    work = f"Kernel PCA, {len(scores):,} real rows"
    yield Row(work, seconds, "scikit-learn, on 10,000 rows", peer_seconds, None, check)


def start_up():
    commands = ["-c", "import xarray"], ["-c", "import heliocube"], ["-m", "heliocube", "--help"]
    run = partial(subprocess.run, check=True, capture_output=True)
    (peer, _), *ours = in_turns([partial(run, [sys.executable, *args]) for args in commands], 15)
    for work, (seconds, _) in zip(("`import heliocube`", "`heliocube --help`"), ours, strict=True):
        yield Row(work, seconds, "`import xarray`", peer, 1 / 1.3)


def rows():
    wind = hc.simulate.wind(14 * 365.25, cadence="64s")[["proton_speed"]].compute()
    yield from rolling(wind)
    yield from kernel_pca()
    yield from start_up()
