"""Both commands at one size and at ten times it: `python benchmarks/scale.py [wind] [sun]`.

With `--workers N`, the commands run on that many processes, and not on threads.

The inputs are simulated, and take about 8 GB of temporary disk. The wind starts from CSV files of
30 days at 64 s; the Sun from a store of full-size frames, one in four with a continuum image.
"""

import argparse
import contextlib
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
import pyarrow as pa
from pyarrow import csv

import heliocube as hc

COLUMNS = ["proton_speed", "proton_density", "proton_temp", "Bmag", "O7to6", "C6to5"]
SIZES = {"wind": (700_000, 7_000_000), "sun": (200, 2000)}


def make_input(job, size, folder):
    if job == "sun":
        return hc.ingest(hc.simulate.sun(size, continuum_every=4), folder)
    wind = hc.simulate.wind(size / 1350, cadence="64s", chunk=40_500)[COLUMNS]
    folder.mkdir()
    for start in range(0, size, 40_500):
        part = wind.isel(time=slice(start, start + 40_500)).to_pandas().reset_index()
        part["time"] = part["time"].dt.as_unit("s")
        csv.write_csv(pa.Table.from_pandas(part), folder / f"{start:08}.csv")


def measure(*args):
    """Return the wall time, and the largest resident size in MB of the command or any worker."""
    command = [sys.executable, "-m", "heliocube", *map(str, args)]
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(command, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with contextlib.suppress(psutil.NoSuchProcess):
            peak = max(peak, *(p.memory_info().rss for p in [process, *process.children(True)]))
        time.sleep(0.1)
    if process.returncode:
        sys.exit(f"{command} failed")
    return time.perf_counter() - start, peak / 1e6


def run(job, folder, options):
    for size in SIZES[job]:
        make_input(job, size, folder / str(size))
    small, large = SIZES[job]
    options = ["--out", folder / "out", *options]
    measure(job, folder / str(small), *options)  # Compiles the kernels.
    (a, low), (b, high) = (measure(job, folder / str(size), *options) for size in SIZES[job])
    print(f"\n| `{job}` | {small:,} | {large:,} | Time grows | Memory grows |\n" + "|---" * 5 + "|")
    cells = [f"{a:.0f} s, {low:.0f} MB", f"{b:.0f} s, {high:.0f} MB", f"{b / a:.1f}x"]
    print(f"| | {' | '.join(cells)} | {high / low - 1:.0%} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("jobs", nargs="*")
    parser.add_argument("--workers")
    given = parser.parse_args()
    for job in given.jobs or SIZES:
        with tempfile.TemporaryDirectory() as folder:
            run(job, Path(folder), ["--workers", given.workers] if given.workers else [])
