"""Rolling statistics and start-up against their peers."""

import subprocess
import sys
from functools import partial

import bottleneck
import numpy as np
from harness import Row, in_turns

import heliocube as hc


def rolling(wind):
    """On a regular grid, where bottleneck's windows of rows are the same as ours of time."""
    speed = wind.proton_speed.values
    rows = {"window": 338, "min_count": 169}

    def peer():
        spread = bottleneck.move_max(speed, **rows) - bottleneck.move_min(speed, **rows)
        return (
            bottleneck.move_mean(speed, **rows),
            bottleneck.move_std(speed, ddof=1, **rows),
            spread,
        )

    def ours(ds):
        return ds.wind.rolling("proton_speed", "6h", ["mean", "std", "range"]).compute()

    tail = np.lib.stride_tricks.sliding_window_view(speed[-20_000:].astype(float), 338)
    whole = np.isfinite(tail).all(axis=1)

    def error(found):
        return np.abs(np.asarray(found[-len(tail) :]) / tail.std(axis=1, ddof=1) - 1)[whole].max()

    for where, ds in (("in memory", wind), ("on Dask", wind.chunk(time=2**19))):
        (seconds, found), (peer_seconds, theirs) = in_turns([partial(ours, ds), peer], 7)
        check = (
            f"deviation within {error(found.proton_speed_std):.0e} of two passes in float64; "
            f"the peer's, {error(theirs[1]):.0e}"
        )
        work = f"Rolling mean, deviation and range, 6 h, {len(speed):,} rows, {where}"
        yield Row(work, seconds, "bottleneck", peer_seconds, 2 if ds is wind else None, check)


def start_up():
    commands = ["-c", "import xarray"], ["-c", "import heliocube"], ["-m", "heliocube", "--help"]
    run = partial(subprocess.run, check=True, capture_output=True)
    (peer, _), *ours = in_turns([partial(run, [sys.executable, *args]) for args in commands], 15)
    for work, (seconds, _) in zip(("`import heliocube`", "`heliocube --help`"), ours, strict=True):
        yield Row(work, seconds, "`import xarray`", peer, 1 / 1.3)


def rows():
    wind = hc.simulate.wind(14 * 365.25, cadence="64s")[["proton_speed"]].compute()
    yield from rolling(wind)
    yield from start_up()
