"""Both commands against another checkout's: `python benchmarks/jobs.py CHECKOUT [WORK ...]`.

WORK is `wind`, `harp377` or `frames`. The checkouts take turns, and the least time of each counts.
"""

import datetime
import io
import os
import re
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from harness import DATA, HEADER, Row, in_turns

PEER = "the other checkout"
PAIR = [DATA / "sun/mdi" / name for name in ("fd_Ic_6h_01d.fits", "fd_M_96m_01.fits")]
# A header's time, as in: T_OBS   = '2002.03.31_17:36
STAMP = re.compile(rb"((?:T_OBS|T_REC|DATE[-_]OBS) *= ')(\d{4}).(\d\d).(\d\d)([_T])(\d\d):(\d\d)")
HEADER_BYTES = 28_800
TIME_JOBS = """
import sys, tempfile, time
import heliocube as hc
for folder in sys.argv[1:]:
    with tempfile.TemporaryDirectory() as out:
        start = time.perf_counter()
        frames = hc.run_sun(folder, out)["frames"]
        print(frames, time.perf_counter() - start)
"""


def shifted(content, minutes):
    """Return a FITS file's bytes with its times moved."""

    def move(stamp):
        time = datetime.datetime(*(int(stamp[part]) for part in (2, 3, 4, 6, 7)))
        form = "%Y.%m.%d_%H:%M" if stamp[5] == b"_" else "%Y-%m-%dT%H:%M"
        return stamp[1] + (time + datetime.timedelta(minutes=minutes)).strftime(form).encode()

    return STAMP.sub(move, content[:HEADER_BYTES]) + content[HEADER_BYTES:]


def write_repeats(folder, count):
    """Write both frames of 1999 and the pair of 2002, each under `count` times 96 minutes apart."""
    first, second = sorted(DATA.glob("sun/mdi/*19991211*"))
    folder.mkdir()
    for path, step in (first, -96), (second, 96), *((path, 96) for path in PAIR):
        content = path.read_bytes()
        for i in range(count):
            (folder / f"{i}_{path.name}").write_bytes(shifted(content, step * i))
    return folder


def run_in(checkout, scratch, *arguments, **variables):
    """Run Python with that checkout's heliocube, and return what it printed."""
    environment = os.environ | {"PYTHONPATH": str(checkout), **variables}
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(
        command, cwd=scratch, env=environment, check=True, capture_output=True, text=True
    ).stdout


def job_per_frame(checkouts, scratch, counts=(24, 104)):
    """Time what a longer job adds to a shorter one, after a first that imports and compiles."""
    folders = [write_repeats(scratch / f"in{count}", count) for count in (8, *counts)]

    def one_turn(checkout):
        printed = run_in(checkout, scratch, "-c", TIME_JOBS, *folders)
        return np.loadtxt(io.StringIO(printed))

    # By checkout and folder, the frames and the least seconds.
    least = np.min([[one_turn(checkout) for checkout in checkouts] for _ in range(3)], axis=0)
    (frames, _), seconds = (least[:, 2] - least[:, 1]).T
    costs = seconds / frames
    work = "`heliocube sun`, for each frame of 1999 and 2002, repeated under new times"
    yield Row(work, costs[0], PEER, costs[1], 2, f"{frames:.0f} frames")


def wind(checkouts, scratch):
    def command(number, compiled):
        # A first run is one that finds no compiled kernels.
        cache = scratch / f"cache{number}" if compiled else tempfile.mkdtemp(dir=scratch)
        table = DATA.resolve() / "wind/tables/ace_2002_2004.csv"
        arguments = "-m", "heliocube", "wind", table, "--out", f"wind{number}"
        run_in(checkouts[number], scratch, *arguments, NUMBA_CACHE_DIR=str(cache))

    later = [partial(command, number, True) for number in (0, 1)]
    (ours, _), (theirs, _) = in_turns(later, 4)
    yield Row("`heliocube wind`, 6,419 hours, later runs", ours, PEER, theirs, 1)
    first = [partial(command, number, False) for number in (0, 1)]
    (ours, _), (theirs, _) = in_turns(first, 1)
    yield Row("`heliocube wind`, 6,419 hours, first run", ours, PEER, theirs, 2)


def harp377(checkouts, scratch):
    command = "-m", "heliocube", "sun", DATA.resolve() / "sun/harp377", "--out"
    calls = [
        partial(run_in, each, scratch, *command, f"sun{n}") for n, each in enumerate(checkouts)
    ]
    (ours, _), (theirs, _) = in_turns(calls, 2)
    yield Row("`heliocube sun` on 84 SHARP cutouts", ours, PEER, theirs, 3)


if __name__ == "__main__":
    works = {"wind": wind, "harp377": harp377, "frames": job_per_frame}
    if len(sys.argv) < 2 or set(sys.argv[2:]) - set(works):
        sys.exit(__doc__)
    both = Path(__file__).resolve().parents[1], Path(sys.argv[1]).resolve()
    print(HEADER)
    for name in sys.argv[2:] or works:
        with tempfile.TemporaryDirectory() as folder:
            for row in works[name](both, Path(folder)):
                print(row, flush=True)
