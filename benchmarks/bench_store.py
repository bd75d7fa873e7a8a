"""What checksums and flushing cost, against plain xarray, which has neither."""

import sys
import tempfile
import warnings
from pathlib import Path

import xarray as xr
from harness import HEADER, Row, in_turns

import heliocube as hc
from heliocube import store


def rows(days=1000):
    wind = hc.simulate.wind(days, cadence="64s")[["proton_speed", "proton_density", "Bmag"]]
    wind = wind.compute().chunk(time=2**17)
    work = f"{wind.sizes['time']:,} simulated rows"
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Consolidated metadata")
        ours, plain = Path(scratch, "ours"), Path(scratch, "plain")
        writes = [lambda: store.write(wind, ours), lambda: wind.to_zarr(plain, mode="w")]
        (seconds, _), (peer, _) = in_turns(writes, 3)
        yield Row(f"Write {work}, summed and flushed", seconds, "to_zarr", peer)
        reads = [lambda: hc.open(ours).load(), lambda: xr.open_zarr(ours).load()]
        (seconds, found), (peer, expected) = in_turns(reads, 5)
        check = "equal" if found.equals(expected) else "DIFFERENT"
        yield Row(f"Read {work}, checked", seconds, "open_zarr", peer, check=check)


if __name__ == "__main__":
    print(HEADER, *rows(*map(int, sys.argv[1:])), sep="\n")
